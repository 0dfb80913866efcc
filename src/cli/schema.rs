use super::{Failure, Outcome, Verdict, output};
use crate::context;
use crate::record::Record;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// record, context, run, or the name of a probe
    #[arg(default_value = "record")]
    name: String,
}

pub(super) fn run(Arguments { name }: Arguments) -> Outcome {
    let schema = if name == "record" { Some(Record::json_schema()) } else { context::schema(&name) };
    let schema = schema.ok_or_else(|| {
        Failure(format!("there is no schema {name}; name record, {}", context::schema_names().join(", ")))
    })?;
    output::print(|out| writeln!(out, "{:#}", schema.as_value())).map(|()| Verdict::Passed)
}

//! The `schema` command. It prints the JSON Schema of a record, or of a file that another command writes.

use super::{Failure, Outcome, Verdict, output, repository};
use crate::record::Record;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// record, context, run, fix, typecheck, the name of a probe, or a file of `describe` such as behaviors.json
    #[arg(default_value = "record")]
    name: String,
}

pub(super) fn run(Arguments { name }: Arguments) -> Outcome {
    let schema = if name == "record" { Some(Record::json_schema()) } else { repository::schema(&name) };
    let schema = schema.ok_or_else(|| {
        let names = [vec!["record"], repository::schema_names()].concat().join(", ");
        Failure(format!("there is no schema {name}; name {names}"))
    })?;
    output::print(|out| writeln!(out, "{:#}", schema.as_value())).map(|()| Verdict::Passed)
}

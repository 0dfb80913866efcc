use schemars::{JsonSchema, Schema};

use super::{Failure, Outcome, Verdict, output};
use crate::record::Record;
use crate::repo::{context, describe, fix};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// record, context, run, fix, typecheck, the name of a probe, or a file of `describe` such as behaviors.json
    #[arg(default_value = "record")]
    name: String,
}

fn of<T: JsonSchema>() -> Schema {
    schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>()
}

pub(super) fn run(Arguments { name }: Arguments) -> Outcome {
    let schema = match &*name {
        "record" => Some(Record::json_schema()),
        "fix" => Some(of::<fix::Report>()),
        "typecheck" => Some(of::<fix::typecheck::Answer>()),
        _ => context::schema(&name)
            .or_else(|| describe::SCHEMAS.iter().find(|(file, _)| *file == name).map(|(_, schema)| schema())),
    };
    let schema = schema.ok_or_else(|| {
        let (probes, files) = (context::schema_names().join(", "), describe::SCHEMAS.map(|(file, _)| file).join(", "));
        Failure(format!("there is no schema {name}; name record, {probes}, fix, typecheck, {files}"))
    })?;
    output::print(|out| writeln!(out, "{:#}", schema.as_value())).map(|()| Verdict::Passed)
}

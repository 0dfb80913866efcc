//! The `schema` command. It prints the JSON Schema of a record, or of a file that another command writes.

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

fn schema_of<T: JsonSchema>() -> Schema {
    schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>()
}

pub(super) fn run(Arguments { name }: Arguments) -> Outcome {
    let schema = match &*name {
        "record" => Some(Record::json_schema()),
        "fix" => Some(schema_of::<fix::Report>()),
        "typecheck" => Some(schema_of::<fix::typecheck::Answer>()),
        _ => context::schema(&name)
            .or_else(|| describe::SCHEMAS.iter().find(|(file, _)| *file == name).map(|(_, schema)| schema())),
    };
    let schema = schema.ok_or_else(|| {
        let probes = context::schema_names().join(", ");
        let files = describe::SCHEMAS.map(|(file, _)| file).join(", ");
        Failure(format!("there is no schema {name}; name record, {probes}, fix, typecheck, {files}"))
    })?;
    output::print(|out| writeln!(out, "{:#}", schema.as_value())).map(|()| Verdict::Passed)
}

//! The commands for a source repository. They are built only with the crate's feature `repository`.

mod context;
mod describe;
mod fix;
mod query;
mod running;
mod typecheck;

use schemars::{JsonSchema, Schema};

use super::outcome::Outcome;
use crate::repo;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Write down how a repository is built, tested and deployed
    Context(context::Arguments),
    /// Ask a repository who depends on a package, imports or tests a file, or uses a symbol
    Query(query::Arguments),
    /// Write down what a codebase is at a commit: its interfaces, behaviors, tests and gaps
    Describe(describe::Arguments),
    /// Upgrade a package or a base image on a copy, check it, and show the diff
    Fix(fix::Arguments),
    /// Run the project's tsc here and at a commit, and fail only on new errors
    Typecheck(typecheck::Arguments),
}

pub(super) fn run(command: Command) -> Outcome {
    match command {
        Command::Context(arguments) => context::run(arguments),
        Command::Query(arguments) => query::run(arguments),
        Command::Describe(arguments) => describe::run(arguments),
        Command::Fix(arguments) => fix::run(arguments),
        Command::Typecheck(arguments) => typecheck::run(arguments),
    }
}

/// Returns the JSON Schema of something that these commands write.
pub(super) fn schema(name: &str) -> Option<Schema> {
    fn schema_of<T: JsonSchema>() -> Schema {
        schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>()
    }
    let of_describe = || repo::describe::SCHEMAS.iter().find(|(file, _)| *file == name).map(|(_, schema)| schema());
    match name {
        "fix" => Some(schema_of::<repo::fix::Report>()),
        "typecheck" => Some(schema_of::<repo::fix::typecheck::Answer>()),
        _ => repo::context::schema(name).or_else(of_describe),
    }
}

/// Returns the names that [`schema`] knows.
pub(super) fn schema_names() -> Vec<&'static str> {
    [&repo::context::schema_names()[..], &["fix", "typecheck"], &repo::describe::SCHEMAS.map(|(file, _)| file)].concat()
}

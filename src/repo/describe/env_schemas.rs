//! Finds the environment variables that a schema names: one of zod, Joi and their kin, or Prisma's.

use std::sync::LazyLock;

use regex::Regex;

use super::codebase::read;
use super::program::{External, Field, NodeRef, Program, Step, Value};
use super::source::{Cite, Source};
use crate::catalog::{self, DESCRIBE};
use crate::js::ir::Kind;
use crate::repo::checkout::Repo;
use crate::support::text;

/// One call that checks the environment against a schema.
pub struct Check {
    pub call: NodeRef,
    /// The keys of the schema, each with its default.
    pub variables: Vec<(Field, Option<NodeRef>)>,
}

/// Returns whether a value is `process.env`, `import.meta.env`, or what NestJS gives to the `validate` of its settings.
pub fn is_environment(value: &Value) -> bool {
    let Some(outside) = value.external() else { return false };
    outside.steps.len() == 1 && matches!(&*outside.dotted(), "process.env" | "import.meta.env")
        || outside.root == "@nestjs/config"
            && matches!(outside.steps.last(), Some(Step::CallbackParam { index: 0, .. }))
            && outside.dotted().contains("forRoot()")
}

/// Returns whether an argument is the environment, or an object that copies it.
fn holds_environment(program: &Program, argument: NodeRef) -> bool {
    let ir = program.ir(argument);
    let is_spread = |(_, kind): (_, &Kind)| matches!(*kind, Kind::Spread(source) if program.values(argument.to(source)).iter().any(is_environment));
    program.values(argument).iter().any(is_environment) || ir.subtree(argument.id).any(is_spread)
}

/// Adds the objects whose keys a schema has, from calls such as `object({…})` and `extend({…})` in its chain.
fn add_tables(program: &Program, schema: &External, depth: usize, tables: &mut Vec<Value>) {
    const NAMES: [&str; 9] =
        ["object", "strictObject", "looseObject", "keys", "append", "extend", "merge", "concat", "shape"];
    for (_, call) in schema.calls().filter(|(name, _)| NAMES.contains(name) && depth < 4) {
        for value in program.argument_values(call, 0) {
            match value.external() {
                Some(inner) => add_tables(program, inner, depth + 1, tables),
                None => tables.push(value),
            }
        }
    }
}

/// Returns the default in `string().default(value)` or `str({ default: value })`.
fn default_of(program: &Program, field: &Field) -> Option<NodeRef> {
    let values = program.read(field);
    values.first()?.external()?.calls().find_map(|(name, call)| {
        let first = *program.arguments(call).first()?;
        let in_options = || Some(program.fields(program.values(first).first()?, Some("default")).found.pop()?.value);
        if name == "default" { Some(first) } else { in_options() }
    })
}

/// Returns the calls that check the environment against a schema.
pub fn checks(program: &Program) -> Vec<Check> {
    let mut all = Vec::new();
    for &(call, ref callee) in
        program.external_calls.iter().filter(|(_, callee)| catalog::matches_any(&DESCRIBE.validators, callee.package()))
    {
        let (environment, others): (Vec<_>, Vec<_>) =
            program.arguments(call).into_iter().partition(|&argument| holds_environment(program, argument));
        let given: Vec<_> = others.into_iter().flat_map(|argument| program.values(argument)).collect();
        let mut tables = Vec::new();
        let schemas = match callee.method() {
            Some("forRoot") => program.option(&given, "validationSchema"),
            Some("createEnv") => {
                let options: Vec<_> =
                    program.arguments(call).into_iter().flat_map(|argument| program.values(argument)).collect();
                tables.extend(["server", "client", "shared"].iter().flat_map(|name| program.option(&options, name)));
                Vec::new()
            }
            _ if environment.is_empty() => continue,
            Some("cleanEnv") => {
                tables.extend(given.into_iter().take(1));
                Vec::new()
            }
            _ => given,
        };
        for schema in schemas.iter().filter_map(Value::external).chain([&**callee]) {
            add_tables(program, schema, 0, &mut tables);
        }
        let fields = tables.iter().flat_map(|table| program.fields(table, None).found);
        let variables: Vec<_> = fields.map(|field| (field.clone(), default_of(program, &field))).collect();
        if !variables.is_empty() {
            all.push(Check { call, variables });
        }
    }
    all
}

/// Returns each `env("NAME")` in the schemas of Prisma, with its place.
pub fn of_prisma(repo: &Repo) -> Vec<(String, Cite)> {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^[^/]*=\s*\[?env\(\s*"(\w+)"\s*\)"#).expect("the pattern is valid"));
    let mut all = Vec::new();
    for file in repo.named_outside_fixtures(&["*.prisma"]) {
        let Ok(bytes) = read(&repo.tree, file) else { continue };
        let source = Source::new(file, text::decode(&bytes).into_owned());
        for line in source.lines() {
            all.extend(
                CALL.captures(source.raw(line.clone())).map(|found| (found[1].to_owned(), source.cite(line.start))),
            );
        }
    }
    all
}

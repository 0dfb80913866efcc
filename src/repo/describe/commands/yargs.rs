//! yargs, and `util.parseArgs`, whose options have the same form.

use super::{Flag, Owner, Parser, Reader, dashed};
use crate::repo::describe::flow::Body;
use crate::repo::describe::program::{At, Outside, Step, Value};

impl Reader<'_> {
    fn configured(&mut self, name: &str, at: At, settings: &[Value]) -> Flag {
        let program = self.program;
        let get = |names: &[&str]| names.iter().flat_map(|name| program.option(settings, name)).collect::<Vec<_>>();
        let mut flag = self.flag(name, at);
        flag.aliases = program.texts(&get(&["alias", "short"])).iter().map(|alias| dashed(alias)).collect();
        flag.takes_value = program.texts(&get(&["type"])).first().map(|kind| !matches!(&**kind, "boolean" | "count"));
        flag.description = program.texts(&get(&["describe", "description", "desc"])).pop();
        (flag.default, flag.choices) = (self.default(&flag, &get(&["default"])), program.texts(&get(&["choices"])));
        let demand = get(&["demandOption", "demand", "required", "require"]);
        flag.required = matches!(demand[..], [Value::Bool(true) | Value::Text(_)]) && get(&["default"]).is_empty();
        if !matches!(demand[..], [] | [Value::Bool(_) | Value::Text(_)]) {
            self.gaps.at(
                super::GapKind::RequiredFlag,
                flag.at.clone(),
                format!("whether {name} is required is computed"),
            );
        }
        flag
    }

    /// The flags of an object that has the settings of each under its name.
    fn table(&mut self, owner: &Owner, table: &[Value], from: At, parser: Parser) {
        for fields in table.iter().map(|table| self.program.fields_from(table, None, Some(from))) {
            fields.open.iter().for_each(|&at| self.unknown(at));
            for field in fields.found {
                let flag = self.configured(&dashed(&field.name), field.at, &self.program.read(&field));
                self.draft(owner, from, parser).command.flags.push(flag);
            }
        }
    }

    pub(super) fn parse_args(&mut self, call: At) {
        let (owner, body) = (self.program_of(call.file), self.body_around(call));
        self.draft(&owner, call, Parser::ParseArgs).command.bodies.push(body);
        let settings: Vec<_> =
            self.program.arguments(call).into_iter().flat_map(|first| self.program.values(first)).collect();
        self.table(&owner, &self.program.option(&settings, "options"), call, Parser::ParseArgs);
        if settings.iter().any(Value::is_unknown) {
            self.unknown(call);
        }
    }

    /// `command(usage, description, builder, handler)`, or a module with those.
    fn yargs_command(&mut self, parent: &Owner, call: At) -> Option<()> {
        let program = self.program;
        let args: Vec<_> = program.arguments(call).into_iter().map(|arg| program.values(arg)).collect();
        let is_module = program.texts(args.first()?).is_empty();
        let part = |name: &str, index: usize| match args.get(if is_module { 0 } else { index }) {
            Some(given) if is_module || index == 2 && !program.option(given, "handler").is_empty() => {
                program.option(given, name)
            }
            given => given.cloned().unwrap_or_default(),
        };
        let (usage, builder) = (program.texts(&part("command", 0)).into_iter().next()?, part("builder", 2));
        let functions = program.functions(&builder);
        let own = functions.first().map_or(Owner::Named(call, usage.clone()), |&builder| Owner::Made(builder));
        let command = self.subcommand(parent, &own, &usage, call, Parser::Yargs);
        command.description =
            ["describe", "description", "desc"].iter().find_map(|name| program.texts(&part(name, 1)).pop());
        command.bodies.extend(program.functions(&part("handler", 3)).into_iter().map(Body::from));
        if functions.is_empty() {
            self.table(&own, &builder, call, Parser::Yargs);
        }
        Some(())
    }

    pub(super) fn yargs(&mut self, call: At, callee: &Outside) {
        let (program, parser, args) = (self.program, Parser::Yargs, self.program.arguments(call));
        let builder =
            callee.steps.iter().rev().find_map(|step| {
                if let Step::Given { function, .. } = step { Some(Owner::Made(*function)) } else { None }
            });
        let owner = builder.unwrap_or_else(|| self.program_of(call.file));
        let values = |index: usize| args.get(index).map(|&arg| program.values(arg)).unwrap_or_default();
        let (names, method) = (program.texts(&values(0)), callee.method().unwrap_or_default());
        let is_named = matches!(
            method,
            "demandOption"
                | "demand"
                | "required"
                | "alias"
                | "default"
                | "choices"
                | "describe"
                | "string"
                | "number"
                | "array"
                | "boolean"
                | "count"
        );
        match method {
            "command" | "commandDir" if method == "commandDir" || self.yargs_command(&owner, call).is_none() => {
                self.unknown(call)
            }
            "scriptName" => self.draft(&owner, call, parser).word = names.into_iter().next(),
            "parse" | "parseSync" | "parseAsync" => {
                let body = self.body_around(call);
                self.draft(&owner, call, parser).command.bodies.push(body);
            }
            "option" | "options" if names.is_empty() => self.table(&owner, &values(0), call, parser),
            "option" | "options" | "positional" => {
                for name in names {
                    let flag =
                        self.configured(&if method == "positional" { name } else { dashed(&name) }, call, &values(1));
                    let command = &mut self.draft(&owner, call, parser).command;
                    if method == "positional" { &mut command.arguments } else { &mut command.flags }.push(flag);
                }
            }
            _ if is_named && names.is_empty() && values(0).iter().all(|value| value.number().is_none()) => {
                self.unknown(call)
            }
            _ if is_named => {
                for name in names {
                    let mut flag = self.flag(&dashed(&name), call);
                    match method {
                        "alias" => flag.aliases = program.texts(&values(1)).iter().map(|alias| dashed(alias)).collect(),
                        "default" => flag.default = self.default(&flag, &values(1)),
                        "choices" => flag.choices = program.texts(&values(1)),
                        "describe" => flag.description = program.texts(&values(1)).pop(),
                        "demandOption" | "demand" | "required" => flag.required = values(1) != [Value::Bool(false)],
                        _ => flag.takes_value = Some(!matches!(method, "boolean" | "count")),
                    }
                    self.demands.insert(call);
                    self.draft(&owner, call, parser).command.flags.push(flag);
                }
            }
            _ => {}
        }
    }
}

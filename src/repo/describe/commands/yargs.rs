//! Reads the commands that are built with yargs or `util.parseArgs`, which describe their options with similar objects.

use super::{CommandKey, Flag, Parser, Reader, dashed};
use crate::repo::describe::flow::Body;
use crate::repo::describe::gap::GapKind;
use crate::repo::describe::program::{External, NodeRef, Step, Value};

impl Reader<'_> {
    /// Returns the flag that settings such as `{ type: 'string', alias: 'o' }` describe.
    fn configured_flag(&mut self, name: &str, at: NodeRef, settings: &[Value]) -> Flag {
        let program = self.program;
        let get = |names: &[&str]| names.iter().flat_map(|name| program.option(settings, name)).collect::<Vec<_>>();
        let mut flag = self.flag(name, at);
        flag.aliases = program.texts(&get(&["alias", "short"])).iter().map(|alias| dashed(alias)).collect();
        flag.takes_value = program.texts(&get(&["type"])).first().map(|kind| !matches!(&**kind, "boolean" | "count"));
        flag.description = program.texts(&get(&["describe", "description", "desc"])).pop();
        flag.default = self.default(&flag, &get(&["default"]));
        flag.choices = program.texts(&get(&["choices"]));
        let demand = get(&["demandOption", "demand", "required", "require"]);
        flag.required = matches!(demand[..], [Value::Bool(true) | Value::Text(_)]) && get(&["default"]).is_empty();
        if !matches!(demand[..], [] | [Value::Bool(_) | Value::Text(_)]) {
            self.gaps.at(GapKind::RequiredFlag, flag.at.clone(), format!("whether {name} is required is computed"));
        }
        flag
    }

    /// Adds the flags of an object that has the settings of each flag under its name.
    fn table(&mut self, owner: &CommandKey, table: &[Value], from: NodeRef, parser: Parser) {
        for fields in table.iter().map(|table| self.program.fields_from(table, None, Some(from))) {
            for &at in &fields.open {
                self.unknown(at);
            }
            for field in fields.found {
                let flag = self.configured_flag(&dashed(&field.name), field.at, &self.program.read(&field));
                self.draft(owner, from, parser).command.flags.push(flag);
            }
        }
    }

    /// Reads one call of `util.parseArgs`.
    pub(super) fn parse_args(&mut self, call: NodeRef) {
        let owner = self.program_of(call.file);
        self.add_body(&owner, call, Parser::ParseArgs);
        let settings: Vec<_> =
            self.program.arguments(call).into_iter().flat_map(|first| self.program.values(first)).collect();
        self.table(&owner, &self.program.option(&settings, "options"), call, Parser::ParseArgs);
        if settings.iter().any(Value::is_unknown) {
            self.unknown(call);
        }
    }

    /// Adds the subcommand of `command(usage, description, builder, handler)`, or of a command module with those parts.
    /// Returns `None` if its usage is computed.
    fn yargs_command(&mut self, parent: &CommandKey, call: NodeRef) -> Option<()> {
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
        let own =
            functions.first().map_or(CommandKey::Named(call, usage.clone()), |&builder| CommandKey::Made(builder));
        let command = self.subcommand(parent, &own, &usage, call, Parser::Yargs);
        command.description =
            ["describe", "description", "desc"].iter().find_map(|name| program.texts(&part(name, 1)).pop());
        command.bodies.extend(program.functions(&part("handler", 3)).into_iter().map(Body::from));
        if functions.is_empty() {
            self.table(&own, &builder, call, Parser::Yargs);
        }
        Some(())
    }

    /// Reads one call into yargs. A call on the parameter of a builder function belongs to that builder's subcommand.
    pub(super) fn yargs(&mut self, call: NodeRef, callee: &External) {
        let (program, parser, args) = (self.program, Parser::Yargs, self.program.arguments(call));
        let builder = callee.steps.iter().rev().find_map(|step| match step {
            Step::CallbackParam { function, .. } => Some(CommandKey::Made(*function)),
            _ => None,
        });
        let owner = builder.unwrap_or_else(|| self.program_of(call.file));
        let values = |index: usize| args.get(index).map(|&arg| program.values(arg)).unwrap_or_default();
        let (names, method) = (program.texts(&values(0)), callee.method().unwrap_or_default());
        // Each of these methods sets one property of the flags that its first argument names.
        let is_demand = matches!(method, "demandOption" | "demand" | "required");
        let is_type = matches!(method, "string" | "number" | "array" | "boolean" | "count");
        let is_setter = is_demand || is_type || matches!(method, "alias" | "default" | "choices" | "describe");
        match method {
            "commandDir" => self.unknown(call),
            "command" => self.yargs_command(&owner, call).unwrap_or_else(|| self.unknown(call)),
            "scriptName" => self.draft(&owner, call, parser).word = names.into_iter().next(),
            "parse" | "parseSync" | "parseAsync" => self.add_body(&owner, call, parser),
            "option" | "options" if names.is_empty() => self.table(&owner, &values(0), call, parser),
            "option" | "options" | "positional" => {
                let is_positional = method == "positional";
                for name in names {
                    let flag =
                        self.configured_flag(&if is_positional { name } else { dashed(&name) }, call, &values(1));
                    self.draft(&owner, call, parser).command.add(flag, is_positional);
                }
            }
            _ if is_setter && names.is_empty() && values(0).iter().all(|value| value.number().is_none()) => {
                self.unknown(call)
            }
            _ if is_setter => {
                for name in names {
                    let mut flag = self.flag(&dashed(&name), call);
                    match method {
                        "alias" => flag.aliases = program.texts(&values(1)).iter().map(|alias| dashed(alias)).collect(),
                        "default" => flag.default = self.default(&flag, &values(1)),
                        "choices" => flag.choices = program.texts(&values(1)),
                        "describe" => flag.description = program.texts(&values(1)).pop(),
                        _ if is_demand => flag.required = values(1) != [Value::Bool(false)],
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

//! Reads the commands that are built with commander or cac, one method call at a time.

use super::{CommandKey, Flag, Parser, Reader};
use crate::repo::describe::flow::Body;
use crate::repo::describe::program::{External, NodeRef, Step, Value};

impl Reader<'_> {
    /// Returns the command that a chain of calls ends on, or `None` for an option, an argument or a callback's
    /// parameter.
    fn command_of(&self, chain: &External, file: usize) -> Option<CommandKey> {
        if chain.steps.iter().any(|step| matches!(step, Step::CallbackParam { .. })) {
            return None;
        }
        chain.calls().try_fold(self.program_of(file), |owner, (method, call)| match method {
            "Option" | "Argument" | "createOption" | "createArgument" | "opts" => None,
            "Command" | "createCommand" => Some(CommandKey::Made(call)),
            // With a description, commander's `command` names another executable and returns the parent.
            "command" if chain.package() == "cac" || self.argument_text(call, 1).is_none() => {
                Some(CommandKey::Named(call, self.usage(call)))
            }
            _ => Some(owner),
        })
    }

    /// Returns the text of a call's argument, if it is a constant.
    fn argument_text(&self, call: NodeRef, index: usize) -> Option<String> {
        self.program.text(*self.program.arguments(call).get(index)?)
    }

    fn usage(&self, call: NodeRef) -> String {
        self.argument_text(call, 0).unwrap_or_else(|| "(computed)".into())
    }

    /// Returns the flag that the arguments of `option` or `new Option` describe.
    fn option(&self, call: NodeRef, parser: Parser) -> Option<Flag> {
        let args = self.program.arguments(call);
        let usage = self.program.text(*args.first()?)?;
        let mut names: Vec<_> =
            usage.split([' ', ',', '|']).filter(|word| word.starts_with('-')).map(str::to_owned).collect();
        let main = names.iter().rposition(|name| name.starts_with("--")).or(names.len().checked_sub(1))?;
        let mut flag = self.flag(&names.remove(main), call);
        (flag.aliases, flag.takes_value) = (names, Some(usage.contains(['<', '['])));
        flag.description = self.argument_text(call, 1);
        if let Some(&last) = args.get(2..).and_then(<[NodeRef]>::last) {
            let values = self.program.values(last);
            let default = if parser == Parser::Cac { self.program.option(&values, "default") } else { values };
            flag.default = self.default(&flag, &default);
        }
        Some(flag)
    }

    /// Returns the flag of an `Option` or `Argument` object, with what the calls chained to it add.
    fn built_flag(&mut self, object: NodeRef, is_option: bool) -> Option<Flag> {
        let values = self.program.values(object);
        let is_constructor = |method: &str| method.ends_with("Option") || method.ends_with("Argument");
        let mut calls = values.first()?.external()?.calls().skip_while(|(method, _)| !is_constructor(method));
        let made = calls.next()?.1;
        let mut flag = if is_option {
            self.option(made, Parser::Commander)?
        } else {
            self.positionals(&self.argument_text(made, 0)?, made).pop()?
        };
        for (method, call) in calls {
            let first = self.program.argument_values(call, 0);
            match method {
                "makeOptionMandatory" => {
                    self.demands.insert(call);
                    flag.required = first.is_empty() || first == [Value::Bool(true)];
                }
                "default" => flag.default = self.default(&flag, &first),
                "choices" => flag.choices = self.program.texts(&first),
                _ => {}
            }
        }
        Some(flag)
    }

    /// Reads one call into commander or cac.
    pub(super) fn commander(&mut self, call: NodeRef, callee: &External) {
        let parser = if callee.package() == "cac" { Parser::Cac } else { Parser::Commander };
        if let Some((owner, method)) = self.command_of(callee, call.file).zip(callee.method())
            && self.commander_method(call, &owner, method, parser).is_none()
        {
            self.unknown(call);
        }
    }

    /// Applies a method to a command. Returns `None` if what it adds is computed.
    fn commander_method(&mut self, call: NodeRef, owner: &CommandKey, method: &str, parser: Parser) -> Option<()> {
        let (program, args) = (self.program, self.program.arguments(call));
        let text = |index: usize| program.text(*args.get(index)?);
        match method {
            "Command" | "createCommand" if !args.is_empty() => {
                self.draft(&CommandKey::Made(call), call, parser).word = text(0)
            }
            "name" if !args.is_empty() => self.draft(owner, call, parser).word = text(0),
            "description" if !args.is_empty() => self.draft(owner, call, parser).command.description = text(0),
            "command" => {
                let usage = self.usage(call);
                self.subcommand(owner, &CommandKey::Named(call, usage.clone()), &usage, call, parser).description =
                    text(1);
                text(0)?;
            }
            "addCommand" => {
                let child = program
                    .values(*args.first()?)
                    .iter()
                    .find_map(|value| self.command_of(value.external()?, call.file))?;
                self.draft(owner, call, parser);
                self.draft(&child, call, parser).parent = Some(owner.clone());
            }
            "option" | "requiredOption" | "addOption" => {
                let flag = if method == "addOption" {
                    self.built_flag(*args.first()?, true)
                } else {
                    self.option(call, parser)
                }?;
                self.demands.insert(call);
                let required = (flag.required || method == "requiredOption") && flag.default.is_none();
                self.draft(owner, call, parser).command.flags.push(Flag { required, ..flag });
            }
            "argument" | "arguments" | "addArgument" => {
                let arguments = match method {
                    "addArgument" => vec![self.built_flag(*args.first()?, false)?],
                    _ => self.positionals(&text(0)?, call),
                };
                let described = arguments.into_iter().map(|argument| Flag { description: text(1), ..argument });
                self.draft(owner, call, parser).command.arguments.extend(described);
            }
            "action" => {
                let handlers = args.iter().flat_map(|&arg| program.functions(&program.values(arg)));
                self.draft(owner, call, parser).command.bodies.extend(handlers.map(Body::from));
            }
            "parse" | "parseAsync" => self.add_body(owner, call, parser),
            _ => {}
        }
        Some(())
    }
}

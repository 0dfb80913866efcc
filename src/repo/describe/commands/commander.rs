//! commander.

use super::{Flag, Owner, Parser, Reader};
use crate::repo::describe::flow::Body;
use crate::repo::describe::program::{At, Outside, Step, Value};

impl Reader<'_> {
    /// The command that a chain of calls ends on. `None` for an option or an argument.
    fn command_of(&self, chain: &Outside, file: usize) -> Option<Owner> {
        let start = Some(self.program_of(file))
            .filter(|_| !chain.steps.iter().any(|step| matches!(step, Step::Given { .. })))?;
        chain.calls().try_fold(start, |owner, (method, call)| match method {
            "Option" | "Argument" | "createOption" | "createArgument" | "opts" => None,
            "Command" | "createCommand" => Some(Owner::Made(call)),
            "command" if !self.is_executable(call) => Some(Owner::Named(call, self.usage(call))),
            _ => Some(owner),
        })
    }

    fn usage(&self, call: At) -> String {
        self.program
            .arguments(call)
            .first()
            .and_then(|&first| self.program.text(first))
            .unwrap_or_else(|| "(computed)".into())
    }

    /// With a description, `command` names another program and gives the parent back.
    fn is_executable(&self, call: At) -> bool {
        self.program.arguments(call).get(1).is_some_and(|&second| self.program.text(second).is_some())
    }

    /// From the arguments of `option` or `new Option`.
    fn option(&self, call: At) -> Option<Flag> {
        let args = self.program.arguments(call);
        let usage = self.program.text(*args.first()?)?;
        let mut names: Vec<_> =
            usage.split([' ', ',', '|']).filter(|word| word.starts_with('-')).map(str::to_owned).collect();
        let mut flag = self.flag(
            &names.remove(names.iter().rposition(|name| name.starts_with("--")).or(names.len().checked_sub(1))?),
            call,
        );
        (flag.aliases, flag.takes_value) = (names, Some(usage.contains(['<', '['])));
        flag.description = args.get(1).and_then(|&text| self.program.text(text));
        flag.default =
            args.get(2..).and_then(<[At]>::last).and_then(|&last| self.default(&flag, &self.program.values(last)));
        Some(flag)
    }

    /// An `Option` or `Argument` with the calls that refine it.
    fn built(&mut self, given: Option<At>, is_option: bool) -> Option<Flag> {
        let values = self.program.values(given?);
        let mut calls = values
            .first()?
            .outside()?
            .calls()
            .skip_while(|(method, _)| !method.ends_with("Option") && !method.ends_with("Argument"));
        let made = calls.next()?.1;
        let mut flag = if is_option {
            self.option(made)?
        } else {
            self.positionals(&self.program.text(*self.program.arguments(made).first()?)?, made).pop()?
        };
        for (method, call) in calls {
            let first =
                self.program.arguments(call).first().map(|&first| self.program.values(first)).unwrap_or_default();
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

    pub(super) fn commander(&mut self, call: At, callee: &Outside) {
        if let Some((owner, method)) = self.command_of(callee, call.file).zip(callee.method())
            && self.commander_method(call, &owner, method).is_none()
        {
            self.unknown(call);
        }
    }

    /// `None` where what it adds is computed.
    fn commander_method(&mut self, call: At, owner: &Owner, method: &str) -> Option<()> {
        let (program, parser, args) = (self.program, Parser::Commander, self.program.arguments(call));
        let text = |index: usize| program.text(*args.get(index)?);
        match method {
            "Command" | "createCommand" if !args.is_empty() => {
                self.draft(&Owner::Made(call), call, parser).word = text(0)
            }
            "name" if !args.is_empty() => self.draft(owner, call, parser).word = text(0),
            "description" if !args.is_empty() => self.draft(owner, call, parser).command.description = text(0),
            "command" => {
                let usage = self.usage(call);
                self.subcommand(owner, &Owner::Named(call, usage.clone()), &usage, call, parser).description = text(1);
                text(0)?;
            }
            "addCommand" => {
                let child =
                    program.values(*args.first()?).iter().find_map(|it| self.command_of(it.outside()?, call.file))?;
                self.draft(owner, call, parser);
                self.draft(&child, call, parser).parent = Some(owner.clone());
            }
            "option" | "requiredOption" | "addOption" => {
                let flag =
                    if method == "addOption" { self.built(args.first().copied(), true) } else { self.option(call) }?;
                self.demands.insert(call);
                let required = (flag.required || method == "requiredOption") && flag.default.is_none();
                self.draft(owner, call, parser).command.flags.push(Flag { required, ..flag });
            }
            "argument" | "arguments" | "addArgument" => {
                let all = if method == "addArgument" {
                    vec![self.built(args.first().copied(), false)?]
                } else {
                    self.positionals(&text(0)?, call)
                };
                self.draft(owner, call, parser)
                    .command
                    .arguments
                    .extend(all.into_iter().map(|one| Flag { description: text(1), ..one }));
            }
            "action" => {
                let handlers = args.iter().flat_map(|&arg| program.functions(&program.values(arg)));
                self.draft(owner, call, parser).command.bodies.extend(handlers.map(Body::from));
            }
            "parse" | "parseAsync" => {
                let body = self.body_around(call);
                self.draft(owner, call, parser).command.bodies.push(body);
            }
            _ => {}
        }
        Some(())
    }
}

//! Reads the commands that are built with minimist or mri. Both take any flag, so the flags are those that the options
//! name and those that the code reads from the result.

use super::{Parser, Reader, dashed};
use crate::repo::describe::program::{NodeRef, Step, Value};

/// Returns whether a value is what minimist or mri returns.
fn is_parsed(value: &Value) -> bool {
    value.external().is_some_and(|outside| {
        matches!(&*outside.root, "minimist" | "mri") && matches!(outside.steps[..], [Step::Call(_)])
    })
}

impl Reader<'_> {
    /// Reads the options of one call, such as `{ string: ['out'], alias: { o: 'out' }, default: { out: '.' } }`.
    pub(super) fn minimist(&mut self, call: NodeRef) {
        let (program, owner) = (self.program, self.program_of(call.file));
        self.add_body(&owner, call, Parser::Minimist);
        let options = program.argument_values(call, 1);
        if options.iter().any(Value::is_unknown) {
            self.unknown(call);
        }
        let mut flags = Vec::new();
        for kind in ["string", "boolean"] {
            for name in program.texts(&program.option(&options, kind)).iter().filter(|name| *name != "_") {
                let mut flag = self.flag(&dashed(name), call);
                flag.takes_value = Some(kind == "string");
                flags.push(flag);
            }
        }
        for table in ["alias", "default"] {
            for field in program.option(&options, table).iter().flat_map(|table| program.fields(table, None).found) {
                let (mut flag, values) = (self.flag(&dashed(&field.name), field.at), program.read(&field));
                if table == "alias" {
                    flag.aliases = program.texts(&values).iter().map(|alias| dashed(alias)).collect();
                } else {
                    flag.default = self.default(&flag, &values);
                }
                flags.push(flag);
            }
        }
        self.draft(&owner, call, Parser::Minimist).command.flags.extend(flags);
    }

    /// Adds a flag for each property that the code reads from a result, unless the options name it.
    pub(super) fn read_parsed_flags(&mut self) {
        let program = self.program;
        if self.drafts.values().all(|draft| draft.command.parser != Parser::Minimist) {
            return;
        }
        for site in self.reached.clone() {
            let Some((object, name)) = program.ir(site).member(site.id) else { continue };
            if matches!(name, "_" | "--")
                || program.ir(site).call_of(site.id).is_some()
                || !program.values(site.to(object)).iter().any(is_parsed)
            {
                continue;
            }
            let name = dashed(name);
            let mut declared =
                self.drafts.get(&self.program_of(site.file)).into_iter().flat_map(|draft| &draft.command.flags);
            if !declared.any(|flag| flag.name == name || flag.aliases.contains(&name)) {
                self.add_read(&name, site, false);
            }
        }
    }
}

//! Reads hand-written parsers that take `process.argv` by position, or use an argument as the key of a table.

use super::loops::{FIRST_WORD, FLAG, POSITIONALS};
use super::{CommandKey, Flag, Parser, Reader, dashed};
use crate::js::ir::{Key, Kind};
use crate::repo::describe::flow::Body;
use crate::repo::describe::gap::GapKind;
use crate::repo::describe::program::{NodeRef, Value};

/// Returns whether a path is one of the user's arguments, such as `process.argv.2` or `process.argv.slice().0`.
fn is_position(path: &str) -> bool {
    if let Some(rest) = POSITIONALS.iter().find_map(|list| path.strip_prefix(list)) {
        return rest.rsplit_once('.').is_some_and(|(_, index)| index.parse::<usize>().is_ok());
    }
    let index = path.strip_prefix("process.argv").and_then(|rest| rest.rsplit_once('.')?.1.parse::<usize>().ok());
    index.is_some_and(|index| index > 1 || path.contains("()"))
}

impl Reader<'_> {
    /// Adds a flag or a positional argument that hand-written code reads at `site`.
    pub(super) fn add_handwritten(&mut self, flag: Flag, site: NodeRef, is_positional: bool) {
        let owner = self.owner_at(flag.node);
        self.draft(&owner, site, Parser::Loop).command.add(flag, is_positional);
        if matches!(owner, CommandKey::Program(_)) {
            self.add_body(&owner, site, Parser::Loop);
        }
    }

    /// Adds a flag or a positional argument whose value is read at `site`, with the fallback there as its default.
    pub(super) fn add_read(&mut self, name: &str, site: NodeRef, is_positional: bool) {
        let mut flag = self.flag(name, site);
        let fallback = self.program.ir(site).fallback(site.id);
        flag.default = fallback.and_then(|value| self.default(&flag, &self.program.values(site.to(value))));
        self.add_handwritten(flag, site, is_positional);
    }

    /// Adds the flags of `FLAGS[argument]` or the subcommands of `commands[word]`, and returns whether it found any.
    fn table_lookup(&mut self, site: NodeRef, tables: &[Value], key: NodeRef) -> bool {
        let (program, mut is_table) = (self.program, false);
        let is_word = self.paths(key).iter().any(|path| FIRST_WORD.is_match(path));
        for field in tables.iter().flat_map(|table| program.fields(table, None).found) {
            let handlers = program.functions(&program.read(&field));
            if FLAG.is_match(&field.name) {
                self.add_handwritten(self.flag(&field.name, field.at), field.at, false);
            } else if is_word && !handlers.is_empty() {
                let (parent, own) = (self.program_of(site.file), CommandKey::Named(field.at, field.name.to_string()));
                let command = self.subcommand(&parent, &own, &field.name, field.at, Parser::Loop);
                command.bodies.extend(handlers.into_iter().map(Body::from));
            } else {
                continue;
            }
            is_table = true;
        }
        is_table
    }

    /// Adds a flag for each property that is read of an object that `options[argument.slice(2)] = …` fills.
    fn open_options(&mut self, site: NodeRef, options: &[Value]) {
        let (program, ir) = (self.program, self.program.ir(site));
        let options: Vec<_> = options.iter().filter_map(Value::identity).collect();
        let message = "any flag is taken here, so only those that the code reads by name are recorded";
        self.gaps.at(GapKind::Flag, program.cite(site), message);
        for (id, _) in ir.all() {
            if let Some((object, name)) = ir.member(id)
                && name != "_"
                && program.values(site.to(object)).iter().filter_map(Value::identity).any(|id| options.contains(&id))
            {
                self.add_read(&if name.starts_with('-') { name.to_owned() } else { dashed(name) }, site.to(id), false);
            }
        }
    }

    /// Reads each property access in a file that the program's arguments reach.
    pub(super) fn read_lookups(&mut self, file: usize) {
        let (program, ir) = (self.program, &self.program.modules[file].ir);
        let mut first_read = None;
        for (id, kind) in ir.all() {
            let site = NodeRef { file, id };
            let Some((object, key)) = ir.access(id) else { continue };
            if !self.reached.contains(&site) {
                continue;
            }
            let is_stored = matches!(kind, Kind::Store { .. });
            let paths = if is_stored { Vec::new() } else { self.paths(site) };
            // A loop's index also has its first value, so only a literal key counts as a position.
            let has_variable_key = matches!(key, Key::Computed(key) if !matches!(ir.kind(key), Kind::Number(_)));
            let is_positional = !has_variable_key && paths.iter().any(|path| is_position(path));
            if is_positional || paths.iter().any(|path| path == "process.argv.slice" || path == "process.argv.*") {
                first_read.get_or_insert(site);
            }
            // The word that selects a subcommand is no argument of the program.
            let selects_command = paths.iter().any(|path| FIRST_WORD.is_match(path))
                && self.drafts.values().any(|draft| draft.parent == Some(self.program_of(file)));
            if is_positional
                && !selects_command
                && let Some(name) = ir.holder_name(id)
                && ir.conditions(id).all(|guard| self.only_selects(site, guard))
            {
                self.add_read(name, site, true);
            } else if let Key::Computed(key) = key
                && !self.is_argument(site.to(object))
                && self.is_argument(site.to(key))
            {
                let objects = program.values(site.to(object));
                // After `name = FLAGS[argument]`, the table limits what `options[name] = …` can store.
                let key_source = ir.var(key).and_then(|var| ir.first_value(var)).map(|value| ir.kind(value));
                let is_from_table = matches!(key_source, Some(&(Kind::Member { object, .. } | Kind::Index { object, .. }))
                    if !self.is_argument(site.to(object)));
                if !self.table_lookup(site, &objects, site.to(key)) && is_stored && !is_from_table {
                    self.open_options(site, &objects);
                }
            }
        }
        // A file that reads its arguments is a command, even where nothing more is understood.
        if let Some(site) = first_read
            && !self.drafts.values().any(|draft| draft.command.node.is_some_and(|node| node.file == file))
            && !self.drafts.contains_key(&self.program_of(file))
        {
            self.add_body(&self.program_of(file), site, Parser::Unknown);
        }
    }
}

//! Code that reads `process.argv` by place, or uses an argument as a key.

use super::loops::{FIRST_WORD, FLAG};
use super::{Flag, Owner, Parser, Reader, dashed};
use crate::js::ir::{Key, Kind};
use crate::repo::describe::flow::Body;
use crate::repo::describe::gap::GapKind;
use crate::repo::describe::program::{At, Value};

impl Reader<'_> {
    fn add(&mut self, flag: Flag, is_positional: bool) {
        let (owner, body, node) = (self.owner_at(flag.node), self.body_around(flag.node), flag.node);
        let command = &mut self.draft(&owner, node, Parser::Loop).command;
        if is_positional { &mut command.arguments } else { &mut command.flags }.push(flag);
        command.bodies.extend(matches!(owner, Owner::Program(_)).then_some(body));
    }

    /// `FLAGS[argument]` and `commands[word]`. False where the object is no such table.
    fn table_lookup(&mut self, site: At, tables: &[Value], key: At) -> bool {
        let (program, mut is_table) = (self.program, false);
        let is_word = self.paths(key).iter().any(|path| FIRST_WORD.is_match(path));
        for field in tables.iter().flat_map(|table| program.fields(table, None).found) {
            let handlers = program.functions(&program.read(&field));
            if FLAG.is_match(&field.name) {
                self.add(self.flag(&field.name, field.at), false);
            } else if is_word && !handlers.is_empty() {
                let (parent, own) = (self.program_of(site.file), Owner::Named(field.at, field.name.clone()));
                self.subcommand(&parent, &own, &field.name, field.at, Parser::Loop)
                    .bodies
                    .extend(handlers.into_iter().map(Body::from));
            } else {
                continue;
            }
            is_table = true;
        }
        is_table
    }

    /// After `options[argument.slice(2)] = …`, each property that is read of `options` is a flag.
    fn open_options(&mut self, site: At, options: &[Value]) {
        let (program, ir) = (self.program, self.program.ir(site));
        let is_same = |object| {
            program.values(site.to(object)).iter().any(|value| {
                value.identity().is_some_and(|it| options.iter().any(|option| option.identity() == Some(it)))
            })
        };
        self.gaps.at(
            GapKind::Flag,
            program.cite(site),
            "any flag is taken here, so only those that the code reads by name are recorded",
        );
        for (id, (_, name)) in ir
            .all()
            .filter_map(|(id, _)| Some((id, ir.member(id)?)))
            .filter(|(_, (object, name))| *name != "_" && is_same(*object))
        {
            let mut flag = self.flag(&if name.starts_with('-') { name.to_owned() } else { dashed(name) }, site.to(id));
            flag.default = ir.fallback(id).and_then(|value| self.default(&flag, &program.values(site.to(value))));
            self.add(flag, false);
        }
    }

    pub(super) fn lookups(&mut self, file: usize) {
        let (program, ir, mut first_read) = (self.program, &self.program.modules[file].ir, None);
        for (id, kind) in ir.all() {
            let (site, Some((object, key))) = (At { file, id }, ir.access(id)) else { continue };
            if !self.reached.contains(&site) {
                continue;
            }
            let is_stored = matches!(kind, Kind::Store { .. });
            let paths = if is_stored { Vec::new() } else { self.paths(site) };
            let place = paths.iter().find_map(|path| {
                path.strip_prefix("process.argv")?
                    .rsplit_once('.')?
                    .1
                    .parse::<usize>()
                    .ok()
                    .filter(|place| *place > 1 || path.contains("()"))
            });
            // The index of a loop has its first value too.
            let place =
                place.filter(|_| !matches!(key, Key::Computed(key) if !matches!(ir.kind(key), Kind::Number(_))));
            first_read = first_read.or(paths
                .iter()
                .any(|path| path == "process.argv.slice" || path == "process.argv.*" || place.is_some())
                .then_some(site));
            if let Some(name) = ir
                .holder_name(id)
                .filter(|_| place.is_some() && ir.conditions(id).all(|guard| self.only_selects(site, guard)))
            {
                let mut argument = self.flag(name, site);
                argument.default =
                    ir.fallback(id).and_then(|value| self.default(&argument, &program.values(site.to(value))));
                self.add(argument, true);
            } else if let Key::Computed(key) = key
                && !self.is_argument(site.to(object))
                && self.is_argument(site.to(key))
            {
                let objects = program.values(site.to(object));
                let by_table = ir.variable(key).and_then(|var| ir.assigned(*var.writes.first()?)).is_some_and(|value| {
                    matches!(*ir.kind(value), Kind::Member { object, .. } | Kind::Index { object, .. } if !self.is_argument(site.to(object)))
                });
                if !self.table_lookup(site, &objects, site.to(key)) && is_stored && !by_table {
                    self.open_options(site, &objects);
                }
            }
        }
        // A file that reads its arguments is a command, even where nothing more is understood.
        let has_own = self.drafts.values().any(|draft| draft.command.node.is_some_and(|node| node.file == file));
        if let Some(site) = first_read.filter(|_| !has_own && !self.drafts.contains_key(&self.program_of(file))) {
            let (owner, body) = (self.program_of(file), self.body_around(site));
            self.draft(&owner, site, Parser::Unknown).command.bodies.push(body);
        }
    }
}

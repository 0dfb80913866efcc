//! Writes the entrypoints of a container image: what its `Entrypoint` and `Cmd` start.
//!
//! The command is read like a package script, from the image's working directory. A bare program name is also looked up
//! on the image's `PATH`.

use super::code::Unit;
use super::commands::Follower;
use super::entrypoints::or_no_file;
use super::{Linker, Output};
use crate::record::{Basis, Confidence, Entrypoint, Format, Reason, Record, Step, Trace};
use crate::support::path::{self, Rooted};
use crate::support::redact;

impl Linker<'_, '_> {
    pub(super) fn container_command(&self, output: &mut Output) {
        let Some(launch) = self.tree.launch() else { return };
        let (entrypoint, cmd) = (launch.entrypoint.clone().unwrap_or_default(), launch.cmd.clone().unwrap_or_default());
        let words = [&entrypoint[..], &cmd].concat();
        if words.is_empty() {
            return;
        }
        let written = path::join("/", launch.working_dir.as_deref().unwrap_or("/"));
        let folder = self.tree.folder(&written).unwrap_or(&written);
        let mut trace = Trace::new(Step::Manifest, "image");
        for (property, words) in [("Entrypoint", &entrypoint), ("Cmd", &cmd)] {
            if !words.is_empty() {
                trace = trace.with(Step::Property, property);
            }
        }

        let started = Follower::new(self).container(folder, launch);
        let holder = path::child(folder, "[command]");
        let mut unit = Unit::on_disk(&holder, self.packages.label(&holder));
        let starts = self.started_files(&mut unit, &trace, started, output);
        self.finish(unit, output);

        let quoted =
            |word: &String| if word.contains(char::is_whitespace) { format!("'{word}'") } else { word.clone() };
        let command = Some(redact::command(&words.iter().map(quoted).collect::<Vec<_>>().join(" ")));
        for start in or_no_file(starts) {
            let path = start.map_or(folder, |start| self.path(start.index));
            let trace = trace.clone().with_some(Step::Target, start.map(|_| path));
            let entrypoint = Entrypoint {
                path: Rooted::new(path),
                format: start.map_or(Format::Shell, |start| self.mark_started(start, output)),
                command: command.clone(),
                package: self.packages.label(path).package.clone(),
                basis: Basis::new(Reason::ContainerCommand, Confidence::CERTAIN, trace),
            };
            self.emit(Record::Entrypoint(entrypoint), output);
        }
    }
}

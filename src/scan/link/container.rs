//! What a container of an image starts.

use super::code::Unit;
use super::entrypoints::{Start, through_scripts};
use super::{Linker, Output};
use crate::formats::manifest::script;
use crate::record::{Basis, Confidence, Entrypoint, Format, Reason, Record, Step, Trace};
use crate::support::path::{self, Rooted};
use crate::support::redact;

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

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
        let properties =
            [("Entrypoint", &entrypoint), ("Cmd", &cmd)].into_iter().filter(|(_, words)| !words.is_empty());
        let trace =
            properties.fold(Trace::new(Step::Manifest, "image"), |trace, (name, _)| trace.with(Step::Property, name));

        // An entrypoint script mostly ends by running its arguments, so they are read as a command too.
        let options =
            launch.variable("NODE_OPTIONS").map(|options| vec![format!("NODE_OPTIONS={options}")]).unwrap_or_default();
        let commands = [&options, &words, &cmd];
        let started = commands.iter().flat_map(|words| script::started_by_words(words)).collect();
        let started = match self.resolver.manifests.get(folder) {
            Some(manifest) => through_scripts(manifest, started),
            None => started,
        };
        let holder = path::child(folder, "[command]");
        let mut unit = Unit::on_disk(&holder, self.packages.label(&holder));
        let mut starts = self.starts(&mut unit, folder, &trace, started, output);
        self.finish(unit, output);
        let on_path = |program: &String| {
            let mut folders = launch.variable("PATH").unwrap_or(DEFAULT_PATH).split(':');
            folders
                .find_map(|folder| self.tree.index_of(&path::join(&path::join("/", folder), program)))
                .filter(|_| !program.contains('/'))
        };
        let programs = [words.first(), cmd.first()].into_iter().flatten().filter_map(on_path);
        starts
            .extend(programs.filter(|&index| self.code(index).is_some()).map(|index| Start { index, by_node: false }));

        let quoted =
            |word: &String| if word.contains(char::is_whitespace) { format!("'{word}'") } else { word.clone() };
        let command = Some(redact::command(&words.iter().map(quoted).collect::<Vec<_>>().join(" ")));
        let nameless = starts.is_empty().then_some(None);
        for start in starts.into_iter().map(Some).chain(nameless) {
            let path = start.map_or(folder, |start| self.path(start.index));
            let entrypoint = Entrypoint {
                path: Rooted::new(path),
                format: start.map_or(Format::Shell, |start| self.start(start, output)),
                command: command.clone(),
                package: self.packages.label(path).package.clone(),
                basis: Basis::new(
                    Reason::ContainerCommand,
                    Confidence::CERTAIN,
                    trace.clone().with_some(Step::Target, start.map(|_| path)),
                ),
            };
            self.emit(Record::Entrypoint(entrypoint), output);
        }
    }
}

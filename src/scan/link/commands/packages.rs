//! Follows the call of a package manager into the scripts that it runs, and `node-gyp` into its `binding.gyp`.

use super::variables::Shell;
use super::{Follower, Purpose, Started};
use crate::catalog::wildcard_matches;
use crate::formats::gyp;
use crate::formats::manifest::Manifest;
use crate::formats::manifest::script::{self, Call, Manager, Task};
use crate::scan::link::hooks;
use crate::scan::packages::{Kind, Origin};
use crate::support::path;

impl<'f> Follower<'f, '_, '_> {
    /// Returns what the commands in the `binding.gyp` of the package in `folder` start.
    pub fn gyp(&mut self, folder: &str) -> Started {
        self.purpose = Purpose::Install;
        let text = self.file_at(folder, "binding.gyp").and_then(|index| self.text_of(index));
        for line in gyp::commands(&text.unwrap_or_default()) {
            self.queue(line, Shell { folder: folder.to_owned(), ..Shell::default() }, None);
        }
        self.finish()
    }

    pub(super) fn manager(&mut self, call: &Call, shell: &Shell) {
        // The scripts of workspaces have records of their own, and a large repository has many of both.
        let has_arguments = matches!(&call.task, Task::Script(_, words) | Task::Exec(words) if !words.is_empty());
        if self.purpose == Purpose::Script && !call.workspaces.is_empty() && !has_arguments {
            return;
        }
        let manifests = self.linker.resolver.manifests;
        // A folder that is not in the input may have a manifest of its own.
        let Some(folder) = self.linker.tree.folder(&shell.folder) else { return };
        let nearest = manifests.scope(folder).unwrap_or(folder);
        let packages =
            if call.workspaces.is_empty() { vec![nearest] } else { self.workspaces(folder, &call.workspaces) };
        for package in packages {
            if !self.spend(shell.size()) {
                return;
            }
            let stays = matches!(call.task, Task::Exec(_)) && call.workspaces.is_empty();
            let inner = Shell {
                folder: if stays { folder } else { package }.to_owned(),
                variables: shell.variables.clone(),
                arguments: Vec::new(),
                package: Some(package.to_owned()),
            };
            let empty = Manifest::default();
            let manifest = manifests.get(package).unwrap_or(&empty);
            match &call.task {
                Task::Exec(words) => self.queue_words(words, &inner),
                Task::Script(name, arguments) => {
                    if !self.package_script(call, manifest, name, arguments, &inner) {
                        let here = if call.workspaces.is_empty() { folder } else { package };
                        self.other_than_script(call, name, arguments, &Shell { folder: here.to_owned(), ..inner });
                    }
                }
                Task::Scripts(glob) => {
                    for name in self.script_names(manifest, |name| matches_script(glob, name)) {
                        self.package_script(call, manifest, name, &[], &inner);
                    }
                }
                Task::Install if call.ignores_hooks || self.has_own_records(package) => {}
                Task::Install => {
                    let resolver = self.linker.resolver;
                    let is_hook = |name: &str| hooks::runs_at_install(resolver, package, Origin::Root, name);
                    for name in self.script_names(manifest, is_hook) {
                        self.queue(manifest.script(name).unwrap_or_default().to_owned(), inner.clone(), None);
                    }
                }
            }
        }
    }

    /// Returns whether the scripts of the package in `folder` are reported without being followed from here.
    fn has_own_records(&self, folder: &str) -> bool {
        let is_project =
            self.linker.packages.owner(folder).is_some_and(|owner| owner.kind == Kind::Project && owner.path == folder);
        self.purpose == Purpose::Script && is_project
    }

    fn script_names<'m>(&mut self, manifest: &'m Manifest, is_wanted: impl Fn(&str) -> bool) -> Vec<&'m str> {
        if !self.spend(manifest.scripts.0.len()) {
            return Vec::new();
        }
        manifest.scripts.0.iter().map(|(name, _)| name.as_str()).filter(|name| is_wanted(name)).collect()
    }

    /// Queues a script with its `pre` and `post` scripts, and returns whether there is such a script.
    fn package_script(
        &mut self,
        call: &Call,
        manifest: &Manifest,
        name: &str,
        arguments: &[String],
        shell: &Shell,
    ) -> bool {
        let written = manifest.script(name);
        let Some(line) = written.or(hooks::default_script(call.manager, name)) else { return false };
        let has_own_records = self.has_own_records(&shell.folder);
        if !has_own_records || !arguments.is_empty() || written.is_none() {
            self.queue(script::with_arguments(line, arguments), shell.clone(), None);
        }
        if !has_own_records
            && !call.ignores_hooks
            && hooks::runs_pre_and_post(self.linker.resolver, &shell.folder, call.manager)
        {
            for hook in ["pre", "post"].iter().filter_map(|prefix| manifest.script(&format!("{prefix}{name}"))) {
                self.queue(hook.to_owned(), shell.clone(), None);
            }
        }
        true
    }

    /// Follows a name that is no script. pnpm and Yarn then run the command of that name, and Bun also a file.
    fn other_than_script(&mut self, call: &Call, name: &str, arguments: &[String], shell: &Shell) {
        let words = [&[name.to_owned()], arguments].concat();
        match call.manager {
            Manager::Npm | Manager::Runtime => {}
            Manager::Pnpm | Manager::Yarn => self.queue_words(&words, shell),
            Manager::Bun if path::extension(name) == "sh" => self.shell_file(&words, shell),
            Manager::Bun => {
                let before = self.started.files.len();
                self.node_file(name, shell);
                if self.started.files.len() == before {
                    self.queue_words(&words, shell);
                }
            }
        }
    }

    /// Returns the folders of the workspaces that `selectors` name, for a command that runs in `folder`.
    fn workspaces(&mut self, folder: &str, selectors: &[String]) -> Vec<&'f str> {
        let linker = self.linker;
        // A selector that names workspaces narrows an option that selects all.
        let is_narrowed = selectors.iter().any(|selector| selector != "*" && !selector.starts_with('!'));
        // The dots of `web...` also select dependencies, which are not followed.
        let globs: Vec<_> = selectors
            .iter()
            .filter(|selector| !is_narrowed || *selector != "*")
            .map(|selector| selector.trim_start_matches("...").trim_end_matches("...").trim_matches(['{', '}', '^']))
            .collect();
        let has_workspaces = |above: &&str| linker.packages.workspaces_under(above).next().is_some();
        let Some(root) =
            path::ancestors(folder).filter(|above| linker.resolver.manifests.get(above).is_some()).find(has_workspaces)
        else {
            return Vec::new();
        };
        let mut selected = Vec::new();
        for workspace in linker.packages.workspaces_under(root) {
            if !self.spend(globs.iter().map(|glob| 1 + glob.len()).sum()) {
                break;
            }
            let name = linker.resolver.manifests.get(workspace).and_then(|manifest| manifest.name.as_deref());
            let name = name.unwrap_or_default();
            let selects = |glob: &&str| {
                let place = path::join(folder, glob);
                // pnpm finds `@scope/web` as `web` too.
                wildcard_matches(glob, name)
                    || *glob == path::name(name)
                    || wildcard_matches(&place, workspace)
                    || place == path::parent(workspace)
            };
            let is_excluded = globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(|glob| selects(&glob));
            if !is_excluded && (!is_narrowed || globs.iter().any(selects)) {
                selected.push(workspace);
            }
        }
        selected
    }
}

/// Returns whether a script's name matches a glob in which `*` stops at a colon, and `**` does not.
fn matches_script(glob: &str, name: &str) -> bool {
    wildcard_matches(glob, name) && (glob.contains("**") || glob.matches(':').count() == name.matches(':').count())
}

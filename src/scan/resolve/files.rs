//! Resolves a path to a file. It tries the path itself, then each extension, then a folder's `main` and its index.

use super::{Attempt, Found, Mode, Outcome, Rules, Stop};
use crate::support::path;

impl Attempt<'_, '_> {
    /// Resolves the path `written` against `folder`.
    pub(super) fn file_or_folder(&mut self, folder: &str, written: &str) -> Outcome {
        // For `import` a specifier is a URL, so it may have escapes, a query and a fragment.
        let url = self.mode != Mode::Require && written.contains(['?', '#', '%']);
        let decoded = url.then(|| path::from_url(written.split(['?', '#']).next().unwrap_or(written)));
        let written = decoded.as_deref().unwrap_or(written);
        let path = self.resolver.tree.join(folder, written).ok_or(Stop::OutsideInput)?;
        let only_folder = matches!(path::name(written), "" | "." | "..");
        if self.is_exact() {
            return match self.file(&path) {
                Some(found) if !only_folder => Ok(found),
                _ if self.resolver.tree.folder(&path).is_some() => Err(Stop::IsFolder(path)),
                _ => Err(Stop::NoFile(path)),
            };
        }
        let file = if only_folder { None } else { self.with_ending(&path) };
        file.or_else(|| self.as_folder(&path)).ok_or(Stop::NoFileOrFolder(path))
    }

    /// Returns the file at exactly `path`, and notes a step if the path goes through a link.
    pub(super) fn file(&mut self, path: &str) -> Option<Found> {
        let index = self.resolver.tree.index_of(path)?;
        if &*self.resolver.tree.files()[index].path != path {
            self.steps.push(format!("link {path}"));
        }
        Some(Found::File(index))
    }

    /// Returns whether TypeScript files come before JavaScript ones. In an installed package they do not, because the
    /// JavaScript is what runs.
    fn prefers_sources(&self, path: &str) -> bool {
        self.mode == Mode::Types || self.rules == Rules::TypeScript && !path.contains("/node_modules/")
    }

    /// Returns the file at `path`, or the TypeScript source or declaration that its name stands for.
    pub(super) fn file_or_source(&mut self, path: &str) -> Option<Found> {
        let (stem, extension) = path.rsplit_once('.').unwrap_or((path, ""));
        let (sources, declaration): (&[&str], _) = match extension {
            _ if self.rules == Rules::Node => return self.file(path),
            "js" | "jsx" => (&[".ts", ".tsx"], ".d.ts"),
            "mjs" => (&[".mts"], ".d.mts"),
            "cjs" => (&[".cts"], ".d.cts"),
            _ => return self.file(path),
        };
        let plain = if self.prefers_sources(path) { None } else { self.file(path) };
        let found = plain
            .or_else(|| self.first_ending(stem, sources))
            .or_else(|| if self.mode == Mode::Types { self.first_ending(stem, &[declaration]) } else { None })
            .or_else(|| self.file(path));
        if found.is_some() {
            return found;
        }
        let declared = self.first_ending(stem, &[declaration]);
        if self.rules == Rules::TypeScript { declared } else { None }
    }

    /// Returns the file at `path`, or else the first that exists with an extension added.
    pub(super) fn with_ending(&mut self, path: &str) -> Option<Found> {
        self.file_or_source(path).or_else(|| self.first_ending(path, self.endings(path)))
    }

    /// Returns the extensions to try, in order.
    fn endings(&self, path: &str) -> &'static [&'static str] {
        match self.rules {
            Rules::Node => &[".js", ".json", ".node"],
            _ if self.mode == Mode::Types => &[".ts", ".tsx", ".d.ts", ".js", ".jsx", ".json"],
            _ if self.prefers_sources(path) => &[".ts", ".tsx", ".js", ".jsx", ".json", ".node", ".d.ts"],
            Rules::TypeScript => &[".js", ".json", ".node", ".ts", ".tsx", ".jsx", ".d.ts"],
            Rules::Bundler => &[".js", ".mjs", ".cjs", ".jsx", ".json", ".node", ".ts", ".tsx", ".mts", ".cts"],
        }
    }

    fn first_ending(&mut self, stem: &str, endings: &[&str]) -> Option<Found> {
        let config = self.config.as_ref().filter(|_| !path::is_installed(stem));
        let suffixes = config.and_then(|(_, config)| config.module_suffixes.as_deref()).unwrap_or_default();
        let path = endings.iter().find_map(|ending| {
            let mut paths =
                suffixes.iter().map(String::as_str).chain([""]).map(|suffix| [stem, suffix, ending].concat());
            paths.find(|path| self.resolver.tree.index_of(path).is_some())
        })?;
        self.steps.push(format!("ending {}", &path[stem.len()..]));
        self.file(&path)
    }

    /// Returns the entry file that a folder's manifest names, or else the folder's index.
    pub(super) fn as_folder(&mut self, path: &str) -> Option<Found> {
        let folder = self.resolver.tree.folder(path)?;
        let main = self.resolver.manifests.get(folder).and_then(|manifest| {
            let types = if self.mode == Mode::Types { &manifest.types } else { &None };
            let module = if self.rules == Rules::Bundler { &manifest.module } else { &None };
            [("types", types), ("main", &manifest.main), ("module", module)].into_iter().find_map(|(field, entry)| {
                let entry = entry.as_deref()?;
                let path = path::join_within(folder, entry)?;
                let find = |this: &mut Self| this.with_ending(&path).or_else(|| this.index(&path));
                self.tentatively(format!("{field} {entry}"), find)
            })
        });
        main.or_else(|| self.index(folder))
    }

    fn index(&mut self, folder: &str) -> Option<Found> {
        let stem = path::child(folder, "index");
        self.tentatively("index".into(), |this| this.first_ending(&stem, this.endings(&stem)))
    }

    /// Runs `find`. The `step`, and the steps that `find` adds, are kept only if it finds something.
    pub(super) fn tentatively(&mut self, step: String, find: impl FnOnce(&mut Self) -> Option<Found>) -> Option<Found> {
        let mark = self.steps.len();
        self.steps.push(step);
        let found = find(self);
        if found.is_none() {
            self.steps.truncate(mark);
        }
        found
    }
}

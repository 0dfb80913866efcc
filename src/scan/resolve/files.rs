//! From a path to a file: endings, folders and `main`.

use super::{Attempt, Found, Mode, Outcome, Rules};
use crate::support::path;

impl Attempt<'_, '_> {
    /// The file that `written` means, seen from `folder`.
    pub(super) fn below(&mut self, folder: &str, written: &str) -> Outcome {
        // To `import` a specifier is a URL.
        let url = self.mode != Mode::Require && written.contains(['?', '#', '%']);
        let decoded = url.then(|| path::from_url(written.split(['?', '#']).next().unwrap_or(written)));
        let written = decoded.as_deref().unwrap_or(written);
        let path = path::join_within(folder, written).ok_or("the path leaves the input")?;
        let only_folder = matches!(path::name(written), "" | "." | "..");
        if self.is_exact() {
            let cause = || {
                if self.resolver.tree.folder(&path).is_some() {
                    format!("{path} is a folder")
                } else {
                    format!("no file {path}")
                }
            };
            return self.file(&path).filter(|_| !only_folder).ok_or_else(cause);
        }
        let file = if only_folder { None } else { self.with_ending(&path) };
        file.or_else(|| self.as_folder(&path)).ok_or_else(|| format!("no file {path}, with any ending or as a folder"))
    }

    pub(super) fn file(&mut self, path: &str) -> Option<Found> {
        let index = self.resolver.tree.index_of(path)?;
        if &*self.resolver.tree.files()[index].path != path {
            self.steps.push(format!("link {path}"));
        }
        Some(Found::File(index))
    }

    /// TypeScript's rules hold for sources; in an installed package what runs is the JavaScript.
    fn prefers_sources(&self, path: &str) -> bool {
        self.mode == Mode::Types || self.rules == Rules::TypeScript && !path.contains("/node_modules/")
    }

    /// The file, or the TypeScript source or declaration that its name stands for.
    pub(super) fn or_source(&mut self, path: &str) -> Option<Found> {
        let (stem, extension) = path.rsplit_once('.').unwrap_or((path, ""));
        let (sources, declaration): (&[&str], _) = match extension {
            _ if self.rules == Rules::Node => return self.file(path),
            "js" | "jsx" => (&[".ts", ".tsx"], ".d.ts"),
            "mjs" => (&[".mts"], ".d.mts"),
            "cjs" => (&[".cts"], ".d.cts"),
            _ => return self.file(path),
        };
        let plain = if self.prefers_sources(path) { None } else { self.file(path) };
        let types =
            |this: &mut Self| this.first_ending(stem, &[declaration]).filter(|_| this.rules == Rules::TypeScript);
        plain
            .or_else(|| self.first_ending(stem, sources))
            .or_else(|| if self.mode == Mode::Types { types(self) } else { None })
            .or_else(|| self.file(path))
            .or_else(|| types(self))
    }

    pub(super) fn with_ending(&mut self, path: &str) -> Option<Found> {
        self.or_source(path).or_else(|| self.first_ending(path, self.endings(path)))
    }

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
        endings.iter().find_map(|ending| {
            let path = [stem, ending].concat();
            self.resolver.tree.index_of(&path)?;
            self.steps.push(format!("ending {ending}"));
            self.file(&path)
        })
    }

    /// A folder's `main`, or else its index.
    pub(super) fn as_folder(&mut self, path: &str) -> Option<Found> {
        let folder = self.resolver.tree.folder(path)?;
        let manifest = self.resolver.manifests.get(folder);
        let fields = manifest.into_iter().flat_map(|manifest| {
            [
                ("types", &manifest.types, self.mode == Mode::Types),
                ("main", &manifest.main, true),
                ("module", &manifest.module, self.rules == Rules::Bundler),
            ]
        });
        let fields: Vec<_> =
            fields.filter_map(|(field, value, counts)| Some((field, value.as_deref().filter(|_| counts)?))).collect();
        let main = fields.into_iter().find_map(|(field, main)| {
            let path = path::join_within(folder, main)?;
            self.tentatively(format!("{field} {main}"), |this| this.with_ending(&path).or_else(|| this.index(&path)))
        });
        main.or_else(|| self.index(folder))
    }

    fn index(&mut self, folder: &str) -> Option<Found> {
        let stem = path::child(folder, "index");
        self.tentatively("index".into(), |this| this.first_ending(&stem, this.endings(&stem)))
    }

    /// Keeps `step`, and those that `find` adds, only if it finds something.
    pub(super) fn tentatively(&mut self, step: String, find: impl FnOnce(&mut Self) -> Option<Found>) -> Option<Found> {
        let mark = self.steps.len();
        self.steps.push(step);
        let found = find(self);
        self.steps.truncate(if found.is_some() { usize::MAX } else { mark });
        found
    }
}

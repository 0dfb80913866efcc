//! Adds to a record the further fields that need a look at the tree, which views cannot take.

use super::Linker;
use crate::formats::manifest::Manifest;
use crate::limits;
use crate::record::{Diagnostic, Extras, Record, Step};
use crate::scan::facts::Facts;
use crate::scan::packages::{Kind, Package};
use crate::scan::resolve::Mode;
use crate::support::digest::Digest;
use crate::support::{path, redact};

impl Linker<'_, '_> {
    pub(super) fn extras(&self, record: &Record) -> Extras {
        let Record::Diagnostic(diagnostic) = record else { return Extras::default() };
        Extras { file_sha256: self.unread_digest(diagnostic).map(|digest| digest.hex()), ..Extras::default() }
    }

    pub(super) fn extras_of_package(&self, package: &Package) -> Extras {
        let resolved = package.url.as_deref().map(|url| redact::url(url).into_owned());
        // What a project offers has entrypoint records.
        match package.manifest.filter(|_| package.kind != Kind::Project) {
            Some(manifest) => {
                let (offered_test_files, offers) =
                    (self.offered_test_files(&package.path, manifest), self.offers(&package.path, manifest));
                Extras { offered_test_files, resolved, offers, ..Extras::default() }
            }
            None => Extras { resolved, ..Extras::default() },
        }
    }

    /// Returns the code files that a manifest names in `main`, `module`, `browser` and `exports`, from the package's folder. A bare `./*`
    /// names none, because it only gives the access that a package without `exports` gives too.
    fn offers(&self, folder: &str, manifest: &Manifest) -> Vec<String> {
        let from = path::child(folder, "package.json");
        let named = manifest.module.iter().chain(&manifest.browser).map(|file| format!("./{file}"));
        let mut files: Vec<_> =
            named.filter_map(|file| self.resolver.resolve(&from, &file, Mode::Require).file()).collect();
        files.extend(self.main_file(folder));
        if let Some(exports) = &manifest.exports {
            for (key, target, _) in exports.targets().into_iter().filter(|(_, target, _)| !target.starts_with("./*")) {
                files.extend(self.exported(folder, exports, key, target));
            }
        }
        files.retain(|&index| !matches!(self.facts[index], Facts::None));
        files.sort_unstable();
        files.dedup();
        files.into_iter().filter_map(|index| path::below(folder, self.path(index))).map(str::to_owned).collect()
    }

    /// Returns the digest of a file that may hold code which was not analysed, so that a diff can tell if it changed.
    fn unread_digest(&self, diagnostic: &Diagnostic) -> Option<Digest> {
        // Where an archive is at fault, what was not read is not in the file that the tree has.
        let is_in_file = !diagnostic.code.as_str().starts_with("ERR_NODE_ARCHIVE_");
        if !diagnostic.code.hides_code() || !is_in_file || diagnostic.basis.resolver_trace.value(Step::Bundle).is_some()
        {
            return None;
        }
        let index = self.tree.index_of(&diagnostic.path)?;
        if let Some(code) = self.code(index) {
            return Some(code.sha256);
        }
        let file = &self.tree.files()[index];
        if file.size > limits::UNREAD_DIGEST_BYTES {
            return None;
        }
        self.digests.get_or_init(index, || Digest::of_stream(self.tree.open(file).ok()?).ok())
    }

    /// Returns the files that a dependency's `main` or `exports` offers although they are named as tests. The target must
    /// spell that name out: a bare `./*` only gives the access that a package without `exports` gives too.
    fn offered_test_files(&self, folder: &str, manifest: &Manifest) -> Vec<String> {
        let mut files = Vec::new();
        if manifest.main.as_deref().is_some_and(path::is_named_as_test) {
            files.extend(self.main_file(folder));
        }
        if let Some(exports) = &manifest.exports {
            for (key, target, _) in exports.targets() {
                if path::is_named_as_test(target) {
                    files.extend(self.exported(folder, exports, key, target));
                }
            }
        }
        files.retain(|&index| self.code(index).is_some());
        files.sort_unstable();
        files.dedup();
        files.into_iter().map(|index| self.path(index).to_owned()).collect()
    }

    fn main_file(&self, folder: &str) -> Option<usize> {
        self.resolver.resolve(&path::child(folder, "package.json"), "./", Mode::Require).file()
    }
}

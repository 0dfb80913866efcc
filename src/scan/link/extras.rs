//! Adds to a record the further fields that need a look at the tree, which views cannot take.

use super::Linker;
use crate::limits;
use crate::record::{Component, Diagnostic, Extras, Package, Reason, Record, Step};
use crate::scan::packages::Kind;
use crate::scan::resolve::Mode;
use crate::support::digest::Digest;
use crate::support::path;

impl Linker<'_, '_> {
    pub(super) fn extras(&self, record: &Record) -> Extras {
        let mut extras = Extras::default();
        match record {
            Record::Diagnostic(diagnostic) => {
                extras.file_sha256 = self.unread_digest(diagnostic).map(|digest| digest.hex())
            }
            Record::Component(Component::Pkg(package)) if package.basis.reason == Reason::PackageManifest => {
                extras.offered_test_files = self.offered_test_files(package)
            }
            _ => {}
        }
        extras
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
    fn offered_test_files(&self, record: &Package) -> Vec<String> {
        // What a project offers has entrypoint records.
        let package = self.packages.owner(&record.path).filter(|package| package.kind != Kind::Project);
        let Some(manifest) = package.and_then(|package| package.manifest) else { return Vec::new() };
        let folder = &*record.path;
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

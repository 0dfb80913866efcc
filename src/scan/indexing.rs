//! Takes the fingerprints of the packages in a tree for an index, and of those in the tarballs that it holds.

use super::extract::Extractor;
use super::fingerprints::{self, IndexBuilder};
use super::packages::{Kind, Package, Packages};
use super::resolve::{Manifests, Resolver};
use super::{Options, Scanner};
use crate::input::{File, MemoryTree, Tree};
use crate::limits;
use crate::record::{Code, Problem};
use crate::scan::facts::Facts;
use crate::support::path;

/// The start of a gzip stream. npm's cache keeps tarballs and other answers side by side, without endings.
const GZIP: [u8; 2] = [0x1f, 0x8b];

impl Scanner {
    /// Adds the packages of a tree to an index: those that are installed, the projects that are not private, and those in the
    /// tarballs and zips that lie outside any installed package, as in the caches of npm and Yarn. It returns the path of each file that
    /// could not be read, with the reason.
    pub fn index(&self, tree: &Tree, builder: &mut IndexBuilder) -> Vec<(String, Problem)> {
        self.on_worker(|| {
            let mut problems = self.index_packages(tree, builder);
            for file in tree.files().iter().filter(|file| !path::is_installed(&file.path)) {
                match archive_in(tree, file) {
                    Ok(Some(inner)) => {
                        let inside = |(path, problem)| (format!("{}!{path}", file.path), problem);
                        problems.extend(self.index_packages(&inner, builder).into_iter().map(inside));
                    }
                    Ok(None) => {}
                    Err(problem) => problems.push((file.path.to_string(), problem)),
                }
            }
            problems
        })
    }

    fn index_packages(&self, tree: &Tree, builder: &mut IndexBuilder) -> Vec<(String, Problem)> {
        let manifests = Manifests::read(tree);
        let packages = Packages::find(&Resolver::new(tree, &manifests));
        let is_published = |package: &&Package| match package.kind {
            Kind::Installed => true,
            Kind::Project | Kind::Linked => package.manifest.is_some_and(|manifest| !manifest.is_private),
            Kind::Locked | Kind::Implied => false,
        };
        let files = fingerprints::reference_files(tree, packages.all.iter().filter(is_published));
        let options = Options { cache: self.options.cache.clone(), ..Options::default() };
        let extractor = Extractor::new(tree, &options, &self.progress);
        let mut code: Vec<_> = files.iter().map(|file| file.index).collect();
        code.retain(|&index| path::extension(&tree.files()[index].path) != "json");
        let facts = extractor.extract_tree(&code);
        fingerprints::add_packages(builder, tree, &extractor.memo, &files, &facts);

        let mut problems = tree.problems().to_vec();
        for index in code {
            let problem = match &facts[index] {
                Facts::Failed(problem) => Some(problem),
                Facts::Code(code) if code.facts.fingerprint.prints.is_empty() => code.facts.problems.first(),
                _ => None,
            };
            problems.extend(problem.map(|problem| (tree.files()[index].path.to_string(), problem.clone())));
        }
        problems
    }
}

/// Opens a file as a tree if it is the archive of a package.
fn archive_in(tree: &Tree, file: &File) -> Result<Option<Tree>, Problem> {
    let is_named_so = [".tgz", ".tar.gz", ".zip"].iter().any(|ending| file.path.ends_with(ending));
    let may_be_cached = file.path.contains("/sha512/") || file.path.contains("/sha1/");
    let is_archive = is_named_so || may_be_cached && tree.open(file)?.head(2)?.starts_with(&GZIP);
    if !is_archive {
        return Ok(None);
    }
    let bytes = tree.read(file, limits::BINARY_BYTES, Code::FileTooLarge)?;
    let opened = MemoryTree::input(path::name(&file.path), &bytes);
    opened.map(Some).map_err(|error| Problem::new(Code::ArchiveInvalid, error.to_string()))
}

//! Entry points for the fuzz targets whose parsers the public API does not reach. They are not part of the API.
//!
//! Each function gives its input to some parsers and drops the results, because a target only looks for a panic or a
//! stall.

use std::path::Path;

use node_semver::Version;

use super::checkout::Repo;
use super::fix::{image, npm, typecheck};
use super::{context, describe, jail, model, query};
use crate::advisory::Advisory;
use crate::formats::manifest::range;
use crate::input::Tree;
use crate::scan::Scanner;
use crate::support::redact;

/// Runs every probe of `context` on a tree.
pub fn context(scanner: &Scanner, tree: Tree) {
    let repo = Repo::new(tree, Path::new("/repository"), &[]);
    // This keeps the probes from starting Node for each input.
    repo.local_node.get_or_init(|| Some("22.0.0".to_owned()));
    scanner.on_worker(|| context::fuzz(&repo));
}

/// Runs `describe` on a folder, without its tests and without a model.
pub fn describe(scanner: &Scanner, folder: &Path, output: &Path) {
    let request = describe::Request {
        input: folder.to_owned(),
        repository: "https://example.com/a".to_owned(),
        commit: "0000000".to_owned(),
        output: output.to_owned(),
        root: None,
        previous: None,
        permission: None,
        model: None,
        passes: 0,
    };
    let _ = describe::describe(scanner, request);
}

/// Runs `fix base-image` on a folder. It changes only a copy.
pub fn base_image(folder: &Path) {
    let [old, new] = ["node:20", "node:22-alpine"].map(|image| image.parse().expect("the reference is valid"));
    let _ = image::fix(folder, &image::Request { old, new, files: Vec::new(), scan: None, target: None }, true);
}

/// Reads bytes as a SCIP index of a tree.
pub fn scip(tree: Tree, bytes: &[u8]) {
    let _ = query::Index::parse(bytes, &Repo::whole(tree, Path::new("/repository")), None);
}

/// Gives a text to each parser that takes nothing else.
pub fn text(text: &str) {
    let version = Version::from((1, 2, 3));
    if let Ok(advisory) = Advisory::parse(text, None) {
        let _ = (advisory.affects(&version), advisory.upgrade_ranges(&version));
    }
    let _ = range::parse(text).map(|range| range.satisfies(&version));
    let _ = text.parse::<image::Reference>().map(|image| (image.libc(), image.spelled_as(text)));
    let _ = (redact::url(text), redact::tokens(text), redact::command(text));
    npm::fuzz(text, &version);
    typecheck::fuzz(text);
    describe::fuzz(text);
    jail::fuzz(text);
    model::fuzz(text);
}

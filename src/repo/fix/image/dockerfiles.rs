//! Finds and reads the Dockerfiles of a repository, and marks the stages that start from the old image.

use std::collections::BTreeSet;
use std::io;

use super::reference::Reference;
use crate::formats::dockerfile::{self, Stage};
use crate::limits;
use crate::repo::checkout::{Repo, is_fixture};
use crate::repo::fix::WorkingCopy;
use crate::support::{path, text};

pub(super) struct Dockerfile {
    /// The path from the repository's root.
    pub file: String,
    pub bytes: Vec<u8>,
    pub stages: Vec<Stage>,
    /// The indices of the stages that start from the old image.
    pub moves: Vec<usize>,
}

/// Returns the paths of the `named` files from the root, or those of all Dockerfiles if none is named.
pub(super) fn find(repo: &Repo, named: &[String]) -> BTreeSet<String> {
    let from_root = |file: &String| path::join("/", file)[1..].to_owned();
    if !named.is_empty() {
        return named.iter().map(from_root).collect();
    }
    // A link to another Dockerfile is skipped, because its target is found too.
    let is_alias =
        |file: &str| repo.tree.file(file).is_some_and(|real| *real.path != *file && dockerfile::is_named(&real.path));
    let found = repo.sources().iter().filter(|file| dockerfile::is_named(file) && !is_fixture(file) && !is_alias(file));
    found.map(from_root).collect()
}

impl Dockerfile {
    /// Reads a Dockerfile, and marks the stages that must move from the image `old` to `new`.
    pub fn read(copy: &mut WorkingCopy, file: String, old: &Reference, new: &Reference) -> io::Result<Self> {
        let Some(bytes) = copy.snapshot(&file, limits::DOCKERFILE_BYTES)? else {
            return Err(io::Error::other(format!("there is no {file} in the repository; check --file")));
        };
        let stages = dockerfile::stages(&text::decode(&bytes))
            .map_err(|line| io::Error::other(format!("{file} does not parse at line {}", line.max(1))))?;
        let is_old = |stage: &Stage| {
            stage.parent.is_none()
                && stage.image != new.spelled_as(&stage.image)
                && stage.image.parse().is_ok_and(|image| old.covers(&image))
        };
        let moves = (0..stages.len()).filter(|&index| is_old(&stages[index])).collect();
        Ok(Self { file, bytes, stages, moves })
    }

    /// Yields the stages that start from the old image.
    pub fn moved_stages(&self) -> impl Iterator<Item = &Stage> {
        self.moves.iter().map(|&index| &self.stages[index])
    }

    /// Returns whether a stage will run on the new image, because it moves or builds on a stage that does.
    pub fn is_on_new_image(&self, index: usize) -> bool {
        std::iter::successors(Some(index), |&index| self.stages[index].parent).any(|index| self.moves.contains(&index))
    }

    /// Returns warnings about a digest that is lost, and about images that the fix leaves as they are.
    pub fn warnings(&self, old: &Reference, new: &Reference) -> Vec<String> {
        let file = &self.file;
        let mut warnings = Vec::new();
        for (index, Stage { line, image, .. }) in self.stages.iter().enumerate() {
            if self.moves.contains(&index) && image.contains('@') && new.digest.is_none() {
                warnings.push(format!("{file}:{line}: the old image was pinned by a digest, and the new one is not"));
            }
            if image.contains('$') {
                warnings.push(format!("{file}:{line}: {image} has a variable without a default, and stays"));
            }
        }
        if let Some(index) = text::decode(&self.bytes).lines().position(|line| line.contains(&format!("from={old}"))) {
            warnings.push(format!("{file}:{}: this --from names the old image, and stays", index + 1));
        }
        warnings
    }
}

//! The engine for base images. It replaces an image in the `FROM` lines of Dockerfiles, and warns of what may break.

mod commands;
mod compatibility;
mod dockerfiles;
mod reference;
mod rewrite;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

pub use reference::Reference;

use super::copy::check_editable;
use super::{Outcome, Reason, ReasonCode, Recipe, Report, WorkingCopy, apply_first};
use crate::formats::dockerfile::Stage;
use crate::views::{Inventory, Target};
use dockerfiles::Dockerfile;

/// The arguments of `fix base-image`.
pub struct Request<'r> {
    pub old: Reference,
    pub new: Reference,
    /// The Dockerfiles to change, from the repository's root. If it is empty, all of them are changed.
    pub files: Vec<String>,
    /// A scan of what runs on the image. Without one, the repository is scanned.
    pub scan: Option<&'r Inventory>,
    /// The system of the new image, if the user states it.
    pub target: Option<Target>,
}

/// The only recipe of this engine.
struct BaseImage<'b> {
    new: &'b Reference,
    dockerfiles: &'b [Dockerfile],
}

impl Recipe for BaseImage<'_> {
    fn name(&self) -> &str {
        "base-image.from"
    }

    fn precedence(&self) -> u32 {
        30
    }

    fn applies(&self, _: &WorkingCopy) -> bool {
        self.dockerfiles.iter().any(|dockerfile| !dockerfile.moves.is_empty())
    }

    fn apply(&self, copy: &WorkingCopy) -> io::Result<Outcome> {
        let (mut files, mut notes) = (Vec::new(), Vec::new());
        for dockerfile in self.dockerfiles.iter().filter(|dockerfile| !dockerfile.moves.is_empty()) {
            let Dockerfile { file, bytes, moves, .. } = dockerfile;
            check_editable(file, bytes)?;
            let (changed, literal) = rewrite::rewrite(bytes, moves, self.new).ok_or_else(|| {
                io::Error::other(format!("cannot rewrite {file} and keep its other stages; change it by hand"))
            })?;
            for Stage { line, image, .. } in dockerfile.moved_stages() {
                let how = if literal.contains(line) { ", written out, as no ARG alone could give it" } else { "" };
                notes.push(format!("{file}:{line}: {image} → {}{how}", self.new));
            }
            copy.write(file, &changed)?;
            files.push(file.clone());
        }
        Ok(Outcome::Applied { files, notes })
    }
}

/// Returns the reason for the case that no stage starts from `old`. It lists the images that are in use.
fn not_found(old: &Reference, files: &[Dockerfile]) -> Reason {
    let stages = files.iter().flat_map(|file| &file.stages).filter(|stage| stage.parent.is_none());
    let images: BTreeSet<_> = stages.map(|stage| &*stage.image).take(20).collect();
    let hint = if images.is_empty() {
        "no Dockerfile was found; name one with --file".to_owned()
    } else {
        format!("the images in use are {}", Vec::from_iter(images).join(", "))
    };
    Reason::new(ReasonCode::NotFound, format!("no FROM has {old} to replace; {hint}"))
}

/// Makes the change on a copy of the Dockerfiles, and verifies it if `verifies` is set. The repository is not written.
pub fn fix(repository: &Path, request: &Request, verifies: bool) -> io::Result<Report> {
    let Request { old, new, .. } = request;
    let mut copy = WorkingCopy::empty(repository)?;
    let (mut files, mut warnings) = (Vec::new(), Vec::new());
    for name in dockerfiles::find(&copy.repo, &request.files) {
        match Dockerfile::read(&mut copy, name, old, new) {
            Ok(file) => {
                warnings.extend(file.warnings(old, new));
                files.push(file);
            }
            Err(error) if request.files.is_empty() => warnings.push(format!("left out: {error}")),
            Err(error) => return Err(error),
        }
    }
    copy.fill(|rooted| files.iter().any(|file| file.file == rooted[1..]))?;
    let (recipe, outcome) = apply_first(&[&BaseImage { new, dockerfiles: &files }], &copy)?;
    if recipe.is_none() {
        return Ok(Report::not_applicable(not_found(old, &files), warnings));
    }

    let inventory = match request.scan {
        Some(inventory) => inventory,
        None => &Inventory::of(&copy.scanner.scan(&copy.repo.tree)),
    };
    let mut risks = compatibility::addon_warnings(&files, new, request.target.clone(), inventory);
    risks.extend(files.iter().flat_map(|file| commands::warnings(file, new, &copy.repo)));
    risks.extend(compatibility::unchecked_warning(inventory));
    let verification = verifies.then(|| compatibility::verification(&risks));
    warnings.extend(risks);
    copy.jail.check_interrupt()?;
    Ok(Report { verification, ..Report::new(&copy, (recipe, outcome), warnings)? })
}

//! Predicts which native addons will not load on the new image, and turns all such doubts into the result of `--verify`.
//! No image is built, so a change is never called verified.

use std::collections::BTreeSet;

use super::dockerfiles::Dockerfile;
use super::reference::Reference;
use crate::record::{Component, Record};
use crate::repo::fix::verify::{Signal, TYPES, Verification};
use crate::support::{path, text};
use crate::views::{Inventory, Origin, Target};

/// Returns the processor that a stage without `--platform` is taken to be built for: the one that the addons are for.
/// Returns `None` if the inventory has no native file.
fn default_arch(inventory: &Inventory) -> Option<&str> {
    let mut headers = Vec::new();
    for record in inventory.records() {
        if let Record::Component(Component::Native(native)) = record {
            headers.push((native.header.platform.as_deref(), native.header.arch.as_deref()));
        }
    }
    if headers.contains(&(Some("linux"), Some("x64"))) {
        return Some("x64");
    }
    let first_known = headers.iter().find_map(|(_, arch)| *arch);
    if headers.is_empty() { None } else { Some(first_known.unwrap_or("x64")) }
}

/// Returns a warning for each addon that would not load on the new image.
/// `stated` is the system that the user has named for it.
pub fn addon_warnings(files: &[Dockerfile], new: &Reference, stated: Option<Target>, scan: &Inventory) -> Vec<String> {
    let Some(default_arch) = default_arch(scan) else { return Vec::new() };
    let mut warnings = BTreeSet::new();
    for stage in files.iter().flat_map(Dockerfile::moved_stages) {
        let arch = stage.platform.as_deref().and_then(|platform| platform.strip_prefix("linux/")?.split('/').next());
        let inferred = || format!("linux-{}-{}", arch.unwrap_or(default_arch), new.libc()?).parse().ok();
        let Some(target) = stated.clone().or_else(inferred) else {
            let why = if new.has_no_libc() {
                "has no libc, so no native addon loads on it"
            } else {
                "does not tell its libc, so native addons are not checked; name it with --target"
            };
            return vec![format!("{new} {why}")];
        };
        for misfit in target.missing_binaries(scan).into_iter().filter(|misfit| !misfit.minor) {
            let package = scan.packages[misfit.package].id.title();
            let (file, detail) = (path::relative(&misfit.evidence.path), &misfit.evidence.detail);
            let cure = "install or build it on the new image";
            warnings.insert(format!("{package} would not load on {new} ({target}): {file}, {detail}; {cure}"));
        }
    }
    Vec::from_iter(warnings)
}

/// Returns a warning if no addon was found, but some dependencies are not installed and may have one.
pub fn unchecked_warning(inventory: &Inventory) -> Option<String> {
    const WARNING: &str = "some dependencies are not installed, so their addons are not checked; install them, or give a scan of the image with --scan";
    let mut packages = inventory.packages.iter();
    let is_incomplete = packages.any(|package| !package.missing.is_empty() || package.id.origin == Origin::Locked);
    (is_incomplete && default_arch(inventory).is_none()).then(|| WARNING.to_owned())
}

/// Returns the verification in which any of these warnings fails the signal `image`.
pub fn verification(warnings: &[String]) -> Verification {
    let unused = ["install", "build", "tests", "lockfile", TYPES, "diff"]
        .map(|name| Signal::not_applicable(name, "only a Dockerfile changes, and no image is built"));
    let log = warnings.iter().flat_map(|line| [line, "\n"]).collect();
    let image = match warnings.len() {
        0 => Signal::passed("image", "no addon or command is known to fail on the new image", log),
        count => Signal::failed("image", format!("{} on the new image", text::count(count, "doubt")), log),
    };
    Verification {
        unverified: Some("no image was built"),
        ..Verification::new(None, unused.into_iter().chain([image]).collect())
    }
}

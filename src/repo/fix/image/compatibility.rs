//! Predicts what will not work on the new image: commands that need a missing program, and native addons that need
//! another libc. No image is built, so this is also all that `--verify` can check.

use std::collections::BTreeSet;

use super::dockerfiles::Dockerfile;
use super::reference::Reference;
use super::rewrite::has_keyword;
use crate::formats::dockerfile::{self, Written};
use crate::record::{Component, Record};
use crate::repo::fix::verify::{Signal, TYPES, Verification};
use crate::support::{path, text};
use crate::views::{Inventory, Origin, Target};

/// Returns a warning for each instruction that would fail on the new image.
pub fn command_warnings(file: &Dockerfile, new: &Reference) -> Vec<String> {
    let text = text::decode(&file.bytes);
    let instructions = dockerfile::instructions(&text).unwrap_or_default();
    let is = |instruction: &Written, keyword: &str| has_keyword(&text, instruction, keyword);
    let uses_missing_manager = |instruction: &Written| {
        let missing = new.missing_package_managers();
        let is_separator = |character: char| character.is_whitespace() || ";&|(\"".contains(character);
        text[instruction.arguments.clone()].split(is_separator).any(|word| missing.contains(&word))
    };
    let mut warnings = Vec::new();
    // `line` is the number of the line at the offset `counted`.
    let (mut counted, mut line) = (0, 1);
    let stages = instructions.chunk_by(|_, next| !is(next, "from")).filter(|stage| is(&stage[0], "from"));
    for (_, stage) in stages.enumerate().filter(|(index, _)| file.is_on_new_image(*index)) {
        let has_entrypoint = stage.iter().any(|instruction| is(instruction, "entrypoint"));
        let mut has_own_shell = false;
        for instruction in stage {
            line += text[counted..instruction.keyword.start].matches('\n').count();
            counted = instruction.keyword.start;
            has_own_shell |= is(instruction, "shell");
            let problem = match instruction.program.as_deref().map(path::name) {
                Some("sh" | "bash" | "ash") if new.has_no_shell() && !has_own_shell => {
                    "needs a shell, which the image lacks; write it as a JSON array, or do it in an earlier stage"
                }
                Some("npm" | "npx" | "yarn" | "pnpm") if new.has_no_shell() => {
                    "starts a package manager, which the image lacks; start the file itself"
                }
                Some("node") if new.starts_node() && is(instruction, "cmd") && !has_entrypoint => {
                    "names node, which is the image's ENTRYPOINT already; give only the file"
                }
                Some(_) if is(instruction, "run") && uses_missing_manager(instruction) => {
                    "uses another distribution's package manager; install those packages with the image's own"
                }
                _ => continue,
            };
            let keyword = text[instruction.keyword.clone()].to_uppercase();
            warnings.push(format!("{}:{line}: on {new}, this {keyword} {problem}", file.file));
        }
    }
    warnings
}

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
    Verification::new(None, unused.into_iter().chain([image]).collect())
}

//! The engine for base images.

mod reference;
mod rewrite;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

pub use reference::Reference;

use super::{Outcome, Reason, ReasonCode, Recipe, Report, WorkingCopy, apply_first, verify};
use crate::formats::dockerfile::{self, Stage};
use crate::limits;
use crate::record::{Component, Record};
use crate::repo::checkout::is_fixture;
use crate::support::{path, text};
use crate::views::{Inventory, Target};

pub struct Request<'r> {
    pub old: Reference,
    pub new: Reference,
    /// From the repository's root; none for all Dockerfiles.
    pub files: Vec<String>,
    /// What runs on the image; else the repository.
    pub scan: Option<&'r Inventory>,
    pub target: Option<Target>,
}

struct Dockerfile {
    file: String,
    bytes: Vec<u8>,
    stages: Vec<Stage>,
    /// The stages that start from the old image.
    moves: Vec<usize>,
}

struct BaseImage<'b>(&'b Request<'b>, &'b [Dockerfile]);

impl Recipe for BaseImage<'_> {
    fn name(&self) -> &str {
        "base-image.from"
    }

    fn precedence(&self) -> u32 {
        30
    }

    fn applies(&self, _: &WorkingCopy) -> bool {
        self.1.iter().any(|file| !file.moves.is_empty())
    }

    fn apply(&self, copy: &WorkingCopy) -> io::Result<Outcome> {
        let (new, mut files, mut notes) = (&self.0.new, Vec::new(), Vec::new());
        for Dockerfile { file, bytes, stages, moves } in self.1.iter().filter(|file| !file.moves.is_empty()) {
            let (changed, literal) = rewrite::rewrite(bytes, moves, new).ok_or_else(|| {
                io::Error::other(format!("cannot rewrite {file} and keep its other stages; change it by hand"))
            })?;
            for stage in moves.iter().map(|&index| &stages[index]) {
                let how =
                    if literal.contains(&stage.line) { ", written out, as no ARG alone could give it" } else { "" };
                notes.push(format!("{file}:{}: {} → {new}{how}", stage.line, stage.image));
            }
            copy.write(file, &changed)?;
            files.push(file.clone());
        }
        Ok(Outcome::Applied { files, notes })
    }
}

/// The stages that run on the new image: those that move, and those that start from them.
fn on_new_image(file: &Dockerfile, index: usize) -> Option<&Stage> {
    std::iter::successors(Some(index), |&index| file.stages[index].parent)
        .find(|index| file.moves.contains(index))
        .map(|index| &file.stages[index])
}

fn command_faults(file: &Dockerfile, new: &Reference) -> Vec<String> {
    let (text, mut faults) = (text::decode(&file.bytes), Vec::new());
    let all = dockerfile::instructions(&text).unwrap_or_default();
    let (is, mut place) =
        (|it: &dockerfile::Written, keyword: &str| text[it.keyword.clone()].eq_ignore_ascii_case(keyword), (0, 1));
    let starts = |it: &dockerfile::Written, program: &str| {
        text[it.arguments.clone()]
            .split(|it: char| it.is_whitespace() || ";&|(\"".contains(it))
            .any(|word| word == program)
    };
    let stages = all.chunk_by(|_, next| !is(next, "from")).filter(|stage| is(&stage[0], "from")).enumerate();
    for (_, stage) in stages.filter(|(index, _)| on_new_image(file, *index).is_some()) {
        let (has_entry, own_shell) = (
            stage.iter().any(|it| is(it, "entrypoint")),
            stage.iter().position(|it| is(it, "shell")).unwrap_or(usize::MAX),
        );
        for (number, it) in stage.iter().enumerate() {
            place = (it.keyword.start, place.1 + text[place.0..it.keyword.start].matches('\n').count());
            let fault = match it.program.as_deref().map(path::name) {
                Some("sh" | "bash" | "ash") if new.has_no_shell() && number < own_shell => {
                    "needs a shell, which the image lacks; write it as a JSON array, or do it in an earlier stage"
                }
                Some("npm" | "npx" | "yarn" | "pnpm") if new.has_no_shell() => {
                    "starts a package manager, which the image lacks; start the file itself"
                }
                Some("node") if new.starts_node() && is(it, "cmd") && !has_entry => {
                    "names node, which is the image's ENTRYPOINT already; give only the file"
                }
                Some(_) if is(it, "run") && new.lacks().iter().any(|manager| starts(it, manager)) => {
                    "uses another distribution's package manager; install those packages with the image's own"
                }
                _ => continue,
            };
            faults.push(format!(
                "{}:{}: on {new}, this {} {fault}",
                file.file,
                place.1,
                text[it.keyword.clone()].to_uppercase()
            ));
        }
    }
    faults
}

/// What may fail on the new image, and what could not be looked at.
fn addon_faults(request: &Request, files: &[Dockerfile], inventory: &Inventory) -> (Vec<String>, Vec<String>) {
    let (new, mut faults) = (&request.new, BTreeSet::new());
    let headers = || {
        inventory.records().iter().filter_map(|record| {
            if let Record::Component(Component::Native(native)) = record { Some(&native.header) } else { None }
        })
    };
    if headers().next().is_none() {
        let is_bare = inventory
            .packages
            .iter()
            .any(|package| !package.missing.is_empty() || package.id.origin == crate::views::Origin::Locked);
        return (Vec::new(), is_bare.then(|| "some dependencies are not installed, so their addons are not checked; install them, or give a scan of the image with --scan".to_owned()).into_iter().collect());
    }
    // Without `--platform` the image is built for the processor that the addons are for.
    let usual = if headers().any(|it| it.platform.as_deref() == Some("linux") && it.arch.as_deref() == Some("x64")) {
        None
    } else {
        headers().find_map(|it| it.arch.as_deref())
    };
    for stage in files.iter().flat_map(|file| file.moves.iter().map(|&index| &file.stages[index])) {
        let arch = stage
            .platform
            .as_deref()
            .and_then(|platform| platform.strip_prefix("linux/")?.split('/').next())
            .or(usual)
            .unwrap_or("x64");
        let Some(target) = request.target.clone().or_else(|| format!("linux-{arch}-{}", new.libc()?).parse().ok())
        else {
            let why = if new.has_no_libc() {
                "has no libc, so no native addon loads on it"
            } else {
                "does not tell its libc, so native addons are not checked; name it with --target"
            };
            return (vec![format!("{new} {why}")], Vec::new());
        };
        for misfit in target.misfits(inventory).into_iter().filter(|misfit| !misfit.minor) {
            let (package, file) =
                (inventory.packages[misfit.package].id.title(), path::relative(&misfit.evidence.path));
            faults.insert(format!(
                "{package} would not load on {new} ({target}): {file}, {}; install or build it on the new image",
                misfit.evidence.detail
            ));
        }
    }
    (faults.into_iter().collect(), Vec::new())
}

pub fn fix(repository: &Path, request: &Request, verifies: bool) -> io::Result<Report> {
    let (mut copy, mut files, mut warnings) = (WorkingCopy::empty(repository)?, Vec::new(), Vec::new());
    let found = copy
        .repo
        .sources()
        .iter()
        .filter(|file| dockerfile::is_named(file) && !is_fixture(file) && request.files.is_empty());
    let is_real = |file: &&String| {
        copy.repo.tree.file(file).is_none_or(|real| *real.path == ***file || !dockerfile::is_named(&real.path))
    };
    let names: BTreeSet<_> =
        found.filter(is_real).chain(&request.files).map(|file| path::join("/", file)[1..].to_owned()).collect();
    for file in names {
        let read = copy.hold(&file, limits::DOCKERFILE_BYTES).and_then(|bytes| {
            let bytes =
                bytes.ok_or_else(|| io::Error::other(format!("there is no {file} in the repository; check --file")))?;
            let stages = dockerfile::stages(&text::decode(&bytes))
                .map_err(|line| io::Error::other(format!("{file} does not parse at line {}", line.max(1))))?;
            Ok((bytes, stages))
        });
        let (bytes, stages) = match read {
            Ok(read) => read,
            Err(error) if request.files.is_empty() => {
                warnings.push(format!("left out: {error}"));
                continue;
            }
            Err(error) => return Err(error),
        };
        let is_old = |stage: &Stage| {
            stage.parent.is_none()
                && stage.image != request.new.spelled_as(&stage.image)
                && stage.image.parse().is_ok_and(|image| request.old.means(&image))
        };
        let moves: Vec<_> = (0..stages.len()).filter(|&index| is_old(&stages[index])).collect();
        for (index, stage) in stages.iter().enumerate() {
            let is_unpinned = moves.contains(&index) && stage.image.contains('@') && request.new.digest.is_none();
            warnings.extend(is_unpinned.then(|| {
                format!("{file}:{}: the old image was pinned by a digest, and the new one is not", stage.line)
            }));
            warnings.extend(stage.image.contains('$').then(|| {
                format!("{file}:{}: {} has a variable without a default, and stays", stage.line, stage.image)
            }));
        }
        let mentions = text::decode(&bytes).lines().position(|line| line.contains(&format!("from={}", request.old)));
        warnings
            .extend(mentions.map(|line| format!("{file}:{}: this --from names the old image, and stays", line + 1)));
        files.push(Dockerfile { file, bytes, stages, moves });
    }
    copy.fill(|place| files.iter().any(|file| file.file == place[1..]))?;
    let (recipe, mut outcome) = apply_first(&[&BaseImage(request, &files)], &copy)?;
    if recipe.is_none() {
        let images: BTreeSet<_> = files
            .iter()
            .flat_map(|file| &file.stages)
            .filter(|stage| stage.parent.is_none())
            .map(|stage| &*stage.image)
            .take(20)
            .collect();
        let others = if images.is_empty() {
            "no Dockerfile was found; name one with --file".to_owned()
        } else {
            format!("the images in use are {}", Vec::from_iter(images).join(", "))
        };
        outcome = Reason::new(ReasonCode::NotFound, format!("no FROM has {} to replace; {others}", request.old)).into();
        return Report::new(&copy, (None, outcome), warnings);
    }
    let own = request.scan.is_none().then(|| Inventory::of(&copy.scanner.scan(&copy.repo.tree)));
    let (mut faults, unseen) =
        request.scan.or(own.as_ref()).map(|inventory| addon_faults(request, &files, inventory)).unwrap_or_default();
    faults.extend(files.iter().flat_map(|file| command_faults(file, &request.new)));
    let verification = verifies.then(|| verify::image(&[&faults[..], &unseen].concat()));
    warnings.extend(faults.into_iter().chain(unseen));
    copy.jail.goes_on()?;
    Ok(Report { verification, ..Report::new(&copy, (recipe, outcome), warnings)? })
}

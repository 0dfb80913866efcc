//! Makes the bill of materials.
//!
//! The scan supplies the packages of Node's lockfiles. This module adds the dependencies that no lockfile has, and those
//! of `requirements.txt`, `go.mod` and `Cargo.lock`.

use std::collections::BTreeSet;

use super::codebase::read;
use super::documents::{Document, DocumentKind};
use super::error::Error;
use super::gap::{GapKind, Gaps};
use super::source::{Cite, Source};
use crate::formats::document::Spanned;
use crate::formats::manifest::naming;
use crate::record::{Code, Problem, Record};
use crate::repo::checkout::Repo;
use crate::support::{path, redact, text};
use crate::views::{Inventory, Listed, Need, Sbom, SpecVersion};

/// Returns a package that a file lists at a line, with its package URL.
fn listed(ecosystem: &str, name: &str, version: Option<&str>, file: &str, line: u32) -> Listed {
    let purl = match ecosystem {
        "npm" => naming::purl(name, version, None),
        _ => format!(
            "pkg:{ecosystem}/{name}{}",
            version.map(|version| format!("@{}", version.replace('+', "%2B").replace('!', "%21"))).unwrap_or_default()
        ),
    };
    Listed {
        name: name.to_owned(),
        version: version.map(str::to_owned),
        purl,
        range: None,
        sha256: None,
        need: Need::Unknown,
        file: file.to_owned(),
        line,
    }
}

/// Returns the text before the first `separator`, or all of it.
fn before<'t>(text: &'t str, separator: &str) -> &'t str {
    text.split_once(separator).map_or(text, |(start, _)| start)
}

/// Reads a `requirements.txt`, and adds the files that it includes to `included`. Only `==` gives a version.
fn requirements(file: &str, text: &str, included: &mut Vec<String>, gaps: &Gaps) -> Vec<Listed> {
    let (mut all, mut continues) = (Vec::new(), false);
    for (line, written) in (1..).zip(text.lines()) {
        let is_continuation = std::mem::replace(&mut continues, written.trim_end().ends_with('\\'));
        // Cut off a comment, an environment marker, a line continuation and options.
        let written = [" #", ";", "\\", " --"].into_iter().fold(written, before).trim();
        if let Some(other) = written.strip_prefix("--requirement").or(written.strip_prefix("-r")) {
            included.push(path::join(path::parent(file), other.trim_start_matches([' ', '='])));
            continue;
        }
        if is_continuation
            || written.is_empty()
            || written.starts_with('#')
            || written.starts_with("--") && !written.starts_with("--editable")
            || written.starts_with("-i")
        {
            continue;
        }
        let name_end = written.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
        let (name, rest) = written.split_at(name_end.unwrap_or(written.len()));
        let range = rest.split_once(']').map_or(rest, |(_, range)| range).trim();
        if !name.starts_with(|c: char| c.is_ascii_alphanumeric())
            || !range.is_empty() && !range.starts_with(['=', '<', '>', '~', '!', '@', '('])
        {
            let detail = format!("this line names no package of an index: {}", redact::url(written));
            gaps.at(GapKind::Version, Cite::new(file, line), detail);
            continue;
        }
        let version = range
            .strip_prefix("==")
            .map(|version| version.trim_start_matches('=').trim())
            .filter(|version| !version.contains(['*', ',', ' ']));
        let name =
            name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
        all.push(Listed {
            range: version.is_none().then(|| redact::url(range).into_owned()),
            ..listed("pypi", &name, version, file, line)
        });
    }
    all
}

/// Returns the modules that a `go.mod` requires, after its `replace` directives are applied.
fn go_modules(file: &str, text: &str) -> Vec<Listed> {
    let (mut block, mut required, mut replaced) = ("", Vec::new(), Vec::new());
    for (line, written) in (1..).zip(text.lines()) {
        let mut words: Vec<_> = before(written, "//").split_whitespace().map(|word| word.trim_matches('"')).collect();
        let verb = if block.is_empty() && !words.is_empty() { words.remove(0) } else { block };
        match (verb, &words[..]) {
            (_, ["("]) => block = verb,
            ("require(" | "replace(", []) => block = verb.trim_end_matches('('),
            (_, [")"]) => block = "",
            ("require", &[name, version]) => required.push((name, version, line)),
            ("replace", &[name, "=>", ref new @ ..]) => replaced.push((name, None, new.to_vec(), line)),
            ("replace", &[name, version, "=>", ref new @ ..]) => {
                replaced.push((name, Some(version), new.to_vec(), line))
            }
            _ => {}
        }
    }
    let module = |(name, version, line)| match replaced
        .iter()
        .find(|(old, only, ..)| *old == name && only.is_none_or(|only| only == version))
    {
        Some((_, _, new, line)) if new.len() == 2 => listed("golang", new[0], Some(new[1]), file, *line),
        Some((_, _, new, line)) => Listed { range: Some(new.concat()), ..listed("golang", name, None, file, *line) },
        None => listed("golang", name, Some(version), file, line),
    };
    required.into_iter().map(module).collect()
}

/// Returns the packages of a `Cargo.lock`.
fn crates(file: &str, text: &str) -> Result<Vec<Listed>, Problem> {
    let lock = Spanned::toml(text, Code::LockfileInvalid)?;
    let source = Source::new(file, text.to_owned());
    let package = |package: &Spanned| {
        let (name, field) = (package.get("name")?, |key| package.get(key).and_then(Spanned::text));
        let sha256 = field("checksum")
            .filter(|sum| sum.len() == 64 && sum.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .map(str::to_owned);
        Some(Listed { sha256, ..listed("cargo", name.text()?, field("version"), file, source.line(name.span.start)) })
    };
    Ok(lock.get("package").into_iter().flat_map(Spanned::items).filter_map(package).collect())
}

/// Returns the dependencies of a `package.json` that no lockfile has.
fn unlocked(inventory: &Inventory, manifest: &Document) -> Vec<Listed> {
    let file = &manifest.source.path;
    let mut all = Vec::new();
    let package = inventory.package_at(path::parent(file)).map(|package| &inventory.packages[package]);
    let missing: Option<BTreeSet<_>> =
        package.map(|package| package.missing.iter().map(|&edge| inventory.wanted(edge)).collect());
    let is_locked = |name: &str| {
        package.is_some_and(|package| package.needs.iter().any(|&(to, _)| inventory.packages[to].id.name == name))
    };
    let fields = [
        ("dependencies", Need::Runtime),
        ("optionalDependencies", Need::Optional),
        ("peerDependencies", Need::Runtime),
        ("devDependencies", Need::Dev),
    ];
    for (field, need) in fields {
        for entry in manifest.entries().filter(|entry| entry.key == field).flat_map(|entry| entry.value.entries()) {
            let spec = entry.value.text().unwrap_or_default();
            let (name, range) =
                spec.strip_prefix("npm:").and_then(naming::split_descriptor).unwrap_or((&entry.key, spec));
            let is_missing = missing.as_ref().is_none_or(|missing| missing.contains(&*entry.key)) || !is_locked(name);
            if is_missing && all.iter().all(|known: &Listed| known.name != name) {
                let bare = range.trim_start_matches(['=', 'v']);
                let version = naming::is_version(bare).then_some(bare);
                let range = version.is_none().then(|| redact::url(range).into_owned());
                all.push(Listed { range, need, ..listed("npm", name, version, file, manifest.cite(entry).line) });
            }
        }
    }
    all
}

/// Returns the bill of materials, and adds a gap for each unknown version and each list that is not read.
pub fn bill(repo: &Repo, inventory: &Inventory, documents: &[Document], gaps: &Gaps) -> Result<Sbom, Error> {
    let manifests = documents.iter().filter(|document| document.kind == DocumentKind::Manifest && !document.is_test);
    let mut all: Vec<_> = manifests.flat_map(|manifest| unlocked(inventory, manifest)).collect();
    let listings = repo.named_outside_fixtures(&[
        "requirements*.txt",
        "*-requirements.txt",
        "requirements/*.txt",
        "go.mod",
        "Cargo.lock",
    ]);
    let (mut pending, mut seen): (Vec<_>, _) = (listings.map(str::to_owned).collect(), BTreeSet::new());
    while let Some(file) = pending.pop() {
        if !seen.insert(file.clone()) {
            continue;
        }
        let file = &*file;
        let packages = read(&repo.tree, file).and_then(|bytes| {
            match (path::name(file), text::decode(&bytes).replace("\r\n", "\n").replace('\r', "\n")) {
                ("go.mod", text) => Ok(go_modules(file, &text)),
                ("Cargo.lock", text) => crates(file, &text),
                (_, text) => Ok(requirements(file, &text, &mut pending, gaps)),
            }
        });
        match packages {
            Ok(packages) => all.extend(packages),
            Err(problem) => gaps.in_file(GapKind::Unread, file, problem.message),
        }
    }
    let unsupported =
        ["poetry.lock", "uv.lock", "Pipfile*", "pyproject.toml", "Gemfile*", "composer.*", "pom.xml", "*.csproj"];
    for file in repo.named_outside_fixtures(&unsupported) {
        gaps.in_file(GapKind::Version, file, "the packages that it lists are not in the bill of materials");
    }
    for package in all.iter().filter(|package| package.version.is_none()) {
        let detail = format!("no version of {} is locked", package.name);
        gaps.at(GapKind::Version, Cite::new(&package.file, package.line), detail);
    }
    for record in inventory.records() {
        if let Record::Diagnostic(diagnostic) = record
            && crate::formats::lockfile::NAMES.iter().any(|names| names.contains(&path::name(&diagnostic.path)))
        {
            gaps.in_file(GapKind::Unread, &diagnostic.path, &diagnostic.message);
        }
    }
    all.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    Ok(Sbom::with(inventory, SpecVersion::V1_5, &all)?)
}

//! What one scan has that another lacks, by package name, so that a new version or a moved line is no change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::package::{Need, Origin, Package, title};
use super::page::{Look, Page, Tone, View};
use super::{Capability, Error, Evidence, Inventory};
use crate::record::{Component, Record, vocabulary};
use crate::support::path;
use crate::support::text::count;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// Production comes first.
    pub gains: Vec<Change>,
    pub losses: Vec<Change>,
    /// The packages that were added, removed or changed their version.
    pub packages: Vec<VersionChange>,
    /// New dependencies that are neither installed nor locked, so that nothing is known of them.
    pub missing: Vec<String>,
    /// One of the scans left files out by a glob.
    pub filtered: bool,
}

vocabulary! {
    #[non_exhaustive]
    ChangeKind {
        InstallScript = "install-script",
        Capability = "capability",
        NativeFile = "native-file",
        BundledPackage = "bundled-package",
        NotAnalysed = "not-analysed",
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Change {
    pub package: VersionChange,
    pub scope: Need,
    pub kind: ChangeKind,
    /// The capability, the script, the file's name, the bundled package or the diagnostic's code.
    pub subject: String,
    /// It was there before, but in development only.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_dev: bool,
    /// The install script that this one takes the place of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    pub evidence: Evidence,
}

/// A package's versions on each side. A copy that states none has the empty string.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct VersionChange {
    pub name: String,
    pub old: BTreeSet<String>,
    pub new: BTreeSet<String>,
    /// A new version is locked but not installed, so what it can do is not known.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub not_installed: bool,
}

/// What stays the same through an upgrade.
type Key = (ChangeKind, String);

/// What one copy of a package has: under each key the exact names, each with its subject and record.
type Traits = BTreeMap<Key, BTreeMap<String, (String, usize)>>;

/// The copies of each package.
struct Side<'r>(&'r Inventory, BTreeMap<&'r str, Vec<(&'r Package, Traits)>>);

/// A name without the versions and content hashes that each release changes.
fn steady(name: &str) -> String {
    static CHANGING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[0-9]+(\.[0-9]+)+|\.[0-9]+$|[0-9A-Za-z_]{8,}").expect("the pattern is valid"));
    let hide = |found: &regex::Captures| {
        if found[0].bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
            found[0].to_owned()
        } else {
            "*".to_owned()
        }
    };
    CHANGING.replace_all(name, hide).into_owned()
}

impl<'r> Side<'r> {
    fn new(inventory: &'r Inventory) -> Self {
        let mut traits: Vec<_> = inventory.packages.iter().map(|package| own_traits(inventory, package)).collect();
        for package in &inventory.packages {
            if let Some(host) = package.host {
                let names = traits[host].entry((ChangeKind::BundledPackage, package.id.name.clone())).or_default();
                names.entry(String::new()).or_insert((package.id.title(), package.records[0]));
            }
        }
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (package, traits) in inventory.packages.iter().zip(traits).filter(|(package, _)| package.host.is_none()) {
            by_name.entry(package.id.name.as_str()).or_default().push((package, traits));
        }
        by_name.values_mut().for_each(|copies| copies.sort_by_key(|(package, _)| package.id.scope));
        Self(inventory, by_name)
    }

    fn copies(&self, name: &str) -> &[(&'r Package, Traits)] {
        self.1.get(name).map_or(&[], Vec::as_slice)
    }

    /// What a package has here and not on the other side.
    fn beyond(&self, other: &Self, package: &VersionChange, with_scope: bool) -> Vec<Change> {
        let mut changes = BTreeMap::new();
        for (copy, traits) in self.copies(&package.name) {
            for (key, names) in traits {
                let before: Vec<_> = other
                    .copies(&package.name)
                    .iter()
                    .filter_map(|(copy, traits)| Some((copy.id.scope, traits.get(key)?)))
                    .collect();
                let was_dev = with_scope
                    && copy.id.scope <= Need::Optional
                    && !before.is_empty()
                    && before.iter().all(|(scope, _)| *scope == Need::Dev);
                // Files that differ only in a version or hash stand in for each other, one for one.
                let matched = if was_dev { 0 } else { before.iter().map(|(_, names)| names.len()).max().unwrap_or(0) };
                let fresh = names
                    .iter()
                    .filter(|(name, _)| was_dev || before.iter().all(|(_, names)| !names.contains_key(*name)));
                for (name, (subject, record)) in fresh.take(names.len().saturating_sub(matched)) {
                    changes.entry((key, name)).or_insert_with(|| Change {
                        package: package.clone(),
                        scope: copy.id.scope,
                        kind: key.0,
                        subject: subject.clone(),
                        was_dev,
                        replaces: None,
                        evidence: self.0.evidence(*record),
                    });
                }
            }
        }
        let mut changes: Vec<_> = changes.into_values().collect();
        if changes.iter().any(|change| change.kind == ChangeKind::NativeFile) {
            changes.retain(|change| {
                change.kind != ChangeKind::Capability || change.subject != Capability::Native.as_str()
            });
        }
        changes
    }
}

fn own_traits(inventory: &Inventory, package: &Package) -> Traits {
    let mut traits = Traits::new();
    let mut add = |kind, key: String, name: &str, subject: &str, record| {
        traits.entry((kind, key)).or_default().entry(name.to_owned()).or_insert_with(|| (subject.to_owned(), record));
    };
    let inner = |record: usize| {
        let file = inventory.records[record].subject();
        path::below(&package.id.path, file).unwrap_or(file)
    };
    for finding in &package.findings {
        let (word, record) = (finding.capability.as_str(), finding.record);
        if finding.capability == Capability::InstallScript {
            // Any other change of the command counts, because the command is what runs.
            static VERSION: LazyLock<Regex> =
                LazyLock::new(|| Regex::new(r"\bv?[0-9]+\.[0-9]+\.[0-9]+([^.0-9]|$)").expect("the pattern is valid"));
            let script = inventory.evidence(record).detail;
            let has_address = script.contains("://");
            add(
                ChangeKind::InstallScript,
                if has_address { script.clone() } else { VERSION.replace_all(&script, "*$1").into_owned() },
                "",
                &script,
                record,
            );
            continue;
        }
        add(ChangeKind::Capability, word.to_owned(), "", word, record);
        if let Record::Component(Component::Native(native)) = &inventory.records[record] {
            let (name, header) = (path::name(&native.path), &native.header);
            let key = format!("{} {:?}", steady(name), (&header.platform, &header.arch, &header.libc));
            add(ChangeKind::NativeFile, key, inner(record), name, record);
        }
    }
    for &record in &package.diagnostics {
        if let Record::Diagnostic(diagnostic) = &inventory.records[record] {
            let key = format!("{} {}", steady(path::name(&diagnostic.path)), diagnostic.code);
            add(ChangeKind::NotAnalysed, key, inner(record), diagnostic.code.as_str(), record);
        }
    }
    traits
}

impl Diff {
    pub fn new(old: &Inventory, new: &Inventory) -> Result<Self, Error> {
        old.require_all().and(new.require_all())?;
        let missing = new.undelivered().difference(&old.undelivered()).map(|name| (*name).to_owned()).collect();
        let filtered = old.summary().filtered || new.summary().filtered;
        let (old, new) = (Side::new(old), Side::new(new));
        let mut diff = Self { gains: Vec::new(), losses: Vec::new(), packages: Vec::new(), missing, filtered };
        for &name in old.1.keys().chain(new.1.keys()).collect::<BTreeSet<_>>() {
            let versions = |side: &Side, locked: bool| {
                let copies = side
                    .copies(name)
                    .iter()
                    .map(|(copy, _)| &copy.id)
                    .filter(|id| locked || id.origin != Origin::Locked);
                copies.map(|id| id.version.clone().unwrap_or_default()).collect::<BTreeSet<_>>()
            };
            let (before, after) = (versions(&old, true), versions(&new, true));
            let installed = versions(&new, false);
            let not_installed = after.difference(&before).any(|version| !installed.contains(version));
            let package = VersionChange { name: name.to_owned(), old: before, new: after, not_installed };
            let (mut gains, mut losses) = (new.beyond(&old, &package, true), Vec::new());
            // A package that is only locked has lost nothing; it was not read.
            if package.new.is_empty() || !installed.is_empty() {
                losses = old.beyond(&new, &package, false);
            }
            let is_script = |change: &Change| change.kind == ChangeKind::InstallScript;
            for gain in gains.iter_mut().filter(|gain| is_script(gain)) {
                gain.replaces = losses.iter().position(is_script).map(|at| losses.remove(at).subject);
            }
            diff.gains.extend(gains);
            diff.losses.extend(losses);
            if package.old != package.new && name != "/" {
                diff.packages.push(package);
            }
        }
        [&mut diff.gains, &mut diff.losses]
            .into_iter()
            .for_each(|changes| changes.sort_by_key(|change| !change.scope.is_production()));
        Ok(diff)
    }

    /// The gains and losses in a few words.
    pub(super) fn headline(&self) -> String {
        let tally = |changes: &[Change], noun: &str, plural: &str| match changes.len() {
            0 => format!("no {plural}"),
            1 => format!("1 {noun}"),
            number => format!("{number} {plural} in {}", count(by_package(changes).count(), "package")),
        };
        let scope = if self.filtered { ", in the files that --include or --exclude left" } else { "" };
        format!("{}, {}{scope}", tally(&self.gains, "gain", "gains"), tally(&self.losses, "loss", "losses"))
    }

    /// The packages that were added, changed, removed, or not read.
    pub(super) fn package_lists(&self) -> impl Iterator<Item = (&'static str, Vec<String>)> {
        type Fits = fn(&VersionChange) -> bool;
        let lists: [(&str, Fits); 4] = [
            ("added", |package| package.old.is_empty() && !package.not_installed),
            ("changed", |package| !package.old.is_empty() && !package.new.is_empty() && !package.not_installed),
            ("removed", |package| package.new.is_empty()),
            ("locked only, so not analysed", |package| package.not_installed),
        ];
        let list = |(label, fits): (&'static str, Fits)| {
            (label, self.packages.iter().filter(|package| fits(package)).map(VersionChange::title).collect::<Vec<_>>())
        };
        lists
            .into_iter()
            .map(list)
            .chain([("declared only, so not analysed", self.missing.clone())])
            .filter(|(_, names)| !names.is_empty())
    }
}

pub(super) fn by_package(changes: &[Change]) -> impl Iterator<Item = &[Change]> {
    changes.chunk_by(|a, b| a.package.name == b.package.name && a.scope.is_production() == b.scope.is_production())
}

impl VersionChange {
    /// `name 1.0.0 → 2.0.0`.
    pub fn title(&self) -> String {
        let list = |versions: &BTreeSet<String>| versions.iter().map(String::as_str).collect::<Vec<_>>().join(" + ");
        let mut sides = vec![list(&self.old), list(&self.new)];
        sides.retain(|side| !side.is_empty());
        sides.dedup();
        format!("{} {}", title(&self.name, None), sides.join(" → ")).trim_end().to_owned()
    }
}

impl Change {
    /// What the package gained or lost, in the tool's own words, and the scanned name that goes with them.
    pub(super) fn label(&self) -> (&str, Option<&str>) {
        match self.kind {
            ChangeKind::Capability => (&self.subject, None),
            ChangeKind::BundledPackage => ("bundled package", Some(&self.subject)),
            ChangeKind::InstallScript if self.replaces.is_some() => ("changed script", None),
            ChangeKind::InstallScript => ("install script", None),
            ChangeKind::NativeFile => ("native file", None),
            ChangeKind::NotAnalysed => ("not analysed", None),
        }
    }

    /// The scope, and what happened to the package as a whole.
    pub(super) fn circumstances(&self) -> String {
        let state = match () {
            () if self.package.old.is_empty() => ", new",
            () if self.package.new.is_empty() => ", removed",
            () if self.was_dev => ", was dev only",
            () => "",
        };
        format!("{}{state}", self.scope.words())
    }
}

impl View for Diff {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            // The gains come last, so that they stay on the screen, and only they are never cut.
            for (changes, sign, tone, most) in
                [(&self.losses, "-", Tone::Good, 3), (&self.gains, "+", Tone::Bad, usize::MAX)]
            {
                for group in by_package(changes) {
                    page.put(Tone::Strong, group[0].package.title())
                        .put(Tone::Faint, format!("  {}", group[0].circumstances()))
                        .end();
                    let (shown, left) = page.some(group, most);
                    for change in shown {
                        let (label, name) = change.label();
                        page.put(tone, format!("  {sign} {label:<17}"))
                            .text(name.map(|name| format!("{name}  ")).unwrap_or_default());
                        change.evidence.write(page);
                        page.put(
                            Tone::Faint,
                            change.replaces.as_ref().map(|old| format!("  (was {old})")).unwrap_or_default(),
                        )
                        .end();
                    }
                    page.more(4, left);
                    page.end();
                }
            }
            for (label, names) in self.package_lists() {
                let start = format!("{} {label}: ", count(names.len(), "package"));
                page.put(Tone::Faint, &start).names(start.len().min(24), &names);
            }
            page.put(if self.gains.is_empty() { Tone::Good } else { Tone::Bad }, self.headline()).end();
        })
    }
}

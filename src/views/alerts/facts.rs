//! Reduces the records of a scan to facts about each package. A fact holds no version or line number, so it outlives an upgrade.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::sources::Identity;
use super::usage::{Runs, Usage};
use crate::catalog::{ALERTS, Tag};
use crate::formats::manifest::naming;
use crate::record::{ArgumentSite, Component, Edge, EdgeType, Extras, Position, Reason, Record, Resolution, Step};
use crate::support::{path, redact};
use crate::views::evidence::recovered_from;
use crate::views::stable::{stable_name, stable_script};
use crate::views::{Capability, DetailKind, Evidence, Inventory, Need, Origin};

/// One thing that the records say of a package, at one or more places in one file.
pub(in crate::views) struct Fact {
    pub kind: DetailKind,
    pub value: String,
    pub(super) tags: Vec<Tag>,
    pub(super) runs: Runs,
    /// The index of the record that shows it.
    pub(super) record: usize,
    /// Its places. There are none where it has no line, or where the record lists only the first of many.
    pub(super) places: Vec<Position>,
    /// One of its places at which it is called as its file loads.
    pub(super) at_load: Option<Position>,
    /// The argument that it comes from, as it is written.
    argument: Option<String>,
}

/// The facts of all copies of the package with one name.
pub(in crate::views) struct PackageFacts {
    pub facts: Vec<Fact>,
    pub(super) copies: BTreeMap<Identity, usize>,
    pub scope: Need,
    /// Whether the code of some copy is in the input.
    pub is_present: bool,
}

/// The facts of a scan, by the name of the package. Those of a bundled package count for the package that ships it.
pub(in crate::views) struct Facts<'r> {
    pub inventory: &'r Inventory,
    pub by_name: BTreeMap<&'r str, PackageFacts>,
}

impl Fact {
    pub(super) fn has(&self, tags: &[Tag]) -> bool {
        self.tags.iter().any(|tag| tags.contains(tag))
    }

    /// Returns the evidence of the fact at a place, or else at its first.
    pub fn evidence(&self, inventory: &Inventory, place: Option<Position>) -> Evidence {
        let mut evidence = Evidence::without_arguments(&inventory.records[self.record]);
        if let Some(place) = place.or(self.places.first().copied()) {
            (evidence.line, evidence.column) = (Some(place.line), Some(place.column));
        }
        evidence.arguments.extend(
            self.argument
                .iter()
                .map(|text| crate::support::text::truncate(text, crate::limits::ARGUMENT_CHARS).to_owned()),
        );
        evidence
    }
}

/// Returns the hosts of the URLs in a text.
fn hosts_in(text: &str) -> impl Iterator<Item = &str> {
    static URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://(?:\*\*\*@)?(\[[0-9a-fA-F:]+\]|[\w*.-]+)").expect("the pattern is valid"));
    URL.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).filter(|host| is_remote(host))
}

/// Returns whether a text is the name or address of another machine.
fn is_remote(host: &str) -> bool {
    let is_name = host.contains('.')
        && host.chars().all(|letter| letter.is_alphanumeric() || "*.-_".contains(letter))
        && !host.ends_with(['.', '*']);
    let is_local =
        host.starts_with("127.") || ["0.0.0.0", "[::1]", "[::]"].contains(&host) || host.ends_with(".localhost");
    (is_name && !host.starts_with('.') || host.starts_with('[')) && !is_local
}

/// Collects the facts of one record.
struct Reader<'f> {
    facts: &'f mut Vec<Fact>,
    record: usize,
    runs: Runs,
    extras: &'f Extras,
}

impl Reader<'_> {
    fn add(&mut self, kind: DetailKind, value: &str, tags: &[Tag], places: Vec<Position>, argument: Option<&str>) {
        let at_load = self.extras.at_load.iter().copied().find(|place| places.is_empty() || places.contains(place));
        let (value, tags, argument) = (value.to_owned(), tags.to_vec(), argument.map(str::to_owned));
        self.facts.push(Fact { kind, value, tags, runs: self.runs, record: self.record, places, at_load, argument });
    }

    fn add_hosts(&mut self, text: &str, places: &[Position]) {
        for host in hosts_in(text) {
            self.add(DetailKind::Host, &host.to_lowercase(), &[Tag::Host], places.to_vec(), Some(text));
        }
    }

    /// Adds a command that is given to an API, or that an install script runs.
    fn add_command(&mut self, kind: DetailKind, value: &str, tag: Tag, places: Vec<Position>, argument: Option<&str>) {
        let mut tags = vec![tag];
        tags.extend(Some(Tag::PipedDownload).filter(|_| ALERTS.is_piped_download(value)));
        tags.extend(Some(Tag::Credential).filter(|_| ALERTS.names_credentials(value)));
        self.add_hosts(value, &places);
        self.add(kind, &stable_script(value), &tags, places, argument);
    }

    fn capability(&mut self, edge: &Edge) {
        let (api, reason) = (edge.to.as_str(), edge.basis.reason);
        let places = if edge.evidence.len() < crate::limits::EDGE_ITEMS { edge.evidence.clone() } else { Vec::new() };
        let variable = api.strip_prefix("process.env.").filter(|_| reason == Reason::CapabilityEnv);
        let (kind, tag) = match reason {
            Reason::CapabilityPatch => (DetailKind::Patch, Some(Tag::Patch).filter(|_| ALERTS.is_sensitive_write(api))),
            Reason::CapabilityEnv if variable.is_some() => {
                (DetailKind::Variable, Some(Tag::Secret).filter(|_| variable.is_some_and(is_secret)))
            }
            Reason::CapabilityEnv => (
                DetailKind::Api,
                Some(Tag::Environment).filter(|_| edge.argument_sites.is_empty() && !api.ends_with("loadEnvFile")),
            ),
            Reason::CapabilityChildProcess => (DetailKind::Api, Some(Tag::Process)),
            Reason::CapabilityNetwork => (DetailKind::Api, Some(Tag::Network)),
            Reason::CapabilityEval | Reason::CapabilityVm => {
                (DetailKind::Api, Some(Tag::Evaluate).filter(|_| !self.extras.constant_code))
            }
            _ => (DetailKind::Api, Some(Tag::FileWrite).filter(|_| ALERTS.is_file_write(api))),
        };
        self.add(kind, variable.unwrap_or(api), tag.as_slice(), places, None);

        // A scan by an older release has `arguments` alone.
        let unplaced = edge.arguments.iter().filter(|_| edge.argument_sites.is_empty()).map(|value| (value, None));
        for (value, place) in edge.argument_sites.iter().map(|site| (&site.value, site.position)).chain(unplaced) {
            let places = Vec::from_iter(place);
            match reason {
                Reason::CapabilityChildProcess => {
                    self.add_command(DetailKind::Command, value, Tag::Command, places, Some(value))
                }
                Reason::CapabilityNetwork if is_remote(value) => {
                    self.add(DetailKind::Host, &value.to_lowercase(), &[Tag::Host], places, Some(value))
                }
                Reason::CapabilityNetwork => self.add_hosts(value, &places),
                Reason::CapabilityEnv => self.add(
                    DetailKind::Variable,
                    value,
                    Some(Tag::Secret).filter(|_| is_secret(value)).as_slice(),
                    places,
                    Some(value),
                ),
                Reason::CapabilityFs | Reason::CapabilityFsPromises => {
                    let tag = Some(Tag::Credential).filter(|_| ALERTS.names_credentials(value));
                    self.add(DetailKind::Path, &stable_script(value), tag.as_slice(), places, Some(value));
                }
                _ => {}
            }
        }
    }
}

fn is_secret(variable: &str) -> bool {
    !["PWD", "OLDPWD"].contains(&variable) && (redact::names_a_secret(variable) || variable.ends_with("ACCESS_KEY_ID"))
}

/// What a package can lend to one that imports it, by itself or through its dependencies.
#[derive(Clone, Copy, Default)]
struct Power {
    processes: bool,
    network: bool,
}

fn powers(inventory: &Inventory) -> Vec<Power> {
    let mut dependents = vec![Vec::new(); inventory.packages.len()];
    for (index, package) in
        inventory.packages.iter().enumerate().filter(|(_, package)| package.id.origin != Origin::Project)
    {
        package.needs.iter().for_each(|&(needed, _)| dependents[needed].push(index));
    }
    let having = |capability| {
        let has_it = |&index: &usize| {
            inventory.packages[index]
                .findings
                .iter()
                .any(|finding| finding.capability == capability && !inventory.is_in_tests(finding.record))
        };
        let (mut pending, mut all): (Vec<usize>, BTreeSet<usize>) =
            ((0..dependents.len()).filter(has_it).collect(), BTreeSet::new());
        while let Some(index) = pending.pop() {
            if all.insert(index) {
                pending.extend(&dependents[index]);
            }
        }
        all
    };
    let (processes, network) = (having(Capability::ChildProcess), having(Capability::Network));
    (0..dependents.len())
        .map(|index| Power { processes: processes.contains(&index), network: network.contains(&index) })
        .collect()
}

impl<'r> Facts<'r> {
    pub fn new(inventory: &'r Inventory) -> Self {
        let mut by_name = BTreeMap::<&str, PackageFacts>::new();
        let mut declared = BTreeSet::new();
        for (index, package) in inventory.packages.iter().enumerate().filter(|(_, package)| package.host.is_none()) {
            let empty =
                PackageFacts { facts: Vec::new(), copies: BTreeMap::new(), scope: package.id.scope, is_present: false };
            let entry = by_name.entry(&package.id.name).or_insert(empty);
            (entry.scope, entry.is_present) =
                (entry.scope.min(package.id.scope), entry.is_present || package.is_present());
            if let Some(&record) = package.records.first().filter(|_| package.id.origin != Origin::Project) {
                let identity = Identity::of(inventory, &package.id, record);
                let mut reader =
                    Reader { facts: &mut entry.facts, record, runs: Runs::ALWAYS, extras: &inventory.extras()[record] };
                reader.add(DetailKind::Source, &identity.source, &[], Vec::new(), None);
                entry.copies.insert(identity, record);
            }
            let edges = package.needs.iter().map(|&(_, edge)| edge).chain(package.missing.iter().copied());
            declared.extend(edges.filter_map(|edge| Some((index, declared_name(&inventory.records[edge])?))));
        }
        let (usage, powers) = (Usage::new(inventory), powers(inventory));
        for (index, record) in
            inventory.records.iter().enumerate().filter(|(_, record)| recovered_from(record).is_none())
        {
            let Some(owner) = inventory.owner_of_file(record.subject()) else { continue };
            let package = &inventory.packages[owner];
            let Some(PackageFacts { facts, .. }) = by_name.get_mut(package.id.name.as_str()) else { continue };
            let mut reader =
                Reader { facts, record: index, runs: usage.of(inventory, record), extras: &inventory.extras()[index] };
            let file = || stable_name(path::below(&package.id.path, record.subject()).unwrap_or(record.subject()));
            match record {
                Record::Edge(edge) if edge.edge_type == EdgeType::Capability => reader.capability(edge),
                Record::Edge(edge) if edge.edge_type == EdgeType::Dependency => {
                    let wanted = format!(
                        "{}@{}",
                        declared_name(record).unwrap_or_default(),
                        inventory.range(index).unwrap_or_default()
                    );
                    reader.add(DetailKind::Dependency, &wanted, &[], Vec::new(), None);
                }
                Record::Edge(edge) if edge.edge_type == EdgeType::Import => {
                    let Some((name, power)) = imported_package(inventory, &powers, owner, edge) else { continue };
                    let is_borrowed = (power.processes || power.network)
                        && !declared.contains(&(owner, name))
                        && !package.records.is_empty();
                    reader.add(
                        DetailKind::Import,
                        name,
                        Some(Tag::Borrowed).filter(|_| is_borrowed).as_slice(),
                        edge.evidence.clone(),
                        None,
                    );
                    for ArgumentSite { value, position, .. } in reader.extras.urls.iter().filter(|_| power.network) {
                        reader.add_hosts(value, position.as_slice());
                    }
                }
                Record::Entrypoint(script) if script.basis.reason == Reason::PackageInstallScript => {
                    reader.add_command(
                        DetailKind::Script,
                        &inventory.evidence(index).detail,
                        Tag::Script,
                        Vec::new(),
                        None,
                    );
                    for line in &reader.extras.runs {
                        reader.add_command(DetailKind::Script, line, Tag::Script, Vec::new(), Some(line));
                    }
                }
                Record::Component(Component::Native(_)) => {
                    // A binary may be opened or started under a name that is not known.
                    reader.runs.as_command = !inventory.is_in_tests(index);
                    reader.add(
                        DetailKind::File,
                        &stable_name(path::name(record.subject())),
                        &[Tag::Native],
                        Vec::new(),
                        None,
                    );
                }
                Record::Component(Component::Bundle(bundle)) => {
                    let Some(found) = reader.extras.obfuscation else { continue };
                    // What is decoded shows in the other facts. Of the rest, only the content can be compared.
                    let content =
                        if found.decoded > 0 && found.undecoded == 0 { String::new() } else { digest(&bundle.sha256) };
                    reader.add(DetailKind::File, &(file() + &content), &[Tag::Obfuscated], vec![found.position], None);
                }
                Record::Diagnostic(diagnostic) if diagnostic.code.hides_code() => {
                    reader.runs.as_command |= !crate::reach::is_code(&diagnostic.path) && !inventory.is_in_tests(index);
                    let content = reader.extras.file_sha256.as_deref().map(digest).unwrap_or_default();
                    reader.add(DetailKind::File, &(file() + &content), &[Tag::Unread], Vec::new(), None);
                }
                _ => {}
            }
        }
        Self { inventory, by_name }
    }
}

fn digest(sha256: &str) -> String {
    format!(" sha256:{}", crate::support::text::truncate(sha256, 32))
}

/// Returns the name under which a dependency edge declares its package.
fn declared_name(edge: &Record) -> Option<&str> {
    Some(edge.basis().resolver_trace.value(Step::Property)?.split_once('.')?.1)
}

/// Returns the name of the other package that an import leads to, with what that can do.
fn imported_package<'e>(
    inventory: &'e Inventory,
    powers: &[Power],
    owner: usize,
    edge: &'e Edge,
) -> Option<(&'e str, Power)> {
    let specifier =
        edge.basis.resolver_trace.value(Step::Specifier).filter(|_| edge.basis.reason != Reason::ImportType)?;
    let name = Some(naming::split_specifier(specifier).0)
        .filter(|name| !path::is_relative(specifier) && naming::is_name(name));
    match edge.resolution? {
        Resolution::File => {
            let target = inventory.holder(&edge.to).filter(|&target| target != owner)?;
            let is_project = inventory.packages[target].id.origin == Origin::Project;
            Some((
                name.unwrap_or(&inventory.packages[target].id.name),
                if is_project { Power::default() } else { powers[target] },
            ))
        }
        Resolution::Unresolved => {
            let is_known = ALERTS.powerful_packages.iter().any(|known| Some(known.as_str()) == name);
            Some((name?, Power { processes: is_known, network: is_known }))
        }
        _ => None,
    }
}

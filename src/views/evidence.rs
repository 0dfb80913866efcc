//! Turns a record into [`Evidence`]: a position and a few words that a person can check.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Reachability;
use super::page::{Page, Tone};
use crate::limits;
use crate::record::{Component, Confidence, NativeHeader, Position, Reason, Record, Resolution, Step};
use crate::support::path::relative;
use crate::support::text;

/// The file and position that a record points at, and what was found there.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// The bundle whose source map holds `path`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    /// The bundled package in whose code the place lies, if that is known by its fingerprints.
    #[serde(rename = "inPackage", skip_serializing_if = "Option::is_none")]
    pub in_package: Option<String>,
    /// What was found: the API, the command, the loaded file or the diagnostic's message.
    pub detail: String,
    /// The commands, paths or URLs that are given to the API at this place. A `*` may stand for a part that is not known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
    pub reason: Reason,
    pub confidence: Confidence,
    /// Whether this place can run. Only a view that has the answer of `reach` says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reachability>,
}

impl Evidence {
    /// Returns the most telling evidence of a record: that of the first call with arguments, or else of its first place.
    pub(super) fn of(record: &Record) -> Self {
        let mut all = Self::by_place(record, false);
        all.swap_remove(all.iter().position(|evidence| !evidence.arguments.is_empty()).unwrap_or(0))
    }

    /// Returns the evidence of a record, which is never empty. An edge with arguments has one item for each place, with the
    /// arguments that are given there. With `every_place`, so has an edge without arguments.
    pub(super) fn by_place(record: &Record, every_place: bool) -> Vec<Self> {
        let plain = Self::without_arguments(record);
        let Record::Edge(edge) = record else { return vec![plain] };
        let mut places: BTreeMap<Option<Position>, Vec<String>> = BTreeMap::new();
        for site in &edge.argument_sites {
            places
                .entry(site.position)
                .or_default()
                .push(text::truncate(&site.value, limits::ARGUMENT_CHARS).to_owned());
        }
        // A scan without `argumentSites` says where its arguments are given only if it has a single place.
        if places.is_empty() && !edge.arguments.is_empty() {
            let only = if let [only] = edge.evidence[..] { Some(only) } else { None };
            places.insert(only, edge.arguments.clone());
        }
        if places.is_empty() && (!every_place || edge.evidence.is_empty()) {
            return vec![plain];
        }
        for &position in &edge.evidence {
            places.entry(Some(position)).or_default();
        }
        let at_place = |(position, arguments): (Option<Position>, _)| {
            let (line, column) = position.map(|position| (position.line, position.column)).unzip();
            Self { line, column, arguments, ..plain.clone() }
        };
        places.into_iter().map(at_place).collect()
    }

    pub(super) fn without_arguments(record: &Record) -> Self {
        let basis = record.basis();
        let trace = &basis.resolver_trace;
        let edge = if let Record::Edge(edge) = record { Some(edge) } else { None };
        let place = edge.and_then(|edge| edge.evidence.first());
        // The path of a package is a folder or lies inside a file, so point at the file that names the package.
        let path = match record {
            Record::Component(Component::Pkg(package)) if package.name.is_some() || !package.from_bundle => {
                [Step::Bundle, Step::Manifest, Step::Lockfile].into_iter().find_map(|step| trace.value(step))
            }
            Record::Edge(edge) if edge.basis.reason == Reason::PackageDependency => trace.value(Step::Manifest),
            _ => None,
        };
        Self {
            path: path.unwrap_or(record.subject()).to_owned(),
            line: place.map(|place| place.line),
            column: place.map(|place| place.column),
            bundle: recovered_from(record).map(str::to_owned),
            in_package: None,
            detail: detail(record),
            arguments: Vec::new(),
            reason: basis.reason,
            confidence: basis.confidence,
            reach: None,
        }
    }

    pub(super) fn position(&self) -> Option<Position> {
        self.line.zip(self.column).map(|(line, column)| Position { line, column })
    }

    /// Returns `file:line:column`, in the form that editors and terminals understand.
    pub fn place(&self) -> String {
        place(&self.path, self.line.zip(self.column))
    }

    /// Returns the detail, followed by the quoted arguments.
    pub fn words(&self) -> String {
        let quoted: Vec<_> = self.arguments.iter().map(|argument| format!(" \"{argument}\"")).collect();
        format!("{}{}", self.detail, quoted.join(","))
    }

    /// Writes the place, the words, the bundle and the state, without ending the line.
    pub(super) fn write(&self, page: &mut Page) {
        page.put(Tone::Place, self.place()).text("  ").text(self.words());
        if let Some(bundle) = &self.bundle {
            page.put(Tone::Faint, format!("  (in {})", relative(bundle)));
        }
        if let Some(package) = &self.in_package {
            page.put(Tone::Faint, format!("  (code of {package})"));
        }
        if let Some(reach) = self.reach {
            page.text("  ").put(reach.tone(), reach.as_str());
        }
    }
}

/// Returns the path of the bundle if the record is about a module that was recovered from the bundle's source map.
pub(super) fn recovered_from(record: &Record) -> Option<&str> {
    let trace = &record.basis().resolver_trace;
    let bundle = trace.value(Step::Bundle)?;
    trace.value(Step::Source).map(|_| bundle)
}

/// Returns `file:line:column` relative to the input, or the file alone if there is no position.
pub(crate) fn place(path: &str, position: Option<(u32, u32)>) -> String {
    position.map_or_else(|| relative(path).to_owned(), |(line, column)| format!("{}:{line}:{column}", relative(path)))
}

/// Returns the oldest target that a binary can run on, such as `linux-x64-glibc-2.17`.
pub(super) fn built_for(header: &NativeHeader) -> String {
    let parts = [&header.platform, &header.arch, &header.libc, &header.glibc_min].into_iter().flatten();
    let name = parts.map(String::as_str).collect::<Vec<_>>().join("-");
    if name.is_empty() { "an unknown system".to_owned() } else { name }
}

/// Describes in a few words what a record found.
fn detail(record: &Record) -> String {
    let values = |step| record.basis().resolver_trace.values(step);
    match record {
        Record::Edge(edge) => match edge.resolution {
            None => edge.to.clone(),
            _ if edge.basis.reason == Reason::PackageDependency => {
                format!("needs {}", edge.to.split_once("!/").map_or(relative(&edge.to), |(_, locked)| locked))
            }
            Some(Resolution::Unresolved) => format!("loads {}, which is not there", relative(&edge.to)),
            Some(Resolution::Dynamic) if edge.to == "*" => "loads something that is not known".to_owned(),
            Some(_) => format!("loads {}", relative(&edge.to)),
        },
        Record::Entrypoint(entrypoint) => {
            let hooks: Vec<_> =
                values(Step::Property).map(|property| property.trim_start_matches("scripts.")).collect();
            format!("{}: {}", hooks.join(", "), entrypoint.command.as_deref().unwrap_or_default())
        }
        Record::Diagnostic(diagnostic) => diagnostic.message.clone(),
        Record::Component(Component::Native(native)) => {
            let kind = match native.basis.reason {
                Reason::NativeExecutableFile => "executable",
                Reason::NativeLibraryFile => "library",
                _ => "addon",
            };
            format!("{kind} for {}", built_for(&native.header))
        }
        Record::Component(Component::Wasm(_)) => "WASM module".to_owned(),
        Record::Component(Component::Bundle(bundle)) if bundle.basis.reason == Reason::CodeObfuscated => {
            format!(
                "obfuscated code ({})",
                bundle.basis.resolver_trace.values(Step::Signature).collect::<Vec<_>>().join(", ")
            )
        }
        Record::Component(Component::Bundle(bundle)) => format!("bundle by {}", bundle.bundler),
        Record::Component(Component::Pkg(package)) => match package.basis.reason {
            Reason::BundledPackage => {
                format!("bundled, by its {}", values(Step::Signature).collect::<Vec<_>>().join(" and "))
            }
            Reason::PackageLockfile => "locked, not installed".to_owned(),
            Reason::SourceMap => "recovered module".to_owned(),
            _ => "installed".to_owned(),
        },
        Record::Summary(_) => String::new(),
    }
}

//! Reads the content of `architecture.json`: parts, entry points, data stores, ways to start, and credentials.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::documents::{Document, DocumentKind};
use super::gap::{GapKind, Gaps};
use super::interfaces::Interfaces;
use super::program::{Link, NodeRef, Program};
use super::source::Cite;
use crate::catalog::{self, DESCRIBE};
use crate::formats::document::Spanned;
use crate::formats::manifest::naming;
use crate::record::{Reason, Record, Step, vocabulary};
use crate::repo::checkout::Repo;
use crate::support::{path, text};
use crate::views::Inventory;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Architecture {
    pub parts: Vec<Part>,
    pub entry_points: Vec<EntryPoint>,
    pub data_stores: Vec<Seen>,
    pub starts: Vec<Start>,
    /// The names of credentials, without their values.
    pub credentials: Vec<Seen>,
}

/// The code in one folder at the top of a project, or of its `src` or `lib`.
#[derive(Serialize, JsonSchema)]
pub struct Part {
    pub folder: String,
    /// The name of its project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub files: Vec<String>,
    /// The other parts that it imports, each with the first import.
    pub uses: BTreeMap<String, Cite>,
    /// The packages and modules of Node that it imports, each with the first import.
    pub packages: BTreeMap<String, Cite>,
}

#[derive(Serialize, JsonSchema)]
pub struct EntryPoint {
    pub path: String,
    /// Why it is an entry point, in the words of a scan.
    pub reason: Reason,
    #[serde(flatten)]
    pub at: Cite,
}

#[derive(Serialize, JsonSchema)]
pub struct Seen {
    pub name: String,
    pub evidence: Vec<Cite>,
}

vocabulary! {
    Starter {
        Script = "script",
        Container = "container",
        Procfile = "procfile",
        Listen = "listen",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Start {
    pub by: Starter,
    pub name: String,
    pub command: String,
    #[serde(flatten)]
    pub at: Cite,
}

/// Returns the folder of the part that a file belongs to.
fn part_of(repo: &Repo, file: &str) -> String {
    let project = repo.project_of(file).map_or("/", |project| project.folder);
    let names: Vec<_> = path::below(project, path::parent(file)).unwrap_or_default().split('/').collect();
    let depth = if matches!(names[0], "src" | "lib") { names.len().min(2) } else { 1 };
    path::relative(&path::join(project, &names[..depth].join("/"))).to_owned()
}

/// An import in the code.
struct Import<'p> {
    at: NodeRef,
    specifier: &'p str,
    /// What it leads to in the codebase. A package or a module of Node has no link.
    link: Option<&'p Link>,
}

fn imports(program: &Program) -> Vec<Import<'_>> {
    let imports = program.nodes().filter_map(|(at, _)| {
        let (specifier, _) = program.ir(at).imported(at.id)?;
        Some(Import { at, specifier, link: program.modules[at.file].links.get(&**specifier) })
    });
    imports.collect()
}

/// Groups the modules into parts, and notes what each part imports.
fn parts(program: &Program, repo: &Repo, imports: &[Import]) -> Vec<Part> {
    let (mut parts, mut folders) = (BTreeMap::new(), BTreeMap::new());
    for (index, module) in program.own() {
        let file = &module.source.path;
        let folder = part_of(repo, file);
        folders.insert(index, folder.clone());
        let part = parts.entry(folder.clone()).or_insert_with(|| {
            let project = repo.project_of(file).and_then(|project| project.manifest?.name.clone());
            Part { folder, project, files: Vec::new(), uses: BTreeMap::new(), packages: BTreeMap::new() }
        });
        part.files.push(path::relative(file).to_owned());
    }
    for &Import { at, specifier, link } in imports {
        let Some(part) = parts.get_mut(&folders[&at.file]) else { continue };
        let (list, name) = match link {
            Some(Link::Code(file)) if folders.get(file).is_some_and(|other| *other != part.folder) => {
                (&mut part.uses, &*folders[file])
            }
            None => (&mut part.packages, naming::split_specifier(specifier).0),
            _ => continue,
        };
        list.entry(name.to_owned()).or_insert_with(|| program.cite(at));
    }
    parts.into_values().collect()
}

/// Returns the scan's entry points, each cited at the field of `package.json` that names it.
/// A public entry point with exports that no file imports also gets a gap.
fn entry_points(
    inventory: &Inventory,
    documents: &[Document],
    interfaces: &Interfaces,
    gaps: &Gaps,
) -> Vec<EntryPoint> {
    let mut all = Vec::new();
    for record in inventory.records() {
        let Record::Entrypoint(entry) = record else { continue };
        let (trace, reason) = (&entry.basis.resolver_trace, entry.basis.reason);
        let manifest =
            trace.value(Step::Manifest).and_then(|file| documents.iter().find(|document| document.source.path == file));
        let property = trace.value(Step::Property).unwrap_or_default();
        let (field, inner) = property.split_once(['.', ' ']).unwrap_or((property, ""));
        let outer = manifest.and_then(|manifest| manifest.roots.first()?.entry(field));
        let named = outer.map(|outer| outer.value.entry(inner.split(' ').next().unwrap_or(inner)).unwrap_or(outer));
        let at = manifest.zip(named).map_or(Cite::new(&entry.path, 1), |(manifest, entry)| manifest.cite(entry));
        let file = path::relative(&entry.path);
        let exports = interfaces.exports.iter().filter(|export| export.at.file == file);
        let unimported = exports.filter(|export| export.importers.is_empty() && export.passes_on.is_none()).count();
        if unimported > 0 && matches!(reason, Reason::PackageMain | Reason::PackageExports) {
            let exports = text::count(unimported, "export");
            let detail =
                format!("it is public, and no file here imports {exports} of it, which therefore anchor no behavior");
            gaps.in_file(GapKind::Callers, &entry.path, detail);
        }
        if reason != Reason::BundleEntrypoint && !manifest.is_some_and(|manifest| manifest.is_test) {
            all.push(EntryPoint { path: file.to_owned(), reason, at });
        }
    }
    all
}

/// Returns the ways to start the program: scripts, Dockerfile and Procfile commands, and calls of `listen`.
fn starts(program: &Program, documents: &[&Document]) -> Vec<Start> {
    let mut all = Vec::new();
    for document in documents {
        let top = document.entries();
        let (by, entries): (_, Vec<_>) = match document.kind {
            DocumentKind::Manifest => {
                let scripts = top.filter(|entry| entry.key == "scripts").flat_map(|entry| entry.value.entries());
                let starts =
                    |name: &str| matches!(name.split(':').next(), Some("start" | "prestart" | "serve" | "dev"));
                (Starter::Script, scripts.filter(|script| starts(&script.key)).collect())
            }
            DocumentKind::Dockerfile => {
                (Starter::Container, top.filter(|entry| matches!(&*entry.key, "CMD" | "ENTRYPOINT")).collect())
            }
            DocumentKind::Procfile => (Starter::Procfile, top.collect()),
            _ => continue,
        };
        for entry in entries {
            let command = document.safe(&entry.value).as_str().unwrap_or_default().to_owned();
            all.push(Start { by, name: entry.key.clone(), command, at: document.cite(entry) });
        }
    }
    let is_server = |package| {
        matches!(package, "express" | "fastify" | "http" | "https" | "http2" | "net" | "koa" | "@nestjs/core")
    };
    let listens = program.external_calls.iter().filter(|(_, callee)| callee.method() == Some("listen"));
    for (call, callee) in listens.filter(|(_, callee)| is_server(callee.package())) {
        let command = program.source(*call).shown(program.source(*call).first_line(program.own_span(*call)));
        all.push(Start { by: Starter::Listen, name: callee.package().to_owned(), command, at: program.cite(*call) });
    }
    all.dedup_by(|a, b| a.at == b.at && a.command == b.command);
    all
}

fn group_by_name(all: impl IntoIterator<Item = (String, Cite)>) -> Vec<Seen> {
    let mut by_name = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, at) in all {
        by_name.entry(name).or_default().insert(at);
    }
    by_name.into_iter().map(|(name, evidence)| Seen { name, evidence: evidence.into_iter().collect() }).collect()
}

/// Returns the data stores that written files, imported packages and container images show.
fn data_stores(program: &Program, imports: &[Import], documents: &[&Document], interfaces: &Interfaces) -> Vec<Seen> {
    let mut all: Vec<_> = interfaces.written_files.iter().map(|file| ("files".to_owned(), file.at.clone())).collect();
    for import in imports.iter().filter(|import| import.link.is_none()) {
        let package = naming::split_specifier(import.specifier).0;
        let stores = DESCRIBE.stores.iter().filter(|(_, store)| catalog::matches_any(&store.packages, package));
        all.extend(stores.map(|(name, _)| (name.clone(), program.cite(import.at))));
    }
    for document in documents {
        for root in &document.roots {
            root.walk(None, &mut |holder, value: &Spanned| {
                let Some((entry, image)) = holder.filter(|entry| entry.key == "image").zip(value.text()) else {
                    return;
                };
                let name = path::name(image).split([':', '@']).next().unwrap_or_default();
                let stores = DESCRIBE.stores.iter().filter(|(_, store)| catalog::matches_any(&store.images, name));
                all.extend(stores.map(|(name, _)| (name.clone(), document.cite(entry))));
            });
        }
    }
    group_by_name(all)
}

impl Architecture {
    pub fn read(
        program: &Program,
        repo: &Repo,
        inventory: &Inventory,
        documents: &[Document],
        interfaces: &Interfaces,
        gaps: &Gaps,
    ) -> Self {
        let own: Vec<_> = documents.iter().filter(|document| !document.is_test).collect();
        let settings = interfaces.variables.iter().chain(&interfaces.settings).filter(|setting| setting.credential);
        let mut credentials = Vec::new();
        for setting in settings {
            let places = setting.read_at.iter().chain(&setting.declared_at);
            credentials.extend(places.map(|at| (setting.name.clone(), at.clone())));
        }
        let code = program.own().map(|(_, module)| &module.source);
        for source in code.chain(own.iter().map(|document| &document.source)) {
            for (span, name) in &source.secrets {
                credentials.push((name.as_deref().unwrap_or("(unnamed)").to_owned(), source.cite(span.start)));
            }
        }
        let imports = imports(program);
        Self {
            parts: parts(program, repo, &imports),
            entry_points: entry_points(inventory, documents, interfaces, gaps),
            data_stores: data_stores(program, &imports, &own, interfaces),
            starts: starts(program, &own),
            credentials: group_by_name(credentials),
        }
    }
}

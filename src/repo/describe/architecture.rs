//! The parts of a codebase, its entry points, data stores and credentials, and how it starts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::documents::{Document, DocumentKind};
use super::gap::{GapKind, Gaps};
use super::interfaces::Interfaces;
use super::program::{At, Link, Program};
use super::source::Cite;
use crate::catalog::{self, DESCRIBE};
use crate::formats::document::{Entry, Placed};
use crate::formats::manifest::naming;
use crate::record::{Reason, Record, Step, vocabulary};
use crate::repo::checkout::Repo;
use crate::support::path;
use crate::views::Inventory;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Architecture {
    pub parts: Vec<Part>,
    pub entry_points: Vec<EntryPoint>,
    pub data_stores: Vec<Seen>,
    pub starts: Vec<Start>,
    /// By name only.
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
    /// The other parts, each with its first import.
    pub uses: BTreeMap<String, Cite>,
    /// The same for packages and Node's modules.
    pub packages: BTreeMap<String, Cite>,
}

#[derive(Serialize, JsonSchema)]
pub struct EntryPoint {
    pub path: String,
    /// As in a scan.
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

fn part_of(repo: &Repo, file: &str) -> String {
    let project = repo.project_of(file).map_or("/", |project| project.folder);
    let names: Vec<_> = path::below(project, path::parent(file)).unwrap_or_default().split('/').collect();
    let depth = if matches!(names[0], "src" | "lib") { names.len().min(2) } else { 1 };
    path::relative(&path::join(project, &names[..depth].join("/"))).to_owned()
}

/// Each import in the code, with its specifier.
fn imports(program: &Program) -> impl Iterator<Item = (At, &str, Option<&Link>)> {
    program.nodes().filter_map(|(at, _)| {
        let (specifier, _) = program.ir(at).imported(at.id)?;
        Some((at, &**specifier, program.modules[at.file].links.get(&**specifier)))
    })
}

fn parts(program: &Program, repo: &Repo) -> Vec<Part> {
    let (mut parts, mut folders) = (BTreeMap::new(), BTreeMap::new());
    for (index, module) in program.own() {
        let (file, (uses, packages)) = (&module.source.path, Default::default());
        let (folder, project) =
            (part_of(repo, file), repo.project_of(file).and_then(|project| project.manifest?.name.clone()));
        folders.insert(index, folder.clone());
        parts
            .entry(folder.clone())
            .or_insert(Part { folder, project, files: Vec::new(), uses, packages })
            .files
            .push(path::relative(file).to_owned());
    }
    for (at, specifier, link) in imports(program) {
        let Some(part) = parts.get_mut(&folders[&at.file]) else { continue };
        match link {
            Some(Link::Code(file)) if folders.get(file).is_some_and(|other| *other != part.folder) => {
                _ = part.uses.entry(folders[file].clone()).or_insert_with(|| program.cite(at))
            }
            None => {
                _ = part
                    .packages
                    .entry(naming::split_specifier(specifier).0.to_owned())
                    .or_insert_with(|| program.cite(at))
            }
            _ => {}
        }
    }
    parts.into_values().collect()
}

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
        let (field, inner) = trace
            .value(Step::Property)
            .map(|name| name.split_once(['.', ' ']).unwrap_or((name, "")))
            .unwrap_or_default();
        let outer = manifest.and_then(|manifest| manifest.roots.first()?.entry(field));
        let named = outer.map(|outer| outer.value.entry(inner.split(' ').next().unwrap_or(inner)).unwrap_or(outer));
        let at = manifest.zip(named).map_or(Cite::new(&entry.path, 1), |(manifest, entry)| manifest.cite(entry));
        let file = path::relative(&entry.path);
        let unimported = interfaces
            .exports
            .iter()
            .filter(|export| export.at.file == file && export.importers.is_empty() && export.passes_on.is_none())
            .count();
        if unimported > 0 && matches!(reason, Reason::PackageMain | Reason::PackageExports) {
            gaps.in_file(
                GapKind::Callers,
                &entry.path,
                format!(
                    "it is public, and no file here imports {} of it, which therefore anchor no behavior",
                    crate::support::text::count(unimported, "export")
                ),
            );
        }
        if reason != Reason::BundleEntrypoint && !manifest.is_some_and(|manifest| manifest.is_test) {
            all.push(EntryPoint { path: file.to_owned(), reason, at });
        }
    }
    all
}

fn starts(program: &Program, documents: &[&Document]) -> Vec<Start> {
    let mut all = Vec::new();
    for document in documents {
        let (by, entries): (_, Vec<&Entry>) = match document.kind {
            DocumentKind::Manifest => {
                let scripts =
                    document.entries().filter(|entry| entry.key == "scripts").flat_map(|entry| entry.value.entries());
                (
                    Starter::Script,
                    scripts
                        .filter(|script| {
                            matches!(script.key.split(':').next(), Some("start" | "prestart" | "serve" | "dev"))
                        })
                        .collect(),
                )
            }
            DocumentKind::Dockerfile => (
                Starter::Container,
                document.entries().filter(|entry| matches!(&*entry.key, "CMD" | "ENTRYPOINT")).collect(),
            ),
            DocumentKind::Procfile => (Starter::Procfile, document.entries().collect()),
            _ => continue,
        };
        all.extend(entries.into_iter().map(|entry| Start {
            by,
            name: entry.key.clone(),
            command: document.safe(&entry.value).as_str().unwrap_or_default().to_owned(),
            at: document.cite(entry),
        }));
    }
    let is_server = |package| {
        matches!(package, "express" | "fastify" | "http" | "https" | "http2" | "net" | "koa" | "@nestjs/core")
    };
    for (call, callee) in program
        .outside_calls
        .iter()
        .filter(|(_, callee)| callee.method() == Some("listen") && is_server(callee.package()))
    {
        let command = program.source(*call).shown(program.source(*call).first_line(program.own_span(*call)));
        all.push(Start { by: Starter::Listen, name: callee.package().to_owned(), command, at: program.cite(*call) });
    }
    all.dedup_by(|a, b| a.at == b.at && a.command == b.command);
    all
}

fn gathered(all: impl IntoIterator<Item = (String, Cite)>) -> Vec<Seen> {
    let mut by_name = BTreeMap::<_, std::collections::BTreeSet<_>>::new();
    all.into_iter().for_each(|(name, at)| _ = by_name.entry(name).or_default().insert(at));
    by_name.into_iter().map(|(name, evidence)| Seen { name, evidence: evidence.into_iter().collect() }).collect()
}

fn data_stores(program: &Program, documents: &[&Document], interfaces: &Interfaces) -> Vec<Seen> {
    let mut all: Vec<_> =
        interfaces.written_files.iter().map(|written| ("files".to_owned(), written.at.clone())).collect();
    for (at, specifier, _) in imports(program).filter(|(.., link)| link.is_none()) {
        let stores = DESCRIBE
            .stores
            .iter()
            .filter(|(_, store)| catalog::lists(&store.packages, naming::split_specifier(specifier).0));
        all.extend(stores.map(|(name, _)| (name.clone(), program.cite(at))));
    }
    for (document, root) in
        documents.iter().flat_map(|document| document.roots.iter().map(move |root| (document, root)))
    {
        root.walk(None, &mut |holder, value: &Placed| {
            let Some((entry, image)) = holder.filter(|entry| entry.key == "image").zip(value.text()) else { return };
            let name = path::name(image).split([':', '@']).next().unwrap_or_default();
            all.extend(
                DESCRIBE
                    .stores
                    .iter()
                    .filter(|(_, store)| catalog::lists(&store.images, name))
                    .map(|(name, _)| (name.clone(), document.cite(entry))),
            );
        });
    }
    gathered(all)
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
        let named = settings.flat_map(|setting| {
            setting.read_at.iter().chain(&setting.declared_at).map(|at| (setting.name.clone(), at.clone()))
        });
        let sources =
            program.own().map(|(_, module)| &module.source).chain(own.iter().map(|document| &document.source));
        let held = sources.flat_map(|source| {
            source
                .secrets
                .iter()
                .map(|(span, name)| (name.clone().unwrap_or_else(|| "(unnamed)".into()), source.cite(span.start)))
        });
        Self {
            parts: parts(program, repo),
            entry_points: entry_points(inventory, documents, interfaces, gaps),
            data_stores: data_stores(program, &own, interfaces),
            starts: starts(program, &own),
            credentials: gathered(named.chain(held)),
        }
    }
}

//! Reads the routes of Next.js, whose paths are those of their files: `route` files under `app`, and all of `pages/api`.

use super::{Framework, METHODS, Reader, Route, joined};
use crate::repo::checkout::Repo;
use crate::repo::describe::program::{Handlers, NodeRef, Object, Value};
use crate::support::path;

/// Returns the part of a URL path that a folder or file stands for. A group such as `(shop)` and a slot stand for nothing.
fn segment(name: &str) -> String {
    let parameter = name.trim_matches(['[', ']']).trim_start_matches("...");
    if name.starts_with("[[...") {
        format!(":{parameter}*")
    } else if name.starts_with("[...") {
        format!(":{parameter}+")
    } else if name.starts_with('[') {
        format!(":{parameter}")
    } else if name.starts_with(['(', '@']) {
        String::new()
    } else {
        name.to_owned()
    }
}

/// Returns the `basePath` in the settings of the project in a folder.
fn base_path(reader: Reader, folder: &str) -> String {
    let program = reader.program;
    let mut files = ["js", "mjs", "ts"]
        .iter()
        .filter_map(|ending| program.file(&path::child(folder, &format!("next.config.{ending}"))));
    let Some(file) = files.next() else { return String::new() };
    // Plugins wrap the settings in calls, so the key is looked for anywhere in the file.
    let ir = &program.modules[file].ir;
    let value = ir.all().find_map(|(id, _)| ir.property(id).filter(|_| ir.assigned_name(id) == Some("basePath")));
    value.and_then(|(_, id, _)| reader.paths(NodeRef { file, id }).pop()).unwrap_or_default()
}

/// Returns the middleware of the project in a folder. Its `matcher` is not read, so it counts for every route.
fn middleware(reader: Reader, folder: &str) -> Handlers {
    let (program, mut all) = (reader.program, Handlers::default());
    for (file, module) in program.own() {
        let stem = path::below(folder, &module.source.path)
            .and_then(|inner| inner.trim_start_matches("src/").rsplit_once('.'));
        if matches!(stem, Some(("middleware" | "proxy", _))) {
            for field in program.fields(&Object::Namespace(file).into(), None).found {
                all.extend(Handlers { settings: vec![field.value], ..program.handlers(&program.read(&field)) });
            }
        }
    }
    all
}

/// Returns the routes of every project that depends on Next.js.
pub(super) fn all(reader: Reader, repo: &Repo) -> Vec<Route> {
    let program = reader.program;
    let mut all = Vec::new();
    for (project, manifest) in repo.manifests() {
        if manifest.dependencies.iter().all(|dependency| dependency.name != "next") {
            continue;
        }
        let (base, shared) = (base_path(reader, project.folder), middleware(reader, project.folder));
        for (file, module) in program.own() {
            let Some(inner) = path::below(project.folder, &module.source.path) else { continue };
            let stem = inner.strip_prefix("src/").unwrap_or(inner).rsplit_once('.').map_or("", |(stem, _)| stem);
            let (folders, exports) = match stem.split('/').collect::<Vec<_>>()[..] {
                ["app", ref folders @ .., "route"] if !folders.iter().any(|name| name.starts_with('_')) => (
                    folders.to_vec(),
                    METHODS.iter().filter(|&&method| method != "all").map(|method| method.to_uppercase()).collect(),
                ),
                ["pages", ref folders @ .., "index"] | ["pages", ref folders @ ..]
                    if folders.first() == Some(&"api") =>
                {
                    (folders.to_vec(), vec!["default".to_owned()])
                }
                _ => continue,
            };
            let path = folders.into_iter().fold(joined("", &base), |path, name| joined(&path, &segment(name)));
            let module = Value::from(Object::Namespace(file));
            for name in exports {
                let mut fields = program.fields(&module, Some(&name)).found;
                if name == "default" && fields.is_empty() {
                    fields = program.module_exports_fields(file);
                }
                let Some(field) = fields.pop() else { continue };
                let method = if name == "default" { "all" } else { &name };
                // An export is a read of its variable, which says less than the line that sets it.
                let ir = program.ir(field.at);
                let node =
                    ir.var(field.at.id).and_then(|var| ir.first_value(var)).map_or(field.at, |id| field.at.to(id));
                let route =
                    reader.route(Framework::Next, method, path.clone(), node, &program.handlers(&program.read(&field)));
                all.push(Route { shared: shared.clone(), ..route });
            }
        }
    }
    all
}

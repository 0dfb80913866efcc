//! Finds the files of hosting platforms and process managers, and the commands that they name.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::REPOSITORY;
use crate::formats::document::Spanned;
use crate::limits;
use crate::record::Code;
use crate::repo::context::document::{DocNode, YamlFile};
use crate::repo::context::reader::Reader;
use crate::repo::context::repo_path::RepoPath;
use crate::support::{path, redact};

#[derive(Serialize, JsonSchema)]
pub(super) struct Platform {
    name: &'static str,
    file: RepoPath,
    /// The command that builds the site, for Netlify and Vercel.
    build_command: Option<String>,
    /// The folder that is served, for Netlify and Vercel.
    publish: Option<String>,
    /// What a Procfile or pm2 starts.
    processes: Vec<Process>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Process {
    name: Option<String>,
    /// A command line, or for pm2 a script.
    command: Option<String>,
}

/// Returns the lines of a Procfile, such as `web: node server.js`.
fn procfile(text: &str) -> Vec<Process> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#')).filter_map(|line| line.split_once(':'));
    lines
        .map(|(name, command)| Process {
            name: Some(name.trim().to_owned()),
            command: Some(redact::command(command.trim())),
        })
        .collect()
}

/// Returns the apps in a list of pm2 that is code. That is not run, so only a literal name or script is found.
fn pm2_code(text: &str) -> Vec<Process> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)(?:^|[{,])\s*['"]?(name|script)['"]?\s*:\s*['"`]([^'"`\n]*)"#).expect("the pattern is valid")
    });
    let (mut all, mut app) = (Vec::new(), Process::default());
    for found in SETTING.captures_iter(text) {
        let is_name = &found[1] == "name";
        // A key that the app already has starts the next one.
        let is_repeated = if is_name { app.name.is_some() } else { app.command.is_some() };
        if is_repeated {
            all.push(std::mem::take(&mut app));
        }
        let field = if is_name { &mut app.name } else { &mut app.command };
        *field = Some(redact::command(&found[2]));
    }
    if app.name.is_some() || app.command.is_some() {
        all.push(app);
    }
    all
}

/// Returns the apps in a list of pm2 that is JSON or YAML.
fn pm2_data(root: DocNode) -> Vec<Process> {
    let apps = if root.value.get("apps").is_some() { root.get("apps") } else { root };
    let apps = if apps.value.is_array() { apps.children() } else { vec![apps] };
    let process = |app: DocNode| Process {
        name: app.get("name").text(),
        command: app.get("script").text().map(|script| redact::command(&script)),
    };
    apps.into_iter().map(process).collect()
}

fn describe(reader: &Reader, name: &'static str, file: &str) -> Platform {
    let mut platform =
        Platform { name, file: RepoPath::of(file), build_command: None, publish: None, processes: Vec::new() };
    let text = || reader.text(file, limits::YAML_BYTES).unwrap_or_default();
    match name {
        "procfile" => platform.processes = procfile(&text()),
        "pm2" if matches!(path::extension(file), "json" | "yml" | "yaml") => {
            platform.processes =
                YamlFile::read(reader, file).map(|list| pm2_data(list.only_document())).unwrap_or_default();
        }
        "pm2" => platform.processes = pm2_code(&text()),
        "netlify" | "vercel" => {
            let (settings, pointers) = if name == "netlify" {
                (Spanned::toml(&text(), Code::ManifestInvalid), ["/build/command", "/build/publish"])
            } else {
                (Spanned::json(&text(), Code::ManifestInvalid), ["/buildCommand", "/outputDirectory"])
            };
            let settings = settings
                .inspect_err(|problem| reader.report(file, problem))
                .map(|root| root.value())
                .unwrap_or_default();
            [platform.build_command, platform.publish] =
                pointers.map(|pointer| settings.pointer(pointer)?.as_str().map(redact::command));
        }
        _ => {}
    }
    platform
}

/// Returns one entry for each file that configures a platform.
pub(super) fn all(reader: &Reader) -> Vec<Platform> {
    let mut all = Vec::new();
    for tool in &REPOSITORY.platform {
        all.extend(reader.repo.named_outside_fixtures(&tool.files).map(|file| describe(reader, &tool.name, file)));
    }
    all
}

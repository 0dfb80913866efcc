//! `paths` and `baseUrl` of the nearest `tsconfig.json`, through `extends` and `references`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Attempt, Found, Mode, Resolver, Rules};
use crate::formats::document::{self, Entries, Lenient, Texts};
use crate::limits;
use crate::record::{Code, Problem};
use crate::support::{path, text};

#[derive(Default)]
pub(super) struct Cache {
    configs: Mutex<FxHashMap<String, Arc<Config>>>,
    problems: Mutex<BTreeMap<(String, String), Problem>>,
}

impl Cache {
    pub fn problems(&self) -> Vec<(String, Problem)> {
        self.problems
            .lock()
            .expect("no holder panics")
            .iter()
            .map(|((path, _), problem)| (path.clone(), problem.clone()))
            .collect()
    }
}

#[derive(Default)]
struct Config {
    base_url: Option<String>,
    /// With the folder of the file that sets them.
    paths: Option<(String, Entries<Texts>)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    extends: Texts,
    compiler_options: Lenient<Options>,
    references: Lenient<Vec<Reference>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    base_url: Lenient<String>,
    paths: Option<Entries<Texts>>,
}

#[derive(Deserialize)]
struct Reference {
    path: String,
}

/// Why a configuration, or one that it extends, was not read.
pub enum ConfigFault {
    Unreadable(Problem),
    Cycle,
    TooLong,
    /// Each with the base as it is written.
    Outside(String),
    Missing(String),
}

impl fmt::Display for ConfigFault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreadable(problem) => out.write_str(&problem.message),
            Self::Cycle | Self::TooLong => out.write_str("its extends go round in a circle, or on for too long"),
            Self::Outside(base) | Self::Missing(base) => write!(out, "it extends {base}, which is not in the input"),
        }
    }
}

/// A configuration with all that it extends.
#[derive(Default)]
pub struct ConfigChain {
    /// Itself first.
    pub files: Vec<String>,
    /// Those of the files that could be read.
    pub documents: Vec<(String, Value)>,
    /// The `compilerOptions` that result.
    pub options: Map<String, Value>,
    pub faults: Vec<(String, ConfigFault)>,
}

struct Reader<'r, 'a> {
    resolver: &'r Resolver<'a>,
    /// The folder that `${configDir}` means.
    home: &'r str,
    /// Levels of `extends` to follow. Without it, only the number of files is bounded, and `references` are followed too.
    depth: Option<usize>,
    open: Vec<String>,
    found: ConfigChain,
}

impl Resolver<'_> {
    /// Reads a configuration, and what it extends down to `depth` levels.
    pub fn tsconfig(&self, file: &str, depth: usize) -> ConfigChain {
        let mut reader = Reader::new(self, file, Some(depth));
        reader.read(file);
        reader.found
    }

    /// What a configuration means for imports. Its faults become problems of the scan.
    fn import_config(&self, file: &str) -> Config {
        let mut reader = Reader::new(self, file, None);
        let config = reader.read(file).unwrap_or_default();
        for (file, fault) in reader.found.faults {
            let problem = match fault {
                ConfigFault::Unreadable(problem) => problem,
                // A published package rarely ships the configuration that its own one extends.
                ConfigFault::Outside(_) | ConfigFault::Missing(_) if file.contains("/node_modules/") => continue,
                _ => Problem::new(Code::TsconfigInvalid, fault.to_string()),
            };
            self.tsconfigs.problems.lock().expect("no holder panics").insert((file, problem.message.clone()), problem);
        }
        config
    }
}

impl<'r, 'a> Reader<'r, 'a> {
    fn new(resolver: &'r Resolver<'a>, file: &'r str, depth: Option<usize>) -> Self {
        Self { resolver, home: path::parent(file), depth, open: Vec::new(), found: ConfigChain::default() }
    }

    fn report(&mut self, file: &str, fault: ConfigFault) {
        self.found.faults.push((file.to_owned(), fault));
    }

    fn read(&mut self, file: &str) -> Option<Config> {
        let is_cycle = self.open.iter().any(|open| open == file);
        if is_cycle
            || self.found.files.len() == limits::TSCONFIG_CHAIN
            || self.depth.is_some_and(|depth| self.open.len() > depth)
        {
            self.report(file, if is_cycle { ConfigFault::Cycle } else { ConfigFault::TooLong });
            return None;
        }
        self.found.files.push(file.to_owned());
        let tree = self.resolver.tree;
        let bytes = tree.read(tree.file(file)?, limits::MANIFEST_BYTES, Code::FileTooLarge);
        let document = bytes.and_then(|bytes| document::jsonc(&text::decode(&bytes), Code::TsconfigInvalid));
        let read =
            document.and_then(|json| Ok((document::typed::<Written>(json.clone(), Code::TsconfigInvalid)?, json)));
        let (written, json) = read.map_err(|problem| self.report(file, ConfigFault::Unreadable(problem))).ok()?;
        let own = json["compilerOptions"].as_object().cloned().unwrap_or_default();
        self.found.documents.push((file.to_owned(), json));

        self.open.push(file.to_owned());
        let (folder, mut config) = (path::parent(file), Config::default());
        for base in &written.extends.0 {
            match self.locate(folder, base) {
                Some(base) => config = self.read(&base).unwrap_or_default().over(config),
                None if base.starts_with('/') || path::join_within(folder, base).is_none() => {
                    self.report(file, ConfigFault::Outside(base.clone()))
                }
                None => self.report(file, ConfigFault::Missing(base.clone())),
            }
        }
        self.found.options.extend(own);
        let options = written.compiler_options.0.unwrap_or_default();
        let base_url = options.base_url.0.map(|base| place(folder, self.home, &base));
        config = Config { base_url, paths: options.paths.map(|paths| (folder.to_owned(), paths)) }.over(config);
        // A solution file only lists the configurations that hold the options, and those beside it cover its folder.
        if self.open.len() == 1 && config.paths.is_none() && self.depth.is_none() {
            let listed =
                written.references.0.into_iter().flatten().map(|reference| path::join(folder, &reference.path));
            let mut beside = listed.filter(|other| path::parent(other) == folder && other.ends_with(".json"));
            config = beside.find_map(|other| self.read(&other).filter(|other| other.paths.is_some())).unwrap_or(config);
        }
        self.open.pop();
        Some(config)
    }

    fn locate(&self, folder: &str, base: &str) -> Option<String> {
        let tree = self.resolver.tree;
        let base = base.replace('\\', "/");
        let candidates = [base.clone(), format!("{base}.json"), format!("{base}/tsconfig.json")];
        let mut files = candidates.iter().filter_map(|candidate| {
            match self.resolver.attempt(&path::child(folder, "_"), candidate, Mode::Require, Rules::Node).found? {
                Found::File(index) => Some(&tree.files()[index].path),
                Found::Builtin(_) => None,
            }
        });
        files.find(|file| !matches!(path::extension(file), "js" | "cjs" | "mjs")).map(|file| file.to_string())
    }
}

impl Config {
    fn over(self, base: Self) -> Self {
        Self { base_url: self.base_url.or(base.base_url), paths: self.paths.or(base.paths) }
    }

    /// The key of `paths` that fits best, with its targets and what its `*` stands for.
    fn mapping<'c>(&'c self, specifier: &'c str) -> Option<(&'c str, &'c [String], &'c str)> {
        let fitting = self.paths.as_ref()?.1.0.iter().filter_map(|(key, targets)| {
            let (fixed, star) = match key.split_once('*') {
                Some((before, after)) => (before.len(), specifier.strip_prefix(before)?.strip_suffix(after)?),
                None => (key == specifier).then_some((usize::MAX, ""))?,
            };
            Some((fixed, (key.as_str(), &targets.0[..], star)))
        });
        fitting.min_by_key(|(fixed, _)| std::cmp::Reverse(*fixed)).map(|(_, mapping)| mapping)
    }
}

fn place(folder: &str, home: &str, written: &str) -> String {
    path::join(folder, &written.replace('\\', "/").replace("${configDir}", home))
}

impl Attempt<'_, '_> {
    pub(super) fn through_tsconfig(&mut self, folder: &str, specifier: &str) -> Option<Found> {
        let resolver = self.resolver;
        if self.rules == Rules::Bundler && folder.contains("/node_modules/") {
            return None;
        }
        let folders = path::ancestors(folder).take_while(|folder| !resolver.manifests.is_modules(folder));
        let mut names =
            folders.flat_map(|folder| ["tsconfig.json", "jsconfig.json"].map(|name| path::child(folder, name)));
        let file = names.find(|file| resolver.tree.file(file).is_some())?;
        let home = path::parent(&file);
        let read = || Arc::new(resolver.import_config(&file));
        let config = resolver
            .tsconfigs
            .configs
            .lock()
            .expect("no holder panics")
            .entry(file.clone())
            .or_insert_with(read)
            .clone();

        let mapped =
            config.mapping(specifier).zip(config.paths.as_ref()).and_then(|((key, targets, star), (own, _))| {
                let base = config.base_url.as_ref().unwrap_or(own);
                targets.iter().find_map(|target| {
                    let path = place(base, home, &target.replacen('*', star, 1));
                    self.tentatively(format!("paths {key} in {file}"), |this| this.below("/", &path).ok())
                })
            });
        mapped.or_else(|| {
            let base = config.base_url.as_ref()?;
            self.tentatively(format!("baseUrl in {file}"), |this| this.below(base, &format!("./{specifier}")).ok())
        })
    }
}

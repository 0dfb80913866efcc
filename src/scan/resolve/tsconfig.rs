//! Reads `tsconfig.json` files, and resolves specifiers through their `paths`, `baseUrl` and `rootDirs`.
//!
//! The nearest configuration above a file counts, with all that it `extends`. Each is read once, when it is first
//! needed.

use std::cmp::Reverse;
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
use crate::scan::memo::OnceMap;
use crate::support::affixes::Affixes;
use crate::support::{path, text};

/// The configurations that have been read, by path, and their problems, by path and message.
#[derive(Default)]
pub(super) struct Cache {
    configs: OnceMap<String, Arc<Config>>,
    /// The files as they are written. Many configurations may extend the same one.
    files: OnceMap<String, Result<Arc<ConfigFile>, Problem>>,
    problems: Mutex<BTreeMap<(String, String), Problem>>,
}

impl Cache {
    pub fn problems(&self) -> Vec<(String, Problem)> {
        let problems = self.problems.lock().expect("no holder panics");
        problems.iter().map(|((path, _), problem)| (path.clone(), problem.clone())).collect()
    }
}

/// The options that affect resolution, after inheritance.
#[derive(Default)]
pub(super) struct Config {
    base_url: Option<String>,
    /// The folder of the file that sets `paths`, and the entries of `paths`.
    paths: Option<(String, Arc<Aliases>)>,
    /// The folders that relative imports treat as one.
    root_dirs: Option<Vec<String>>,
    /// What is tried between the name of a file and its extension, as in `a.ios.ts`.
    pub module_suffixes: Option<Vec<String>>,
}

/// The entries of `paths`, filed so that those for a specifier are found without trying each.
#[derive(Default)]
struct Aliases {
    entries: Vec<(String, Texts)>,
    /// The index of each entry whose key has no `*`.
    exact: FxHashMap<String, usize>,
    /// The indices of the other entries.
    patterns: Affixes<usize>,
}

/// One configuration file, parsed.
struct ConfigFile {
    json: Value,
    extends: Vec<String>,
    references: Vec<Reference>,
    base_url: Option<String>,
    paths: Option<Arc<Aliases>>,
    root_dirs: Option<Vec<String>>,
    module_suffixes: Option<Vec<String>>,
}

/// One configuration file as it is written.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawConfig {
    extends: Texts,
    compiler_options: Lenient<CompilerOptions>,
    references: Lenient<Vec<Reference>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CompilerOptions {
    base_url: Lenient<String>,
    paths: Option<Entries<Texts>>,
    root_dirs: Lenient<Vec<String>>,
    module_suffixes: Lenient<Vec<String>>,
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
    /// The base, given as it is written, lies outside the input.
    Outside(String),
    /// The base, given as it is written, does not exist.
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
    /// The paths of the configuration itself and then of its bases.
    pub files: Vec<String>,
    /// The path and content of each of those files that could be read.
    pub documents: Vec<(String, Value)>,
    /// The `compilerOptions` after inheritance.
    pub options: Map<String, Value>,
    pub faults: Vec<(String, ConfigFault)>,
}

/// Reads one configuration and its bases, depth first.
struct Reader<'r, 'a> {
    resolver: &'r Resolver<'a>,
    /// The folder that `${configDir}` means.
    config_dir: &'r str,
    /// The levels of `extends` to follow. With `None`, only the number of files is bounded, and `references` are
    /// followed too.
    depth: Option<usize>,
    /// The files that are being read, the outermost first.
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

    /// Reads the options that affect resolution. Faults become problems of the scan.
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
        Self { resolver, config_dir: path::parent(file), depth, open: Vec::new(), found: ConfigChain::default() }
    }

    fn report(&mut self, file: &str, fault: ConfigFault) {
        self.found.faults.push((file.to_owned(), fault));
    }

    /// Reads a file and its bases. Returns `None` if the file itself cannot be read.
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
        let stored = tree.file(file)?;
        let parse = || ConfigFile::parse(&tree.read(stored, limits::MANIFEST_BYTES, Code::FileTooLarge)?).map(Arc::new);
        let read = self.resolver.tsconfigs.files.get_or_init(file.to_owned(), parse);
        let written = read.map_err(|problem| self.report(file, ConfigFault::Unreadable(problem))).ok()?;
        // Resolving imports needs no documents, and would copy a shared base once for each file that extends it.
        let keeps_documents = self.depth.is_some();
        if keeps_documents {
            self.found.documents.push((file.to_owned(), written.json.clone()));
        }

        self.open.push(file.to_owned());
        let folder = path::parent(file);
        let mut config = Config::default();
        for base in &written.extends {
            match self.locate(folder, base) {
                Some(base) => config = self.read(&base).unwrap_or_default().or_inherit(config),
                None if base.starts_with('/') || path::join_within(folder, base).is_none() => {
                    self.report(file, ConfigFault::Outside(base.clone()))
                }
                None => self.report(file, ConfigFault::Missing(base.clone())),
            }
        }
        if keeps_documents {
            self.found.options.extend(written.json["compilerOptions"].as_object().cloned().unwrap_or_default());
        }
        let base_url = written.base_url.as_ref().map(|base| resolve_path(folder, self.config_dir, base));
        let paths = written.paths.clone().map(|paths| (folder.to_owned(), paths));
        let mut root_dirs = self.bounded(file, "rootDirs", written.root_dirs.clone());
        for root in root_dirs.iter_mut().flatten() {
            *root = resolve_path(folder, self.config_dir, root);
        }
        let module_suffixes = self.bounded(file, "moduleSuffixes", written.module_suffixes.clone());
        config = Config { base_url, paths, root_dirs, module_suffixes }.or_inherit(config);
        // A solution file has no options of its own. It references other configurations, and those beside it cover its
        // folder.
        if self.open.len() == 1 && config.paths.is_none() && self.depth.is_none() {
            let listed = written.references.iter().map(|reference| path::join(folder, &reference.path));
            for other in listed.filter(|other| path::parent(other) == folder && other.ends_with(".json")) {
                let Some(other) = self.read(&other) else { continue };
                config.root_dirs = config.root_dirs.or(other.root_dirs);
                config.module_suffixes = config.module_suffixes.or(other.module_suffixes);
                if other.paths.is_some() {
                    (config.base_url, config.paths) = (other.base_url, other.paths);
                    break;
                }
            }
        }
        self.open.pop();
        Some(config)
    }

    /// Cuts the list of an option to the limit, and reports it if it was longer.
    fn bounded(&mut self, file: &str, option: &str, list: Option<Vec<String>>) -> Option<Vec<String>> {
        let (mut list, limit) = (list?, limits::TSCONFIG_LIST);
        if list.len() > limit {
            list.truncate(limit);
            let message = format!("only the first {limit} of its {option} are used");
            self.report(file, ConfigFault::Unreadable(Problem::new(Code::TsconfigInvalid, message)));
        }
        Some(list)
    }

    /// Returns the path of the file that an `extends` entry names. It is looked up like a `require`.
    fn locate(&self, folder: &str, base: &str) -> Option<String> {
        let tree = self.resolver.tree;
        let base = base.replace('\\', "/");
        let candidates = [base.clone(), format!("{base}.json"), format!("{base}/tsconfig.json")];
        let from = path::child(folder, "_");
        let find = |candidate: &String| self.resolver.attempt(&from, candidate, Mode::Require, Rules::Node).file();
        let mut files = candidates.iter().filter_map(find).map(|index| &tree.files()[index].path);
        files.find(|file| !matches!(path::extension(file), "js" | "cjs" | "mjs")).map(|file| file.to_string())
    }
}

impl Config {
    /// Takes from `base` each option that this configuration does not set.
    fn or_inherit(self, base: Self) -> Self {
        Self {
            base_url: self.base_url.or(base.base_url),
            paths: self.paths.or(base.paths),
            root_dirs: self.root_dirs.or(base.root_dirs),
            module_suffixes: self.module_suffixes.or(base.module_suffixes),
        }
    }
}

impl ConfigFile {
    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let json = document::jsonc(&text::decode(bytes), Code::TsconfigInvalid)?;
        let raw: RawConfig = document::typed(json.clone(), Code::TsconfigInvalid)?;
        let options = raw.compiler_options.0.unwrap_or_default();
        Ok(Self {
            json,
            extends: raw.extends.0,
            references: raw.references.0.unwrap_or_default(),
            base_url: options.base_url.0,
            paths: options.paths.map(|paths| Arc::new(Aliases::new(paths))),
            root_dirs: options.root_dirs.0,
            module_suffixes: options.module_suffixes.0,
        })
    }
}

impl Aliases {
    fn new(Entries(entries): Entries<Texts>) -> Self {
        let mut aliases = Self::default();
        for (index, (key, _)) in entries.iter().enumerate() {
            if let Some((before, after)) = key.split_once('*') {
                aliases.patterns.insert(before, after, index);
            } else {
                aliases.exact.insert(key.clone(), index);
            }
        }
        Self { entries, ..aliases }
    }

    /// Returns the key that matches best, with its targets and the text that its `*` stands for. As in TypeScript, that
    /// is the exact key, or else the first of those with the longest part before the `*`.
    fn find<'c>(&'c self, specifier: &'c str) -> Option<(&'c str, &'c [String], &'c str)> {
        let rank = |&(&index, _): &(&usize, &str)| (Reverse(self.entries[index].0.find('*')), index);
        let exact = self.exact.get(specifier).map(|index| (index, ""));
        let (&index, star) = exact.or_else(|| self.patterns.matching(specifier).min_by_key(rank))?;
        let (key, targets) = &self.entries[index];
        Some((key, &targets.0, star))
    }
}

/// Resolves a path in a configuration against `folder`, after filling in `${configDir}`.
fn resolve_path(folder: &str, config_dir: &str, written: &str) -> String {
    path::join(folder, &written.replace('\\', "/").replace("${configDir}", config_dir))
}

impl Attempt<'_, '_> {
    /// Returns the path and the options of the configuration that covers code in `folder`.
    pub(super) fn nearest_config(&self, folder: &str) -> Option<(String, Arc<Config>)> {
        let resolver = self.resolver;
        if self.rules == Rules::Bundler && folder.contains("/node_modules/") {
            return None;
        }
        let folders = resolver.manifests.upwards(folder).take_while(|folder| !resolver.manifests.is_modules(folder));
        let mut names =
            folders.flat_map(|folder| ["tsconfig.json", "jsconfig.json"].map(|name| path::child(folder, name)));
        let file = names.find(|file| resolver.tree.file(file).is_some())?;
        let config = resolver.tsconfigs.configs.get_or_init(file.clone(), || Arc::new(resolver.import_config(&file)));
        Some((file, config))
    }

    /// Resolves a relative specifier as if the code lay at the same place in another of the `rootDirs`.
    pub(super) fn through_root_dirs(&mut self, folder: &str, specifier: &str) -> Option<Found> {
        let (file, config) = self.config.clone()?;
        let (roots, path) = (config.root_dirs.as_ref()?, path::join_within(folder, specifier)?);
        // The longest root that holds the path counts, which is the one that leaves the shortest rest.
        let inner = roots.iter().filter_map(|root| path::below(root, &path)).min_by_key(|inner| inner.len())?;
        let find =
            |this: &mut Self| roots.iter().find_map(|root| this.file_or_folder(root, &format!("./{inner}")).ok());
        self.tentatively(format!("rootDirs in {file}"), find)
    }

    /// Resolves a bare specifier through the `paths`, and then the `baseUrl`, of the nearest configuration.
    pub(super) fn through_tsconfig(&mut self, folder: &str, specifier: &str) -> Option<Found> {
        let (file, config) = self.config.clone().or_else(|| self.nearest_config(folder))?;
        let config_dir = path::parent(&file);
        if let Some((paths_folder, aliases)) = &config.paths
            && let Some((key, targets, star)) = aliases.find(specifier)
        {
            let base = config.base_url.as_ref().unwrap_or(paths_folder);
            for target in targets {
                let path = resolve_path(base, config_dir, &target.replacen('*', star, 1));
                let find = |this: &mut Self| this.file_or_folder("/", &path).ok();
                if let Some(found) = self.tentatively(format!("paths {key} in {file}"), find) {
                    return Some(found);
                }
            }
        }
        let base = config.base_url.as_ref()?;
        let find = |this: &mut Self| this.file_or_folder(base, &format!("./{specifier}")).ok();
        self.tentatively(format!("baseUrl in {file}"), find)
    }
}

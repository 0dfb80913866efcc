//! Runs the host's npm in the jail, with settings that the repository cannot redirect.

use std::io;
use std::path::Path;

use node_semver::{Range, Version};

use super::lockfile::Lockfile;
use crate::limits;
use crate::repo::jail::{Access, Jail, Job, ProcessOutput, Tool};
use crate::support::{store, text};

/// The keys that a repository's `.npmrc` may set. They shape the tree, and name no host, file or program.
#[rustfmt::skip]
const HARMLESS_KEYS: [&str; 17] = [
    "audit", "before", "engine-strict", "format-package-lock", "fund", "ignore-scripts", "install-links",
    "install-strategy", "legacy-peer-deps", "lockfile-version", "min-release-age", "omit-lockfile-registry-resolved",
    "prefer-dedupe", "save-exact", "save-prefix", "strict-peer-deps", "update-notifier",
];

/// The settings for every run of npm in one fix.
pub struct Client {
    /// The `.npmrc` that each copy gets.
    settings: String,
    flags: Vec<String>,
    /// The time limit of each run.
    seconds: u64,
    /// The keys of the repository's `.npmrc` that were left out.
    pub ignored: Vec<String>,
}

/// Splits a line of an `.npmrc`. A key without a value means `true`.
fn key_and_value(line: &str) -> (&str, &str) {
    line.split_once('=').map_or((line.trim(), "true"), |(key, value)| (key.trim(), value.trim()))
}

impl Client {
    /// Takes the harmless lines of the repository's `.npmrc`, or all of them if it is trusted.
    pub fn new(npmrc: &str, is_trusted: bool, registry: Option<&str>, seconds: u64) -> Self {
        let mut client = Self { settings: String::new(), flags: Vec::new(), seconds, ignored: Vec::new() };
        for line in npmrc.split(['\r', '\n']) {
            if line.trim().is_empty() || line.trim_start().starts_with(['#', ';']) {
                continue;
            }
            let (key, _) = key_and_value(line);
            if is_trusted || HARMLESS_KEYS.contains(&key) && !line.contains("${") {
                client.settings.extend([line, "\n"]);
            } else {
                let shown = if line.contains('=') { text::truncate(key, 80) } else { "a line without =" };
                client.ignored.push(shown.to_owned());
            }
        }
        if let Some(url) = registry {
            client.flags.push(format!("--registry={url}"));
        }
        // A dependency on a git repository would start git, and that repository's `prepare` script.
        if !is_trusted {
            client.flags.extend(["--git=/dev/null".into(), "--script-shell=/dev/null".into()]);
        }
        client
    }

    /// Returns whether the project tells npm to ignore peer dependencies.
    pub fn ignores_peers(&self) -> bool {
        let setting = self.settings.lines().map(key_and_value).rfind(|(key, _)| *key == "legacy-peer-deps");
        setting.is_some_and(|(_, value)| value.starts_with("true"))
    }

    /// Runs npm in a copy, with the network but without scripts. Every step that uses the network comes through here.
    fn run(&self, jail: &Jail, copy: &Path, words: &str, flags: &[String]) -> io::Result<ProcessOutput> {
        store::replace(&copy.join(".npmrc"), false, |out| out.write_all(self.settings.as_bytes()))?;
        let fixed = "--ignore-scripts --no-audit --prefer-offline --no-fund --package-lock=true --dry-run=false --global=false --fetch-retries=1 --fetch-retry-mintimeout=1000";
        let mut arguments: Vec<_> = words.split(' ').chain(fixed.split(' ')).map(str::to_owned).collect();
        arguments.extend(self.flags.iter().chain(flags).cloned());
        let seconds = self.seconds;
        jail.run(&Job { tool: Tool::Npm, arguments, copy, folder: "/", access: Access::Registry, seconds })
    }

    /// Brings the lockfile of a copy in line with its manifests, and installs nothing.
    pub fn lock(&self, jail: &Jail, copy: &Path, flags: &[String]) -> io::Result<ProcessOutput> {
        self.run(jail, copy, "install --package-lock-only", flags)
    }

    /// Works like [`Self::lock`], but makes npm choose a version for each copy of one package again.
    pub fn lock_again(&self, jail: &Jail, copy: &Path, package: &str, flags: &[String]) -> io::Result<ProcessOutput> {
        self.run(jail, copy, &format!("update {package} --package-lock-only"), flags)
    }

    /// Installs exactly what the lockfile of a copy lists.
    pub fn install(&self, jail: &Jail, copy: &Path) -> io::Result<ProcessOutput> {
        self.run(jail, copy, "ci --include=dev --include=optional --include=peer", &[])
    }

    /// Returns the version that npm locks for a range in an otherwise empty project, or `None` if none is published.
    fn pick(&self, jail: &Jail, package: &str, range: &str) -> io::Result<Option<Version>> {
        let folder = store::Folder::create(&jail.place("probe"), &[])?;
        folder.remove("package-lock.json")?;
        folder.write("package.json", serde_json::json!({"dependencies": {package: range}}).to_string().as_bytes())?;
        let flags = ["--legacy-peer-deps", "--force", "--lockfile-version=3"].map(str::to_owned);
        let output = self.lock(jail, folder.path(), &flags)?;
        match folder.read("package-lock.json", limits::FIX_LOCKFILE_BYTES + 1) {
            Some(bytes) if output.passed() => {
                let lockfile = Lockfile::read("the new lockfile", &bytes)?;
                let top_level = format!("node_modules/{package}");
                let found = lockfile.copies(package).find(|(copy, _)| lockfile.folder(*copy) == top_level);
                Ok(found.map(|(_, version)| version))
            }
            _ if output.log.contains(&format!("No matching version found for {package}@")) => Ok(None),
            _ => Err(failure(&output)),
        }
    }

    /// Returns the lowest published version in a range, or `None` if there is none.
    /// npm only ever picks the highest, so the range is cut off below each pick until nothing is left in it.
    pub fn lowest(&self, jail: &Jail, package: &str, range: &Range) -> io::Result<Option<Version>> {
        let Some(least) = range.min_version() else { return Ok(None) };
        if range.satisfies(&least) && self.pick(jail, package, &least.to_string())?.is_some() {
            return Ok(Some(least));
        }
        let pick_below = |end: Option<&Version>| match end.and_then(|end| Range::parse(format!("<{end}")).ok()) {
            Some(below) => range.intersect(&below).map_or(Ok(None), |both| self.pick(jail, package, &both.to_string())),
            None => self.pick(jail, package, &range.to_string()),
        };
        // To start low, it tries the first minor release, then the first major release, and only then the whole range.
        let next_minor = Version::from((least.major, least.minor + 1, 0));
        let next_major = Version::from((least.major + 1, 0, 0));
        let ends = [Some(&next_minor), Some(&next_major), None];
        let first = ends.into_iter().find_map(|end| pick_below(end).transpose());
        let Some(mut lowest) = first.transpose()? else { return Ok(None) };
        let steps = limits::FIX_PROBES;
        for _ in 0..steps {
            match pick_below(Some(&lowest))? {
                Some(lower) => lowest = lower,
                None => return Ok(Some(lowest)),
            }
        }
        let cause = format!("the lowest version of {package} in {range} was not found in {steps} steps");
        Err(io::Error::other(format!("{cause}; name it with --to")))
    }
}

/// Turns a run of npm that failed into an error.
pub fn require_success(output: &ProcessOutput) -> io::Result<()> {
    if output.passed() { Ok(()) } else { Err(failure(output)) }
}

/// Returns the error for a run of npm that failed. It has npm's own words, in one line.
pub fn failure(output: &ProcessOutput) -> io::Error {
    let log = output.tail();
    let lines =
        log.lines().filter_map(|line| line.strip_prefix("npm error").or(line.strip_prefix("npm ERR!"))).map(str::trim);
    let is_noise = |line: &str| line.is_empty() || line.starts_with("A complete log") || line.starts_with("at ");
    let said: Vec<_> = lines.filter(|line| !is_noise(line)).take(4).collect();
    let cure = if log.contains("/dev/null") {
        "a dependency on git may not start it; --trust-npmrc allows that"
    } else {
        "check the registry, the network and package.json"
    };
    io::Error::other(format!("npm {}: {}; {cure}", output.end, text::truncate(&said.join("; "), 400)))
}

//! The real npm in the jail, with settings that the repository cannot redirect.

use std::io;
use std::path::Path;

use node_semver::{Range, Version};

use super::locked::Locked;
use crate::limits;
use crate::repo::jail::{Access, Jail, Job, Ran, Tool};
use crate::support::{store, text};

/// What a repository's `.npmrc` may set. These shape the tree, and name no host, file or program.
const HARMLESS: [&str; 17] = [
    "audit",
    "before",
    "engine-strict",
    "format-package-lock",
    "fund",
    "ignore-scripts",
    "install-links",
    "install-strategy",
    "legacy-peer-deps",
    "lockfile-version",
    "min-release-age",
    "omit-lockfile-registry-resolved",
    "prefer-dedupe",
    "save-exact",
    "save-prefix",
    "strict-peer-deps",
    "update-notifier",
];

pub struct Client {
    /// The `.npmrc` of each copy.
    settings: String,
    flags: Vec<String>,
    pub seconds: u64,
    /// The keys that were left out.
    pub ignored: Vec<String>,
}

fn pair(line: &str) -> (&str, &str) {
    line.split_once('=').map_or((line.trim(), "true"), |(key, value)| (key.trim(), value.trim()))
}

impl Client {
    pub fn new(npmrc: &str, is_trusted: bool, registry: Option<&str>, seconds: u64) -> Self {
        let lines = npmrc
            .split(['\r', '\n'])
            .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';']));
        let (kept, ignored): (Vec<_>, Vec<_>) =
            lines.partition(|line| is_trusted || HARMLESS.contains(&pair(line).0) && !line.contains("${"));
        let mut flags: Vec<_> = registry.map(|url| format!("--registry={url}")).into_iter().collect();
        // A dependency on a git repository would start git, and that repository's `prepare`.
        flags.extend(
            ["--git=/dev/null", "--script-shell=/dev/null"].map(str::to_owned).into_iter().filter(|_| !is_trusted),
        );
        let ignored = ignored
            .into_iter()
            .map(|line| if line.contains('=') { text::cut(pair(line).0, 80) } else { "a line without =" }.to_owned())
            .collect();
        Self { settings: kept.iter().flat_map(|line| [line, "\n"]).collect(), flags, seconds, ignored }
    }

    pub fn ignores_peers(&self) -> bool {
        self.settings
            .lines()
            .map(pair)
            .rfind(|(key, _)| *key == "legacy-peer-deps")
            .is_some_and(|(_, value)| value.starts_with("true"))
    }

    /// Both steps that may use the network come through here.
    fn run(&self, jail: &Jail, copy: &Path, words: &str, more: &[String]) -> io::Result<Ran> {
        store::replace(&copy.join(".npmrc"), false, |out| out.write_all(self.settings.as_bytes()))?;
        let fixed = "--ignore-scripts --no-audit --prefer-offline --no-fund --package-lock=true --dry-run=false --global=false --fetch-retries=1 --fetch-retry-mintimeout=1000";
        let arguments = words
            .split(' ')
            .chain(fixed.split(' '))
            .map(str::to_owned)
            .chain(self.flags.iter().chain(more).cloned())
            .collect();
        jail.run(&Job {
            tool: Tool::Npm,
            arguments,
            copy,
            folder: "/",
            access: Access::Registry,
            seconds: self.seconds,
        })
    }

    pub fn lock(&self, jail: &Jail, copy: &Path, more: &[String]) -> io::Result<Ran> {
        self.run(jail, copy, "install --package-lock-only", more)
    }

    /// The same step, in which npm chooses each copy of one package again.
    pub fn lock_again(&self, jail: &Jail, copy: &Path, package: &str, more: &[String]) -> io::Result<Ran> {
        self.run(jail, copy, &format!("update {package} --package-lock-only"), more)
    }

    pub fn install(&self, jail: &Jail, copy: &Path) -> io::Result<Ran> {
        self.run(jail, copy, "ci --include=dev --include=optional --include=peer", &[])
    }

    /// The version that npm locks for a range in a project of nothing else.
    fn pick(&self, jail: &Jail, package: &str, range: &str) -> io::Result<Option<Version>> {
        let folder = store::Folder::create(&jail.place("probe"), &[])?;
        folder.remove("package-lock.json")?;
        folder.write("package.json", serde_json::json!({"dependencies": {package: range}}).to_string().as_bytes())?;
        let ran = self.lock(
            jail,
            folder.path(),
            &["--legacy-peer-deps".into(), "--force".into(), "--lockfile-version=3".into()],
        )?;
        match folder.read("package-lock.json", limits::FIX_LOCKFILE_BYTES + 1) {
            Some(bytes) if ran.passed() => {
                let locked = Locked::read("the new lockfile", &bytes)?;
                Ok(locked
                    .copies(package)
                    .find(|(index, _)| locked.folder(*index) == format!("node_modules/{package}"))
                    .map(|(_, version)| version))
            }
            _ if ran.log.contains(&format!("No matching version found for {package}@")) => Ok(None),
            _ => Err(failure(&ran)),
        }
    }

    /// The lowest published version in a range. npm only ever picks the highest, so the range is narrowed until none is left.
    pub fn lowest(&self, jail: &Jail, package: &str, range: &Range) -> io::Result<Option<Version>> {
        let Some(least) = range.min_version() else { return Ok(None) };
        if range.satisfies(&least) && self.pick(jail, package, &least.to_string())?.is_some() {
            return Ok(Some(least));
        }
        let below = |end: Option<&Version>| match end.and_then(|end| Range::parse(format!("<{end}")).ok()) {
            Some(below) => range.intersect(&below).map_or(Ok(None), |both| self.pick(jail, package, &both.to_string())),
            None => self.pick(jail, package, &range.to_string()),
        };
        let mut found = None;
        for end in
            [Some(Version::from((least.major, least.minor + 1, 0))), Some(Version::from((least.major + 1, 0, 0))), None]
        {
            found = if found.is_none() { below(end.as_ref())? } else { found };
        }
        for _ in 0..limits::FIX_PROBES {
            let Some(lower) = found.as_ref().map(|found| below(Some(found))).transpose()?.flatten() else {
                return Ok(found);
            };
            found = Some(lower);
        }
        Err(io::Error::other(format!(
            "the lowest version of {package} in {range} was not found in {} steps; name it with --to",
            limits::FIX_PROBES
        )))
    }
}

/// npm's own words, in one line.
pub fn failure(ran: &Ran) -> io::Error {
    let log = ran.tail();
    let lines =
        log.lines().filter_map(|line| line.strip_prefix("npm error").or(line.strip_prefix("npm ERR!"))).map(str::trim);
    let said: Vec<_> = lines
        .filter(|line| !line.is_empty() && !line.starts_with("A complete log") && !line.starts_with("at "))
        .take(4)
        .collect();
    let cure = if log.contains("/dev/null") {
        "a dependency on git may not start it; --trust-npmrc allows that"
    } else {
        "check the registry, the network and package.json"
    };
    io::Error::other(format!("npm {}: {}; {cure}", ran.end, text::cut(&said.join("; "), 400)))
}

//! Runs a project's package manager in the jail, with settings that the repository cannot redirect.

use std::cell::OnceCell;
use std::io;
use std::path::Path;

use super::manager::{Kind, Manager};
use super::settings::{BERRY_SETTINGS, Filter, NPMRC, PNPM_SETTINGS, YARNRC};
use crate::limits;
use crate::record::Code;
use crate::repo::fix::WorkingCopy;
use crate::repo::jail::{Access, Jail, Job, ProcessOutput};
use crate::support::{store, text};

/// How the user wants the registry to be reached.
#[derive(Clone, Default)]
pub struct Connection {
    /// The registry, in place of the one in the user's own settings.
    pub registry: Option<String>,
    /// The repository's own settings may choose registries and programs.
    pub trusts_settings: bool,
}

/// The settings for every run of a package manager in one fix.
pub(super) struct Client {
    pub manager: Manager,
    connection: Connection,
    /// The `.npmrc` that each copy gets.
    npmrc: String,
    /// The settings of Yarn that each copy gets.
    yarnrc: String,
    berry_settings: serde_json::Map<String, serde_json::Value>,
    /// The time limit of each run.
    seconds: u64,
    /// The file and the name of each of the repository's settings that is left out.
    pub ignored: Vec<(&'static str, String)>,
    /// The registry in the user's settings for npm. It is known once pnpm or Yarn is ready to run.
    user_registry: OnceCell<String>,
}

const PUBLIC_REGISTRY: &str = "https://registry.npmjs.org";

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

impl Client {
    /// Takes the harmless settings of the repository, or all of them if they are trusted.
    pub fn new(copy: &WorkingCopy, manager: Manager, connection: Connection, seconds: u64) -> io::Result<Self> {
        let read = |file: &str| -> io::Result<String> {
            let Some(found) = copy.repo.tree.file(&format!("/{file}")) else { return Ok(String::new()) };
            let bytes = copy.repo.tree.read(found, limits::FIX_MANIFEST_BYTES, Code::FileTooLarge);
            let bytes =
                bytes.map_err(|problem| io::Error::other(format!("cannot read {file}: {}", problem.message)))?;
            Ok(text::decode(&bytes).into_owned())
        };
        let mut filter = Filter { is_trusted: connection.trusts_settings, ignored: Vec::new() };
        let npmrc = filter.lines(NPMRC, &read(NPMRC)?);
        let (mut yarnrc, mut berry_settings) = Default::default();
        match manager.kind {
            Kind::Npm => {}
            Kind::Classic => yarnrc = filter.lines(YARNRC, &read(YARNRC)?),
            Kind::Berry => berry_settings = filter.yaml(BERRY_SETTINGS, &read(BERRY_SETTINGS)?)?,
            Kind::Pnpm => {
                filter.yaml(PNPM_SETTINGS, &read(PNPM_SETTINGS)?)?;
                if !filter.is_trusted && !read(".pnpmfile.cjs")?.is_empty() {
                    filter.ignored.push((".pnpmfile.cjs", "hooks".to_owned()));
                }
            }
        }
        let ignored = filter.ignored;
        Ok(Self {
            manager,
            connection,
            npmrc,
            yarnrc,
            berry_settings,
            seconds,
            ignored,
            user_registry: OnceCell::new(),
        })
    }

    pub fn kind(&self) -> Kind {
        self.manager.kind
    }

    pub fn trusts_settings(&self) -> bool {
        self.connection.trusts_settings
    }

    /// Returns whether the project tells npm to ignore peer dependencies.
    pub fn ignores_peers(&self) -> bool {
        let setting = self.npmrc.lines().rfind(|line| line.starts_with("legacy-peer-deps"));
        setting.is_some_and(|line| line.split_once('=').is_none_or(|(_, value)| value.trim().starts_with("true")))
    }

    /// Runs npm in a folder, with the network but without scripts.
    pub fn npm(&self, jail: &Jail, copy: &Path, command: &str, flags: &[String]) -> io::Result<ProcessOutput> {
        let fixed = "--ignore-scripts --no-audit --prefer-offline --no-fund --package-lock=true --dry-run=false --global=false --fetch-retries=1 --fetch-retry-mintimeout=1000";
        let mut arguments = [words(command), words(fixed)].concat();
        arguments.extend(self.connection.registry.iter().map(|url| format!("--registry={url}")));
        // A dependency on a git repository would start git, and that repository's `prepare` script.
        if !self.trusts_settings() {
            arguments.extend(words("--git=/dev/null --script-shell=/dev/null"));
        }
        self.run(jail, Kind::Npm, copy, [&arguments, flags].concat())
    }

    /// Runs a manager in a folder. Every step that uses the network comes through here.
    fn run(&self, jail: &Jail, kind: Kind, copy: &Path, arguments: Vec<String>) -> io::Result<ProcessOutput> {
        store::replace(&copy.join(NPMRC), false, |out| out.write_all(self.npmrc.as_bytes()))?;
        let seconds = self.seconds;
        jail.run(&Job { tool: kind.tool(), arguments, copy, folder: "/", access: Access::Registry, seconds })
    }

    /// Makes pnpm or Yarn ready on the first call, and returns the registry that npm would use.
    ///
    /// The program is the host's if its release fits the project. Otherwise npm fetches it, as Corepack would.
    fn prepare(&self, jail: &Jail) -> io::Result<&str> {
        if let Some(registry) = self.user_registry.get() {
            return Ok(registry);
        }
        let folder = store::Folder::create(&jail.place("manager"), &[])?;
        folder.write("package.json", b"{}")?;
        if !self.manager.add_from_host(jail)? {
            let package = self.kind().package();
            let wanted = format!("{package}@{}", self.manager.wanted_range());
            let output = self.npm(jail, folder.path(), "install --no-save", std::slice::from_ref(&wanted))?;
            if !output.passed() || !self.manager.add_from(jail, &folder.path().join("node_modules").join(package))? {
                return Err(io::Error::other(format!(
                    "{wanted} is not on PATH, and cannot be fetched: {}",
                    failure(Kind::Npm, &output)
                )));
            }
        }
        let answer = self.npm(jail, folder.path(), "config get registry", &[])?;
        let registry = answer.log.lines().find(|line| line.starts_with("http")).unwrap_or(PUBLIC_REGISTRY);
        Ok(self.user_registry.get_or_init(|| registry.trim_end_matches('/').to_owned()))
    }

    /// Runs `install` of pnpm or Yarn without scripts. With `is_frozen` it installs exactly the lockfile, and otherwise it
    /// updates that.
    fn other_install(&self, jail: &Jail, copy: &Path, is_frozen: bool) -> io::Result<ProcessOutput> {
        let registry = Some(self.prepare(jail)?).filter(|&registry| registry != PUBLIC_REGISTRY);
        let write =
            |file: &str, text: &str| store::replace(&copy.join(file), false, |out| out.write_all(text.as_bytes()));
        let mut arguments = words("install");
        match self.kind() {
            Kind::Berry => {
                let mut settings = self.berry_settings.clone();
                // Type checks and scans need real folders, and no step after this one can reach a shared cache.
                settings.insert("nodeLinker".into(), "node-modules".into());
                settings.insert("enableTelemetry".into(), false.into());
                settings.insert("enableImmutableInstalls".into(), is_frozen.into());
                if let Some(registry) = registry {
                    settings.entry("npmRegistryServer").or_insert(registry.into());
                    let host = registry.strip_prefix("http://").and_then(|rest| rest.split([':', '/']).next());
                    settings.entry("unsafeHttpWhitelist").or_insert(Vec::from_iter(host).into());
                }
                write(BERRY_SETTINGS, &text::json(&settings))?;
                arguments.extend(words(if is_frozen { "--mode=skip-build" } else { "--mode=update-lockfile" }));
            }
            Kind::Classic => {
                write(YARNRC, &self.yarnrc)?;
                // It would read a path to another release from the settings of Yarn 2.
                write(BERRY_SETTINGS, "{}")?;
                arguments.extend(words(
                    "--ignore-scripts --ignore-engines --non-interactive --no-progress --production=false",
                ));
                arguments.extend(words(if is_frozen { "--frozen-lockfile" } else { "" }));
                arguments.extend(registry.map(|url| format!("--registry={url}")));
            }
            _ => {
                if let Ok(bytes) = store::read(&copy.join(PNPM_SETTINGS), limits::FIX_MANIFEST_BYTES) {
                    let mut filter = Filter { is_trusted: self.trusts_settings(), ignored: Vec::new() };
                    write(PNPM_SETTINGS, &text::json(&filter.yaml(PNPM_SETTINGS, &text::decode(&bytes))?))?;
                }
                arguments.extend(words(
                    "--ignore-scripts --reporter=append-only --fetch-retries=1 --config.engine-strict=false",
                ));
                arguments.extend(words(if is_frozen {
                    "--frozen-lockfile"
                } else {
                    "--lockfile-only --no-frozen-lockfile"
                }));
                arguments.extend(words(if self.trusts_settings() { "" } else { "--ignore-pnpmfile" }));
                arguments.extend(self.connection.registry.iter().map(|url| format!("--registry={url}")));
            }
        }
        self.run(jail, self.kind(), copy, arguments)
    }

    /// Brings the lockfile of a copy in line with its manifests. `flags` are for npm.
    pub fn lock(&self, jail: &Jail, copy: &Path, flags: &[String]) -> io::Result<ProcessOutput> {
        match self.kind() {
            Kind::Npm => self.npm(jail, copy, "install --package-lock-only", flags),
            _ => self.other_install(jail, copy, false),
        }
    }

    /// Makes npm choose a version for each copy of one package again.
    pub fn lock_again(&self, jail: &Jail, copy: &Path, package: &str, flags: &[String]) -> io::Result<ProcessOutput> {
        self.npm(jail, copy, &format!("update {package} --package-lock-only"), flags)
    }

    /// Installs exactly what the lockfile of a copy lists. It returns the command as a person would type it, too.
    pub fn install(&self, jail: &Jail, copy: &Path) -> io::Result<(&'static str, ProcessOutput)> {
        Ok(match self.kind() {
            Kind::Npm => (
                "npm ci --ignore-scripts",
                self.npm(jail, copy, "ci --include=dev --include=optional --include=peer", &[])?,
            ),
            Kind::Pnpm => ("pnpm install --frozen-lockfile --ignore-scripts", self.other_install(jail, copy, true)?),
            Kind::Classic => ("yarn install --frozen-lockfile --ignore-scripts", self.other_install(jail, copy, true)?),
            Kind::Berry => ("yarn install --immutable --mode=skip-build", self.other_install(jail, copy, true)?),
        })
    }

    /// Turns a run of the project's manager that failed into an error.
    pub fn require_success(&self, output: &ProcessOutput) -> io::Result<()> {
        if output.passed() { Ok(()) } else { Err(failure(self.kind(), output)) }
    }
}

/// Returns the error for a run that failed. It has the manager's own words, in one line.
pub(super) fn failure(kind: Kind, output: &ProcessOutput) -> io::Error {
    let log = output.tail();
    let complaint = |line: &'_ str| -> Option<String> {
        let said = match kind {
            Kind::Npm => line.strip_prefix("npm error").or(line.strip_prefix("npm ERR!"))?,
            Kind::Classic => line.strip_prefix("error")?,
            Kind::Pnpm => line.contains("ERR").then_some(line)?,
            Kind::Berry => (!line.contains("YN0000")).then_some(line)?,
        };
        Some(said.trim().to_owned())
    };
    let is_noise = |line: &str| line.is_empty() || line.starts_with("A complete log") || line.starts_with("at ");
    let said: Vec<_> = log.lines().filter_map(complaint).filter(|line| !is_noise(line)).take(4).collect();
    let cure = if log.contains("/dev/null") {
        "a dependency on git may not start it; --trust-npmrc allows that"
    } else {
        "check the registry, the network and package.json"
    };
    io::Error::other(format!("{} {}: {}; {cure}", kind.program(), output.end, text::truncate(&said.join("; "), 400)))
}

//! Where a project's code and npm run: on copies, with a home of their own and only named variables.

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Program;
use super::child::{self, Patience, Ran};
use super::walls::{Isolation, Walls};
use crate::limits;
use crate::support::store;

/// The programs that a step may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Node,
    Npm,
}

pub struct Job<'j> {
    pub tool: Tool,
    pub arguments: Vec<String>,
    /// The copy, which is all that it may write to beside its home.
    pub copy: &'j Path,
    /// Where it starts, inside the copy.
    pub folder: &'j str,
    pub access: Access<'j>,
    pub seconds: u64,
}

#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// The project's code: no network, the system's programs, and these variables of the host.
    Project(&'a [String]),
    /// npm alone, with the network and the user's own npm settings.
    Registry,
}

struct Host {
    node: PathBuf,
    npm: Option<PathBuf>,
}

pub struct Jail {
    root: tempfile::TempDir,
    untrusted: PathBuf,
    host: OnceCell<Host>,
    isolation: OnceCell<Isolation>,
    homes: Cell<u32>,
    patience: Patience,
}

/// What npm needs to reach the user's registry.
const NETWORK: [&str; 6] = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"];
const CERTIFICATES: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"];

impl Jail {
    /// No program comes from `untrusted`, and none may write to it.
    pub fn new(untrusted: &Path) -> io::Result<Self> {
        let patience = Patience::new();
        let root = tempfile::Builder::new().prefix("node-scan-").tempdir_in(std::env::temp_dir().canonicalize()?)?;
        let untrusted = untrusted.canonicalize()?;
        Ok(Self { root, untrusted, host: OnceCell::new(), isolation: OnceCell::new(), homes: Cell::new(0), patience })
    }

    /// A place for a copy. It is removed with the jail.
    pub fn place(&self, name: &str) -> PathBuf {
        self.root.path().join("copies").join(name)
    }

    /// Fails once the user has asked to stop.
    pub fn goes_on(&self) -> io::Result<()> {
        self.patience.check()
    }

    fn host(&self) -> io::Result<&Host> {
        if let Some(host) = self.host.get() {
            return Ok(host);
        }
        // A version manager's shim does not work without the user's home.
        let mut asked = Program::find("node", &self.untrusted)?;
        asked.command.args(["-p", "process.execPath"]);
        let node = PathBuf::from(String::from_utf8_lossy(&asked.ask(limits::NODE_SECONDS)?).trim_end());
        let beside = node.parent().map(|bin| bin.join("../lib/node_modules/npm/bin/npm-cli.js"));
        let scripts =
            Program::locate("npm", &self.untrusted).into_iter().chain(beside).filter_map(|npm| npm.canonicalize().ok());
        let npm = scripts.into_iter().find(|npm| npm.ends_with("npm-cli.js"));
        let links = npm.iter().flat_map(|npm| [("npm", npm.clone()), ("npx", npm.with_file_name("npx-cli.js"))]);
        for (name, file) in links.chain([("node", node.clone())]) {
            store::link(&self.root.path().join("bin").join(name), &file)?;
        }
        Ok(self.host.get_or_init(|| Host { node, npm }))
    }

    /// The best that works here, found by starting Node in it.
    pub fn isolation(&self) -> io::Result<Isolation> {
        if let Some(isolation) = self.isolation.get() {
            return Ok(*isolation);
        }
        self.host()?;
        let copy = self.root.path().join("trial");
        store::Folder::create(&copy, &[])?;
        let (arguments, access) = (vec!["--version".to_owned()], Access::Project(&[]));
        let job = Job { tool: Tool::Node, arguments, copy: &copy, folder: "/", access, seconds: limits::NODE_SECONDS };
        let works = |isolation: &Isolation| self.run_in(*isolation, &job).is_ok_and(|ran| ran.passed());
        let best = [Isolation::Bubblewrap, Isolation::Unshare].into_iter().find(works).unwrap_or(Isolation::None);
        self.goes_on()?;
        Ok(*self.isolation.get_or_init(|| best))
    }

    pub fn run(&self, job: &Job) -> io::Result<Ran> {
        self.run_in(self.isolation()?, job)
    }

    fn run_in(&self, isolation: Isolation, job: &Job) -> io::Result<Ran> {
        let (host, root) = (self.host()?, self.root.path());
        // Each run has a new home, so that none can leave settings for the next.
        let home = root.join(format!("home-{}", self.homes.replace(self.homes.get() + 1)));
        store::Folder::create(&home, &["tmp"])?;
        let (bin, folder) = (root.join("bin"), job.copy.join(job.folder.trim_start_matches('/')));
        let mut readable = vec![bin.clone(), host.node.clone()];
        readable.extend(
            host.node.ancestors().nth(2).into_iter().flat_map(|prefix| [prefix.join("lib"), prefix.join("etc/npmrc")]),
        );
        readable.extend(host.npm.as_ref().and_then(|npm| npm.ancestors().nth(2)).map(Path::to_owned));
        let writable = vec![job.copy.to_owned(), home.clone()];
        let mut walls = Walls { untrusted: &self.untrusted, readable, writable, network: false, folder: &folder };
        let mut search = OsString::from(&bin);
        let mut variables = match job.access {
            Access::Project(names) => {
                search.push(":/usr/local/bin:/usr/bin:/bin");
                of_host(names)
            }
            Access::Registry => self.registry_access(&mut walls)?,
        };
        let fixed = [
            ("CI", "true"),
            ("NO_COLOR", "1"),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("npm_config_update_notifier", "false"),
        ];
        variables.splice(0..0, fixed.map(|(name, value)| (name.to_owned(), value.into())));
        let mut words = walls.words(isolation, &search)?;
        words.push(host.node.clone().into());
        if job.tool == Tool::Npm {
            words.push(host.npm.clone().ok_or_else(|| io::Error::other("npm is not on PATH; install it"))?.into());
        }
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).args(&job.arguments).current_dir(&folder).env_clear().envs(variables);
        command.env("PATH", search).env("HOME", &home).env("TMPDIR", home.join("tmp"));
        let mut ran = child::run(command, job.seconds, &self.patience)?;
        for (place, name) in [(job.copy, "."), (&home, "~"), (root, "")] {
            ran.log = ran.log.replace(&*place.to_string_lossy(), name);
        }
        Ok(ran)
    }

    /// The user's `.npmrc`, with the variables and certificates that it names.
    fn registry_access(&self, walls: &mut Walls) -> io::Result<Vec<(String, OsString)>> {
        let cache = self.root.path().join("cache");
        store::Folder::create(&cache, &[])?;
        let named = ["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"]
            .into_iter()
            .find_map(std::env::var_os)
            .map(PathBuf::from);
        let settings = named.or_else(|| Some(Path::new(&std::env::var_os("HOME")?).join(".npmrc")));
        let settings =
            settings.and_then(|file| file.canonicalize().ok()).filter(|file| !file.starts_with(&self.untrusted));
        let bytes =
            settings.as_ref().and_then(|file| store::read(file, limits::MANIFEST_BYTES).ok()).unwrap_or_default();
        let text = crate::support::text::decode(&bytes);
        let used = text.split("${").skip(1).filter_map(|rest| rest.split(['}', '?']).next());
        // `npm run` and `npx` pass the repository's settings on as variables.
        let registries = ["npm_config_registry", "NPM_CONFIG_REGISTRY"]
            .into_iter()
            .filter(|_| std::env::var_os("npm_execpath").is_none());
        let mut variables =
            of_host(&NETWORK.into_iter().chain(CERTIFICATES).chain(registries).chain(used).collect::<Vec<_>>());
        let files =
            text.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim().ends_with("file"));
        let files = files
            .map(|(_, file)| PathBuf::from(file.trim()))
            .chain(of_host(&CERTIFICATES).into_iter().map(|(_, file)| file.into()));
        walls.readable.extend(
            files.filter(|file| file.is_absolute()).filter(|file| !file.starts_with("/etc")).chain(settings.clone()),
        );
        walls.writable.push(cache.clone());
        walls.network = true;
        variables.extend(settings.map(|file| ("npm_config_userconfig".to_owned(), file.into())));
        variables.push(("npm_config_cache".to_owned(), cache.into()));
        Ok(variables)
    }
}

fn of_host(names: &[impl AsRef<str>]) -> Vec<(String, OsString)> {
    let names = names
        .iter()
        .map(AsRef::as_ref)
        .filter(|name| !name.is_empty() && !name.contains(['=', '\0']) && *name != "MODEL_KEY");
    names.filter_map(|name| Some((name.to_owned(), std::env::var_os(name)?))).collect()
}

/// Reads a variable, and wipes it from this process's environment, which a child could read in `/proc`.
/// Call it before any other thread starts.
pub fn take_secret(name: &std::ffi::CStr) -> Option<String> {
    // SAFETY: getenv gives null or a writable C string, and no other thread reads it meanwhile.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        let secret = (!value.is_null()).then(|| std::ffi::CStr::from_ptr(value).to_string_lossy().into_owned())?;
        std::ptr::write_bytes(value, b'x', libc::strlen(value));
        Some(secret)
    }
}

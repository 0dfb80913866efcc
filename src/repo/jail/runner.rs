//! Runs package managers and a project's own code on temporary copies, each time with a new home and only the named variables.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::child::{self, ProcessOutput};
use super::environment;
use super::program::{self, Program};
use super::sandbox::{Isolation, Sandbox};
use crate::limits;
use crate::support::signals::InterruptGuard;
use crate::support::{os, store};

/// The programs that a job may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Node,
    Npm,
    /// A program that [`Jail::add_program`] has added.
    Added(&'static str),
}

/// One run of a tool in the jail.
pub struct Job<'j> {
    pub tool: Tool,
    pub arguments: Vec<String>,
    /// The copy of the project. The job may write only there and to its home.
    pub copy: &'j Path,
    /// The working folder, as a rooted path inside the copy.
    pub folder: &'j str,
    pub access: Access<'j>,
    /// The time limit.
    pub seconds: u64,
}

/// What a job may use of the host.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// For the project's code: the system's programs and the named variables, but no network.
    Project(&'a [String]),
    /// For a package manager alone: the network and the user's own settings for registries.
    Registry,
}

/// The real paths of the host's Node executable and of npm's main script.
struct HostTools {
    node: PathBuf,
    npm: Option<PathBuf>,
}

/// A temporary folder for copies of a project, and the means to run jobs on them. Dropping it removes the folder.
pub struct Jail {
    root: tempfile::TempDir,
    untrusted: PathBuf,
    tools: OnceCell<HostTools>,
    isolation: OnceCell<Isolation>,
    /// The other folders that every job may read.
    shown: RefCell<Vec<PathBuf>>,
    /// How many home folders have been made.
    homes: Cell<u32>,
    /// It is declared after `root`, so that Ctrl-C stays deferred until the folder is removed.
    interrupt: InterruptGuard,
}

impl Jail {
    /// Creates a jail for the repository `untrusted`. No program is taken from there, and none may write to it.
    pub fn new(untrusted: &Path) -> io::Result<Self> {
        if !os::HAS_JAIL {
            let message = "this runs programs in a jail, which node-scan does not have on Windows; run it under WSL";
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        let interrupt = InterruptGuard::new();
        let root = tempfile::Builder::new().prefix("node-scan-").tempdir_in(std::env::temp_dir().canonicalize()?)?;
        let untrusted = untrusted.canonicalize()?;
        let (tools, isolation, shown, homes) = Default::default();
        Ok(Self { root, untrusted, tools, isolation, shown, homes, interrupt })
    }

    /// Lets every later job read a folder.
    pub fn show(&self, folder: &Path) {
        self.shown.borrow_mut().push(folder.to_owned());
    }

    /// Returns the real path of each of the host's programs with this name, in the order of `PATH`.
    pub fn host_programs(&self, name: &str) -> Vec<PathBuf> {
        program::locate_all(name, &self.untrusted).filter_map(|file| file.canonicalize().ok()).collect()
    }

    /// Puts a program that Node runs on the `PATH` of every later job. `package` is the folder that holds its code.
    pub fn add_program(&self, name: &str, script: &Path, package: &Path) -> io::Result<()> {
        self.show(package);
        store::link(&self.root.path().join("bin").join(name), script)
    }

    /// Returns the path for a copy with this name. The caller creates it, and it is removed with the jail.
    pub fn place(&self, name: &str) -> PathBuf {
        self.root.path().join("copies").join(name)
    }

    /// Fails once the user has asked to stop.
    pub fn check_interrupt(&self) -> io::Result<()> {
        self.interrupt.check()
    }

    /// Finds the host's Node and npm on the first call, and links them into the jail's `bin` folder.
    fn tools(&self) -> io::Result<&HostTools> {
        if let Some(tools) = self.tools.get() {
            return Ok(tools);
        }
        // The `node` on PATH may be a version manager's shim, which does not work without the user's home.
        let mut shim = Program::find("node", &self.untrusted)?;
        shim.command.args(["-p", "process.execPath"]);
        let node = PathBuf::from(String::from_utf8_lossy(&shim.output(limits::NODE_SECONDS)?).trim_end());
        let beside_node = node.parent().map(|bin| bin.join("../lib/node_modules/npm/bin/npm-cli.js"));
        let candidates = [program::locate("npm", &self.untrusted).ok(), beside_node].into_iter().flatten();
        let npm = candidates.filter_map(|npm| npm.canonicalize().ok()).find(|npm| npm.ends_with("npm-cli.js"));
        let bin = self.root.path().join("bin");
        if let Some(npm) = &npm {
            store::link(&bin.join("npm"), npm)?;
            store::link(&bin.join("npx"), &npm.with_file_name("npx-cli.js"))?;
        }
        store::link(&bin.join("node"), &node)?;
        Ok(self.tools.get_or_init(|| HostTools { node, npm }))
    }

    /// Returns the strongest isolation that works on this host. The first call tries to start Node in each.
    pub fn isolation(&self) -> io::Result<Isolation> {
        if let Some(isolation) = self.isolation.get() {
            return Ok(*isolation);
        }
        self.tools()?;
        let copy = self.root.path().join("trial");
        store::Folder::create(&copy, &[])?;
        let arguments = vec!["--version".to_owned()];
        let access = Access::Project(&[]);
        let job = Job { tool: Tool::Node, arguments, copy: &copy, folder: "/", access, seconds: limits::NODE_SECONDS };
        let works = |isolation: &Isolation| self.run_in(*isolation, &job).is_ok_and(|output| output.passed());
        let best = [Isolation::Bubblewrap, Isolation::Unshare].into_iter().find(works).unwrap_or(Isolation::None);
        self.check_interrupt()?;
        Ok(*self.isolation.get_or_init(|| best))
    }

    /// Runs a job in the strongest isolation that works. A job that fails or times out is not an error.
    pub fn run(&self, job: &Job) -> io::Result<ProcessOutput> {
        self.run_in(self.isolation()?, job)
    }

    fn run_in(&self, isolation: Isolation, job: &Job) -> io::Result<ProcessOutput> {
        let tools = self.tools()?;
        let root = self.root.path();
        // Each run has a new home, so that none can leave settings for the next.
        let home = root.join(format!("home-{}", self.homes.replace(self.homes.get() + 1)));
        store::Folder::create(&home, &["tmp"])?;
        let folder = job.copy.join(job.folder.trim_start_matches('/'));

        let mut readable = vec![root.join("bin"), tools.node.clone()];
        if let Some(prefix) = tools.node.ancestors().nth(2) {
            readable.extend([prefix.join("lib"), prefix.join("etc/npmrc")]);
        }
        if let Some(npm_package) = tools.npm.as_ref().and_then(|npm| npm.ancestors().nth(2)) {
            readable.push(npm_package.to_owned());
        }
        readable.extend(self.shown.borrow().iter().cloned());
        let writable = vec![job.copy.to_owned(), home.clone()];
        let mut sandbox = Sandbox { untrusted: &self.untrusted, readable, writable, network: false, folder: &folder };
        let mut search_path = OsString::from(root.join("bin"));
        let variables = match job.access {
            Access::Project(names) => {
                search_path.push(":/usr/local/bin:/usr/bin:/bin");
                environment::host_variables(names)
            }
            Access::Registry => {
                let cache = root.join("cache");
                store::Folder::create(&cache, &[])?;
                let (mut variables, files) = environment::registry_access(&self.untrusted);
                variables.push(("npm_config_cache".to_owned(), cache.clone().into()));
                variables.push(("YARN_CACHE_FOLDER".to_owned(), cache.join("yarn").into()));
                // Yarn looks for the user's settings only in the home folder.
                for (name, file) in environment::user_settings(&self.untrusted) {
                    store::link(&home.join(name), &file)?;
                }
                sandbox.readable.extend(files);
                sandbox.writable.push(cache);
                sandbox.network = true;
                variables
            }
        };

        let mut words = sandbox.command_prefix(isolation, &search_path)?;
        words.push(tools.node.clone().into());
        match job.tool {
            Tool::Node => {}
            Tool::Npm => {
                words.push(tools.npm.clone().ok_or_else(|| io::Error::other("npm is not on PATH; install it"))?.into())
            }
            Tool::Added(name) => words.push(root.join("bin").join(name).into()),
        }
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).args(&job.arguments).current_dir(&folder).env_clear();
        command.envs([("CI", "true"), ("NO_COLOR", "1"), ("LANG", "C.UTF-8"), ("TZ", "UTC")]);
        command.env("npm_config_update_notifier", "false").envs(variables);
        // Yarn and pnpm would otherwise hand over to a release that the repository names or holds.
        command.env("YARN_IGNORE_PATH", "1");
        if job.tool == Tool::Added("pnpm") {
            command.envs([
                ("npm_config_manage_package_manager_versions", "false"),
                ("npm_config_package_manager_strict", "false"),
            ]);
        }
        command.env("PATH", search_path).env("HOME", &home).env("TMPDIR", home.join("tmp"));
        let mut output = child::run(command, job.seconds, &self.interrupt)?;
        // The temporary paths differ from run to run, so they are taken out of the log.
        for (path, name) in [(job.copy, "."), (&home, "~"), (root, "")] {
            output.log = output.log.replace(&*path.to_string_lossy(), name);
        }
        Ok(output)
    }
}

//! Finds the advisories, the policy and the entries for the commands that audit an input.

use std::path::{Path, PathBuf};

use super::policy::{POLICY, read_policy};
use super::source::{self, Source};
use super::{Failure, note, scan};
use crate::advisory::{Database, DatabaseError};
use crate::views::{AuditOptions, Policy};

/// Fetched advisories that were last changed this many days ago get a note.
const STALE_DAYS: u64 = 14;

#[derive(clap::Args)]
pub(super) struct AdvisoryFlags {
    /// Advisories in the OSV format: a JSON file, a folder tree or a zip [default: those that `audit --update` has fetched]
    #[arg(long, value_name = "PATH")]
    pub db: Option<PathBuf>,
    /// The file with exceptions for advisories, and with their functions [default: node-scan.toml in the working folder]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The folder of the default policy. It is empty for the working folder.
    #[arg(skip)]
    folder: PathBuf,
}

/// Returns the folder of this program in the user's cache.
fn cache_folder() -> Option<PathBuf> {
    let stated = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(stated.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("node-scan"))
}

/// Returns the file that `audit --update` writes.
pub(super) fn fetched_file() -> Result<PathBuf, Failure> {
    let folder = cache_folder().ok_or_else(|| Failure("there is no folder for a cache; set XDG_CACHE_HOME".into()))?;
    Ok(folder.join("osv-npm.zip"))
}

/// All that an audit of one input needs.
pub(super) struct Auditable {
    pub source: &'static Source,
    pub database: Database,
    policy: Policy,
}

impl Auditable {
    pub fn options(&self) -> AuditOptions<'_> {
        AuditOptions {
            lookup: self.source.lookup(),
            policy: Some(&self.policy),
            is_package: self.source.scanned.as_ref().is_some_and(|(_, tree)| tree.is_package_tarball()),
            ..AuditOptions::default()
        }
    }
}

impl AdvisoryFlags {
    /// Opens the advisories while it scans an input, and works out what can run if the input has code and an entry.
    pub fn load(&self, input: &Path, entries: &[String], flags: &scan::Flags) -> Result<Auditable, Failure> {
        let policy = read_policy(self.policy.as_deref().unwrap_or(&self.folder.join(POLICY)), self.policy.is_none())?;
        let path = self.database_path()?;
        let cache = cache_folder().filter(|folder| !scan::lies_inside(folder, input));
        let (database, source) = std::thread::scope(|scope| {
            let opening = scope.spawn(|| Database::open(&path, cache.as_deref()));
            let source = source::load(input, flags).and_then(|source| match (entries, policy.entries()) {
                ([], []) => source.with_default_reach(),
                // The entries of the policy may not be those that a saved scan knows, but it claims nothing that rests on them.
                ([], _) if source.scanned.is_none() => Ok(source),
                ([], entries) | (entries, _) => source.with_reach(entries),
            });
            (opening.join().expect("opening a database does not panic"), source)
        });
        let database = database.map_err(|error| self.unusable(&path, &error))?;
        if self.db.is_none() {
            note_if_stale(&database);
        }
        Ok(Auditable { source: source?.finish(), database, policy })
    }

    /// Opens the advisories that are named or have been fetched, or returns `None` if there are none.
    #[cfg(feature = "repository")]
    pub fn open_if_any(&self) -> Result<Option<Database>, Failure> {
        if self.db.is_none() && !fetched_file().is_ok_and(|file| file.exists()) {
            return Ok(None);
        }
        let path = self.database_path()?;
        Database::open(&path, cache_folder().as_deref()).map(Some).map_err(|error| self.unusable(&path, &error))
    }

    /// Returns the flags for these advisories and the policy of a repository.
    #[cfg(feature = "repository")]
    pub fn of_repository(db: Option<PathBuf>, repository: &Path) -> Self {
        Self { db, policy: None, folder: repository.to_owned() }
    }

    fn database_path(&self) -> Result<PathBuf, Failure> {
        match &self.db {
            Some(path) if path.exists() => Ok(path.clone()),
            Some(path) => Err(Failure::cannot(
                "read",
                path,
                "it does not exist",
                "check --db, or fetch advisories with `node-scan audit --update`",
            )),
            None => fetched_file().ok().filter(|file| file.exists()).ok_or_else(|| {
                let cure =
                    "fetch them with `node-scan audit --update`, or give --db a file, folder or zip in the OSV format";
                Failure(format!("there are no advisories to audit against; {cure}"))
            }),
        }
    }

    fn unusable(&self, path: &Path, error: &DatabaseError) -> Failure {
        let cure = match self.db {
            Some(_) => "give --db OSV's JSON for npm, or leave it out and run `node-scan audit --update`",
            None => "fetch them again with `node-scan audit --update`",
        };
        Failure::cannot("use the advisories in", path, error, cure)
    }
}

fn note_if_stale(database: &Database) {
    let changed =
        database.data().date.as_ref().and_then(|date| humantime::parse_rfc3339(&format!("{date}T00:00:00Z")).ok());
    let days = changed.and_then(|changed| changed.elapsed().ok()).map_or(0, |age| age.as_secs() / 86_400);
    if days >= STALE_DAYS {
        note(&format!("the advisories are {days} days old; `node-scan audit --update` fetches newer ones"));
    }
}

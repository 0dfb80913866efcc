//! The signals that come from scans of a project with and without a change: its alerts, its advisories, and what its
//! policy says.
//!
//! The scans are made before any code of either side runs, so that code cannot change what is reviewed.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::WorkingCopy;
use super::verify::{Settings, Signal};
use crate::limits;
use crate::reach::{EntryError, Reach};
use crate::support::text::count;
use crate::views::{Alert, Audit, AuditOptions, Baseline, Check, Diff, Inventory, Level, Look, Policy, View};

/// The names of the signals.
pub(super) const DIFF: &str = "diff";
pub(super) const POLICY: &str = "policy";
pub(super) const ADVISORIES: &str = "advisories";

const POLICY_FILE: &str = "node-scan.toml";

/// How many alerts or errors the detail of a signal names. Its log has them all.
const NAMED: usize = 3;

/// The scans of both sides, with the repository's policy and the evidence that it accepts.
pub(super) struct Review {
    before: Inventory,
    after: Inventory,
    policy: Option<Policy>,
    lock: Option<Baseline>,
}

/// Reads the repository's policy, if it has one.
pub(super) fn read_policy(copy: &WorkingCopy) -> io::Result<Option<Policy>> {
    let bytes = copy.original(POLICY_FILE, limits::POLICY_BYTES)?;
    bytes.map(|bytes| Policy::parse(&bytes, POLICY_FILE)).transpose().map_err(io::Error::other)
}

/// Scans a folder. With `entries` it also says what can run, where an empty list stands for the default entries.
pub(super) fn scan(copy: &WorkingCopy, folder: &Path, entries: Option<&[String]>) -> io::Result<Inventory> {
    let tree = copy.scanner.open(folder)?;
    let inventory = Inventory::of(&copy.scanner.scan(&tree));
    match entries.map(|entries| Reach::new(&copy.scanner, &tree, inventory.records(), entries)) {
        Some(Ok(reach)) => Ok(inventory.with_reach(reach)),
        // An entry may be a file that only the build makes. Without an answer, all code counts as called.
        None | Some(Err(EntryError::NoneFound | EntryError::NotFound(_))) => Ok(inventory),
        Some(Err(error)) => Err(io::Error::other(error.to_string())),
    }
}

/// Returns a detail such as `2 alerts: a, b`.
fn listed(items: &[String], noun: &str) -> String {
    format!("{}: {}", count(items.len(), noun), items[..items.len().min(NAMED)].join(", "))
}

impl Review {
    /// Scans the installed project without the change in `before`, and with it in the copy.
    pub fn new(copy: &WorkingCopy, before: &Path) -> io::Result<Self> {
        let policy = read_policy(copy)?;
        let mut lock = None;
        if let Some(file) = policy.as_ref().and_then(Policy::lock) {
            let missing = || io::Error::other(format!("there is no {file}; write it with `node-scan check --accept`"));
            let bytes = copy.original(file, limits::LOCK_BYTES)?.ok_or_else(missing)?;
            lock = Some(Baseline::from_lock(&bytes, file).map_err(io::Error::other)?);
        }
        let entries = policy.as_ref().filter(|policy| policy.uses_reach()).map(Policy::entries);
        Ok(Self { before: scan(copy, before, entries)?, after: scan(copy, copy.folder(), entries)?, policy, lock })
    }

    /// Returns the signal that fails on an alert, unless the lock or `--accept` accepts that.
    pub fn alerts(&self, settings: &Settings) -> io::Result<Signal> {
        let diff = Diff::new(&self.before, &self.after).map_err(io::Error::other)?;
        let of_lock = self.lock.as_ref().map(|lock| lock.alerts(&self.after)).transpose().map_err(io::Error::other)?;
        let is_accepted = |alert: &&Alert| {
            let is_same = |other: &Alert| other.package.name == alert.package.name && other.kind == alert.kind;
            settings.accepted.contains(&alert.package.name)
                || of_lock.as_ref().is_some_and(|all| !all.iter().any(is_same))
        };
        let (accepted, open): (Vec<_>, Vec<_>) = diff.alerts.iter().partition(is_accepted);
        let log = diff.text(Look { all: true, ..Look::default() });
        if let Some(first) = open.first() {
            let alerts: Vec<_> = open.iter().map(|alert| format!("{} in {}", alert.kind, alert.package.name)).collect();
            let cure = format!("if you trust its lines, add --accept {}", first.package.name);
            return Ok(Signal::failed(DIFF, format!("{}; {cure}", listed(&alerts, "alert")), log));
        }
        if let Some(name) = diff.missing.first() {
            let detail = format!("the new dependency {name} is not installed, so what it can do is not known");
            return Ok(Signal::failed(DIFF, detail, log));
        }
        let alerts = match accepted.len() {
            0 => "no alerts".to_owned(),
            number => count(number, "accepted alert"),
        };
        Ok(Signal::passed(DIFF, format!("{alerts}, {}", count(diff.gains.len(), "gain")), log))
    }

    /// Returns the signal that fails on an advisory which applies to a package only with the change.
    pub fn advisories(&self, settings: &Settings) -> io::Result<Signal> {
        let Some(database) = &settings.advisories else {
            return Ok(Signal::not_applicable(
                ADVISORIES,
                "there are none; give --db, or run `node-scan audit --update`",
            ));
        };
        let options = AuditOptions { policy: self.policy.as_ref(), ..AuditOptions::default() };
        let audit = |inventory| Audit::new(inventory, database, &options).map_err(io::Error::other);
        let names = |audit: &Audit| -> BTreeSet<String> {
            let open = audit.findings.iter().filter(|finding| finding.excused.is_none());
            open.map(|finding| format!("{} in {}", finding.id, finding.package.name)).collect()
        };
        let after = audit(&self.after)?;
        let (old, all) = (names(&audit(&self.before)?), names(&after));
        let new: Vec<_> = all.difference(&old).cloned().collect();
        let log = after.text(Look { all: true, ..Look::default() });
        if !new.is_empty() {
            return Ok(Signal::failed(ADVISORIES, listed(&new, "new finding"), log));
        }
        if !after.data.unreadable.is_empty() {
            return Ok(Signal::failed(ADVISORIES, "some files of the advisories could not be read", log));
        }
        Ok(Signal::passed(
            ADVISORIES,
            format!("0 new findings, {} old, {} fixed", all.len(), old.len() - all.len()),
            log,
        ))
    }

    /// Returns the signal that fails on an error of `check` which the project does not have without the change.
    pub fn policy(&self) -> io::Result<Signal> {
        let Some(policy) = &self.policy else {
            return Ok(Signal::not_applicable(POLICY, format!("there is no {POLICY_FILE}")));
        };
        if !policy.denies_anything() {
            return Ok(Signal::not_applicable(POLICY, format!("{POLICY_FILE} has no [[deny]] rule")));
        }
        let check = |inventory| Check::with_lock(inventory, policy, &[], self.lock.as_ref()).map_err(io::Error::other);
        let errors = |check: &Check| -> BTreeSet<String> {
            let errors = check.objections.iter().filter(|objection| objection.level == Level::Error);
            errors.map(|error| format!("{} {}", error.package.name, error.claim())).collect()
        };
        let after = check(&self.after)?;
        let (old, all) = (errors(&check(&self.before)?), errors(&after));
        let new: Vec<_> = all.difference(&old).cloned().collect();
        let log = after.text(Look { all: true, ..Look::default() });
        if new.is_empty() {
            return Ok(Signal::passed(POLICY, format!("0 new errors, {} old", all.len()), log));
        }
        Ok(Signal::failed(POLICY, listed(&new, "new error"), log))
    }
}

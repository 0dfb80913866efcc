//! Applies a recipe's edits to the manifests, and has npm write the lockfile that goes with them.
//!
//! npm first locks manifests that pin the chosen versions exactly, so that a later release cannot change the diff. It
//! then locks the manifests with their final ranges, which keeps those versions.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::client::{failure, require_success};
use super::edit;
use super::lockfile::Lockfile;
use super::plan::Plan;
use crate::repo::fix::copy::check_editable;
use crate::repo::fix::{Conflict, Outcome, Reason, ReasonCode, WorkingCopy};
use crate::support::text;

/// A change to one string of a `package.json`.
pub(super) struct Edit {
    pub file: String,
    /// The path of keys that leads to the string.
    pub keys: Vec<String>,
    /// The value that makes npm lock exactly the chosen version.
    pub pinned: String,
    /// The final value, in the style of the old one.
    pub styled: String,
}

/// The new contents of the edited manifests, by their paths.
type Manifests<'e> = BTreeMap<&'e str, Vec<u8>>;

/// A new lockfile, or the peer conflicts that stand in its way.
type Relocked = Result<Lockfile, BTreeSet<Conflict>>;

/// Returns the refusal that names both sides of the first few peer conflicts.
pub(super) fn conflict_outcome(conflicts: BTreeSet<Conflict>) -> Outcome {
    let mut described = Vec::new();
    for Conflict { dependent, peer, wants, gets } in conflicts.iter().take(5) {
        described.push(format!("{dependent} wants {peer}@{wants}, and would get {gets}"));
    }
    let message = format!("a peer conflict: {}; upgrade both sides together", described.join("; "));
    Reason { conflicts: conflicts.into_iter().collect(), ..Reason::new(ReasonCode::PeerConflict, message) }.into()
}

impl Plan {
    /// Drops the conflicts that the project already has.
    pub fn only_new(&self, mut conflicts: BTreeSet<Conflict>) -> BTreeSet<Conflict> {
        let known = self.project.lockfile.conflicts(&BTreeMap::new());
        conflicts.retain(|new| !known.iter().any(|old| old.dependent == new.dependent && old.peer == new.peer));
        conflicts
    }

    /// Returns the manifests that the edits change. `value` chooses the pinned or the styled value of an edit.
    fn edited<'e>(&self, edits: &'e [Edit], value: fn(&Edit) -> &str) -> io::Result<Manifests<'e>> {
        let mut manifests = Manifests::new();
        for edit in edits {
            let bytes = manifests.get(&*edit.file).unwrap_or(&self.project.manifests[&edit.file].bytes);
            check_editable(&edit.file, bytes)?;
            let keys: Vec<_> = edit.keys.iter().map(String::as_str).collect();
            manifests.insert(&edit.file, edit::set(bytes, &keys, value(edit))?);
        }
        Ok(manifests)
    }

    /// Reads the lockfile that npm has written into the copy.
    fn new_lockfile(&self, copy: &WorkingCopy) -> io::Result<Lockfile> {
        Lockfile::read("the new lockfile", &copy.read(self.project.lock_name)?)
    }

    /// Has npm update the lockfile `start` for the manifests.
    fn relock(&self, copy: &WorkingCopy, manifests: &Manifests, start: &Lockfile) -> io::Result<Relocked> {
        for (file, bytes) in manifests {
            copy.write(file, text::decode(bytes).as_bytes())?;
        }
        copy.write(self.project.lock_name, text::json(&start.document).as_bytes())?;
        let mut flags = self.project.lock_flags();
        let output = self.client.lock(&copy.jail, copy.folder(), &flags)?;
        if output.passed() {
            let new = self.new_lockfile(copy)?;
            let conflicts = self.only_new(new.conflicts(&BTreeMap::new()));
            return Ok(if conflicts.is_empty() || self.client.ignores_peers() { Ok(new) } else { Err(conflicts) });
        }
        // Without its check of peers, npm writes a lockfile that shows both sides of the conflict.
        flags.push("--legacy-peer-deps".into());
        if output.log.contains("ERESOLVE") && self.client.lock(&copy.jail, copy.folder(), &flags)?.passed() {
            let conflicts = self.new_lockfile(copy)?.conflicts(&BTreeMap::new());
            if !conflicts.is_empty() {
                return Ok(Err(conflicts));
            }
        }
        Err(failure(&output))
    }

    /// Applies the edits to the copy and updates its lockfile. It refuses if the new lockfile breaks a rule.
    pub fn apply(&self, copy: &WorkingCopy, edits: &[Edit]) -> io::Result<Outcome> {
        let project = &self.project;
        check_editable(project.lock_name, project.lock_bytes.as_deref().unwrap_or_default())?;
        let pinned = self.edited(edits, |edit| &edit.pinned)?;
        let styled = self.edited(edits, |edit| &edit.styled)?;
        let mut new = match self.relock(copy, &pinned, &project.lockfile)? {
            Ok(new) => new,
            Err(conflicts) => return Ok(conflict_outcome(conflicts)),
        };
        // npm does not apply a new override to what is locked under a workspace. Some releases of npm apply it to
        // nothing that is already locked.
        if !self.affected(&new).is_empty() {
            let output = self.client.lock_again(&copy.jail, copy.folder(), &self.package, &project.lock_flags())?;
            require_success(&output)?;
            new = self.new_lockfile(copy)?;
        }
        if styled != pinned {
            new = match self.relock(copy, &styled, &new)? {
                Ok(new) => new,
                Err(conflicts) => return Ok(conflict_outcome(conflicts)),
            };
        }
        if let Some(violation) = self.violation(&new) {
            return Ok(Reason::new(ReasonCode::LockfilePolicy, violation).into());
        }
        let changed = styled.into_iter().filter(|(file, bytes)| project.manifests[*file].bytes != *bytes);
        let lock = project.lock_in_style(&new).map(|bytes| (project.lock_name, bytes));
        let mut files = Vec::new();
        for (file, bytes) in changed.chain(lock) {
            copy.write(file, &bytes)?;
            files.push(file.to_owned());
        }
        Ok(Outcome::Applied { files, notes: new.changes(&project.lockfile) })
    }
}

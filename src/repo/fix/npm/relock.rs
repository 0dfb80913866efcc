//! Applies a recipe's edits to the manifests, and has the package manager write the lockfile that goes with them.
//!
//! npm and pnpm first lock manifests that pin the chosen versions exactly, so that a later release cannot change the diff.
//! They then lock the manifests with their final ranges, which keeps those versions. Yarn would choose again for a new
//! range, so `yarn` puts the chosen versions into its lockfile beforehand.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::client::failure;
use super::edit::{self, Edit};
use super::lockfile::Lockfile;
use super::manager::Kind;
use super::plan::Plan;
use super::settings::PNPM_SETTINGS;
use super::yarn;
use crate::repo::fix::copy::check_editable;
use crate::repo::fix::{Conflict, Outcome, Reason, ReasonCode, WorkingCopy};
use crate::support::text;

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

impl Plan<'_> {
    /// Drops the conflicts that the project already has.
    pub fn only_new(&self, mut conflicts: BTreeSet<Conflict>) -> BTreeSet<Conflict> {
        let known = self.project.lockfile.conflicts(&BTreeMap::new());
        conflicts.retain(|new| !known.iter().any(|old| old.dependent == new.dependent && old.peer == new.peer));
        conflicts
    }

    /// Returns the manifests that the edits change. `value` chooses the pinned or the styled value of an edit.
    fn edited<'e>(&self, edits: &'e [Edit], value: fn(&Edit) -> Option<&String>) -> io::Result<Manifests<'e>> {
        let mut manifests = Manifests::new();
        for (edit, value) in edits.iter().filter_map(|edit| Some((edit, value(edit)?))) {
            let original =
                self.project.editable_files().find(|(file, _)| *file == edit.file).map_or(&[][..], |(_, bytes)| bytes);
            let bytes = manifests.get(&*edit.file).map_or(original, Vec::as_slice);
            check_editable(&edit.file, bytes)?;
            let keys: Vec<_> = edit.keys.iter().map(String::as_str).collect();
            let set = if edit.file == PNPM_SETTINGS { edit::set_in_yaml } else { edit::set };
            manifests.insert(&edit.file, set(bytes, &keys, value)?);
        }
        Ok(manifests)
    }

    /// Reads the lockfile that the manager has written into the copy.
    fn new_lockfile(&self, copy: &WorkingCopy) -> io::Result<Lockfile> {
        Lockfile::of_copy(copy, self.project.lock_name)
    }

    /// Has the manager update the lockfile with the text `start` for the manifests.
    fn relock(&self, copy: &WorkingCopy, manifests: &Manifests, start: &str) -> io::Result<Relocked> {
        let client = &self.project.client;
        self.project.write_for_manager(copy.folder(), start)?;
        for (file, bytes) in manifests {
            copy.write(file, text::decode(bytes).as_bytes())?;
        }
        let mut flags = self.project.lock_flags();
        let output = client.lock(&copy.jail, copy.folder(), &flags)?;
        if output.passed() {
            let new = self.new_lockfile(copy)?;
            let conflicts = self.only_new(new.conflicts(&BTreeMap::new()));
            return Ok(if conflicts.is_empty() || client.ignores_peers() { Ok(new) } else { Err(conflicts) });
        }
        // Without its check of peers, npm writes a lockfile that shows both sides of the conflict.
        flags.push("--legacy-peer-deps".into());
        if output.log.contains("ERESOLVE") && client.lock(&copy.jail, copy.folder(), &flags)?.passed() {
            let conflicts = self.new_lockfile(copy)?.conflicts(&BTreeMap::new());
            if !conflicts.is_empty() {
                return Ok(Err(conflicts));
            }
        }
        Err(failure(client.kind(), &output))
    }

    /// Locks the pinned manifests, and then the styled ones.
    fn relock_twice(&self, copy: &WorkingCopy, pinned: &Manifests, styled: &Manifests) -> io::Result<Relocked> {
        let (project, client) = (self.project, &self.project.client);
        let mut new = match self.relock(copy, pinned, &project.lockfile.text)? {
            Ok(new) => new,
            Err(conflicts) => return Ok(Err(conflicts)),
        };
        // npm does not apply a new override to what is locked under a workspace. Some releases of npm apply it to
        // nothing that is already locked.
        if client.kind() == Kind::Npm && !self.affected(&new).is_empty() {
            client.require_success(&client.lock_again(
                &copy.jail,
                copy.folder(),
                self.package,
                &project.lock_flags(),
            )?)?;
            new = self.new_lockfile(copy)?;
        }
        if styled == pinned { Ok(Ok(new)) } else { self.relock(copy, styled, &new.text) }
    }

    /// Applies the edits to the copy and updates its lockfile. It refuses if the new lockfile breaks a rule.
    pub fn apply(&self, copy: &WorkingCopy, edits: &[Edit]) -> io::Result<Outcome> {
        let project = self.project;
        check_editable(project.lock_name, project.lock_bytes.as_deref().unwrap_or_default())?;
        let styled = self.edited(edits, |edit| edit.styled.as_ref())?;
        let relocked = match project.client.kind() {
            Kind::Npm | Kind::Pnpm => {
                self.relock_twice(copy, &self.edited(edits, |edit| Some(&edit.pinned))?, &styled)?
            }
            Kind::Classic | Kind::Berry => self.relock(copy, &styled, &yarn::with_moves(self, &copy.jail, edits)?)?,
        };
        let new = match relocked {
            Ok(new) => new,
            Err(conflicts) => return Ok(conflict_outcome(conflicts)),
        };
        if let Some(violation) = self.violation(&new) {
            return Ok(Reason::new(ReasonCode::LockfilePolicy, violation).into());
        }
        let is_changed =
            |(file, bytes): &(&str, Vec<u8>)| !project.editable_files().any(|old| old == (*file, &bytes[..]));
        let lock = project.lock_in_style(&new).map(|bytes| (project.lock_name, bytes));
        let mut files = Vec::new();
        for (file, bytes) in styled.into_iter().filter(is_changed).chain(lock) {
            copy.write(file, &bytes)?;
            files.push(file.to_owned());
        }
        Ok(Outcome::Applied { files, notes: new.changes(&project.lockfile) })
    }
}

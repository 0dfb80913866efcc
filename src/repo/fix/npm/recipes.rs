//! The recipes for npm, and the lockfile step that follows a change.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use node_semver::Version;

use super::client::failure;
use super::locked::Locked;
use super::project::Direct;
use super::wanted::line;
use super::{Plan, edit};
use crate::formats::lockfile::Link;
use crate::formats::manifest::{DependencyKind, range};
use crate::repo::fix::{Conflict, Outcome, Reason, ReasonCode, Recipe, WorkingCopy};
use crate::support::text;

pub(super) struct MajorBump<'p>(pub &'p Plan);
pub(super) struct PeerConflict<'p>(pub &'p Plan);
pub(super) struct DirectBump<'p>(pub &'p Plan);
pub(super) struct Override<'p>(pub &'p Plan);

/// One string of a `package.json`.
struct Edit {
    file: String,
    keys: Vec<String>,
    /// What makes npm lock exactly the chosen version, so that a later release does not change the diff.
    pinned: String,
    styled: String,
}

fn in_conflict(conflicts: BTreeSet<Conflict>) -> Outcome {
    let sides: Vec<_> = conflicts
        .iter()
        .take(5)
        .map(|it| format!("{} wants {}@{}, and would get {}", it.dependent, it.peer, it.wants, it.gets))
        .collect();
    let message = format!("a peer conflict: {}; upgrade both sides together", sides.join("; "));
    Reason { conflicts: conflicts.into_iter().collect(), ..Reason::new(ReasonCode::PeerConflict, message) }.into()
}

impl Plan {
    fn major(&self) -> Option<(Version, &Version)> {
        self.moves
            .iter()
            .filter_map(|(&copy, to)| Some((self.project.locked.version(copy)?, to)))
            .find(|(from, to)| line(from) != line(to))
    }

    /// Those that ask for a copy which moves. A project's peer range counts only where nothing else there names the package.
    fn bumps(&self) -> Vec<(Direct<'_>, &Version)> {
        let all = self.project.directs(&self.package);
        let own: BTreeSet<_> = all.iter().filter(|it| !is_peer(it)).map(|it| it.file).collect();
        all.into_iter()
            .filter(|it| !is_peer(it) || !own.contains(it.file))
            .filter_map(|it| self.moves.get(&it.copy?).map(|to| (it, to)))
            .collect()
    }

    /// Without those that the project has already.
    fn only_new(&self, mut conflicts: BTreeSet<Conflict>) -> BTreeSet<Conflict> {
        let known = self.project.locked.conflicts(&BTreeMap::new());
        conflicts.retain(|it| !known.iter().any(|old| (&old.dependent, &old.peer) == (&it.dependent, &it.peer)));
        conflicts
    }

    /// Those that the moves bring, as far as the old lockfile tells.
    fn conflicts(&self) -> BTreeSet<Conflict> {
        let (mut all, bumps) = (self.only_new(self.project.locked.conflicts(&self.moves)), self.bumps());
        for peer in self
            .project
            .directs(&self.package)
            .into_iter()
            .filter(is_peer)
            .filter(|peer| bumps.iter().all(|(it, _)| !std::ptr::eq(it.dependency, peer.dependency)))
        {
            let gets = peer
                .copy
                .and_then(|copy| self.moves.get(&copy))
                .filter(|to| range::parse(peer.range).is_some_and(|range| !range.satisfies(to)));
            all.extend(gets.map(|to| Conflict {
                dependent: peer.file.to_owned(),
                peer: self.package.clone(),
                wants: peer.range.to_owned(),
                gets: to.to_string(),
            }));
        }
        all
    }

    /// For the copies that no bump takes along: those of other packages whose own range has no room for the new version.
    fn overrides(&self) -> Vec<Edit> {
        let (locked, bumps, package) = (&self.project.locked, self.bumps(), &self.package);
        let is_held = |copy: usize, to: &Version| {
            let mut needs = locked
                .lock
                .packages
                .iter()
                .flat_map(|it| &it.needs)
                .filter(|need| need.to == Some(Link::Package(copy)));
            bumps.iter().all(|(it, _)| it.copy != Some(copy))
                || needs.any(|need| range::parse(&need.dependency.spec).is_some_and(|range| !range.satisfies(to)))
        };
        let held: BTreeMap<_, _> = self
            .moves
            .iter()
            .filter(|(copy, to)| is_held(**copy, to))
            .filter_map(|(&copy, to)| Some((locked.version(copy)?, to)))
            .collect();
        let ends = |copy: usize| self.moves.get(&copy).cloned().or_else(|| locked.version(copy));
        let own = self
            .project
            .directs(package)
            .into_iter()
            .find(|it| it.file == "package.json" && it.prefix.is_empty())
            .and_then(|it| ends(it.copy?));
        let edit = |(from, to): (Version, &Version)| {
            // npm refuses an override of the root's own dependency, unless it refers to that.
            let shared = own.as_ref().filter(|own| line(own) == line(to));
            let is_all = locked
                .copies(package)
                .all(|(copy, _)| ends(copy).is_some_and(|end| end == *to || Some(&end) == shared));
            let (pinned, styled) = if shared.is_some() {
                (format!("${package}"), format!("${package}"))
            } else {
                (to.to_string(), self.wanted.range_from(to))
            };
            let mut places = self.project.overrides_of(package, &from);
            let dependents = locked
                .needs()
                .filter(|(_, need, gets)| need.dependency.name == *package && gets.as_ref() == Some(&from))
                .count();
            let own = vec!["overrides".into(), if is_all { package.clone() } else { format!("{package}@{from}") }];
            places
                .extend((places.len() < dependents.max(1) && places.iter().all(|keys| keys.len() > 2)).then_some(own));
            places.into_iter().map(move |keys| Edit {
                file: "package.json".into(),
                keys,
                pinned: pinned.clone(),
                styled: styled.clone(),
            })
        };
        held.into_iter().flat_map(edit).collect()
    }

    /// The manifests that some edits change.
    fn edited(&self, edits: &[Edit], value: fn(&Edit) -> &str) -> io::Result<BTreeMap<&str, Vec<u8>>> {
        let mut all = BTreeMap::<&str, Vec<u8>>::new();
        for (edit, (file, (bytes, _))) in
            edits.iter().filter_map(|edit| Some((edit, self.project.manifests.get_key_value(&edit.file)?)))
        {
            let changed = edit::set(
                all.get(&**file).unwrap_or(bytes),
                &edit.keys.iter().map(String::as_str).collect::<Vec<_>>(),
                value(edit),
            )?;
            all.insert(file, changed);
        }
        Ok(all)
    }

    /// The new lockfile for some manifests, or the conflicts that keep npm from making one.
    fn relock(
        &self,
        copy: &WorkingCopy,
        manifests: &BTreeMap<&str, Vec<u8>>,
        start: &serde_json::Value,
    ) -> io::Result<Result<Locked, BTreeSet<Conflict>>> {
        let (name, flags) = (self.project.lock_name, self.project.lock_flags());
        manifests.iter().try_for_each(|(file, bytes)| copy.write(file, text::decode(bytes).as_bytes()))?;
        copy.write(name, text::json(start).as_bytes())?;
        let ran = self.client.lock(&copy.jail, copy.folder(), &flags)?;
        // Without its check of peers npm makes the lockfile that shows both sides.
        let is_forced = !ran.passed()
            && ran.log.contains("ERESOLVE")
            && self
                .client
                .lock(&copy.jail, copy.folder(), &[flags, vec!["--legacy-peer-deps".into()]].concat())?
                .passed();
        let locked = if ran.passed() || is_forced {
            Locked::read("the new lockfile", &copy.read(name)?)?
        } else {
            return Err(failure(&ran));
        };
        let conflicts = match locked.conflicts(&BTreeMap::new()) {
            all if is_forced => all,
            _ if self.client.ignores_peers() => BTreeSet::new(),
            all => self.only_new(all),
        };
        match (conflicts.is_empty(), is_forced) {
            (true, true) => Err(failure(&ran)),
            (true, false) => Ok(Ok(locked)),
            (false, _) => Ok(Err(conflicts)),
        }
    }

    fn carry_out(&self, copy: &WorkingCopy, edits: Vec<Edit>) -> io::Result<Outcome> {
        let (old, pinned, styled) = (
            &self.project.locked,
            self.edited(&edits, |edit| &edit.pinned)?,
            self.edited(&edits, |edit| &edit.styled)?,
        );
        let mut locked = self.relock(copy, &pinned, &old.document)?;
        // npm does not apply a new override to what is locked under a workspace, and some releases to nothing that is locked.
        if locked.as_ref().is_ok_and(|new| !self.affected(new).is_empty()) {
            let ran = self.client.lock_again(&copy.jail, copy.folder(), &self.package, &self.project.lock_flags())?;
            locked = Ok(Locked::read(
                "the new lockfile",
                &if ran.passed() { copy.read(self.project.lock_name)? } else { return Err(failure(&ran)) },
            )?);
        }
        if let Some(start) = locked.as_ref().ok().filter(|_| styled != pinned).map(|new| new.document.clone()) {
            locked = self.relock(copy, &styled, &start)?;
        }
        let new = match locked {
            Ok(new) => new,
            Err(conflicts) => return Ok(in_conflict(conflicts)),
        };
        if let Some(breach) = self.breach(&new) {
            return Ok(Reason::new(ReasonCode::LockfilePolicy, breach).into());
        }
        let lock = self.project.lock_in_style(&new).map(|bytes| (self.project.lock_name, bytes));
        let changed: Vec<_> =
            styled.into_iter().filter(|(file, bytes)| self.project.manifests[*file].0 != *bytes).chain(lock).collect();
        changed.iter().try_for_each(|(file, bytes)| copy.write(file, bytes))?;
        Ok(Outcome::Applied {
            files: changed.into_iter().map(|(file, _)| file.to_owned()).collect(),
            notes: new.changes(old),
        })
    }
}

fn is_peer(direct: &Direct) -> bool {
    matches!(direct.dependency.kind, DependencyKind::Peer | DependencyKind::OptionalPeer)
}

impl Recipe for MajorBump<'_> {
    fn name(&self) -> &str {
        "npm.major-bump"
    }

    fn precedence(&self) -> u32 {
        10
    }

    fn applies(&self, _: &WorkingCopy) -> bool {
        !self.0.allows_major && self.0.major().is_some()
    }

    fn apply(&self, _: &WorkingCopy) -> io::Result<Outcome> {
        let step = self.0.major().map(|(from, to)| format!("{from} to {to}")).unwrap_or_default();
        Ok(Reason::new(
            ReasonCode::MajorBump,
            format!("{} {step} is another major release; add --allow-major to take it", self.0.package),
        )
        .into())
    }
}

impl Recipe for PeerConflict<'_> {
    fn name(&self) -> &str {
        "npm.peer-conflict"
    }

    fn precedence(&self) -> u32 {
        20
    }

    fn applies(&self, _: &WorkingCopy) -> bool {
        !self.0.client.ignores_peers() && !self.0.conflicts().is_empty()
    }

    fn apply(&self, _: &WorkingCopy) -> io::Result<Outcome> {
        Ok(in_conflict(self.0.conflicts()))
    }
}

impl Recipe for DirectBump<'_> {
    fn name(&self) -> &str {
        "npm.direct"
    }

    fn precedence(&self) -> u32 {
        30
    }

    fn applies(&self, _: &WorkingCopy) -> bool {
        !self.0.bumps().is_empty()
    }

    fn apply(&self, copy: &WorkingCopy) -> io::Result<Outcome> {
        let mut edits = Vec::new();
        for (direct, to) in self.0.bumps() {
            let (keys, prefix) =
                (vec![direct.dependency.kind.field().to_owned(), direct.dependency.name.clone()], direct.prefix);
            edits.push(Edit {
                file: direct.file.to_owned(),
                keys,
                pinned: format!("{prefix}{to}"),
                styled: format!("{prefix}{}", edit::restyled(direct.range, to)),
            });
        }
        edits.extend(self.0.overrides());
        self.0.carry_out(copy, edits)
    }
}

impl Recipe for Override<'_> {
    fn name(&self) -> &str {
        "npm.overrides"
    }

    fn precedence(&self) -> u32 {
        40
    }

    fn applies(&self, _: &WorkingCopy) -> bool {
        !self.0.moves.is_empty()
    }

    fn apply(&self, copy: &WorkingCopy) -> io::Result<Outcome> {
        self.0.carry_out(copy, self.0.overrides())
    }
}

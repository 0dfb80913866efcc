//! Reads the policy file and its lock, for the commands that use it.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::Failure;
use crate::limits;
use crate::support::store;
use crate::views::{Baseline, Policy};

pub(super) const POLICY: &str = "node-scan.toml";

/// Reads a policy. If it is `optional`, a missing file stands for the empty policy.
pub(super) fn read_policy(file: &Path, optional: bool) -> Result<Policy, Failure> {
    let mut bytes = Vec::new();
    match std::fs::File::open(file).and_then(|file| file.take(limits::POLICY_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(_) => Ok(Policy::parse(&bytes, &file.to_string_lossy())?),
        Err(error) if error.kind() == ErrorKind::NotFound && optional => Ok(Policy::default()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let cure = "write one with check --init, or name one with --policy";
            Err(Failure(format!("there is no {}; {cure}", file.display())))
        }
        Err(error) => Err(Failure::cannot("read", file, error.kind(), "name another with --policy")),
    }
}

/// Returns the path of the lock that a policy names.
pub(super) fn lock_path(policy_file: &Path, policy: &Policy) -> Option<PathBuf> {
    Some(policy_file.with_file_name(policy.lock()?))
}

pub(super) fn read_lock(file: &Path) -> Result<Baseline, Failure> {
    let bytes = store::read(file, limits::LOCK_BYTES);
    let bytes = bytes.map_err(|error| {
        Failure::cannot("read", file, error, "restore it, or write it with `node-scan check --accept`")
    })?;
    Ok(Baseline::from_lock(&bytes, &file.to_string_lossy())?)
}

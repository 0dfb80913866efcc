#![doc = include_str!("../../../docs/engines.md")]

mod copy;
pub(crate) mod image;
pub(crate) mod npm;
pub(crate) mod typecheck;
pub(crate) mod verify;

use std::io;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use copy::{Patch, WorkingCopy};

use crate::record::vocabulary;

/// One way to make a change. An engine is a list of them.
pub trait Recipe {
    fn name(&self) -> &str;

    /// The lowest is asked first; then the names decide.
    fn precedence(&self) -> u32;

    /// Whether this is its case. It changes nothing.
    fn applies(&self, copy: &WorkingCopy) -> bool;

    /// Changes the copy, or says why not. An error means that it could not run.
    fn apply(&self, copy: &WorkingCopy) -> io::Result<Outcome>;
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Outcome {
    Applied {
        /// The changed files, from the repository's root.
        files: Vec<String>,
        /// What was done.
        notes: Vec<String>,
    },
    NotApplicable {
        reason: Reason,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Reason {
    pub code: ReasonCode,
    /// The cause and the cure.
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<Conflict>,
}

vocabulary! {
    #[non_exhaustive]
    ReasonCode {
        NoRecipe = "no-recipe",
        OtherManager = "other-package-manager",
        NotFound = "not-found",
        NotAffected = "not-affected",
        NoVersion = "no-version",
        MajorBump = "major-bump",
        PeerConflict = "peer-conflict",
        NotFromRegistry = "not-from-registry",
        LockfilePolicy = "lockfile-policy",
    }
}

/// Both sides of a peer conflict.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Conflict {
    /// `name@version` of the package that asks for a peer.
    pub dependent: String,
    pub peer: String,
    pub wants: String,
    /// The version that it would get.
    pub gets: String,
}

impl Reason {
    pub fn new(code: ReasonCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), conflicts: Vec::new() }
    }
}

impl From<Reason> for Outcome {
    fn from(reason: Reason) -> Self {
        Self::NotApplicable { reason }
    }
}

/// Applies the first recipe that applies, and gives its name and outcome.
pub fn apply_first(recipes: &[&dyn Recipe], copy: &WorkingCopy) -> io::Result<(Option<String>, Outcome)> {
    let mut recipes = recipes.to_vec();
    recipes.sort_by(|a, b| (a.precedence(), a.name()).cmp(&(b.precedence(), b.name())));
    match recipes.into_iter().find(|recipe| recipe.applies(copy)) {
        Some(recipe) => Ok((Some(recipe.name().to_owned()), recipe.apply(copy)?)),
        None => Ok((None, Reason::new(ReasonCode::NoRecipe, "no recipe applies").into())),
    }
}

/// All that `fix` says.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Report {
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<verify::Verification>,
    pub written: bool,
    #[serde(skip)]
    pub patch: Option<Patch>,
}

impl Report {
    /// It takes the patch at once, so that no code which runs in the copy later can change it.
    fn new(
        copy: &WorkingCopy,
        (recipe, outcome): (Option<String>, Outcome),
        warnings: Vec<String>,
    ) -> io::Result<Self> {
        let patch = if let Outcome::Applied { files, .. } = &outcome { Some(copy.patch(files)?) } else { None };
        Ok(Self {
            outcome,
            recipe,
            warnings,
            diff: patch.as_ref().map(Patch::diff),
            verification: None,
            written: false,
            patch,
        })
    }
}

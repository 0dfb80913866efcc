//! The [`Recipe`] trait, the outcomes of a recipe, and the rule that chooses among several.

use std::io;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::WorkingCopy;
use crate::record::vocabulary;

/// One way to make a change. An engine is a list of them.
pub trait Recipe {
    /// Returns the name by which reports refer to the recipe, such as `npm.direct`.
    fn name(&self) -> &str;

    /// Returns the recipe's rank. The lowest is asked first, and equal ranks are ordered by name.
    fn precedence(&self) -> u32;

    /// Returns whether this recipe handles the case. It must change nothing.
    fn applies(&self, copy: &WorkingCopy) -> bool;

    /// Changes the copy, or says why it does not. An error means that the recipe could not run.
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
    /// Returns a reason without conflicts. The message should name the cause and the cure.
    pub fn new(code: ReasonCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), conflicts: Vec::new() }
    }
}

impl From<Reason> for Outcome {
    fn from(reason: Reason) -> Self {
        Self::NotApplicable { reason }
    }
}

/// Applies the first recipe that applies, and returns its name and outcome. The name is `None` if no recipe applies.
pub fn apply_first(recipes: &[&dyn Recipe], copy: &WorkingCopy) -> io::Result<(Option<String>, Outcome)> {
    let mut recipes = recipes.to_vec();
    recipes.sort_by(|a, b| (a.precedence(), a.name()).cmp(&(b.precedence(), b.name())));
    match recipes.into_iter().find(|recipe| recipe.applies(copy)) {
        Some(recipe) => Ok((Some(recipe.name().to_owned()), recipe.apply(copy)?)),
        None => Ok((None, Reason::new(ReasonCode::NoRecipe, "no recipe applies").into())),
    }
}

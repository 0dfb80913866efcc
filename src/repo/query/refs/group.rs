//! The uses of one symbol, as both the SCIP index and the import tracer collect them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::{Position, vocabulary};
use crate::repo::query::imports::relative;

vocabulary! {
    /// What shows a use, the surest first.
    Basis {
        Index = "index",
        Imports = "imports",
        Name = "name",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Location {
    #[serde(serialize_with = "relative")]
    pub file: String,
    #[serde(flatten)]
    pub position: Position,
}

/// One symbol with its uses. A repository may have several symbols of the name that was asked for.
#[derive(Default)]
pub(super) struct Group {
    /// Its name with those of its owners, such as `Parser.parse`, where the index tells them.
    pub name: Option<String>,
    pub definition: Option<Location>,
    /// The package that it comes from, if the repository does not define it.
    pub package: Option<String>,
    pub uses: BTreeMap<Location, Basis>,
}

//! The types of the JSON files at the top of a record, and their JSON Schemas.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::architecture::Architecture;
use super::baseline::{Baseline, TestCommand};
use super::behaviors::Behavior;
use super::codebase::ReadMode;
use super::drafts::Calls;
use super::drift::{Basis, Drift, Indexed};
use super::gap::Gap;
use super::interfaces::Interfaces;
use super::strings::Text;
use super::testing::TestFile;
use crate::record::vocabulary;
use crate::views::Sbom;

/// The version of the format.
pub const VERSION: u32 = 1;
pub const FORMAT: &str = "node-scan/as-built";

vocabulary! {
    Mode {
        Adoption = "adoption",
        Drift = "drift",
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub format: &'static str,
    pub version: u32,
    pub repository: String,
    pub commit: String,
    /// Whether the files were checked against the commit. If not, the commit is taken as given.
    pub commit_checked: bool,
    pub read_mode: ReadMode,
    /// Where the codebase lies under `--repository-root`.
    pub folder: String,
    pub mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<Drift>,
    /// The files at the top of the record. `pieces.json` lists all files.
    pub parts: Vec<Piece>,
    /// The index of behaviors. It lists every behavior, even if the record covers only drift.
    pub behaviors: Vec<Indexed>,
    /// The counts are of the whole codebase, even if the record covers only drift.
    pub completeness: Completeness,
    pub basis: Basis,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Piece {
    pub path: String,
    pub sha256: String,
    pub bytes: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Pieces {
    pub pieces: Vec<Piece>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Completeness {
    pub exports: Count,
    pub written_files: Count,
    pub required_flags: Count,
    pub declarations: Count,
    pub strings: Count,
    /// The number of files that were not read, and whose content is therefore in none of the counts.
    pub unread_files: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Count {
    pub recorded: usize,
    /// The number of items that are missing. Each of them is listed as a gap.
    pub missing: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Behaviors {
    pub behaviors: Vec<Behavior>,
}

#[derive(Serialize, JsonSchema)]
pub struct Strings {
    pub strings: Vec<Text>,
}

#[derive(Serialize, JsonSchema)]
pub struct TestsAndGaps {
    pub tests: Vec<TestFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<TestCommand>,
    pub baseline: Baseline,
    pub gaps: Vec<Gap>,
}

/// Returns the schema of what `T` serialises to, in which no other field is allowed.
fn closed<T: JsonSchema>() -> Schema {
    let close = |schema: &mut Schema| {
        if schema.get("properties").is_some_and(Value::is_object) && schema.get("anyOf").is_none() {
            schema.insert("additionalProperties".into(), false.into());
        }
    };
    let settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
    settings.with_transform(schemars::transform::RecursiveTransform(close)).into_generator().into_root_schema_for::<T>()
}

type MakeSchema = fn() -> Schema;

/// The name of each JSON file at the top of a record, with the function that makes its schema.
pub const SCHEMAS: [(&str, MakeSchema); 9] = [
    ("record.json", closed::<Record>),
    ("pieces.json", closed::<Pieces>),
    ("interfaces.json", closed::<Interfaces>),
    ("behaviors.json", closed::<Behaviors>),
    ("architecture.json", closed::<Architecture>),
    ("sbom.cdx.json", Sbom::json_schema),
    ("tests-and-gaps.json", closed::<TestsAndGaps>),
    ("strings.json", closed::<Strings>),
    ("calls.json", closed::<Calls>),
];

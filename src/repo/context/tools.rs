//! Finds which of the catalog's tools, such as frameworks and bundlers, the repository's projects use.

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::Tool;
use crate::repo::checkout::Repo;

/// A tool that some project uses.
#[derive(Serialize, JsonSchema)]
pub(super) struct UsedTool {
    pub name: &'static str,
    /// The files, and the fields of a `package.json`, that show its use.
    pub evidence: Vec<String>,
}

/// Returns those of `tools` for which some project has evidence, in the catalog's order.
pub(super) fn used(repo: &Repo, tools: &'static [Tool]) -> Vec<UsedTool> {
    let evidence = |tool| repo.projects().flat_map(|project| repo.tool_evidence(project, tool)).collect();
    let all = tools.iter().map(|tool| UsedTool { name: &tool.name, evidence: evidence(tool) });
    all.filter(|tool| !tool.evidence.is_empty()).collect()
}

/// Works like [`used`], but leaves out a tool that only `devDependencies` show.
pub(super) fn used_in_production(repo: &Repo, tools: &'static [Tool]) -> Vec<UsedTool> {
    let mut all = used(repo, tools);
    all.retain(|tool| tool.evidence.iter().any(|sign| !sign.contains(": devDependencies.")));
    all
}

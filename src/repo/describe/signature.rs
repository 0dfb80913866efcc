//! Describes a function's signature: its parameters, its result type and what it throws.

use schemars::JsonSchema;
use serde::Serialize;

use super::flow::Flow;
use super::gap::{GapKind, Gaps};
use super::program::NodeRef;
use super::refusal::{Refusal, RefusalKind};
use super::source::Cite;
use crate::js::ir::Parameter;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Signature {
    pub defined_at: Cite,
    pub parameters: Vec<Param>,
    #[serde(rename = "async")]
    pub is_async: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub generator: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returns: Option<String>,
    pub throws: Vec<Refusal>,
    #[serde(skip)]
    pub function: NodeRef,
}

#[derive(Serialize, JsonSchema)]
pub struct Param {
    /// Or the pattern, as it is written.
    pub name: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rest: bool,
}

/// Returns the signature of a function, or `None` if the node is no function.
pub fn signature(flow: &Flow, function: NodeRef, gaps: &Gaps) -> Option<Signature> {
    let program = flow.program;
    let written = program.ir(function).function(function.id)?;
    let shown = |id| program.shown(function.to(id));
    let param = |param: &Parameter| Param {
        name: shown(param.node),
        ty: param.ty.map(shown),
        default: param.default.map(shown),
        optional: param.is_optional || param.default.is_some(),
        rest: param.is_rest,
    };
    let mut reach = flow.reach(&[function.into()]);
    if reach.is_cut {
        let message = "it calls more functions than are followed, so it may throw more";
        gaps.at(GapKind::Limit, program.cite(function), message);
    }
    reach.refusals.retain(|refusal| matches!(refusal.kind, RefusalKind::Throw | RefusalKind::Reject));
    Some(Signature {
        defined_at: program.cite(function),
        parameters: written.signature.iter().map(param).collect(),
        is_async: written.is_async,
        generator: written.is_generator,
        returns: written.return_type.get().map(shown),
        throws: reach.refusals,
        function,
    })
}

//! A single pass over the IR that finds what following APIs cannot: bundlers, module tables and embedded data.
//!
//! It runs on every node of every file, so it only notes candidates. `uses` and `packages` examine them later.

mod banners;
mod packages;
mod signature;

pub use banners::banner_mentions;

use super::comments::Comment;
use super::ir::{Ir, Kind, NodeId};
use super::module_tables::ModuleTables;
use crate::catalog;

/// The bundler of one piece of code, and the nodes that deserve a closer look.
pub(super) struct Survey<'a> {
    ir: &'a Ir,
    pub bundler: Option<&'static str>,
    pub tables: ModuleTables<'a>,
    /// Strings and arrays that start like a WASM module in some encoding, or like gzip.
    pub wasm_starts: Vec<NodeId>,
    /// Strings that end in `.wasm`.
    pub wasm_names: Vec<NodeId>,
    /// Reads of `constructor` on a function, which give `Function` without naming it.
    pub function_constructors: Vec<NodeId>,
    /// Strings that name a module of the catalog.
    pub module_names: Vec<NodeId>,
    /// The error message of esbuild's stand-in for `require`, which marks where that function is.
    pub require_shims: Vec<NodeId>,
    /// Strings that start like a URL of the web.
    pub urls: Vec<NodeId>,
    /// Objects with a `version`, and strings that may be the JSON of one.
    manifests: Vec<NodeId>,
}

impl<'a> Survey<'a> {
    pub fn new(ir: &'a Ir, text: &str, comments: &[Comment]) -> Self {
        let mut survey = Self {
            ir,
            bundler: None,
            tables: ModuleTables::new(ir),
            wasm_starts: Vec::new(),
            wasm_names: Vec::new(),
            function_constructors: Vec::new(),
            module_names: Vec::new(),
            require_shims: Vec::new(),
            urls: Vec::new(),
            manifests: Vec::new(),
        };
        let mut signature = signature::Matcher::new(ir, text);
        for (node, kind) in ir.all() {
            match kind {
                Kind::Member { object, name } => {
                    signature.member(node, *object, name);
                    if name == "constructor" && ir.is_function(*object) {
                        survey.function_constructors.push(node);
                    }
                }
                Kind::String(text) | Kind::Name(text) => {
                    signature.string(node, text);
                    survey.string(node, text);
                }
                Kind::Prop { name, .. } if matches!(ir.kind(ir[node].parent), Kind::Class(_)) => {
                    signature.member(node, NodeId::NONE, name)
                }
                Kind::Prop { name, value, .. } => {
                    signature.prop(node, name);
                    if name == "version" {
                        survey.manifests.push(ir[node].parent);
                    }
                    survey.tables.note_prop(node, name, *value);
                }
                Kind::Bytes(index) if ir.byte_arrays[*index as usize].starts_with(crate::formats::wasm::MAGIC) => {
                    survey.wasm_starts.push(node)
                }
                _ => {}
            }
        }
        survey.bundler = signature.bundler(&survey.tables, comments);
        survey
    }

    /// Returns whether the code keeps modules in a table, under their ids.
    pub fn has_module_table(&self) -> bool {
        !self.tables.dependents.is_empty() || self.tables.has_loader() || self.tables.is_chunk()
    }

    /// Notes a string that may be embedded data, a manifest or the name of a module.
    fn string(&mut self, node: NodeId, text: &str) {
        let data = text.strip_prefix("data:").and_then(|rest| rest.split_once(',')).map_or(text, |(_, data)| data);
        if ["AGFzbQ", "0061736d", "0061736D", "\0asm", "H4sI"].iter().any(|start| data.starts_with(start)) {
            self.wasm_starts.push(node);
        } else if ["https://", "http://", "wss://", "ws://"].iter().any(|start| text.starts_with(start))
            && !text.ends_with(".wasm")
        {
            self.urls.push(node);
        } else if text.ends_with(".wasm") {
            self.wasm_names.push(node);
        } else if text.starts_with("{\"") && text.contains("\"version\"") {
            self.manifests.push(node);
        } else if text == "Dynamic require of \"" {
            self.require_shims.push(node);
        } else if text.len() < 24
            && matches!(self.ir.kind(self.ir[node].parent), Kind::Call { .. })
            && catalog::APIS.module(text).is_some()
        {
            self.module_names.push(node);
        }
    }
}

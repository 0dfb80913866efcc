//! The models of built-in functions, from `models.toml`, which explains them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static MODELS: LazyLock<Models> = LazyLock::new(|| super::load(include_str!("models.toml")));

/// The tables of `models.toml`. A name in them may hold lists in braces; see [`Models::expand`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Models {
    pub absent: Vec<String>,
    pub complete: Vec<String>,
    pub tables: Vec<String>,
    pub factories: Vec<String>,
    pub callback_names: Vec<String>,
    pub one_for_each_file: Vec<String>,
    pub aliases: BTreeMap<String, String>,
    pub prototypes: BTreeMap<String, String>,
    pub constants: BTreeMap<String, String>,
    pub implicit: Implicit,
    pub functions: BTreeMap<String, String>,
}

/// The names of the methods that run without a call in the code.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Implicit {
    pub always: Vec<String>,
    pub when_inspected: Vec<String>,
}

impl Models {
    /// Returns one script with a function for each row of `functions`, in their order.
    pub fn script(&self) -> String {
        self.functions.values().map(|body| format!("(function (a, b, c, d) {{ {body} }});\n")).collect()
    }

    /// Returns the names that a name with lists stands for: `{a,b}.c` gives `a.c` and `b.c`.
    pub fn expand(name: &str) -> Vec<String> {
        let Some((before, (list, after))) =
            name.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        else {
            return vec![name.to_owned()];
        };
        list.split(',').flat_map(|item| Self::expand(&format!("{before}{item}{after}"))).collect()
    }
}

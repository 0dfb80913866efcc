//! The values that a shell knows while it runs a script, and how it puts them into words.
//!
//! A variable without a known value stays in its word as it is written, so that the word names no file.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::formats::shell::{Part, Word};

/// The working folder, variables and arguments of a shell.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Shell {
    pub folder: String,
    pub variables: BTreeMap<String, String>,
    /// The values of `$0`, `$1` and so on.
    pub arguments: Vec<String>,
    /// The folder of the package whose script this is. The commands of its dependencies are on the search path.
    pub package: Option<String>,
}

impl Shell {
    /// Returns about the number of bytes that a copy takes.
    pub fn size(&self) -> usize {
        let texts = self.variables.iter().flat_map(|(name, value)| [name, value]).chain(&self.arguments);
        self.folder.len() + texts.map(|text| 1 + text.len()).sum::<usize>()
    }

    /// Returns the arguments after `$0`.
    pub fn operands(&self) -> &[String] {
        self.arguments.get(1..).unwrap_or_default()
    }

    /// Returns the words that `word` expands to, or `None` if they would take more than `limit` bytes. `outputs` holds
    /// what is known of the output of substitutions.
    pub fn expand(&self, word: &Word, outputs: &FxHashMap<usize, String>, limit: usize) -> Option<Vec<String>> {
        if word.is_quoted && is_all_arguments(word) {
            return Some(self.operands().to_vec());
        }
        let mut text = String::new();
        let mut has_value = false;
        for part in &word.parts {
            let (value, written) = match part {
                Part::Text(written) => (None, written.as_str()),
                Part::Variable(written) => (self.value(written), written.as_str()),
                Part::Output(number) => (outputs.get(number).cloned(), "$()"),
            };
            has_value |= value.is_some();
            text += value.as_deref().unwrap_or(written);
            if text.len() > limit {
                return None;
            }
        }
        let is_assignment = matches!(word.parts.first(), Some(Part::Text(start)) if start.contains('='));
        if has_value && !word.is_quoted && !is_assignment {
            Some(text.split_whitespace().map(str::to_owned).collect())
        } else {
            Some(vec![text])
        }
    }

    /// Returns the value of a variable as it is written, such as `$A` or `${A:-default}`, if that is known.
    fn value(&self, written: &str) -> Option<String> {
        let inner = written.trim_start_matches(['$', '{']).trim_end_matches('}');
        let is_in_name = |character: char| character.is_ascii_alphanumeric() || "_@*".contains(character);
        let (name, operator) = inner.split_at(inner.find(|character| !is_in_name(character)).unwrap_or(inner.len()));
        let value = match (name, name.parse::<usize>()) {
            (_, Ok(position)) => self.arguments.get(position).cloned(),
            ("@" | "*", _) => Some(self.operands().join(" ")),
            ("BASH_SOURCE", _) => self.arguments.first().cloned(),
            ("PWD", _) => Some(self.folder.clone()),
            // Package managers set these for a script.
            ("NODE" | "npm_node_execpath", _) if !self.variables.contains_key(name) => Some("node".to_owned()),
            ("npm_execpath", _) => Some("npm".to_owned()),
            _ => self.variables.get(name).cloned(),
        };
        if let Some(default) = operator.trim_start_matches(':').strip_prefix(['-', '=']) {
            return value.filter(|value| !value.is_empty()).or(Some(default.trim_matches(['"', '\'']).to_owned()));
        }
        match operator {
            "" | "[0]" => value,
            "%/*" | "[0]%/*" => Some(value?.rsplit_once('/')?.0.to_owned()),
            _ => None,
        }
    }
}

/// Returns whether a word stands for all arguments of the script, as `"$@"` does.
pub(super) fn is_all_arguments(word: &Word) -> bool {
    matches!(&word.parts[..], [Part::Variable(name)] if matches!(name.as_str(), "$@" | "${@}" | "$*" | "${*}"))
}

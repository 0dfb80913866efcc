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

    /// Returns the words that `word` expands to, or `None` if that would read more than `bytes_left`. `outputs` holds
    /// what is known of the output of substitutions.
    pub fn expand(
        &self,
        word: &Word,
        outputs: &FxHashMap<usize, String>,
        bytes_left: &mut usize,
    ) -> Option<Vec<String>> {
        let mut text = String::new();
        let mut has_value = false;
        for part in &word.parts {
            let (mut value, operator, written) = match part {
                Part::Text(written) => (None, "", written.as_str()),
                Part::Variable(written) => {
                    let (name, operator) = split_variable(written);
                    (self.value(name), operator, written.as_str())
                }
                Part::Output(number) => (outputs.get(number).cloned(), "", "$()"),
            };
            *bytes_left = bytes_left.checked_sub(1 + written.len() + value.as_ref().map_or(0, String::len))?;
            value = apply(operator, value);
            has_value |= value.is_some();
            text += value.as_deref().unwrap_or(written);
        }
        let is_assignment = matches!(word.parts.first(), Some(Part::Text(start)) if start.contains('='));
        if word.is_quoted && is_all_arguments(word) {
            Some(self.operands().to_vec())
        } else if has_value && !word.is_quoted && !is_assignment {
            Some(text.split_whitespace().map(str::to_owned).collect())
        } else {
            Some(vec![text])
        }
    }

    /// Returns the value of a variable, if it is known.
    fn value(&self, name: &str) -> Option<String> {
        match (name, name.parse::<usize>()) {
            (_, Ok(position)) => self.arguments.get(position).cloned(),
            ("@" | "*", _) => Some(self.operands().join(" ")),
            ("BASH_SOURCE", _) => self.arguments.first().cloned(),
            ("PWD", _) => Some(self.folder.clone()),
            // Package managers set these for a script.
            ("NODE" | "npm_node_execpath", _) if !self.variables.contains_key(name) => Some("node".to_owned()),
            ("npm_execpath", _) => Some("npm".to_owned()),
            _ => self.variables.get(name).cloned(),
        }
    }
}

/// Splits a variable as it is written into its name and what follows that, such as the `:-80` of `${PORT:-80}`.
fn split_variable(written: &str) -> (&str, &str) {
    let inner = written.trim_start_matches(['$', '{']).trim_end_matches('}');
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || "_@*".contains(character);
    inner.split_at(inner.find(|character| !is_in_name(character)).unwrap_or(inner.len()))
}

/// Returns what an operator makes of a variable's value, if that is known.
fn apply(operator: &str, value: Option<String>) -> Option<String> {
    if let Some(default) = operator.trim_start_matches(':').strip_prefix(['-', '=']) {
        return value.filter(|value| !value.is_empty()).or(Some(default.trim_matches(['"', '\'']).to_owned()));
    }
    match operator.trim_start_matches("[0]") {
        "" => value,
        "%/*" => Some(value?.rsplit_once('/')?.0.to_owned()),
        _ => None,
    }
}

/// Returns whether a word stands for all arguments of the script, as `"$@"` does.
pub(super) fn is_all_arguments(word: &Word) -> bool {
    matches!(&word.parts[..], [Part::Variable(name)] if matches!(name.as_str(), "$@" | "${@}" | "$*" | "${*}"))
}

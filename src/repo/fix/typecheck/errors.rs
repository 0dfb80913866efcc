//! Parses the errors that tsc prints, and pairs the errors from before a change with those from after it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use similar::DiffOp;

use crate::repo::jail::{End, ProcessOutput};
use crate::support::redact;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct TypeError {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub code: String,
    pub message: String,
}

/// The codes of the common syntax errors. With any of them, tsc stops before it looks at types.
const SYNTAX: [u32; 24] = [
    1002, 1003, 1005, 1009, 1010, 1011, 1068, 1109, 1110, 1126, 1127, 1128, 1129, 1131, 1134, 1135, 1136, 1137, 1138,
    1160, 1161, 1185, 1434, 17008,
];

/// Why a run of tsc says nothing about the types.
#[derive(Debug, thiserror::Error)]
pub(super) enum TscFailure {
    #[error("tsc stopped before it checked the types, at {0}")]
    StoppedEarly(TypeError),
    #[error("tsc crashed: it {0}")]
    Crashed(End),
    #[error("tsc {0}")]
    Killed(End),
}

impl TypeError {
    /// Returns whether this is an error in the configuration or the syntax, which stops tsc early.
    fn stops_tsc(&self) -> bool {
        let is_syntax = |code| SYNTAX.contains(&code) || (8002..=8017).contains(&code);
        self.line == 0 || self.file.ends_with(".json") || self.code[2..].parse().is_ok_and(is_syntax)
    }

    /// Returns whether the error proves that tsc got as far as checking types. The codes `TS1…` may come from the parser.
    fn is_from_checker(&self) -> bool {
        !(self.stops_tsc() || self.code.starts_with("TS1") && matches!(self.code.len(), 6 | 7))
    }
}

/// Returns the errors of a run of tsc, provided that it checked the types.
pub(super) fn parse(output: &ProcessOutput) -> Result<Vec<TypeError>, TscFailure> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(\S.*?)\(([0-9]+),([0-9]+)\): )?error (TS[0-9]+): (.*)$").expect("the pattern is valid")
    });
    let number = |found: Option<regex::Match>| found.and_then(|found| found.as_str().parse().ok()).unwrap_or(0);
    let mut errors = Vec::new();
    let mut has_crashed = false;
    for line in output.log.lines() {
        if let Some(found) = ERROR.captures(line) {
            errors.push(TypeError {
                file: found.get(1).map_or("", |file| file.as_str()).to_owned(),
                line: number(found.get(2)),
                column: number(found.get(3)),
                code: found[4].to_owned(),
                message: redact::tokens(&redact::url(&found[5])).into_owned(),
            });
        } else if !line.trim().is_empty() {
            // An error's indented details are dropped, because they change with the types that they pass through.
            let is_detail = !errors.is_empty() && line.starts_with(' ');
            has_crashed |= line.starts_with("    at ") || !is_detail && line.contains("Error");
        }
    }
    match output.end {
        End::Exit(0) if errors.is_empty() && !has_crashed => Ok(errors),
        End::Exit(1 | 2) if !errors.is_empty() && !has_crashed && !output.is_cut => {
            let has_checked = errors.iter().any(TypeError::is_from_checker);
            match errors.iter().find(|error| error.stops_tsc()) {
                Some(first) if !has_checked => Err(TscFailure::StoppedEarly(first.clone())),
                _ => Ok(errors),
            }
        }
        End::Exit(_) => Err(TscFailure::Crashed(output.end)),
        end => Err(TscFailure::Killed(end)),
    }
}

impl std::fmt::Display for TypeError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.line > 0 {
            write!(out, "{}:{}:{}: ", self.file, self.line, self.column)?;
        }
        write!(out, "{} {}", self.code, self.message)
    }
}

/// The indices of the two sides of a change, in arrays that hold something for each.
const BEFORE: usize = 0;
const AFTER: usize = 1;

/// The trimmed lines of one file on both sides of the change, and the diff between them.
struct FileDiff {
    lines: [Vec<String>; 2],
    operations: Vec<DiffOp>,
}

impl FileDiff {
    fn new(texts: [Option<String>; 2]) -> Self {
        let lines =
            texts.map(|text| Vec::from_iter(text.unwrap_or_default().lines().map(|line| line.trim().to_owned())));
        let operations = similar::capture_diff_slices(similar::Algorithm::Patience, &lines[BEFORE], &lines[AFTER]);
        Self { lines, operations }
    }

    /// Returns the index of the old line that a line corresponds to. All lines of one edited hunk get the same index.
    fn old_position(&self, side: usize, index: usize) -> Option<usize> {
        let range = |operation: &DiffOp| if side == BEFORE { operation.old_range() } else { operation.new_range() };
        let operation = self.operations.iter().find(|operation| range(operation).contains(&index))?;
        let offset = if matches!(operation, DiffOp::Equal { .. }) { index - range(operation).start } else { 0 };
        Some(operation.old_range().start + offset)
    }
}

/// The ways in which two errors can be at the same place, from the strictest to the loosest.
#[derive(Clone, Copy)]
enum Sameness {
    /// They are on corresponding lines of one file, or in the same edited hunk.
    Position,
    /// They are on lines with the same text in one file.
    TextInFile,
    /// They are on lines with the same text. The file was renamed, or the line has moved to another.
    Text,
}

/// Removes the errors that both `old` and `new` have, one for one. What remains is fixed in `old`, and new in `new`.
/// Two errors are the same if their code, message and place are. `read` returns a file's text before and after.
pub fn remove_common(old: &mut Vec<TypeError>, new: &mut Vec<TypeError>, read: impl Fn(&str) -> [Option<String>; 2]) {
    let files: BTreeSet<_> = old.iter().chain(&*new).map(|error| &error.file).collect();
    let diffs: BTreeMap<_, _> = files.into_iter().map(|file| (file.clone(), FileDiff::new(read(file)))).collect();
    for sameness in [Sameness::Position, Sameness::TextInFile, Sameness::Text] {
        let key = |error: &TypeError, side: usize| {
            let diff = &diffs[&error.file];
            let index = (error.line as usize).saturating_sub(1);
            let text = diff.lines[side].get(index).map_or("", String::as_str);
            let place = match sameness {
                Sameness::Position => format!("{} {:?}", error.file, diff.old_position(side, index)),
                Sameness::TextInFile => format!("{} {text}", error.file),
                Sameness::Text if text.is_empty() => return None,
                Sameness::Text => text.to_owned(),
            };
            Some((place, error.code.clone(), error.message.clone()))
        };
        // For each key, this counts the errors that the two sides have.
        let mut counts = BTreeMap::<_, [usize; 2]>::new();
        for (side, errors) in [(BEFORE, &*old), (AFTER, &*new)] {
            for key in errors.iter().filter_map(|error| key(error, side)) {
                counts.entry(key).or_default()[side] += 1;
            }
        }
        // Each side loses its first errors of a key, up to as many as the other side had.
        for (side, other, errors) in [(BEFORE, AFTER, &mut *old), (AFTER, BEFORE, &mut *new)] {
            errors.retain(|error| match key(error, side).and_then(|key| counts.get_mut(&key)) {
                Some(count) if count[other] > 0 => {
                    count[other] -= 1;
                    false
                }
                _ => true,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(log: &str, code: i32) -> Result<Vec<TypeError>, TscFailure> {
        parse(&ProcessOutput { end: End::Exit(code), log: log.to_owned(), is_cut: false })
    }

    #[test]
    fn a_run_that_checked_nothing_gives_no_errors() {
        let wrong = "a (1).ts(2,3): error TS2322: Type.\n  More.\n";
        assert_eq!(errors(wrong, 2).unwrap()[0].to_string(), "a (1).ts:2:3: TS2322 Type.");
        let crash = format!("{wrong}RangeError: Maximum call stack\n    at f (tsc.js:1)\n");
        for (log, code) in [
            ("", 1),
            (&*crash, 1),
            (wrong, 134),
            ("error TS18003: No inputs.", 2),
            ("tsconfig.json(1,9): error TS6377: Cannot write.", 2),
            ("a.ts(1,1): error TS1005: ';' expected.", 2),
        ] {
            assert!(errors(log, code).is_err(), "{log}");
        }
    }

    #[test]
    fn an_error_stays_old_where_it_moves_and_is_new_where_it_repeats() {
        let new_lines = |before: &str, after: &str| {
            let found = |text: &str| {
                let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains("bad"));
                errors(&lines.map(|(line, _)| format!("a.ts({line},1): error TS2322: Type.\n")).collect::<String>(), 2)
                    .unwrap()
            };
            let (mut old, mut new) = (found(before), found(after));
            remove_common(&mut old, &mut new, |_| [before, after].map(|text| Some(text.to_owned())));
            new.iter().map(|error| error.line).collect::<Vec<_>>()
        };
        assert_eq!(new_lines("bad a\nx\ny\n", "x\ny\n\n  bad a\n"), [0; 0]);
        assert_eq!(new_lines("x\nbad a\ny\n", "x\nbad a // edited\ny\n"), [0; 0]);
        assert_eq!(new_lines("x\nbad a\n", "bad a\ny\nx\nbad a\n"), [1]);
        assert_eq!(new_lines("bad a\nx\ny\n", "good a\nx\ny\nbad b\n"), [4]);
    }
}

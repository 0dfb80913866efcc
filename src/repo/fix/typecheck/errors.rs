//! What tsc reports, and which of that is new.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::repo::jail::{End, Ran};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct TypeError {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub code: String,
    pub message: String,
}

/// With any of these tsc stops before it looks at types.
const SYNTAX: [u32; 24] = [
    1002, 1003, 1005, 1009, 1010, 1011, 1068, 1109, 1110, 1126, 1127, 1128, 1129, 1131, 1134, 1135, 1136, 1137, 1138,
    1160, 1161, 1185, 1434, 17008,
];

/// The errors of a run that checked the types, or else what it did.
pub(super) fn of(ran: &Ran) -> Result<Vec<TypeError>, String> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(\S.*?)\(([0-9]+),([0-9]+)\): )?error (TS[0-9]+): (.*)$").expect("the pattern is valid")
    });
    let (mut all, mut is_odd) = (Vec::<TypeError>::new(), false);
    for line in ran.log.lines().filter(|line| !line.trim().is_empty()) {
        let number = |found: Option<regex::Match>| found.and_then(|found| found.as_str().parse().ok()).unwrap_or(0);
        match (ERROR.captures(line), all.last_mut()) {
            (Some(found), _) => all.push(TypeError {
                file: found.get(1).map_or("", |file| file.as_str()).to_owned(),
                line: number(found.get(2)),
                column: number(found.get(3)),
                code: found[4].to_owned(),
                message: crate::support::redact::tokens(&crate::support::redact::url(&found[5])).into_owned(),
            }),
            // Only the first line tells errors apart: the lines of detail change with the types that they pass through.
            (None, Some(_)) if line.starts_with(' ') && !line.starts_with("    at ") => {}
            (None, _) => is_odd |= line.starts_with("    at ") || line.contains("Error"),
        }
    }
    let is_early = |error: &TypeError| {
        error.line == 0
            || error.file.ends_with(".json")
            || error.code[2..].parse().is_ok_and(|code| SYNTAX.contains(&code) || (8002..=8017).contains(&code))
    };
    let is_syntax =
        |error: &TypeError| is_early(error) || error.code.starts_with("TS1") && matches!(error.code.len(), 6 | 7);
    match ran.end {
        End::Exit(0) if all.is_empty() && !is_odd => Ok(all),
        End::Exit(1 | 2) if !all.is_empty() && !is_odd && !ran.is_cut => {
            match all.iter().find(|error| is_early(error)).filter(|_| all.iter().all(is_syntax)) {
                Some(first) => Err(format!("tsc stopped before it checked the types, at {first}")),
                None => Ok(all),
            }
        }
        End::Exit(_) => Err(format!("tsc crashed: it {}", ran.end)),
        end => Err(format!("tsc {end}")),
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

/// Takes from `new` those that `old` has too, one for one. `read` gives a file's text before and after.
///
/// An error is the same where its code and message are, and its line is the same text, or the same edited part of the file.
pub(super) fn strike(old: &mut Vec<TypeError>, new: &mut Vec<TypeError>, read: impl Fn(&str) -> [Option<String>; 2]) {
    let files: BTreeMap<String, _> = old
        .iter()
        .chain(&*new)
        .map(|error| &error.file)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .map(|file| (file.clone(), read(file)))
        .collect();
    let lines: BTreeMap<_, _> = files
        .iter()
        .map(|(file, sides)| {
            (
                file,
                sides
                    .each_ref()
                    .map(|text| text.iter().flat_map(|text| text.lines().map(str::trim)).collect::<Vec<_>>()),
            )
        })
        .collect();
    let steps: BTreeMap<_, _> = lines
        .iter()
        .map(|(file, [before, after])| {
            (*file, similar::capture_diff_slices(similar::Algorithm::Patience, before, after))
        })
        .collect();
    let index = |error: &TypeError| (error.line as usize).saturating_sub(1);
    let text = |error: &TypeError, side: usize| lines[&error.file][side].get(index(error)).copied().unwrap_or_default();
    let part = |error: &TypeError, side: usize| {
        let step = steps[&error.file]
            .iter()
            .find(|step| [step.old_range(), step.new_range()][side].contains(&index(error)))?;
        let offset = if matches!(step, similar::DiffOp::Equal { .. }) {
            index(error) - [step.old_range(), step.new_range()][side].start
        } else {
            0
        };
        Some(step.old_range().start + offset)
    };
    type Key<'k> = &'k dyn Fn(&TypeError, usize) -> Option<String>;
    let keys: [Key; 3] = [
        &|error, side| Some(format!("{} {:?}", error.file, part(error, side))),
        &|error, side| Some(format!("{} {}", error.file, text(error, side))),
        // The file has another name now, or the line has moved to another file.
        &|error, side| Some(text(error, side).to_owned()).filter(|line| !line.is_empty()),
    ];
    for key in keys {
        let whole = |error: &TypeError, side| Some((key(error, side)?, error.code.clone(), error.message.clone()));
        let mut open = BTreeMap::<_, Vec<usize>>::new();
        old.iter()
            .enumerate()
            .rev()
            .filter_map(|(place, error)| Some((whole(error, 0)?, place)))
            .for_each(|(key, place)| open.entry(key).or_default().push(place));
        let mut is_taken = vec![false; old.len()];
        new.retain(|error| {
            whole(error, 1).and_then(|key| open.get_mut(&key)?.pop()).map(|place| is_taken[place] = true).is_none()
        });
        let mut is_taken = is_taken.into_iter();
        old.retain(|_| is_taken.next() != Some(true));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(log: &str, code: i32) -> Result<Vec<TypeError>, String> {
        of(&Ran { end: End::Exit(code), log: log.to_owned(), is_cut: false })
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
            strike(&mut old, &mut new, |_| [before, after].map(|text| Some(text.to_owned())));
            new.iter().map(|error| error.line).collect::<Vec<_>>()
        };
        assert_eq!(new_lines("bad a\nx\ny\n", "x\ny\n\n  bad a\n"), [0; 0]);
        assert_eq!(new_lines("x\nbad a\ny\n", "x\nbad a // edited\ny\n"), [0; 0]);
        assert_eq!(new_lines("x\nbad a\n", "bad a\ny\nx\nbad a\n"), [1]);
        assert_eq!(new_lines("bad a\nx\ny\n", "good a\nx\ny\nbad b\n"), [4]);
    }
}

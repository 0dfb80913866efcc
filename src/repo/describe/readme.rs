//! Writes the record's `README.md`, which shows the same facts for a person to read.
//!
//! Text from the codebase appears only in code spans, where Markdown makes no link and runs no HTML.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::architecture::Architecture;
use super::behaviors::{Behavior, Change};
use super::exports::Export;
use super::interfaces::Interfaces;
use super::record::{Record, TestsAndGaps};
use super::refusal::Refusal;
use super::source::Cite;
use crate::support::text::{self, code_span as code};

/// The greatest number of items in one list. The JSON files have all of them.
const MAX_ITEMS: usize = 300;

/// The Markdown that has been written so far.
struct Page(String);

fn place(at: &Cite) -> String {
    code(&at.to_string())
}

/// Returns the first 20 names as code spans, separated by commas.
fn code_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names.into_iter().take(21).map(|name| code(name.as_ref())).collect();
    format!("{}{}", names[..names.len().min(20)].join(", "), if names.len() > 20 { ", …" } else { "" })
}

/// Escapes a model's sentence, so that Markdown shows it as plain text.
fn prose(sentence: &str) -> String {
    let escape = |c: char| {
        if c.is_ascii_punctuation() && !",.'\"();?".contains(c) { format!("\\{c}") } else { c.to_string() }
    };
    text::escape_controls(sentence).chars().map(escape).collect()
}

fn refusal(refusal: &Refusal) -> String {
    let what = [refusal.error.clone(), refusal.code.map(|code| code.to_string()), refusal.message.clone()];
    let when = refusal.when.last().map(|when| format!(" when {}", code(when))).unwrap_or_default();
    format!("Refuses: {} {}{when} at {}", refusal.kind, code_list(what.into_iter().flatten()), place(&refusal.at))
}

fn export(export: &Export) -> String {
    let parameters = export.signature.as_ref().map(|signature| {
        let names: Vec<_> = signature.parameters.iter().map(|parameter| &*parameter.name).collect();
        format!("({})", names.join(", "))
    });
    let value = export.value.as_ref().map(|value| format!(" = {value}"));
    let from = export.passes_on.as_ref().map(|origin| format!(", from {}", place(&origin.at))).unwrap_or_default();
    let title = format!("{}{}", export.name, parameters.or(value).unwrap_or_default());
    let importers = text::count(export.importers.len(), "importer");
    format!("{} {} at {}{from}; {importers}", export.kind, code(&title), place(&export.at))
}

impl Page {
    fn line(&mut self, line: impl std::fmt::Display) {
        let _ = writeln!(self.0, "{line}");
    }

    /// Writes a list under a heading, or nothing if it is empty.
    fn list<T>(&mut self, title: &str, items: &[T], show: impl Fn(&T) -> String) {
        if !items.is_empty() {
            self.line(format_args!("\n### {title}\n"));
        }
        self.bullets(items, MAX_ITEMS, show);
    }

    /// Writes the first `limit` items as bullet points, and says how many are left out.
    fn bullets<T>(&mut self, items: &[T], limit: usize, show: impl Fn(&T) -> String) {
        for item in items.iter().take(limit) {
            self.line(format_args!("- {}", show(item)));
        }
        if items.len() > limit {
            self.line(format_args!("- … and {} more in the JSON", items.len() - limit));
        }
    }

    /// Writes the title, the changes since the previous record, and the completeness table.
    fn head(&mut self, record: &Record) {
        let checked = if record.commit_checked { "checked against the checkout" } else { "taken as given" };
        self.line(format_args!(
            "# As-built record of {}\n\nCommit {}, {checked}. Read mode: {}.",
            code(&record.repository),
            code(&record.commit),
            record.read_mode
        ));
        if let Some(drift) = &record.drift {
            self.line(format_args!("\nIt covers only what changed since {}.\n\n## Changes", code(&drift.since)));
            self.list("Files", &Vec::from_iter(&drift.files), |(file, change)| format!("{change}: {}", code(file)));
            let changed = record.behaviors.iter().filter(|entry| entry.change != Some(Change::Unchanged));
            self.list("Behaviors", &Vec::from_iter(changed), |entry| {
                format!("{}: {} {}", entry.change.unwrap_or(Change::Added), code(&entry.id), code(&entry.anchor.name))
            });
            self.list("Facts", &Vec::from_iter(&drift.facts), |(fact, change)| format!("{change}: {}", code(fact)));
        }
        let all = &record.completeness;
        self.line("\n## Completeness\n\n| counted | recorded | missing |\n|---|---|---|");
        let rows = [
            ("exports", &all.exports),
            ("written files", &all.written_files),
            ("required flags", &all.required_flags),
            ("declarations", &all.declarations),
            ("strings", &all.strings),
        ];
        for (name, count) in rows {
            self.line(format_args!("| {name} | {} | {} |", count.recorded, count.missing));
        }
        self.line(format_args!(
            "\nFiles that were not read: {}. The strings are in `strings.json`, and the packages in `sbom.cdx.json`.",
            all.unread_files
        ));
    }

    fn architecture(&mut self, all: &Architecture) {
        self.line("\n## Architecture");
        self.list("Parts", &all.parts, |part| {
            let uses = code_list(part.uses.keys().chain(part.packages.keys()));
            let lead = if uses.is_empty() { "" } else { "; imports " };
            format!("{}, {}{lead}{uses}", code(&part.folder), text::count(part.files.len(), "file"))
        });
        self.list("Entry points", &all.entry_points, |entry| {
            format!("{} ({}) at {}", code(&entry.path), entry.reason, place(&entry.at))
        });
        self.list("How it starts", &all.starts, |start| {
            format!("{} {}: {} at {}", start.by, code(&start.name), code(&start.command), place(&start.at))
        });
        for (title, list) in [("Data stores", &all.data_stores), ("Credentials", &all.credentials)] {
            self.list(title, list, |seen| {
                format!("{} at {}", code(&seen.name), code_list(seen.evidence.iter().map(Cite::to_string)))
            });
        }
    }

    fn interfaces(&mut self, all: &Interfaces) {
        self.line("\n## Interfaces");
        self.list("Commands", &all.commands, |command| {
            let flags = command.arguments.iter().chain(&command.flags).map(|flag| {
                let names = code_list([&flag.name].into_iter().chain(&flag.aliases));
                format!("\n  - {names}{} at {}", if flag.required { ", required," } else { "" }, place(&flag.at))
            });
            format!("{} at {}{}", code(&command.name), place(&command.at), flags.collect::<String>())
        });
        self.list("Routes", &all.routes, |route| {
            format!("{} at {}", code(&format!("{} {}", route.method, route.path)), place(&route.at))
        });
        self.list("Exports", &all.exports, export);
        for (title, settings) in [("Variables", &all.variables), ("Settings", &all.settings)] {
            self.list(title, settings, |setting| {
                let places = setting.read_at.iter().chain(&setting.declared_at).map(Cite::to_string);
                format!("{} at {}", code(&setting.name), code_list(places))
            });
        }
        self.list("Files written", &all.written_files, |written| {
            let schema = written.schema.as_ref().map(|file| format!("; schema {}", code(file))).unwrap_or_default();
            format!("{} at {}{schema}", code(&written.path), place(&written.at))
        });
        self.list("Schemas found", &all.schemas, |found| format!("{} at {}", found.kind, place(&found.at)));
        let files: Vec<_> = all.declarations.chunk_by(|a, b| a.at.file == b.at.file).collect();
        self.list("Declarations", &files, |group| {
            format!("{}: {}", code(&group[0].at.file), code_list(group.iter().map(|declaration| &declaration.name)))
        });
    }

    fn behavior(&mut self, behavior: &Behavior) {
        let Behavior { id, kind, anchor, .. } = behavior;
        self.line(format_args!("\n### {}\n", code(&anchor.name)));
        self.line(format_args!("{}, of the kind {kind}, at {}\n", code(id), place(&anchor.at)));
        for claim in &behavior.description {
            self.line(format_args!("- Drafted by a model: {} ({})", prose(&claim.text), place(&claim.quote.at)));
        }
        let mut lines = Vec::new();
        for input in &behavior.inputs {
            let required = if input.required == Some(true) { ", which is required" } else { "" };
            lines.push(format!("Takes the {} {}{required}", input.from, code(&input.name)));
        }
        for output in &behavior.outputs {
            let what = output.what.clone().or_else(|| output.value.as_ref().map(ToString::to_string));
            lines.push(format!("Gives: {} {} at {}", output.kind, code_list(what), place(&output.at)));
        }
        lines.extend(behavior.refusals.iter().map(refusal));
        for (word, bounds) in [("Limit", &behavior.limits), ("Default", &behavior.defaults)] {
            for bound in bounds {
                let value = code(&bound.value.to_string());
                lines.push(format!("{word} of {}: {value} at {}", code(&bound.name), place(&bound.at)));
            }
        }
        self.bullets(&lines, 40, String::clone);
    }

    fn tests(&mut self, all: &TestsAndGaps) {
        self.line("\n## Tests\n");
        if let Some(test) = &all.command {
            self.line(format_args!("The command is {} ({}).", code(&test.command), place(&test.at)));
        }
        let isolation =
            all.baseline.run.as_ref().map(|run| format!(" Isolation: {}.", run.isolation)).unwrap_or_default();
        self.line(format_args!("Baseline: {}, as {}.{isolation}", all.baseline.outcome, code(&all.baseline.reason)));
        self.list("Test files", &all.tests, |test| {
            let cases = text::count(test.cases.len(), "case");
            format!("{}: {cases}, covering {}", code(&test.file), text::count(test.covers.len(), "behavior"))
        });
        self.line("\n## Gaps");
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for gap in &all.gaps {
            kinds.entry(gap.kind).or_default().push(gap);
        }
        for (kind, gaps) in kinds {
            self.list(kind.as_str(), &gaps, |gap| {
                let at = gap.file.as_ref().map(|file| gap.line.map_or(file.clone(), |line| format!("{file}:{line}")));
                code_list(at.iter().chain([&gap.detail]))
            });
        }
    }
}

/// Returns the whole page.
pub fn readme(
    record: &Record,
    architecture: &Architecture,
    interfaces: &Interfaces,
    behaviors: &[Behavior],
    tests: &TestsAndGaps,
) -> String {
    let mut page = Page(String::new());
    page.head(record);
    page.architecture(architecture);
    page.interfaces(interfaces);
    page.line("\n## Behaviors");
    for behavior in behaviors.iter().take(10 * MAX_ITEMS) {
        page.behavior(behavior);
    }
    if behaviors.len() > 10 * MAX_ITEMS {
        page.line(format_args!("\n… and {} more in the JSON", behaviors.len() - 10 * MAX_ITEMS));
    }
    page.tests(tests);
    page.0
}

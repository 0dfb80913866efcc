//! The record for a person. The codebase's text stands only in code spans, where nothing links or runs.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::architecture::Architecture;
use super::behaviors::{Behavior, Change};
use super::exports::Export;
use super::flow::Refusal;
use super::interfaces::Interfaces;
use super::record::{Record, TestsAndGaps};
use super::source::Cite;
use crate::support::text::{self, code_span as code};

/// The items of one list. The JSON has all.
const MOST: usize = 300;

struct Page(String);

fn place(at: &Cite) -> String {
    code(&at.to_string())
}

fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| code(name.as_ref())).collect();
    format!("{}{}", names[..names.len().min(20)].join(", "), if names.len() > 20 { ", …" } else { "" })
}

/// A model's sentence as plain text.
fn prose(sentence: &str) -> String {
    let escape = |it: char| {
        if it.is_ascii_punctuation() && !",.'\"();?".contains(it) { format!("\\{it}") } else { it.to_string() }
    };
    text::harmless(sentence).chars().map(escape).collect()
}

fn refusal(refusal: &Refusal) -> String {
    let what = [refusal.error.clone(), refusal.code.map(|code| code.to_string()), refusal.message.clone()];
    let when = refusal.when.last().map(|when| format!(" when {}", code(when))).unwrap_or_default();
    format!("{} {}{when} at {}", refusal.kind, listed(what.into_iter().flatten()), place(&refusal.at))
}

fn export(export: &Export) -> String {
    let parameters = export
        .signature
        .as_ref()
        .map(|it| format!("({})", it.parameters.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ")));
    let value = export.value.as_ref().map(|value| format!(" = {value}"));
    let from = export.passes_on.as_ref().map(|origin| format!(", from {}", place(&origin.at))).unwrap_or_default();
    let title = format!("{}{}", export.name, parameters.or(value).unwrap_or_default());
    format!(
        "{} {} at {}{from}; {}",
        export.kind,
        code(&title),
        place(&export.at),
        text::count(export.importers.len(), "importer")
    )
}

impl Page {
    fn line(&mut self, line: impl std::fmt::Display) {
        let _ = writeln!(self.0, "{line}");
    }

    fn list<T>(&mut self, title: &str, items: &[T], show: impl Fn(&T) -> String) {
        if !items.is_empty() {
            self.line(format_args!("\n### {title}\n"));
            items.iter().take(MOST).for_each(|item| self.line(format_args!("- {}", show(item))));
        }
        if items.len() > MOST {
            self.line(format_args!("- … and {} more in the JSON", items.len() - MOST));
        }
    }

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
            let changed: Vec<_> = record.behaviors.iter().filter(|it| it.change != Some(Change::Unchanged)).collect();
            self.list("Behaviors", &changed, |it| {
                format!("{}: {} {}", it.change.unwrap_or(Change::Added), code(&it.id), code(&it.anchor.name))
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
        rows.iter()
            .for_each(|(name, count)| self.line(format_args!("| {name} | {} | {} |", count.recorded, count.missing)));
        self.line(format_args!(
            "\nFiles that were not read: {}. The strings are in `strings.json`, and the packages in `sbom.cdx.json`.",
            all.unread_files
        ));
    }

    fn architecture(&mut self, all: &Architecture) {
        self.line("\n## Architecture");
        self.list("Parts", &all.parts, |part| {
            let uses = listed(part.uses.keys().chain(part.packages.keys()));
            format!(
                "{}, {}{}{uses}",
                code(&part.folder),
                text::count(part.files.len(), "file"),
                if uses.is_empty() { "" } else { "; imports " }
            )
        });
        self.list("Entry points", &all.entry_points, |it| {
            format!("{} ({}) at {}", code(&it.path), it.reason, place(&it.at))
        });
        self.list("How it starts", &all.starts, |it| {
            format!("{} {}: {} at {}", it.by, code(&it.name), code(&it.command), place(&it.at))
        });
        for (title, seen) in [("Data stores", &all.data_stores), ("Credentials", &all.credentials)] {
            self.list(title, seen, |it| {
                format!("{} at {}", code(&it.name), listed(it.evidence.iter().map(Cite::to_string)))
            });
        }
    }

    fn interfaces(&mut self, all: &Interfaces) {
        self.line("\n## Interfaces");
        self.list("Commands", &all.commands, |it| {
            let flags = it.arguments.iter().chain(&it.flags).map(|flag| {
                format!(
                    "\n  - {}{} at {}",
                    listed([&flag.name].into_iter().chain(&flag.aliases)),
                    if flag.required { ", required," } else { "" },
                    place(&flag.at)
                )
            });
            format!("{} at {}{}", code(&it.name), place(&it.at), flags.collect::<String>())
        });
        self.list("Routes", &all.routes, |it| {
            format!("{} at {}", code(&format!("{} {}", it.method, it.path)), place(&it.at))
        });
        self.list("Exports", &all.exports, export);
        for (title, settings) in [("Variables", &all.variables), ("Settings", &all.settings)] {
            self.list(title, settings, |it| {
                format!(
                    "{} at {}",
                    code(&it.name),
                    listed(it.read_at.iter().chain(&it.declared_at).map(Cite::to_string))
                )
            });
        }
        self.list("Files written", &all.written_files, |it| {
            format!(
                "{} at {}{}",
                code(&it.path),
                place(&it.at),
                it.schema.as_ref().map(|file| format!("; schema {}", code(file))).unwrap_or_default()
            )
        });
        self.list("Schemas found", &all.schemas, |it| format!("{} at {}", it.kind, place(&it.at)));
        let files: Vec<_> = all.declarations.chunk_by(|a, b| a.at.file == b.at.file).collect();
        self.list("Declarations", &files, |group| {
            format!("{}: {}", code(&group[0].at.file), listed(group.iter().map(|it| &it.name)))
        });
    }

    fn behavior(&mut self, it: &Behavior) {
        self.line(format_args!(
            "\n### {}\n\n{}, of the kind {}, at {}\n",
            code(&it.anchor.name),
            code(&it.id),
            it.kind,
            place(&it.anchor.at)
        ));
        it.description.iter().for_each(|claim| {
            self.line(format_args!("- Drafted by a model: {} ({})", prose(&claim.text), place(&claim.quote.at)))
        });
        let inputs = it.inputs.iter().map(|input| {
            format!(
                "Takes the {} {}{}",
                input.from,
                code(&input.name),
                if input.required == Some(true) { ", which is required" } else { "" }
            )
        });
        let outputs = it.outputs.iter().map(|output| {
            format!(
                "Gives: {} {} at {}",
                output.kind,
                listed(output.what.clone().or(output.value.as_ref().map(ToString::to_string))),
                place(&output.at)
            )
        });
        let bounds = it.limits.iter().map(|it| ("Limit", it)).chain(it.defaults.iter().map(|it| ("Default", it)));
        let bounds = bounds.map(|(word, it)| {
            format!("{word} of {}: {} at {}", code(&it.name), code(&it.value.to_string()), place(&it.at))
        });
        let lines: Vec<_> = inputs
            .chain(outputs)
            .chain(it.refusals.iter().map(|it| format!("Refuses: {}", refusal(it))))
            .chain(bounds)
            .collect();
        lines.iter().take(40).for_each(|line| self.line(format_args!("- {line}")));
        if lines.len() > 40 {
            self.line(format_args!("- … and {} more in the JSON", lines.len() - 40));
        }
    }

    fn tests(&mut self, all: &TestsAndGaps) {
        self.line("\n## Tests\n");
        all.command
            .iter()
            .for_each(|it| self.line(format_args!("The command is {} ({}).", code(&it.command), place(&it.at))));
        let isolation =
            all.baseline.run.as_ref().map(|run| format!(" Isolation: {}.", run.isolation)).unwrap_or_default();
        self.line(format_args!("Baseline: {}, as {}.{isolation}", all.baseline.outcome, code(&all.baseline.reason)));
        self.list("Test files", &all.tests, |it| {
            format!(
                "{}: {}, covering {}",
                code(&it.file),
                text::count(it.cases.len(), "case"),
                text::count(it.covers.len(), "behavior")
            )
        });
        self.line("\n## Gaps");
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        all.gaps.iter().for_each(|gap| kinds.entry(gap.kind).or_default().push(gap));
        for (kind, gaps) in kinds {
            self.list(kind.as_str(), &gaps, |gap| {
                listed(
                    gap.file
                        .iter()
                        .map(|file| gap.line.map_or(file.clone(), |line| format!("{file}:{line}")))
                        .chain([gap.detail.clone()]),
                )
            });
        }
    }
}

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
    behaviors.iter().take(10 * MOST).for_each(|behavior| page.behavior(behavior));
    if behaviors.len() > 10 * MOST {
        page.line(format_args!("\n… and {} more in the JSON", behaviors.len() - 10 * MOST));
    }
    page.tests(tests);
    page.0
}

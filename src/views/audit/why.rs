//! `why` for an advisory: what it says, and whether it applies to each copy of its packages.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::{Audit, AuditOptions};
use crate::advisory::{Database, Severity};
use crate::views::page::{Look, Page, Tone, View};
use crate::views::policy::PackagePattern;
use crate::views::{Error, Inventory, PackageRef, calls};

const PREFIX: &str = "advisory:";
/// How many lines of an advisory's text are shown.
const TEXT_LINES: usize = 12;

/// The result of a `why` query for an advisory.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WhyAdvisory {
    /// The query, without its `advisory:` prefix.
    pub query: String,
    /// It is always `advisory`.
    pub kind: &'static str,
    /// The advisories that have this id or alias. There is at least one.
    pub advisories: Vec<AdvisoryText>,
    /// The copies of their packages that they do not affect.
    pub unaffected: Vec<PackageRef>,
    /// The audit for these advisories alone.
    #[serde(flatten)]
    pub audit: Audit,
}

/// What one advisory says.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AdvisoryText {
    pub id: String,
    pub aliases: Vec<String>,
    pub summary: String,
    pub details: String,
    pub severity: Severity,
    /// The names of the npm packages that it is about.
    pub packages: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withdrawn: bool,
}

impl WhyAdvisory {
    /// Returns whether a query of `why` names an advisory: it says so with `advisory:`, or it has the form of an id.
    pub fn is_asked(query: &str) -> bool {
        static ID: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"^(GHSA-[A-Za-z0-9-]+|(?i:ghsa(-[a-z0-9]{4}){3}|(cve|mal)-[0-9]{4}-[0-9]+)|[A-Z]+-[0-9]{4}-[0-9]+)$",
            )
            .expect("the pattern is valid")
        });
        query.starts_with(PREFIX) || ID.is_match(query)
    }

    /// Explains the advisory with an id or alias. If `within` is given, only the packages that match that name or `name@range` are
    /// kept. It fails if the database has no such advisory.
    pub fn new(
        inventory: &Inventory,
        database: &Database,
        options: &AuditOptions,
        query: &str,
        within: Option<&str>,
    ) -> Result<Self, Error> {
        let query = query.strip_prefix(PREFIX).unwrap_or(query);
        let within = within.map(str::parse::<PackagePattern>).transpose()?;
        let is_within = |package: &PackageRef| within.as_ref().is_none_or(|within| within.may_match(package));
        let mut advisories = Vec::<AdvisoryText>::new();
        for (advisory, withdrawn) in database.with_id(query).map_err(|error| Error(error.to_string()))? {
            match advisories.last_mut().filter(|last| last.id == advisory.id) {
                Some(last) => last.packages.push(advisory.package),
                None => advisories.push(AdvisoryText {
                    id: advisory.id,
                    aliases: advisory.aliases,
                    summary: advisory.summary,
                    details: advisory.details,
                    severity: advisory.severity,
                    packages: vec![advisory.package],
                    withdrawn,
                }),
            }
        }
        if advisories.is_empty() {
            let date = database.data().date.as_ref().map(|date| format!(" up to {date}")).unwrap_or_default();
            let cure = "check the id, or get newer data with `node-scan audit --update`";
            return Err(Error(format!("the data{date} has no advisory {query} about an npm package; {cure}")));
        }
        let mut audit = Audit::of_matching(inventory, database, options, |finding| {
            finding.has_id(query) && is_within(&finding.package)
        })?;
        audit.unused.clear();
        let names: BTreeSet<_> = advisories.iter().flat_map(|advisory| &advisory.packages).collect();
        let is_affected = |id: &PackageRef| {
            audit
                .findings
                .iter()
                .any(|finding| finding.package.title() == id.title() && finding.package.origin == id.origin)
        };
        let copies = inventory.sorted().into_iter().map(|index| &inventory.packages[index].id);
        let unaffected =
            copies.filter(|id| names.contains(&id.name) && is_within(id) && !is_affected(id)).cloned().collect();
        Ok(Self { query: query.to_owned(), kind: "advisory", advisories, unaffected, audit })
    }
}

impl View for WhyAdvisory {
    fn text(&self, look: Look) -> String {
        Page::fill(look, |page| {
            for advisory in &self.advisories {
                advisory.write(page);
            }
            for finding in &self.audit.findings {
                finding.write(page, &self.audit.policy, calls::write_path);
                page.end();
            }
            for package in &self.unaffected {
                let words = if package.version.is_some() { "is not affected" } else { "is probably not affected" };
                page.put(Tone::Strong, package.title()).text(" ").put(Tone::Good, words);
                page.put(Tone::Faint, format!("  {}", package.whereabouts())).end();
            }
            if self.audit.findings.is_empty() && self.unaffected.is_empty() {
                page.text("None of these packages was found in the input.").end();
            }
            self.audit.write_warnings(page);
        })
    }
}

impl AdvisoryText {
    fn write(&self, page: &mut Page) {
        page.put(Tone::Strong, &self.id).text(format!("  {}", self.summary).trim_end());
        page.put(Tone::Warning, if self.withdrawn { "  (withdrawn)" } else { "" }).end();
        page.put(Tone::Faint, "  about ").names(8, &self.packages);
        let lines: Vec<_> = self.details.lines().filter(|line| !line.trim().is_empty()).collect();
        let (shown, left) = page.some(&lines, TEXT_LINES);
        for line in shown {
            page.put(Tone::Faint, "  > ").text(line.replace('\t', "  ")).end();
        }
        page.more(2, left);
        page.end();
    }
}

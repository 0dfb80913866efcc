//! Collects the data for the page of findings.

use rustc_hash::FxHashMap;

use super::data::{Call, Finding, Findings, Row};
use crate::views::{AdvisoryFinding, Audit};

pub(super) fn findings(audit: &Audit, rows: &[Row]) -> Findings {
    let row_at: FxHashMap<&str, usize> =
        rows.iter().enumerate().map(|(row, own)| (own.package.path.as_str(), row)).collect();
    let finding = |finding: &AdvisoryFinding| {
        // A package that lies in several bundles has one row, and its chain ends in that.
        let package = finding.installed_by.last().map_or(&finding.package, |last| &last.package);
        Finding {
            row: row_at.get(package.path.as_str()).copied(),
            rating: finding.rating(),
            advice: finding.advice(),
            doubt_words: finding.doubt.map(|doubt| doubt.words()),
            steps: Call::path(&finding.calls),
            finding: finding.clone(),
        }
    };
    Findings {
        headline: audit.headline(),
        gaps: audit.gaps.clone(),
        findings: audit.findings.iter().map(finding).collect(),
    }
}

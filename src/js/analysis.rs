//! Runs the steps of the analysis on one piece of code: parse, lower, survey, and follow the APIs.

use super::facts::{CodeFacts, ImportedApi, Obfuscation, Sign};
use super::findings::Findings;
use super::guard::Refusal;
use super::ir::{self, Detail, Ir};
use super::parse::{self, Dialect, Parsed};
use super::survey::Survey;
use super::track::Tracker;
use super::uses::Setting;
use super::{comments, fallback, literals, obfuscation, prints, stack, uses};
use crate::record::{Format, Problem};
use crate::support::allocator;

/// A file with all that `describe` cites of it.
pub struct FullCode {
    /// Its IR, with [`Detail::Full`].
    pub ir: Ir,
    /// The offset of each string, template and regular expression, counted apart from the IR.
    pub literals: Vec<usize>,
    /// A syntax error that the parser read past by guessing.
    pub fault: Option<Problem>,
}

/// Returns the facts that a scan reports of a piece of code.
pub fn extract(text: &str, dialect: Dialect) -> CodeFacts {
    extract_with(text, dialect, &[])
}

/// Does the same as [`extract`] for code whose imports are known to lead to these APIs.
pub fn extract_with(text: &str, dialect: Dialect, imported: &[ImportedApi]) -> CodeFacts {
    stack::mark_start();
    allocator::freeing_in_order(|| analyse(text, Setting { dialect, imported, depth: 0 })).into_facts(text)
}

/// Returns the facts of [`extract`] and the file in full detail, both from one parse.
pub fn extract_in_full(text: &str, dialect: Dialect) -> (CodeFacts, Result<FullCode, Problem>) {
    stack::mark_start();
    let parsed = match parse::parse(text, dialect, 0) {
        Ok(parsed) => parsed,
        Err(problem) => return (unparsed(text, problem.clone()).into_facts(text), Err(problem)),
    };
    let (literals, fault) = (literals::offsets(&parsed.program), parsed.fault.clone());
    let ir = whole(ir::lower(parsed.program.clone(), text, dialect, Detail::Full));
    (
        analyse_parsed(parsed, text, Setting { dialect, imported: &[], depth: 0 }).into_facts(text),
        ir.map(|ir| FullCode { ir, literals, fault }),
    )
}

/// Returns the IR of a piece of code.
pub fn lower(text: &str, dialect: Dialect, detail: Detail) -> Result<Ir, Problem> {
    stack::mark_start();
    whole(ir::lower(parse::parse(text, dialect, 0)?.program, text, dialect, detail))
}

/// Does the same as [`lower`], and also refuses code with a syntax error that the parser would read past by guessing.
pub(super) fn lower_faultless(text: &str, dialect: Dialect, detail: Detail) -> Result<Ir, Problem> {
    stack::mark_start();
    allocator::freeing_in_order(|| {
        let parsed = parse::parse(text, dialect, 0)?;
        if let Some(fault) = parsed.fault {
            return Err(fault);
        }
        let ir = whole(ir::lower(parsed.program, text, dialect, detail))?;
        Ok(see_through(ir, text, dialect, 0).0)
    })
}

/// Refuses an IR that lacks the parts of the code which were nested too deep.
fn whole(ir: Ir) -> Result<Ir, Problem> {
    if ir.too_deep { Err(Refusal::Nesting.problem()) } else { Ok(ir) }
}

/// Returns the IR of obfuscated code in its plain form, with what was found of the obfuscation. Other IRs are returned as they are.
fn see_through(ir: Ir, text: &str, dialect: Dialect, depth: usize) -> (Ir, Option<Obfuscation<u32>>) {
    let Some(found) = obfuscation_of(obfuscation::find_signs(&ir)) else { return (ir, None) };
    let lower = |detail, rewrites| {
        let program = parse::parse(text, dialect, depth).ok()?.program;
        whole(ir::lower_rewritten(program, text, dialect, detail, rewrites)).ok()
    };
    let Some(obfuscation::Revealed { rewrites, decoded, undecoded }) =
        lower(Detail::Steps, None).map(|steps| obfuscation::reveal(&steps, text))
    else {
        return (ir, Some(found));
    };
    (lower(ir.detail, Some(&rewrites)).unwrap_or(ir), Some(Obfuscation { decoded, undecoded, ..found }))
}

/// Returns the obfuscation that some signs show, of which nothing has been decoded yet.
fn obfuscation_of(signs: Vec<(Sign, u32)>) -> Option<Obfuscation<u32>> {
    let place = signs.iter().map(|&(_, at)| at).min()?;
    Some(Obfuscation { signs: signs.into_iter().map(|(sign, _)| sign).collect(), place, decoded: 0, undecoded: 0 })
}

/// Returns what can be learnt of code that has no IR.
fn unparsed(text: &str, problem: Problem) -> Findings {
    let mut findings = fallback::analyse(text, problem);
    findings.obfuscation = obfuscation_of(obfuscation::signs_in_text(text));
    findings
}

/// Analyses a file, or code that it evaluates.
fn analyse(text: &str, setting: Setting) -> Findings {
    match parse::parse(text, setting.dialect, setting.depth) {
        Ok(parsed) => analyse_parsed(parsed, text, setting),
        Err(problem) => unparsed(text, problem),
    }
}

fn analyse_parsed(parsed: Parsed, text: &str, setting: Setting) -> Findings {
    let comments = comments::in_gaps(text, &parsed.gaps);
    let ir = match whole(ir::lower(parsed.program, text, setting.dialect, Detail::Values)) {
        Ok(ir) => ir,
        Err(problem) => return unparsed(text, problem),
    };
    let (ir, obfuscation) = see_through(ir, text, setting.dialect, setting.depth);
    let survey = Survey::new(&ir, text, &comments);
    let mut tracker = Tracker::new(&ir, &survey.tables);
    let mut findings = uses::find(&mut tracker, &survey, setting, analyse);
    if let Some(fault) = parsed.fault {
        findings.weaken_all();
        findings.problem(fault);
    }
    findings.obfuscation = obfuscation.or(findings.obfuscation);
    findings.format = module_format(&ir);
    findings.bundler = survey.bundler.map(str::to_owned);
    findings.trailer = comments::trailer(&comments);
    findings.packages = survey.packages(&mut tracker, &comments);
    if setting.depth == 0 {
        findings.fingerprint = prints::of_code(&ir, text);
    }
    findings
}

/// Returns the module system that the code's syntax or its use of CommonJS's variables shows.
fn module_format(ir: &Ir) -> Option<Format> {
    if ir.is_module {
        return Some(Format::Esm);
    }
    ir.globals.iter().any(|&var| matches!(&*ir[var].name, "require" | "module" | "exports")).then_some(Format::Cjs)
}

//! Extracts what it can from code that does not parse: imports with literal specifiers, and the source map.
//!
//! A lexer that accepts any text feeds a window of four tokens, which is matched against the forms of `import` and
//! `require`. All findings have weak confidence.

use super::comments::{self, Comment};
use super::facts::{Capability, Load, LoadKind, Trailer};
use super::findings::Findings;
use crate::catalog::APIS;
use crate::record::{Confidence, Problem};
use crate::support::pattern::Pattern;

/// A token: an identifier or keyword, the contents of a string literal, or one byte of punctuation.
#[derive(Clone, Copy, PartialEq)]
enum Lexeme<'a> {
    Word(&'a str),
    Text(&'a str),
    Mark(u8),
}

/// Returns the findings for code that could not be parsed, with `problem` as the reason.
pub(super) fn analyse(text: &str, problem: Problem) -> Findings {
    use Lexeme::*;
    let (mut findings, mut comments) = (Findings::default(), Vec::new());
    findings.problem(problem);
    // The last four lexemes, and the `import` or `export` that a `from` would belong to.
    let mut recent = [(Mark(b';'), 0); 4];
    let mut declaration = None;
    for (lexeme, at) in lexemes(text, &mut comments) {
        recent.rotate_left(1);
        recent[3] = (lexeme, at);
        let found = match recent.map(|(lexeme, _)| lexeme) {
            [.., Word("import" | "export"), Word("type" | "typeof")] => {
                declaration = Some((LoadKind::ImportType, recent[2].1));
                continue;
            }
            [.., Word("import" | "export")] => {
                declaration = Some((LoadKind::Import, at));
                continue;
            }
            // A method such as `a.require(…)` is not the global function.
            [Mark(b'.'), ..] if lexeme != Mark(b';') && recent[2].0 == Mark(b'(') => continue,
            [_, Word("require"), Mark(b'('), Text(specifier)] => {
                Some((LoadKind::Require, recent[1].1)).zip(Some(specifier))
            }
            [_, Word("import"), Mark(b'('), Text(specifier)] => {
                Some((LoadKind::DynamicImport, recent[1].1)).zip(Some(specifier))
            }
            [.., Word("import" | "from"), Text(specifier)] => declaration.take().zip(Some(specifier)),
            _ => None,
        };
        let Some(((kind, at), specifier)) = found else { continue };
        // `require('./a/' + name)` names no file.
        let after = text[recent[3].1 as usize + specifier.len() + 2..].trim_start();
        if recent[2].0 == Mark(b'(') && after.starts_with('+') || specifier.contains("${") {
            continue;
        }
        findings.load(Load::new(kind, Pattern::text(specifier), None), at, Confidence::WEAK);
        if kind != LoadKind::ImportType
            && let Some(api) = APIS.module(specifier).map(|api| &APIS[api])
            && let Some(reason) = api.reason
        {
            let capability = Capability { reason, api: api.name.clone(), specifier: Some(specifier.to_owned()) };
            findings.capability(capability, at, Confidence::WEAK, Vec::new());
        }
    }
    findings.trailer = comments::trailer(&comments).or_else(|| last_line_trailer(text));
    findings
}

/// Looks for a source map comment on the last line alone, because a regular expression can mislead the lexer.
fn last_line_trailer(text: &str) -> Option<Trailer> {
    let line = text.trim_end().rsplit('\n').next()?;
    let reference = sourcemap::locate_sourcemap_reference_slice(line.as_bytes()).ok()??;
    let start = text.trim_end().len() - reference.get_url().len();
    Some(match reference.get_url() {
        url if url.starts_with("data:") => Trailer::Inline(start..start + url.len()),
        url => Trailer::Url(url.to_owned()),
    })
}

/// Splits any text into tokens with their offsets, and collects the comments that may name a source map. A quote that
/// is not closed on its line does not start a string.
fn lexemes<'a>(text: &'a str, comments: &mut Vec<Comment<'a>>) -> impl Iterator<Item = (Lexeme<'a>, u32)> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let (bytes, mut at) = (text.as_bytes(), 0);
    // Where the last search for each closing quote ended in vain, so that no text is searched twice.
    let mut searched = [0; 3];
    std::iter::from_fn(move || {
        loop {
            let (start, byte) = (at, *bytes.get(at)?);
            at += 1;
            if byte == b'/'
                && let Some((comment, length)) = comments::read(&text[start..], start, false)
            {
                at = start + length;
                if comment.text.starts_with(['#', '@']) {
                    comments.push(comment);
                }
            } else if is_word(&byte) {
                at += bytes[at..].iter().take_while(|byte| is_word(byte)).count();
                return Some((Lexeme::Word(&text[start..at]), start as u32));
            } else if let Some(quote) =
                b"'\"`".iter().position(|&quote| quote == byte).filter(|&quote| searched[quote] <= start)
            {
                let mut end = at;
                while bytes.get(end).is_some_and(|&next| next != byte && next != b'\n') {
                    end += 1 + usize::from(bytes[end] == b'\\');
                }
                if bytes.get(end) == Some(&byte) {
                    at = end + 1;
                    return Some((Lexeme::Text(&text[start + 1..end]), start as u32));
                }
                searched[quote] = end;
            } else if !byte.is_ascii_whitespace() {
                return Some((Lexeme::Mark(byte), start as u32));
            }
        }
    })
}

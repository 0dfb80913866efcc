//! What code that does not parse still shows: its plain imports, and its source map.

use super::comments::{self, Comment};
use super::facts::{Capability, Load, LoadKind, Trailer};
use super::findings::Findings;
use crate::catalog::APIS;
use crate::record::{Confidence, Problem};
use crate::support::pattern::Pattern;

#[derive(Clone, Copy, PartialEq)]
enum Lexeme<'a> {
    Word(&'a str),
    Text(&'a str),
    Mark(u8),
}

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
        let api = APIS.module(specifier).map(|api| &APIS[api]).filter(|_| kind != LoadKind::ImportType);
        if let Some((api, reason)) = api.and_then(|api| Some((api, api.reason?))) {
            let capability = Capability { reason, api: api.name.clone(), specifier: Some(specifier.to_owned()) };
            findings.capability(capability, at, Confidence::WEAK, Vec::new());
        }
    }
    findings.trailer = comments::trailer(&comments).or_else(|| last_line_trailer(text));
    findings
}

/// A regular expression can mislead the lexer below, so the last line gets a look of its own.
fn last_line_trailer(text: &str) -> Option<Trailer> {
    let line = text.trim_end().rsplit('\n').next()?;
    let reference = sourcemap::locate_sourcemap_reference_slice(line.as_bytes()).ok()??;
    let start = text.trim_end().len() - reference.get_url().len();
    Some(match reference.get_url() {
        url if url.starts_with("data:") => Trailer::Inline(start..start + url.len()),
        url => Trailer::Url(url.to_owned()),
    })
}

/// Splits text of any grammar. A quote that does not close on its line is no string.
fn lexemes<'a>(text: &'a str, comments: &mut Vec<Comment<'a>>) -> impl Iterator<Item = (Lexeme<'a>, u32)> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let (bytes, mut at) = (text.as_bytes(), 0);
    // Where the last search for each closing quote ended in vain, so that no text is searched twice.
    let mut searched = [0; 3];
    std::iter::from_fn(move || {
        loop {
            let (start, byte) = (at, *bytes.get(at)?);
            at += 1;
            if let Some((comment, length)) =
                (byte == b'/').then(|| comments::read(&text[start..], start, false)).flatten()
            {
                at = start + length;
                comments.extend(comment.text.starts_with(['#', '@']).then_some(comment));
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

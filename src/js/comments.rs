//! Reads the comments in the gaps between tokens that the guard noted, and finds the source map comment among them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The target of a `sourceMappingURL` comment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trailer {
    Url(String),
    /// The byte range of a `data:` URL in the decoded text.
    Inline(std::ops::Range<usize>),
}

pub(super) struct Comment<'a> {
    /// The text without `//`, `/*` and `*/`.
    pub text: &'a str,
    /// The offset at which `text` starts.
    pub at: usize,
    /// It is a `/* … */` comment.
    pub block: bool,
    /// It starts in the first column of a line.
    pub flush: bool,
}

/// Returns the comment at the start of `rest` and its length with the delimiters. `at` is the offset of `rest` in the
/// file.
pub(super) fn read(rest: &str, at: usize, flush: bool) -> Option<(Comment<'_>, usize)> {
    let block = rest.starts_with("/*");
    let body = rest.strip_prefix(if block { "/*" } else { "//" })?;
    let end = if block {
        memchr::memmem::find(body.as_bytes(), b"*/")
    } else {
        memchr::memchr2(b'\n', b'\r', body.as_bytes())
    };
    let text = &body[..end.unwrap_or(body.len())];
    let closer = if block && end.is_some() { 2 } else { 0 };
    Some((Comment { text, at: at + 2, block, flush }, 2 + text.len() + closer))
}

/// Returns the length of the white space and comments that `text` starts with, including HTML-like comments.
#[cold]
pub(super) fn leading(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|character: char| character.is_whitespace() || character == '\u{feff}');
        let length = if ["<!--", "-->", "//"].iter().any(|start| rest.starts_with(start)) {
            rest.find(['\n', '\r', '\u{2028}', '\u{2029}']).unwrap_or(rest.len())
        } else if let Some((_, length)) = read(rest, 0, false) {
            length
        } else {
            return text.len() - rest.len();
        };
        rest = &rest[length..];
    }
}

/// Returns the comments in these ranges of the text, which must contain no tokens.
pub(super) fn in_gaps<'a>(text: &'a str, gaps: &[Range<u32>]) -> Vec<Comment<'a>> {
    let mut comments = Vec::with_capacity(gaps.len());
    for gap in gaps {
        let (mut at, end) = (gap.start as usize, gap.end as usize);
        while let Some(slash) = text.get(at..end).and_then(|rest| memchr::memchr(b'/', rest.as_bytes())) {
            at += slash;
            let flush = at == 0 || text.as_bytes()[at - 1] == b'\n';
            let found = read(&text[at..end], at, flush);
            at += found.as_ref().map_or(1, |(_, length)| *length);
            comments.extend(found.map(|(comment, _)| comment));
        }
    }
    comments
}

/// Returns the target of the last comment of the form `# sourceMappingURL=<url>`.
pub(super) fn trailer(comments: &[Comment]) -> Option<Trailer> {
    comments.iter().rev().find_map(|comment| {
        let rest = comment.text.strip_prefix(['#', '@'])?.trim_start().strip_prefix("sourceMappingURL=")?.trim_start();
        let (url, start) = (rest.trim_end(), comment.at + comment.text.len() - rest.len());
        if url.starts_with("data:") {
            Some(Trailer::Inline(start..start + url.len()))
        } else {
            // TypeScript and webpack leave a space in a file's name unescaped; anything else after a space is prose.
            let plain = !url.contains(char::is_whitespace) || url.ends_with(".map") && !url.contains('\n');
            (plain && !url.is_empty()).then(|| Trailer::Url(url.to_owned()))
        }
    })
}

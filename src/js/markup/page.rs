//! Finds the code of an HTML page: its scripts, its event handlers and its `javascript:` URLs.
//!
//! A browser parses each of them alone, and runs the others if one fails. So each is parsed alone here too before it is added,
//! and a broken one cannot swallow the next.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::scripts::{Collector, Scripts, attributes_in, dialect_of, end_of_script};
use crate::js::parse::{self, Dialect};
use crate::js::positions;
use crate::record::{Code, Problem};

/// Matches a comment, or an opening tag. A quote counts only after `=`.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?s)<!--(?:-?>|.*?(?:--!?>|\z))|<[a-zA-Z][^\s/>]*(?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*(?:>|\z)"#;
    Regex::new(pattern).expect("the pattern is valid")
});
/// The elements whose content is plain text, even where it looks like a tag or a comment.
const PLAIN_TEXT: [&str; 4] = ["textarea", "title", "style", "xmp"];
static END_OF_PLAIN_TEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i)</(?:{})", PLAIN_TEXT.join("|"))).expect("the pattern is valid"));
/// Matches what a template engine on the server replaces.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<%[^%]*%>|<\?[^?]*\?>|\{\{\{?[^{}]*\}\}\}?|\{%[^%]*%\}").expect("the pattern is valid")
});

pub(super) fn scripts(text: &str) -> Option<Scripts> {
    let (mut collector, mut next) = (Collector::new(text), 0);
    while let Some(markup) = MARKUP.find_at(text, next) {
        next = markup.end();
        let Some(tag) = markup.as_str()[1..].strip_suffix('>').filter(|tag| !tag.starts_with('!')) else { continue };
        let (name, attributes) =
            tag.split_at(tag.find(|next: char| next.is_whitespace() || next == '/').unwrap_or(tag.len()));
        for body in handlers(attributes) {
            let offset = markup.start() + 1 + name.len();
            let body = offset + body.start..offset + body.end;
            add(
                &mut collector,
                text,
                body.clone(),
                &html_escape::decode_html_entities(&text[body]),
                Dialect::JavaScript,
            );
        }
        // XHTML and SVG let an element close itself. For a script that HTML does not allow, so only one with `src` is believed.
        let closes_itself = attributes.ends_with('/');
        if name.eq_ignore_ascii_case("script") && !(closes_itself && attributes.contains("src")) {
            let body = next..end_of_script(text, next);
            next = body.end;
            if let Some(dialect) = dialect_of(attributes) {
                add(&mut collector, text, body.clone(), &text[body], dialect);
            }
        } else if !closes_itself && PLAIN_TEXT.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            next = END_OF_PLAIN_TEXT.find_at(text, next).map_or(text.len(), |closing| closing.start());
        }
    }
    collector.finish()
}

/// Returns the ranges of a tag's attributes that hold code.
fn handlers(attributes: &str) -> Vec<Range<usize>> {
    const SCHEME: &str = "javascript:";
    let mut ranges = Vec::new();
    for (name, value) in attributes_in(attributes) {
        let name = name.to_ascii_lowercase();
        let is_event = |event: &str| event.len() > 2 && event.bytes().all(|byte| byte.is_ascii_lowercase());
        let url = value.as_str().trim_start();
        let is_code_url = url.get(..SCHEME.len()).is_some_and(|start| start.eq_ignore_ascii_case(SCHEME));
        if name.strip_prefix("on").is_some_and(is_event) {
            ranges.push(value.range());
        } else if is_code_url && matches!(&*name, "href" | "src" | "action" | "formaction") {
            ranges.push(value.end() - url.len() + SCHEME.len()..value.end());
        }
    }
    ranges
}

/// Adds the code that lies in a range of the text, or else notes why it does not parse.
fn add(collector: &mut Collector, text: &str, body: Range<usize>, code: &str, dialect: Dialect) {
    // Old pages hide a script from XML parsers in this way.
    let code = match code.trim().strip_prefix("<![CDATA[") {
        Some(_) => Cow::Owned(code.replacen("<![CDATA[", "         ", 1).replacen("]]>", "   ", 1)),
        None => Cow::Borrowed(code),
    };
    if code.trim().is_empty() {
        return;
    }
    let Err(fault) = parse::check(&code, dialect) else { return collector.add(body, &code, dialect) };
    let filled = PLACEHOLDER.replace_all(&code, stand_in);
    if filled != code && parse::check(&filled, dialect).is_ok() {
        collector.add(body, &filled, dialect);
    } else if collector.left_out.is_none() {
        let line = positions::locate(text, &[body.start as u32])[0].line;
        let cause = if fault.code == Code::ParseFailed { "it does not parse" } else { &fault.message };
        collector.left_out = Some(Problem::new(fault.code, format!("the script at line {line} is left out: {cause}")));
    }
}

/// Returns what takes the place of a template's placeholder: a name if it stands for a value, and else nothing.
fn stand_in(placeholder: &Captures) -> String {
    let is_statement = ["{%", "<% ", "<%_", "{{#", "{{/"].iter().any(|start| placeholder[0].starts_with(start));
    let blank = |character| if matches!(character, '\n' | '\r') { character } else { ' ' };
    let rest: String = placeholder[0][1..].chars().map(blank).collect();
    format!("{}{rest}", if is_statement { ' ' } else { '_' })
}

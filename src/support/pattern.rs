//! A string that code builds, where some parts may be unknown or depend on the place of the file.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::support::path;

/// A part of a [`Pattern`] that is not plain text. Each is stored as a Unicode noncharacter, which
/// [`Pattern::text`] keeps out of scanned strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Any text.
    Unknown,
    /// Any text without a `/`, such as `process.platform`.
    Word,
    /// The folder of the file that runs.
    Folder,
    /// The file that runs.
    File,
    /// The working directory.
    Cwd,
    /// At the start: the file that Node finds for the specifier that follows.
    Resolved,
}

const UNKNOWN: char = '\u{fdd0}';
const WORD: char = '\u{fdd1}';
const FOLDER: char = '\u{fdd2}';
const FILE: char = '\u{fdd3}';
const CWD: char = '\u{fdd4}';
const RESOLVED: char = '\u{fdd5}';
const HOLES: [char; 2] = [UNKNOWN, WORD];

fn is_mark(character: char) -> bool {
    (UNKNOWN..=RESOLVED).contains(&character)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pattern(Arc<str>);

/// What a pattern starts from, with the rest of it.
#[derive(Debug, PartialEq, Eq)]
pub enum Anchor {
    /// Nothing: it is a specifier, a path or a URL as written.
    None(Pattern),
    Folder(Pattern),
    File,
    Cwd(Pattern),
    Resolved(Pattern),
}

impl From<Part> for Pattern {
    fn from(part: Part) -> Self {
        let mark = match part {
            Part::Unknown => UNKNOWN,
            Part::Word => WORD,
            Part::Folder => FOLDER,
            Part::File => FILE,
            Part::Cwd => CWD,
            Part::Resolved => RESOLVED,
        };
        Self(mark.to_string().into())
    }
}

impl Pattern {
    pub fn text(text: &str) -> Self {
        if !text.is_ascii() && text.contains(is_mark) {
            Self(text.replace(is_mark, "\u{fffd}").into())
        } else {
            Self(text.into())
        }
    }

    pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut joined = String::new();
        for part in parts {
            if joined.ends_with(UNKNOWN) {
                joined.push_str(part.0.trim_start_matches(HOLES));
            } else {
                joined.push_str(&part.0);
            }
        }
        // A URL made by hand from the file's own path means that path.
        let own = joined.strip_prefix("file://").filter(|rest| rest.starts_with([FOLDER, FILE]));
        Self(own.unwrap_or(&joined).into())
    }

    /// One pattern that every text fits that fits one of these: what they all start and end with.
    pub fn covering(patterns: &[Self]) -> Self {
        let Some(first) = patterns.first() else { return Part::Unknown.into() };
        let shared = |same: &dyn Fn(&Self) -> usize| patterns.iter().map(same).min().unwrap_or(0);
        let width = |(a, b): (char, char)| (a == b && !HOLES.contains(&a)).then(|| a.len_utf8());
        let start = shared(&|other| first.0.chars().zip(other.0.chars()).map_while(width).sum());
        let end =
            shared(&|other| first.suffix().chars().rev().zip(other.suffix().chars().rev()).map_while(width).sum());
        Self(format!("{}{UNKNOWN}{}", &first.0[..start], &first.0[first.0.len() - end..]).into())
    }

    /// The text, if every part of it is plain.
    pub fn as_text(&self) -> Option<&str> {
        (self.0.is_ascii() || !self.0.contains(is_mark)).then_some(&self.0)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Whether a part stays unknown even once the place of the file is known.
    pub fn is_dynamic(&self) -> bool {
        !self.0.is_ascii() && self.0.char_indices().any(|(at, mark)| HOLES.contains(&mark) || at > 0 && is_mark(mark))
    }

    /// Whether nothing but separators is known.
    pub fn is_blank(&self) -> bool {
        self.is_dynamic()
            && self.0.chars().all(|character| is_mark(character) && character != FOLDER || character == '/')
    }

    /// The plain text before the first other part.
    pub fn prefix(&self) -> &str {
        self.0.split(is_mark).next().unwrap_or_default()
    }

    /// The plain text after the last other part.
    pub fn suffix(&self) -> &str {
        self.0.rsplit(is_mark).next().unwrap_or_default()
    }

    /// Changes the plain text and keeps the other parts, which `change` sees as single characters.
    pub fn map(&self, change: impl FnOnce(&str) -> String) -> Self {
        Self(change(&self.0).into())
    }

    /// The first `count` segments, and what follows them from the `/` on.
    pub fn split_segments(&self, count: usize) -> (Self, Self) {
        let at = self.0.match_indices('/').nth(count - 1).map_or(self.0.len(), |(at, _)| at);
        (Self(self.0[..at].into()), Self(self.0[at..].into()))
    }

    pub fn is_absolute(&self) -> bool {
        self.0.starts_with(['/', FOLDER, FILE, CWD, RESOLVED])
    }

    pub fn starts_unknown(&self) -> bool {
        self.0.starts_with(UNKNOWN)
    }

    /// The same, but only an unknown part at the very start may be several folders.
    pub fn narrowed(&self) -> Self {
        let (first, rest) = self.0.split_at(if self.starts_unknown() { UNKNOWN.len_utf8() } else { 0 });
        Self(format!("{first}{}", rest.replace(UNKNOWN, &WORD.to_string())).into())
    }

    /// As `path.normalize`. A `..` does not cancel a part that may be several folders.
    pub fn normalized(&self) -> Self {
        let mut segments: Vec<String> = Vec::new();
        for segment in self.0.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")) {
            let last = segments.last().map(String::as_str);
            if segment == ".." && last.is_some_and(|last| last.chars().eq([FILE])) {
                *segments.last_mut().expect("there is a last segment") = FOLDER.into();
            } else if segment == ".."
                && last.is_some_and(|last| last != ".." && !last.contains(|c| is_mark(c) && c != WORD))
            {
                segments.pop();
            } else {
                segments.push(segment.to_owned());
            }
        }
        let root = if self.0.starts_with('/') {
            "/"
        } else if segments.is_empty() {
            "."
        } else {
            ""
        };
        let slash = if self.0.ends_with('/') && !segments.is_empty() { "/" } else { "" };
        Self(format!("{root}{}{slash}", segments.join("/")).into())
    }

    /// As `path.dirname`.
    pub fn dirname(&self) -> Self {
        if self.0.ends_with(UNKNOWN) || self.0.starts_with(RESOLVED) && !self.0.ends_with("/package.json") {
            return Part::Unknown.into();
        }
        self.map(|text| format!("{text}/..")).normalized()
    }

    pub fn anchor(&self) -> Anchor {
        let mut characters = self.0.chars();
        let (first, rest) = (characters.next(), characters.as_str());
        let loose = |text: &str| Self(text.replace([FOLDER, FILE, CWD, RESOLVED], &UNKNOWN.to_string()).into());
        let below = || loose(&format!(".{rest}"));
        match first {
            Some(FILE) if rest.is_empty() => Anchor::File,
            Some(FOLDER) if rest.is_empty() || rest.starts_with(['/', UNKNOWN]) => Anchor::Folder(below()),
            Some(CWD) if rest.is_empty() || rest.starts_with('/') => Anchor::Cwd(below()),
            Some(RESOLVED) => Anchor::Resolved(loose(rest)),
            _ if self.0.is_ascii() => Anchor::None(self.clone()),
            _ => Anchor::None(loose(&self.0)),
        }
    }

    /// This relative pattern as a rooted one, seen from `folder`. `None` if it leaves the root.
    pub fn under(&self, folder: &str) -> Option<Self> {
        let relative = self.normalized();
        let (fixed, rest) = relative.0.split_at(relative.prefix().rfind('/').map_or(0, |slash| slash + 1));
        let base = path::join_within(folder, fixed)?;
        Some(Self(
            if relative.is_dynamic() { path::child(&base, rest) } else { path::join_within(&base, rest)? }.into(),
        ))
    }

    /// Whether some choice of the unknown parts gives `text`.
    pub fn fits(&self, text: &str) -> bool {
        if !text.starts_with(self.prefix()) || !text.ends_with(self.suffix()) {
            return false;
        }
        // `reached[i]`: the parts so far can give the first `i` bytes of the text.
        let text = text.as_bytes();
        let mut reached = vec![false; text.len() + 1];
        reached[0] = true;
        for character in self.0.chars() {
            if is_mark(character) {
                for at in 0..text.len() {
                    reached[at + 1] |= reached[at] && (character != WORD || text[at] != b'/');
                }
                continue;
            }
            for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                for at in (0..text.len()).rev() {
                    reached[at + 1] = reached[at] && text[at] == byte;
                }
                reached[0] = false;
            }
            if !reached.contains(&true) {
                return false;
            }
        }
        reached[text.len()]
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.0.is_ascii() {
            return out.write_str(&self.0);
        }
        let mut after_hole = false;
        for character in self.0.chars() {
            match character {
                UNKNOWN | WORD if after_hole => {}
                UNKNOWN | WORD => out.write_str("*")?,
                FOLDER => out.write_str("__dirname")?,
                FILE => out.write_str("__filename")?,
                CWD => out.write_str("process.cwd()")?,
                RESOLVED => {}
                _ => write!(out, "{character}")?,
            }
            after_hole = HOLES.contains(&character);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around(before: &str, part: Part, after: &str) -> Pattern {
        Pattern::concat(&[Pattern::text(before), part.into(), Pattern::text(after)])
    }

    #[test]
    fn only_an_unknown_part_crosses_folders() {
        assert!(around("/a/", Part::Unknown, ".node").fits("/a/b/c.node"));
        assert!(around("/a/", Part::Word, ".node").fits("/a/c.node"));
        assert!(!around("/a/", Part::Word, ".node").fits("/a/b/c.node"));
        assert!(!around("ab", Part::Unknown, "bc").fits("abc"));
    }

    #[test]
    fn climbing_keeps_what_it_cannot_cancel() {
        assert_eq!(around("", Part::Folder, "/a/../../b").normalized().to_string(), "__dirname/../b");
        assert_eq!(Pattern::from(Part::File).dirname(), Part::Folder.into());
        assert_eq!(around("../x/", Part::Unknown, ".js").under("/a/b").unwrap().to_string(), "/a/x/*.js");
        assert_eq!(Pattern::text("../../x").under("/a"), None);
    }

    #[test]
    fn scanned_text_cannot_forge_a_part() {
        assert!(Pattern::text("\u{fdd0}*").as_text().is_some());
    }
}

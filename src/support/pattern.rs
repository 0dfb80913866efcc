//! Strings that scanned code builds, in which some parts are unknown or depend on where the file lies.
//!
//! A pattern is stored as one string, with a marker character for each such part. Concatenation and path operations
//! are therefore ordinary string operations. The markers for unknown text are called holes.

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
    /// Only at the start of a pattern: the file that Node resolves the rest of the pattern to.
    Resolved,
    /// The user's home folder. It lies outside the input, so only an argument shows it; see [`Pattern::without_home`].
    Home,
}

const UNKNOWN: char = '\u{fdd0}';
const WORD: char = '\u{fdd1}';
const FOLDER: char = '\u{fdd2}';
const FILE: char = '\u{fdd3}';
const CWD: char = '\u{fdd4}';
const RESOLVED: char = '\u{fdd5}';
const HOME: char = '\u{fdd6}';
const HOLES: [char; 2] = [UNKNOWN, WORD];

fn is_marker(character: char) -> bool {
    (UNKNOWN..=HOME).contains(&character)
}

/// A sequence of plain text and [`Part`]s.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pattern(Arc<str>);

/// The place that a pattern starts from, together with the rest of the pattern.
#[derive(Debug, PartialEq, Eq)]
pub enum Anchor {
    /// The pattern starts from no known place. It is a specifier, a path or a URL as written.
    None(Pattern),
    Folder(Pattern),
    File,
    Cwd(Pattern),
    Resolved(Pattern),
}

impl From<Part> for Pattern {
    fn from(part: Part) -> Self {
        let marker = match part {
            Part::Unknown => UNKNOWN,
            Part::Word => WORD,
            Part::Folder => FOLDER,
            Part::File => FILE,
            Part::Cwd => CWD,
            Part::Resolved => RESOLVED,
            Part::Home => HOME,
        };
        Self(marker.to_string().into())
    }
}

impl Pattern {
    /// Returns a pattern of plain text. Any marker character in `text` becomes U+FFFD.
    pub fn text(text: &str) -> Self {
        if !text.is_ascii() && text.contains(is_marker) {
            Self(text.replace(is_marker, "\u{fffd}").into())
        } else {
            Self(text.into())
        }
    }

    /// Joins patterns. Holes that follow an unknown part are merged into it.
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

    /// Returns one pattern that matches every text that any of `patterns` matches.
    /// It is their common start and their common end, with an unknown part in between.
    pub fn covering(patterns: &[Self]) -> Self {
        let Some(first) = patterns.first() else { return Part::Unknown.into() };
        let shared_width = |(a, b): (char, char)| (a == b && !HOLES.contains(&a)).then(|| a.len_utf8());
        let (mut start, mut end) = (usize::MAX, usize::MAX);
        for other in patterns {
            start = start.min(first.0.chars().zip(other.0.chars()).map_while(shared_width).sum());
            end = end.min(first.suffix().chars().rev().zip(other.suffix().chars().rev()).map_while(shared_width).sum());
        }
        Self(format!("{}{UNKNOWN}{}", &first.0[..start], &first.0[first.0.len() - end..]).into())
    }

    /// Returns the text, or `None` if any part of the pattern is not plain text.
    pub fn as_text(&self) -> Option<&str> {
        (self.0.is_ascii() || !self.0.contains(is_marker)).then_some(&self.0)
    }

    /// Returns the length of the stored string in bytes.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Returns whether a part stays unknown even once the place of the file is known.
    pub fn is_dynamic(&self) -> bool {
        !self.0.is_ascii()
            && self.0.char_indices().any(|(at, marker)| HOLES.contains(&marker) || at > 0 && is_marker(marker))
    }

    /// Returns whether the pattern is dynamic, and nothing in it is known but its `/` separators.
    pub fn is_blank(&self) -> bool {
        self.is_dynamic()
            && self.0.chars().all(|character| is_marker(character) && character != FOLDER || character == '/')
    }

    /// Returns the plain text before the first [`Part`].
    pub fn prefix(&self) -> &str {
        self.0.split(is_marker).next().unwrap_or_default()
    }

    /// Returns the plain text after the last [`Part`].
    pub fn suffix(&self) -> &str {
        self.0.rsplit(is_marker).next().unwrap_or_default()
    }

    /// Yields the runs of plain text around the [`Part`]s, starting with the prefix. A run may be empty.
    pub fn pieces(&self) -> impl Iterator<Item = &str> {
        self.0.split(is_marker)
    }

    /// Changes the plain text and keeps the other parts, which `change` sees as single characters.
    pub fn map(&self, change: impl FnOnce(&str) -> String) -> Self {
        Self(change(&self.0).into())
    }

    /// Splits the pattern after its first `count` path segments. The second half starts with the `/`.
    pub fn split_segments(&self, count: usize) -> (Self, Self) {
        let at = self.0.match_indices('/').nth(count - 1).map_or(self.0.len(), |(at, _)| at);
        (Self(self.0[..at].into()), Self(self.0[at..].into()))
    }

    /// Returns whether the pattern starts with `/` or with a part that stands for an absolute path.
    pub fn is_absolute(&self) -> bool {
        self.0.starts_with(['/', FOLDER, FILE, CWD, RESOLVED, HOME])
    }

    /// Returns whether the pattern starts with [`Part::Unknown`].
    pub fn starts_unknown(&self) -> bool {
        self.0.starts_with(UNKNOWN)
    }

    /// Returns the pattern with each [`Part::Unknown`] narrowed to a [`Part::Word`], except for one at the very start.
    pub fn narrowed(&self) -> Self {
        let (first, rest) = self.0.split_at(if self.starts_unknown() { UNKNOWN.len_utf8() } else { 0 });
        Self(format!("{first}{}", rest.replace(UNKNOWN, &WORD.to_string())).into())
    }

    /// Returns the pattern with an unknown part in the place of the home folder.
    pub fn without_home(&self) -> Self {
        if self.0.is_ascii() { self.clone() } else { Self(self.0.replace(HOME, &UNKNOWN.to_string()).into()) }
    }

    /// Returns the number of letters and digits in the plain text.
    pub fn known_letters(&self) -> usize {
        self.0.chars().filter(|character| character.is_alphanumeric()).count()
    }

    /// Normalises the pattern as Node's `path.normalize` does. A `..` does not cancel a part that may be several folders.
    pub fn normalized(&self) -> Self {
        let can_cancel = |segment: &str| segment != ".." && !segment.contains(|c| is_marker(c) && c != WORD);
        let mut segments: Vec<String> = Vec::new();
        for segment in self.0.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")) {
            match (segment, segments.last_mut()) {
                ("..", Some(last)) if last.chars().eq([FILE]) => *last = FOLDER.into(),
                ("..", Some(last)) if can_cancel(last) => segments.truncate(segments.len() - 1),
                _ => segments.push(segment.to_owned()),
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

    /// Returns the parent folder, as Node's `path.dirname` does.
    pub fn dirname(&self) -> Self {
        if self.0.ends_with(UNKNOWN) || self.0.starts_with(RESOLVED) && !self.0.ends_with("/package.json") {
            return Part::Unknown.into();
        }
        self.map(|text| if text.is_empty() { String::new() } else { format!("{text}/..") }).normalized()
    }

    /// Splits off the place that the pattern starts from. Any such place later in the pattern becomes an unknown part.
    pub fn anchor(&self) -> Anchor {
        let mut characters = self.0.chars();
        let (first, rest) = (characters.next(), characters.as_str());
        let unanchored =
            |text: &str| Self(text.replace([FOLDER, FILE, CWD, RESOLVED, HOME], &UNKNOWN.to_string()).into());
        let below = || unanchored(&format!(".{rest}"));
        match first {
            Some(FILE) if rest.is_empty() => Anchor::File,
            Some(FOLDER) if rest.is_empty() || rest.starts_with(['/', UNKNOWN]) => Anchor::Folder(below()),
            Some(CWD) if rest.is_empty() || rest.starts_with('/') => Anchor::Cwd(below()),
            Some(RESOLVED) => Anchor::Resolved(unanchored(rest)),
            _ if self.0.is_ascii() => Anchor::None(self.clone()),
            _ => Anchor::None(unanchored(&self.0)),
        }
    }

    /// Returns this relative pattern as a rooted one, seen from `folder`, or `None` if it leaves the root.
    pub fn under(&self, folder: &str) -> Option<Self> {
        let relative = self.normalized();
        let (fixed, rest) = relative.0.split_at(relative.prefix().rfind('/').map_or(0, |slash| slash + 1));
        let base = path::join_within(folder, fixed)?;
        let rooted = if relative.is_dynamic() { path::child(&base, rest) } else { path::join_within(&base, rest)? };
        Some(Self(rooted.into()))
    }

    /// Returns whether the pattern matches `text` for some choice of its unknown parts.
    pub fn fits(&self, text: &str) -> bool {
        if !text.starts_with(self.prefix()) || !text.ends_with(self.suffix()) {
            return false;
        }
        // `reached[i]` says whether the pattern so far can match exactly the first `i` bytes of the text.
        let text = text.as_bytes();
        let mut reached = vec![false; text.len() + 1];
        reached[0] = true;
        for character in self.0.chars() {
            if is_marker(character) {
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
                HOME => out.write_str("~")?,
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

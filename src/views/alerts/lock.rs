//! The format of `node-scan.lock`: sorted lines, each of which starts with the name of a package.
//!
//! One line identifies each copy, as `name package version source integrity analysis`. Every other is `name kind value`. A word that
//! is empty is written `-`, and one that could be misread is written as a JSON string.

use super::baseline::Baseline;
use super::sources::Identity;
use crate::limits;
use crate::support::text;
use crate::views::Error;

const FIRST_LINE: &str = "# node-scan lock, format ";
const FORMAT: &str = "1";
const ADVICE: &str =
    "# This is the evidence that is accepted. `node-scan check --accept [package]` rewrites it; review its diff.";
const PACKAGE: &str = "package";
const ANALYSIS: &str = "analysis:";

/// Returns a text as one word of a line. Only the last word of a line may have plain spaces.
fn word(text: &str, is_last: bool) -> String {
    let has_spaces = text.trim() != text || !is_last && text.contains(char::is_whitespace);
    if text.is_empty() {
        "-".to_owned()
    } else if has_spaces
        || text == "-"
        || text.starts_with(['"', '#', '<', '=', '>', '|'])
        || text::escape_controls(text) != text
    {
        text::json(&text).trim_end().to_owned()
    } else {
        text.to_owned()
    }
}

/// Takes the next word from a line.
fn take_word(line: &mut &str, is_last: bool) -> Option<String> {
    let (word, length) = if line.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(line).into_iter::<String>();
        (strings.next()?.ok()?, strings.byte_offset())
    } else {
        let plain = if is_last { *line } else { line.split(char::is_whitespace).next()? };
        (if plain == "-" { String::new() } else { plain.to_owned() }, plain.len())
    };
    *line = line[length..].trim_start();
    if length == 0 || is_last && !line.is_empty() { None } else { Some(word) }
}

impl Baseline {
    /// Returns the text of `node-scan.lock`.
    pub fn to_lock(&self) -> String {
        let mut lines = Vec::new();
        for (name, accepted) in &self.packages {
            let name = word(name, false);
            for Identity { version, source, integrity, analysis } in &accepted.copies {
                let [version, source, integrity] = [version, source, integrity].map(|text| word(text, false));
                lines.push(format!("{name} {PACKAGE} {version} {source} {integrity} {ANALYSIS}{analysis}\n"));
            }
            for (kind, value) in &accepted.lines {
                lines.push(format!("{name} {} {}\n", word(kind, false), word(value, true)));
            }
        }
        lines.sort();
        format!("{FIRST_LINE}{FORMAT}\n{ADVICE}\n{}", lines.concat())
    }

    /// Reads the bytes of `node-scan.lock`. Its lines may be in any order, and may repeat. `file` is the name that errors use for it.
    pub fn from_lock(bytes: &[u8], file: &str) -> Result<Self, Error> {
        if bytes.len() as u64 > limits::LOCK_BYTES {
            return Err(Error(format!(
                "{file} is over the limit of {} bytes; check parts of the tree",
                limits::LOCK_BYTES
            )));
        }
        let text = text::decode(bytes);
        let mut baseline = Self::default();
        let lines = (1..).zip(text.lines().map(str::trim));
        match lines.clone().find_map(|(_, line)| line.strip_prefix(FIRST_LINE)) {
            Some(FORMAT) => {}
            Some(_) => {
                return Err(Error(format!("{file} has a format that this release does not read; upgrade node-scan")));
            }
            None => {
                return Err(Error(format!(
                    "{file} is no lock of node-scan; remove it, and run `node-scan check --accept`"
                )));
            }
        }
        for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with(['<', '=', '>', '|']) {
                return Err(Error(format!(
                    "{file}:{number}: this is the mark of a merge conflict; remove the marks, and keep both sides"
                )));
            }
            baseline
                .add_line(line)
                .ok_or_else(|| Error(format!("{file}:{number}: this line is damaged; restore or remove it")))?;
        }
        Ok(baseline)
    }

    fn add_line(&mut self, mut line: &str) -> Option<()> {
        let (name, kind) = (take_word(&mut line, false)?, take_word(&mut line, false)?);
        let accepted = self.packages.entry(name).or_default();
        if kind == PACKAGE {
            let [version, source, integrity] = [(); 3].map(|()| take_word(&mut line, false));
            let analysis = line.strip_prefix(ANALYSIS)?.parse().ok()?;
            accepted.copies.insert(Identity { version: version?, source: source?, integrity: integrity?, analysis });
        } else {
            accepted.lines.insert((kind, take_word(&mut line, true)?));
        }
        Some(())
    }
}

//! Changes the image of some stages of a Dockerfile, and no other byte.
//!
//! If the image comes from a variable, each default that might give the new image is tried. The result is parsed again
//! to see that the right stages changed, and no others.

use std::ops::Range;

use super::reference::Reference;
use crate::formats::dockerfile::{self, Stage, Written};
use crate::support::text;

/// Returns whether an instruction of the Dockerfile `text` has this keyword.
pub(super) fn has_keyword(text: &str, instruction: &Written, keyword: &str) -> bool {
    text[instruction.keyword.clone()].eq_ignore_ascii_case(keyword)
}

/// Returns the image that each stage starts from, or `None` if the file does not parse.
fn images(bytes: &[u8]) -> Option<Vec<String>> {
    Some(dockerfile::stages(&text::decode(bytes)).ok()?.into_iter().map(|stage| stage.image).collect())
}

/// Returns each text that turns `old` into `new` when it replaces one occurrence of `value`.
fn substitutes<'n>(old: &str, value: &str, new: &'n str) -> Vec<&'n str> {
    let substitute = |start: usize| new.strip_prefix(&old[..start])?.strip_suffix(&old[start + value.len()..]);
    old.match_indices(value).filter_map(|(start, _)| substitute(start)).filter(|text| !text.is_empty()).collect()
}

/// Returns the spans of the defaults that may be changed for the image at `span`.
/// These are the default of each `ARG` that no stage declares again, and each `${NAME:-default}` in the image itself.
fn changeable_defaults(text: &str, span: Range<usize>) -> Option<Vec<Range<usize>>> {
    let instructions = dockerfile::instructions(text).ok()?;
    let in_stages = instructions.iter().skip_while(|instruction| !has_keyword(text, instruction, "from"));
    let arguments = in_stages.filter(|instruction| has_keyword(text, instruction, "arg"));
    let redeclared: Vec<_> = arguments.flat_map(|arg| text[arg.arguments.clone()].split_whitespace()).collect();
    let of_arguments = dockerfile::defaults(text).into_iter().rev().filter(|(name, _)| !redeclared.contains(name));
    let mut defaults: Vec<_> = of_arguments.map(|(_, default)| default).collect();
    for (offset, sign) in text[span.clone()].match_indices(":-") {
        let start = span.start + offset + sign.len();
        if let Some(length) = text[start..span.end].find('}') {
            defaults.push(start..start + length);
        }
    }
    defaults.retain(|default| !default.is_empty());
    Some(defaults)
}

/// Changes one default so that the stage `index`, whose image is written at `span`, gets the image `new`.
/// Returns `None` if no default does that without also changing a stage that is not among `moves`.
fn change_default(bytes: &[u8], index: usize, span: Range<usize>, new: &str, moves: &[usize]) -> Option<Vec<u8>> {
    let text = text::decode(bytes);
    let before = images(bytes)?;
    for default in changeable_defaults(&text, span)? {
        for value in substitutes(&before[index], &text[default.clone()], new) {
            let changed = text::splice(bytes, default.clone(), value);
            let Some(after) = images(&changed) else { continue };
            let is_allowed = |stage| after[stage] == before[stage] || after[stage] == new && moves.contains(&stage);
            if after[index] == new && (0..after.len().min(before.len())).all(is_allowed) {
                return Some(changed);
            }
        }
    }
    None
}

/// Gives the stages in `moves` the image `new`, or returns `None` if that would change another stage.
/// Returns the new file, and the lines on which a variable had to be replaced by the image's literal name.
pub(super) fn rewrite(bytes: &[u8], moves: &[usize], new: &Reference) -> Option<(Vec<u8>, Vec<usize>)> {
    let before = images(bytes)?;
    let mut bytes = bytes.to_vec();
    let mut literal_lines = Vec::new();
    let is_new = |image: &str| image == new.spelled_as(image);
    for &index in moves.iter().rev() {
        let text = text::decode(&bytes);
        let Stage { image, span, line, .. } = dockerfile::stages(&text).ok()?.swap_remove(index);
        // A default that was changed for another stage may have moved this one too.
        if is_new(&image) {
            continue;
        }
        if text[span.clone()].contains('$') {
            if let Some(changed) = change_default(&bytes, index, span.clone(), &new.spelled_as(&image), moves) {
                bytes = changed;
                continue;
            }
            literal_lines.push(line);
        }
        bytes = text::splice(&bytes, span, &new.to_string());
    }
    let after = images(&bytes)?;
    let is_right = |index| if moves.contains(&index) { is_new(&after[index]) } else { after[index] == before[index] };
    (after.len() == before.len() && (0..after.len()).all(is_right)).then_some((bytes, literal_lines))
}

//! Changes the image of some stages, and no other byte.

use std::ops::Range;

use super::reference::Reference;
use crate::formats::dockerfile::{self, Stage};
use crate::support::text;

/// The image that each stage starts from.
fn images(bytes: &[u8]) -> Option<Vec<String>> {
    Some(dockerfile::stages(&text::decode(bytes)).ok()?.into_iter().map(|stage| stage.image).collect())
}

/// What `new` has in place of `value` in `old`, where all around that is the same.
fn stand_ins<'n>(old: &str, value: &str, new: &'n str) -> Vec<&'n str> {
    let around = old.match_indices(value).map(|(start, _)| (&old[..start], &old[start + value.len()..]));
    around
        .filter_map(|(before, after)| new.strip_prefix(before)?.strip_suffix(after))
        .filter(|it| !it.is_empty())
        .collect()
}

/// Changes the one default that gives the stage its new image: that in `${NAME:-default}`, or of an `ARG` that only `FROM` uses.
fn by_argument(bytes: &[u8], index: usize, span: Range<usize>, new: &str, moves: &[usize]) -> Option<Vec<u8>> {
    let (text, before) = (text::decode(bytes), images(bytes)?);
    let all = dockerfile::instructions(&text).ok()?;
    let is_named = |name: &str| {
        all.iter().skip_while(|it| !text[it.keyword.clone()].eq_ignore_ascii_case("from")).any(|it| {
            text[it.keyword.clone()].eq_ignore_ascii_case("arg")
                && text[it.arguments.clone()].split_whitespace().any(|word| word == name)
        })
    };
    let defaults =
        dockerfile::defaults(&text).into_iter().rev().filter(|(name, span)| !is_named(name) && !span.is_empty());
    let inline = text[span.clone()].match_indices(":-").filter_map(|(at, _)| {
        Some(("", span.start + at + 2..span.start + at + text[span.start + at..span.end].find('}')?))
    });
    let choices =
        defaults.chain(inline.filter(|(_, span)| !span.is_empty())).flat_map(|(_, span): (_, Range<usize>)| {
            stand_ins(&before[index], &text[span.clone()], new)
                .into_iter()
                .map(move |value| text::splice(bytes, span.clone(), value))
        });
    choices.into_iter().find(|changed| {
        images(changed).is_some_and(|after| {
            after[index] == new
                && after
                    .iter()
                    .zip(&before)
                    .enumerate()
                    .all(|(other, (now, was))| now == was || now == new && moves.contains(&other))
        })
    })
}

/// The new text, and the lines of the stages that lose their variables.
pub(super) fn rewrite(bytes: &[u8], moves: &[usize], new: &Reference) -> Option<(Vec<u8>, Vec<usize>)> {
    let (mut bytes, mut literal, before) = (bytes.to_vec(), Vec::new(), images(bytes)?);
    let is_new = |image: &str| image == new.spelled_as(image);
    for &index in moves.iter().rev() {
        let text = text::decode(&bytes);
        let Stage { image, span, line, .. } = dockerfile::stages(&text).ok()?.swap_remove(index);
        let has_variable = text[span.clone()].contains('$');
        if !is_new(&image) {
            let changed = has_variable
                .then(|| by_argument(&bytes, index, span.clone(), &new.spelled_as(&image), moves))
                .flatten();
            literal.extend((has_variable && changed.is_none()).then_some(line));
            bytes = changed.unwrap_or_else(|| text::splice(&bytes, span, &new.to_string()));
        }
    }
    let after = images(&bytes).filter(|after| after.len() == before.len())?;
    (0..after.len())
        .all(|index| if moves.contains(&index) { is_new(&after[index]) } else { after[index] == before[index] })
        .then_some((bytes, literal))
}

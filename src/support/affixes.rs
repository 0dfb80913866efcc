//! Finds, among many keys of the form `start*end`, those that match a text, without trying each key.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

/// Values that are filed under a start and an end. The time of a lookup grows with the text, and not with the number of
/// keys.
#[derive(Clone, Debug)]
pub struct Affixes<T>(ByText<ByText<Vec<T>>>);

/// A map that knows the lengths of its keys, so that only those slices of a text need to be looked up.
#[derive(Clone, Debug, Default)]
struct ByText<T> {
    values: FxHashMap<String, T>,
    lengths: BTreeSet<usize>,
}

impl<T: Default> ByText<T> {
    fn entry(&mut self, key: &str) -> &mut T {
        self.lengths.insert(key.len());
        self.values.entry(key.to_owned()).or_default()
    }

    /// Yields the lengths of the keys that have at most `most` bytes, the longest first.
    fn lengths(&self, most: usize) -> impl Iterator<Item = usize> {
        self.lengths.range(..=most).rev().copied()
    }
}

impl<T> Default for Affixes<T> {
    fn default() -> Self {
        Self(ByText::default())
    }
}

impl<T> Affixes<T> {
    pub fn insert(&mut self, start: &str, end: &str, value: T) {
        self.0.entry(start).entry(end).push(value);
    }

    /// Yields each value whose start and end surround `text`, with the part of the text between the two. Longer starts
    /// come first, and within one start longer ends.
    pub fn matching<'a, 't>(&'a self, text: &'t str) -> impl Iterator<Item = (&'a T, &'t str)> {
        let by_start = self.0.lengths(text.len()).filter_map(move |length| {
            let (start, rest) = text.split_at_checked(length)?;
            Some((self.0.values.get(start)?, rest))
        });
        let by_end = by_start.flat_map(|(ends, rest)| {
            ends.lengths(rest.len()).filter_map(move |length| {
                let (between, end) = rest.split_at_checked(rest.len() - length)?;
                Some((ends.values.get(end)?, between))
            })
        });
        by_end.flat_map(|(values, between)| values.iter().map(move |value| (value, between)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_key_comes_first_and_its_two_ends_do_not_overlap() {
        let mut keys = Affixes::default();
        for key in ["*", "a*", "ab*", "a*.js", "ab*b", "b*"] {
            let (start, end) = key.split_once('*').unwrap();
            keys.insert(start, end, key);
        }
        let found = |text| keys.matching(text).map(|(key, star)| format!("{key}={star}")).collect::<Vec<_>>();
        assert_eq!(found("abc.js"), ["ab*=c.js", "a*.js=bc", "a*=bc.js", "*=abc.js"]);
        assert_eq!(found("ab"), ["ab*=", "a*=b", "*=ab"]);
        assert_eq!(found("éé"), ["*=éé"]);
    }
}

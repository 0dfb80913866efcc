//! The values of a rule's keys. Each is checked as it is read, so that an error has its line.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use globset::{Glob, GlobBuilder, GlobMatcher};
use node_semver::{Range, Version};
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

use crate::record::Code;
use crate::support::path;
use crate::views::{Capability, Need, PackageRef, Target};

/// One string, or a list of them.
pub(super) struct Many<T>(Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for Many<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> Many<T> {
    /// A key that is left out fits everything.
    pub fn fits(&self, holds: impl Fn(&T) -> bool) -> bool {
        self.is_empty() || self.iter().any(holds)
    }
}

/// Reads a string, and fails inside the deserializer, which knows where the string stands.
struct Word<T>(PhantomData<T>);

impl<T: FromStr<Err = String>> Visitor<'_> for Word<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<T, E> {
        word.parse().map_err(E::custom)
    }
}

impl<'de, T: FromStr<Err = String>> de::DeserializeSeed<'de> for Word<T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de, T: FromStr<Err = String>> Visitor<'de> for Many<T> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string or a list of strings")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Self, E> {
        Word(PhantomData).visit_str(word).map(|value| Self(vec![value]))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(value) = list.next_element_seed(Word(PhantomData))? {
            self.0.push(value);
        }
        // Read as a key that is left out, it would widen the rule to everything.
        if self.is_empty() {
            Err(de::Error::custom("this list is empty; fill it, or remove the key or the rule"))
        } else {
            Ok(self)
        }
    }
}

impl<'de, T: FromStr<Err = String>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

/// One value, or `*` for all.
pub(super) struct Any<T>(Option<T>);

impl<T: PartialEq> Any<T> {
    pub fn one(&self) -> Option<&T> {
        self.0.as_ref()
    }

    pub fn holds(&self, value: &T) -> bool {
        self.one().is_none_or(|one| one == value)
    }
}

fn any<T>(word: &str, one: impl FnOnce(&str) -> Result<T, String>) -> Result<Any<T>, String> {
    (word != "*").then(|| one(word)).transpose().map(Any)
}

impl FromStr for Any<Capability> {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let all = || Capability::ALL.iter().map(Capability::to_string).collect::<Vec<_>>().join(", ");
        any(word, |word| {
            Capability::named(word)
                .ok_or_else(|| format!("unknown capability \"{word}\", expected \"*\" or one of {}", all()))
        })
    }
}

impl FromStr for Any<Code> {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        any(word, |word| {
            Code::parse(word).ok_or_else(|| {
                format!("unknown diagnostic \"{word}\", expected \"*\" or a code such as {}", Code::ParseFailed)
            })
        })
    }
}

impl FromStr for Any<Target> {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        any(word, |word| word.parse::<Target>().map_err(|error| error.0))
    }
}

/// One scope, or `None` for all that production may hold.
pub(super) struct ScopeWord(Option<Need>);

impl FromStr for ScopeWord {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let one = || {
            Need::parse(word).ok_or_else(|| {
                format!("unknown scope \"{word}\", expected production, runtime, optional, dev or unknown")
            })
        };
        (word != "production").then(one).transpose().map(Self)
    }
}

impl ScopeWord {
    pub fn holds(&self, need: Need) -> bool {
        self.0.map_or(need.is_production(), |scope| scope == need)
    }

    pub fn may_hold(&self, need: Need) -> bool {
        self.holds(need) || need == Need::Unknown && self.0 != Some(Need::Dev)
    }
}

/// A glob for a file: from the input's root if it starts with `/` or goes through `node_modules`, else from the package's folder.
pub(super) struct PathPattern {
    glob: GlobMatcher,
    rooted: bool,
}

impl FromStr for PathPattern {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let glob = GlobBuilder::new(word.trim_start_matches("./").trim_matches('/')).literal_separator(true).build();
        Ok(Self { glob: glob.map_err(|error| error.to_string())?.compile_matcher(), rooted: word.starts_with('/') })
    }
}

impl PathPattern {
    /// A folder stands for all that is in it.
    pub fn holds(&self, file: &str, package: &str) -> bool {
        let from = |base| {
            path::ancestors(file).map_while(|place| path::below(base, place)).any(|inner| self.glob.is_match(inner))
        };
        from(if self.rooted { "/" } else { package }) || self.glob.glob().glob().contains("node_modules/") && from("/")
    }
}

/// A name or a glob, with or without `@` and a range as npm writes it.
pub(crate) struct PackagePattern {
    pub written: String,
    name: Name,
    range: Option<Range>,
}

enum Name {
    Exact(String),
    Glob(GlobMatcher),
}

const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

impl FromStr for PackagePattern {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let at = word.match_indices('@').map(|(at, _)| at).find(|&at| at > 0 && !word[..at].ends_with(['\\', '/']));
        let (name, range) = at.map_or((word, None), |at| (&word[..at], Some(&word[at + 1..])));
        if !name.contains('\\')
            && (name.is_empty()
                || name.contains(|character: char| character.is_whitespace() || ",^=".contains(character))
                    && !name.contains('{'))
        {
            return Err(format!("\"{word}\" is no package; write name or name@range, and several as a list"));
        }
        if name.starts_with('@') && !name.contains('/') && !name.contains(SPECIAL) {
            return Err(format!("\"{word}\" is only a scope; write \"{name}/*\""));
        }
        let name = match name.contains(SPECIAL) {
            true => Name::Glob(Glob::new(name).map_err(|error| error.to_string())?.compile_matcher()),
            false => Name::Exact(name.to_owned()),
        };
        Ok(Self {
            written: word.to_owned(),
            name,
            range: range.filter(|range| *range != "*").map(parse_range).transpose()?,
        })
    }
}

fn parse_range(range: &str) -> Result<Range, String> {
    crate::formats::manifest::range::parse(range)
        .ok_or_else(|| format!("\"{range}\" is no range of versions; write one as npm does, such as ^1.2.0 or >=1 <3"))
}

impl PackagePattern {
    /// A pattern that fits this name alone, whatever is in it.
    pub fn escape(name: &str) -> String {
        let is_special = |at: usize, character: char| {
            SPECIAL.contains(&character)
                || character.is_whitespace()
                || ",^=".contains(character)
                || character == '@' && (at > 0 || !name.contains('/'))
        };
        name.char_indices()
            .flat_map(|(at, character)| is_special(at, character).then_some('\\').into_iter().chain([character]))
            .collect()
    }

    fn names(&self, other: &str, any_case: bool) -> bool {
        match &self.name {
            Name::Exact(name) => name == other || any_case && name.eq_ignore_ascii_case(other),
            Name::Glob(glob) => glob.is_match(other),
        }
    }

    /// Whether it may fit a package of which only the name is known.
    pub fn may_name(&self, name: &str) -> bool {
        self.names(name, true)
    }

    /// Whether the name fits, and the version if that can be told.
    fn test(
        &self,
        package: &PackageRef,
        any_case: bool,
        version: impl FnOnce(&Range, Version) -> bool,
    ) -> Option<bool> {
        let named = self.names(&package.name, any_case);
        match &self.range {
            Some(range) if named => Some(version(range, Version::parse(package.version.as_deref()?).ok()?)),
            _ => Some(named),
        }
    }

    pub fn holds(&self, package: &PackageRef) -> bool {
        self.test(package, false, |range, version| range.satisfies(&version)) == Some(true)
    }

    /// Also where the name differs in case, or the version is not known, or is a prerelease of one in the range.
    pub fn may_hold(&self, package: &PackageRef) -> bool {
        let fits = |range: &Range, version: Version| {
            let exactly = Range::parse(version.to_string());
            range.satisfies(&version)
                || version.is_prerelease() && exactly.is_ok_and(|exactly| range.allows_any(&exactly))
        };
        self.test(package, true, fits) != Some(false)
    }
}

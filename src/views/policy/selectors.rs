//! The values that the keys of a rule can have.
//!
//! Each value is checked while the TOML is deserialised, so that an error carries the line of the value.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use globset::{Glob, GlobBuilder, GlobMatcher};
use node_semver::{Range, Version};
use serde::de::{self, Deserializer, SeqAccess, Visitor};

use crate::formats::manifest::range;
use crate::record::Code;
use crate::support::path;
use crate::views::{Capability, Error, Need, PackageRef, Reachability, Target};

/// The reason why a string is not a valid value of its key.
#[derive(Debug, thiserror::Error)]
pub(super) enum SelectorError {
    #[error("unknown capability \"{0}\", expected \"*\" or one of {all}", all = all_capabilities())]
    Capability(String),
    #[error("unknown diagnostic \"{0}\", expected \"*\" or a code such as {code}", code = Code::ParseFailed)]
    Diagnostic(String),
    #[error("unknown scope \"{0}\", expected production, runtime, optional, dev or unknown")]
    Scope(String),
    #[error("unknown reach \"{0}\", expected called, possible, unreached or not-loaded")]
    Reach(String),
    #[error("\"{0}\" is no package; write name or name@range, and several as a list")]
    Package(String),
    #[error("\"{word}\" is only a scope; write \"{scope}/*\"")]
    BareNpmScope { word: String, scope: String },
    #[error("\"{0}\" is no range of versions; write one as npm does, such as ^1.2.0 or >=1 <3")]
    Range(String),
    #[error(transparent)]
    Target(#[from] Error),
    #[error(transparent)]
    Glob(#[from] globset::Error),
}

fn all_capabilities() -> String {
    Capability::ALL.iter().map(Capability::to_string).collect::<Vec<_>>().join(", ")
}

/// A value that a rule writes as a string.
pub(super) trait Selector: Sized {
    fn from_word(word: &str) -> Result<Self, SelectorError>;
}

/// Deserialises the value of a key, which is one string or a list of strings.
pub(super) fn one_or_many<'de, D: Deserializer<'de>, T: Selector>(deserializer: D) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_any(Many(Vec::new()))
}

/// The visitor of [`one_or_many`], with the values that it has read so far.
struct Many<T>(Vec<T>);

/// Deserialises one string as a selector. It fails inside the deserializer, which knows the string's position.
struct Word<T>(PhantomData<T>);

impl<T: Selector> Visitor<'_> for Word<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<T, E> {
        T::from_word(word).map_err(E::custom)
    }
}

impl<'de, T: Selector> de::DeserializeSeed<'de> for Word<T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de, T: Selector> Visitor<'de> for Many<T> {
    type Value = Vec<T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string or a list of strings")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Vec<T>, E> {
        Word(PhantomData).visit_str(word).map(|value| vec![value])
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Vec<T>, A::Error> {
        while let Some(value) = list.next_element_seed(Word(PhantomData))? {
            self.0.push(value);
        }
        // An empty list would look like an absent key, and so make the rule match everything.
        if self.0.is_empty() {
            return Err(de::Error::custom("this list is empty; fill it, or remove the key or the rule"));
        }
        Ok(self.0)
    }
}

/// One value, or `None` for `*`, which matches all values.
pub struct Any<T>(pub Option<T>);

impl<T: PartialEq> Any<T> {
    /// Returns the value, or `None` for `*`.
    pub fn one(&self) -> Option<&T> {
        self.0.as_ref()
    }

    pub fn matches(&self, value: &T) -> bool {
        self.one().is_none_or(|one| one == value)
    }
}

impl<T: Selector> Selector for Any<T> {
    fn from_word(word: &str) -> Result<Self, SelectorError> {
        Ok(Self(if word == "*" { None } else { Some(T::from_word(word)?) }))
    }
}

impl Selector for String {
    fn from_word(word: &str) -> Result<Self, SelectorError> {
        Ok(word.to_owned())
    }
}

impl Selector for Capability {
    fn from_word(word: &str) -> Result<Self, SelectorError> {
        Self::named(word).ok_or_else(|| SelectorError::Capability(word.to_owned()))
    }
}

impl Selector for Code {
    fn from_word(word: &str) -> Result<Self, SelectorError> {
        Self::parse(word).ok_or_else(|| SelectorError::Diagnostic(word.to_owned()))
    }
}

impl Selector for Reachability {
    fn from_word(word: &str) -> Result<Self, SelectorError> {
        Self::parse(word).filter(|state| *state != Self::Unknown).ok_or_else(|| SelectorError::Reach(word.to_owned()))
    }
}

impl Selector for Target {
    fn from_word(word: &str) -> Result<Self, SelectorError> {
        Ok(word.parse()?)
    }
}

/// One scope, or `None` for `production`, which matches all scopes but `dev`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ScopeWord(Option<Need>);

impl Selector for ScopeWord {
    fn from_word(word: &str) -> Result<Self, SelectorError> {
        match Need::parse(word) {
            None if word != "production" => Err(SelectorError::Scope(word.to_owned())),
            scope => Ok(Self(scope)),
        }
    }
}

impl ScopeWord {
    pub fn matches(&self, need: Need) -> bool {
        self.0.map_or(need.is_production(), |scope| scope == need)
    }

    /// Returns whether the scope matches, or is unknown and so may be any scope but `dev`.
    pub fn may_match(&self, need: Need) -> bool {
        self.matches(need) || need == Need::Unknown && self.0 != Some(Need::Dev)
    }
}

/// A glob for files. It is relative to the package's folder, or to the input's root if it starts with `/`. A glob that
/// goes through `node_modules` is tried from both.
pub(super) struct PathPattern {
    glob: GlobMatcher,
    rooted: bool,
}

impl Selector for PathPattern {
    fn from_word(word: &str) -> Result<Self, SelectorError> {
        let glob = GlobBuilder::new(word.trim_start_matches("./").trim_matches('/')).literal_separator(true).build();
        Ok(Self { glob: glob?.compile_matcher(), rooted: word.starts_with('/') })
    }
}

/// Returns the plain text at the start and at the end of a glob, which every text that it matches has there too.
fn fixed_ends(glob: &str) -> (&str, &str) {
    match (glob.find(GLOB_SYNTAX), glob.rfind(GLOB_SYNTAX)) {
        // A `**` may stand for no folder at all, and then takes a slash with it.
        (Some(first), Some(last)) => (glob[..first].trim_end_matches('/'), glob[last + 1..].trim_start_matches('/')),
        _ => (glob, ""),
    }
}

impl PathPattern {
    /// Returns a value that is equal for patterns that are written alike.
    pub fn identity(&self) -> (bool, &str) {
        (self.rooted, self.glob.glob().glob())
    }

    /// Returns a start and an end that every matching path has.
    pub fn fixed_ends(&self) -> (&str, &str) {
        fixed_ends(self.glob.glob().glob())
    }

    /// Returns whether the glob matches `file` or a folder above it. `package` is the folder of the file's package.
    pub fn matches(&self, file: &str, package: &str) -> bool {
        let matches_from = |base| {
            path::ancestors(file).map_while(|place| path::below(base, place)).any(|inner| self.glob.is_match(inner))
        };
        matches_from(if self.rooted { "/" } else { package })
            || self.glob.glob().glob().contains("node_modules/") && matches_from("/")
    }
}

/// A package name or a glob, optionally followed by `@` and a version range in npm's syntax.
pub(crate) struct PackagePattern {
    /// The pattern as the user wrote it.
    pub written: String,
    name: Name,
    range: Option<Range>,
}

enum Name {
    Exact(String),
    Glob(GlobMatcher),
}

/// The characters that make a name a glob.
const GLOB_SYNTAX: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// Returns whether a character in a name suggests that a list or a range was written in the wrong way.
fn is_stray(character: char) -> bool {
    character.is_whitespace() || ",^=".contains(character)
}

impl Selector for PackagePattern {
    fn from_word(word: &str) -> Result<Self, SelectorError> {
        // An `@` starts the range, unless it starts an npm scope or is escaped.
        let at = word.match_indices('@').map(|(at, _)| at).find(|&at| at > 0 && !word[..at].ends_with(['\\', '/']));
        let (name, range) = at.map_or((word, "*"), |at| (&word[..at], &word[at + 1..]));
        if name.is_empty() || name.contains(is_stray) && !name.contains(['\\', '{']) {
            return Err(SelectorError::Package(word.to_owned()));
        }
        let name = if name.contains(GLOB_SYNTAX) {
            Name::Glob(Glob::new(name)?.compile_matcher())
        } else if name.starts_with('@') && !name.contains('/') {
            return Err(SelectorError::BareNpmScope { word: word.to_owned(), scope: name.to_owned() });
        } else {
            Name::Exact(name.to_owned())
        };
        let range = match range {
            "*" => None,
            _ => Some(range::parse(range).ok_or_else(|| SelectorError::Range(range.to_owned()))?),
        };
        Ok(Self { written: word.to_owned(), name, range })
    }
}

/// Parses a pattern from the command line.
impl FromStr for PackagePattern {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self, Error> {
        Self::from_word(word).map_err(|error| Error(error.to_string()))
    }
}

impl PackagePattern {
    /// Returns a pattern that matches exactly this name, whatever characters it has.
    pub fn escape(name: &str) -> String {
        let mut pattern = String::new();
        for (at, character) in name.char_indices() {
            let starts_npm_scope = at == 0 && name.contains('/');
            if GLOB_SYNTAX.contains(&character) || is_stray(character) || character == '@' && !starts_npm_scope {
                pattern.push('\\');
            }
            pattern.push(character);
        }
        pattern
    }

    /// Returns a start and an end that every matching name has, in some letter case.
    pub(super) fn fixed_ends(&self) -> (&str, &str) {
        match &self.name {
            Name::Exact(name) => (name, ""),
            Name::Glob(glob) => fixed_ends(glob.glob().glob()),
        }
    }

    fn matches_name(&self, other: &str, any_case: bool) -> bool {
        match &self.name {
            Name::Exact(name) => name == other || any_case && name.eq_ignore_ascii_case(other),
            Name::Glob(glob) => glob.is_match(other),
        }
    }

    /// Returns whether the pattern may match a package of which only the name is known.
    pub fn may_name(&self, name: &str) -> bool {
        self.matches_name(name, true)
    }

    /// Returns whether the package is known to match. With a range, that needs a valid version.
    pub fn matches(&self, package: &PackageRef) -> bool {
        let in_range = |range: &Range| version_of(package).is_some_and(|version| range.satisfies(&version));
        self.matches_name(&package.name, false) && self.range.as_ref().is_none_or(in_range)
    }

    /// Returns whether the package may match. Beyond [`Self::matches`], this accepts a name in other letter case, an
    /// unknown version, any of the versions that fit a bundled package's code, and a prerelease within the range.
    pub fn may_match(&self, package: &PackageRef) -> bool {
        let fits = |range: &Range, version: &str| {
            let Ok(version) = Version::parse(version) else { return true };
            range.satisfies(&version)
                || version.is_prerelease() && Range::parse(version.to_string()).is_ok_and(|one| range.allows_any(&one))
        };
        let may_be_in_range = |range: &Range| {
            let mut versions = package.version.iter().chain(&package.versions).peekable();
            versions.peek().is_none() || versions.any(|version| fits(range, version))
        };
        self.matches_name(&package.name, true) && self.range.as_ref().is_none_or(may_be_in_range)
    }
}

fn version_of(package: &PackageRef) -> Option<Version> {
    Version::parse(package.version.as_deref()?).ok()
}

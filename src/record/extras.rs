//! The fields of a line that its record struct has no room for.
//!
//! The record structs are closed: users build and destructure them, so a new field would break their code. New fields go
//! into [`Extras`] instead. On the wire there is no difference, as both are flattened into one JSON object. To add a
//! field, add a row to the `extras!` table below. Writing, reading, the validator and the JSON Schema all follow from it.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer, StringDeserializer};
use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::edge::{ArgumentSite, Position};

/// Defines [`Extras`] from rows of the form `"jsonKey" => field: Type`.
macro_rules! extras {
    ($($(#[$doc:meta])* $key:literal => $field:ident: $type:ty,)*) => {
        /// The further fields of a record. Later releases add to them.
        ///
        /// They follow the record's own fields in the same JSON line, in the order in which they are declared here. A
        /// field that has its default value is left out. Each field says which records it applies to.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
        #[non_exhaustive]
        pub struct Extras {
            $($(#[$doc])* #[serde(rename = $key, default, skip_serializing_if = "is_default")] pub $field: $type,)*
        }

        impl Extras {
            /// Reads the next value of `map` if `key` names one of these fields, and returns whether it does.
            fn read_field<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<bool, A::Error> {
                match key {
                    $($key => self.$field = map.next_value()?,)*
                    _ => return Ok(false),
                }
                Ok(true)
            }
        }
    };
}

// The order of the rows is part of the output, so new rows go last. A key must differ from the keys of every record
// struct, which a test checks.
extras! {
    /// On the summary: a number that rises with each release that sees more in the same bytes. Absent means 1.
    "analysis" => analysis: Option<u32>,
    /// On a diagnostic about a file that may hold code which was not analysed: the SHA-256 of that file.
    "fileSha256" => file_sha256: Option<String>,
    /// On a dependency: the files that its `main` or `exports` names although they are named as tests or examples.
    "offeredTestFiles" => offered_test_files: Vec<String>,
    /// On a native component: the newest `GLIBCXX` version that a symbol asks of libstdc++.
    "glibcxxMin" => glibcxx_min: Option<String>,
    /// On a bundled package without `version`: the versions of the reference that fit its code best, the lowest first.
    "versions" => versions: Vec<String>,
    /// On a package that is known by its code: the reference that knows it, which is `installed`, `index` or `built-in`.
    "reference" => reference: Option<String>,
    /// On a package that is known by its code: the number of bytes in its `parts`.
    "bundledBytes" => bundled_bytes: Option<u64>,
    /// On a package that is known by its code: where that code lies in the bundle, in the order of the text.
    "parts" => parts: Vec<Span>,
    /// On a package that is known by its code: the packages that its own published build holds, and that so came with it.
    "embeds" => embeds: Vec<Embedded>,
    /// On a bundle: its size in bytes.
    "fileBytes" => file_bytes: Option<u64>,
    /// On a bundle: the share of its bytes that lie in the `parts` of some package, from 0 to 1.
    "accountedShare" => accounted_share: Option<f64>,
    /// On an edge from a bundle: the bundled packages in whose code it lies.
    "inPackages" => in_packages: Vec<InPackage>,
    /// On an edge with `inPackages`: the first of its places that lie in none of them.
    "ownEvidence" => own_evidence: Vec<Position>,
    /// On an obfuscated file: the place of the first sign, and how many uses of its tables of strings were decoded.
    "obfuscation" => obfuscation: Option<Obfuscated>,
    /// On an edge that starts a process or uses the network: the first of its calls that run as the file loads.
    "atLoad" => at_load: Vec<Position>,
    /// On an edge that evaluates code: each of its calls is given a literal, whose code was analysed with the file.
    "constantCode" => constant_code: bool,
    /// On an import edge: the URLs that the code gives to the functions of the module, each with the place of the call.
    "urls" => urls: Vec<ArgumentSite>,
    /// On an install script: the further commands that it leads to, through `npm run` and shell scripts.
    "runs" => runs: Vec<String>,
    /// On a package: the URL that its lockfile fetches it from.
    "resolved" => resolved: Option<String>,
    /// On a dependency: the code files that its manifest names, from the package's folder.
    "offers" => offers: Vec<String>,
}

/// What is known of an obfuscated file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Obfuscated {
    #[serde(flatten)]
    pub position: Position,
    pub decoded: u32,
    pub undecoded: u32,
}

/// A range of a file's text. The end is exclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub start: Position,
    pub end: Position,
}

impl Span {
    /// Returns whether one of some spans, which are sorted and do not overlap, holds a position.
    pub fn any_holds(spans: &[Self], position: Position) -> bool {
        spans.get(spans.partition_point(|span| span.end <= position)).is_some_and(|span| span.start <= position)
    }
}

/// A package inside the build of a bundled package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Embedded {
    pub name: String,
    /// The versions of the reference that fit its code best.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<String>,
}

/// A bundled package in whose code an edge lies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct InPackage {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The first places of the edge that lie in the package's `parts`.
    pub evidence: Vec<Position>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A record and its extras as one JSON object. It is written from references, and read into owned values.
#[derive(Serialize)]
pub(super) struct WithExtras<R, E = Extras> {
    #[serde(flatten)]
    pub record: R,
    #[serde(flatten)]
    pub extras: E,
}

/// Reads both parts in one pass. A derived implementation would first copy the whole object into a buffer.
impl<'de, R: Deserialize<'de>> Deserialize<'de> for WithExtras<R> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(LineVisitor(PhantomData))
    }
}

struct LineVisitor<R>(PhantomData<R>);

impl<'de, R: Deserialize<'de>> Visitor<'de> for LineVisitor<R> {
    type Value = WithExtras<R>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("internally tagged enum Record")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        let mut fields = RecordFields { map, extras: Extras::default() };
        let record = R::deserialize(MapAccessDeserializer::new(&mut fields))?;
        Ok(WithExtras { record, extras: fields.extras })
    }
}

/// Passes the entries of a JSON object on to the record's deserializer, and keeps those that belong to the extras.
struct RecordFields<A> {
    map: A,
    extras: Extras,
}

/// A JSON key, which is borrowed from the line unless it holds an escape.
#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for RecordFields<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        while let Some(Key(key)) = self.map.next_key()? {
            if !self.extras.read_field(&key, &mut self.map)? {
                return match key {
                    Cow::Borrowed(key) => seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some),
                    Cow::Owned(key) => seed.deserialize(StringDeserializer::new(key)).map(Some),
                };
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

//! Recognises the packages in a piece of code by their fingerprints.
//!
//! The reference is a list of indexes: of the packages that are installed in the input, those that the user gives, and the built-in
//! one. An index knows *units*, each of which is the set of prints of one file of a package.
//!
//! 1. `placements` looks up each print of the code, and finds the stretches in which the prints of one unit lie close together.
//! 2. `claims` lets the units that fit best claim their prints first, so that shared code counts for only one package.
//! 3. `copies` groups the claims into copies of packages. `proof` decides which have enough evidence, and `versions` which
//!    versions fit them.
//! 4. `parts` turns the claims into ranges of the text.
//!
//! `index` is the file format, and `builder` writes it. `collect` chooses the files of a package that go into it.

mod builder;
mod claims;
mod collect;
mod copies;
mod index;
mod parts;
mod placements;
mod proof;
mod reference;
mod versions;

pub use builder::IndexBuilder;
pub(super) use collect::{add_packages, reference_files};
pub(super) use copies::{Recognised, recognise};
pub use index::{Index, IndexError};
pub(super) use placements::Host;
pub(super) use reference::{Reference, Source};
pub(super) use versions::versions_of_sources;

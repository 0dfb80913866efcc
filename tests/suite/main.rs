//! The tests that go through the public API or the binary. They are one program, so that it is linked once.

mod binaries;
mod bundles;
mod cache;
mod capabilities;
mod cli;
mod context;
mod describe;
mod docs;
mod extras;
mod fix;
mod golden;
mod inputs;
mod kit;
mod layers;
mod library;
mod limits;
mod loads;
mod lockfiles;
mod objects;
mod packages;
mod properties;
mod query;
mod real;
mod resolve;
mod validate;
mod views;

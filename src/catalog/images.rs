//! The programs and users of base images. `images.toml` explains the fields.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static IMAGES: LazyLock<Images> = LazyLock::new(|| super::load(include_str!("images.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Images {
    pub family: Vec<ImageFamily>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImageFamily {
    pub name: String,
    pub mentions: Vec<String>,
    /// It is empty if the users are not known.
    pub users: Vec<String>,
    pub lacks: BTreeMap<String, Vec<String>>,
    pub refuses: BTreeMap<String, Vec<String>>,
}

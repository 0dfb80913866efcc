//! What the scanner knows by name: APIs, bundlers, addon loaders, tools and more.
//!
//! The data lives in the `.toml` files of this folder, which are embedded in the binary and parsed on first use. To
//! teach the scanner a new API, loader or signature, add a row there. Each file explains its fields.

mod alerts;
mod apis;
mod builtins;
mod bundlers;
mod describe;
#[cfg(feature = "repository")]
mod images;
mod loaders;
mod models;
mod programs;
mod repository;
mod runtimes;
mod symbols;

pub use alerts::{ALERTS, AlertRule, Moment, Tag};
pub use apis::{APIS, Api, ApiId, Open, Role, When};
pub use builtins::builtin;
pub use bundlers::{BUNDLERS, Shape, Signature};
pub use describe::{DESCRIBE, Writer};
#[cfg(feature = "repository")]
pub use images::{IMAGES, ImageFamily};
pub use loaders::{LOADERS, Loader, Pick, Root};
pub use models::{MODELS, Models};
pub use programs::{OptionKind, Program, ProgramRole};
pub use repository::{NATIVE_MODULES, Provider, Purpose, REPOSITORY, SystemNeeds, Tool, matches_any, matches_file};
pub use runtimes::RUNTIMES;
pub use symbols::SYMBOLS;

/// Parses an embedded catalog. Duplicate rows need no check here, because TOML refuses a repeated key.
fn load<T: serde::de::DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).unwrap_or_else(|error| panic!("an embedded catalog is invalid: {error}"))
}

/// Returns whether all of `name` matches `pattern`, in which `*` stands for any text.
pub fn wildcard_matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    between.and_then(|name| middle.split('*').try_fold(name, |name, part| Some(name.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{EdgeType, Reason};

    #[test]
    fn every_capability_has_a_row() {
        let capabilities = Reason::ALL.iter().filter(|reason| reason.edge_type() == Some(EdgeType::Capability));
        // These two come from the form of the code, and not from the API that it names.
        let without_row = [Reason::CapabilityDynamicRequire, Reason::CapabilityPatch];
        for &reason in capabilities.filter(|reason| !without_row.contains(reason)) {
            assert!(APIS.rows().any(|api| api.reason == Some(reason)), "{reason}");
        }
    }

    #[test]
    fn a_star_is_any_text() {
        assert!(
            wildcard_matches("$*$export$*", "$ab12$export$cd")
                && wildcard_matches("exec*", "exec")
                && wildcard_matches("a", "a")
        );
        assert!(!wildcard_matches("$*$export$*", "$export") && !wildcard_matches("ab*ba", "aba"));
    }
}

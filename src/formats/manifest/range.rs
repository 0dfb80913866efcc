//! Parses npm's version ranges with the `node-semver` crate, after a strict check of their syntax.

use std::sync::LazyLock;

use node_semver::Range;
use regex::Regex;

/// Returns the range, or `None` unless all of the text is a range.
///
/// The crate, like npm's loose mode, drops any word that it cannot read, which would widen the range.
pub fn parse(text: &str) -> Option<Range> {
    static STRICT: LazyLock<Regex> = LazyLock::new(|| {
        let version = r"v?([0-9]+|[xX*])(\.([0-9]+|[xX*])(\.([0-9]+|[xX*])(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?)?)?";
        let one = format!("(([<>]=?|[=^~]) *)?{version}");
        let set = format!(" *({version} +- +{version}|{one}( +{one})*) *");
        Regex::new(&format!(r"^{set}(\|\|{set})*$")).expect("the pattern is valid")
    });
    if text.len() <= 1_000 && STRICT.is_match(text) { Range::parse(text.trim()).ok() } else { None }
}

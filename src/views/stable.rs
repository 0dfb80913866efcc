//! Takes from a text what each release changes, so that it can be compared across versions.

use std::sync::LazyLock;

use regex::Regex;

/// Replaces the versions and content hashes in a file name with `*`. A long word in lower case is not taken for a hash.
pub(super) fn stable_name(name: &str) -> String {
    static VERSION_OR_HASH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[0-9]+(\.[0-9]+)+|\.[0-9]+$|[0-9A-Za-z_]{8,}").expect("the pattern is valid"));
    let mask = |found: &regex::Captures| {
        let is_word = found[0].bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        if is_word { found[0].to_owned() } else { "*".to_owned() }
    };
    VERSION_OR_HASH.replace_all(name, mask).into_owned()
}

/// Replaces the versions in an install script with `*`. Any other change counts, because the command is what runs. A
/// script with a URL is kept whole, because there another version means another download.
pub(super) fn stable_script(script: &str) -> String {
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bv?[0-9]+\.[0-9]+\.[0-9]+([^.0-9]|$)").expect("the pattern is valid"));
    if script.contains("://") { script.to_owned() } else { VERSION.replace_all(script, "*$1").into_owned() }
}

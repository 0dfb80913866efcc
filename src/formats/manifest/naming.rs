//! Checks, splits and formats package names, versions and purls, and finds them in paths and specifiers.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::support::redact;

/// Returns whether npm would accept the name. Capitals are allowed, because old packages have them.
pub fn is_name(name: &str) -> bool {
    let part = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.'))
    };
    name.len() <= 214
        && match name.strip_prefix('@') {
            Some(scoped) => scoped.split_once('/').is_some_and(|(scope, name)| part(scope) && part(name)),
            None => part(name) && !name.starts_with(['_', '-']) && name != "node_modules",
        }
}

/// Returns whether the text is one exact version, and not a range, tag or URL.
pub fn is_version(text: &str) -> bool {
    let (core, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    core.split('.').count() == 3
        && core.split('.').all(number)
        && rest.len() != 1
        && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+'))
}

/// Splits a bare specifier into the package name and the subpath, which is empty or starts with `/`.
pub fn split_specifier(specifier: &str) -> (&str, &str) {
    let mut slashes = specifier.match_indices('/').map(|(at, _)| at);
    specifier.split_at(slashes.nth(usize::from(specifier.starts_with('@'))).unwrap_or(specifier.len()))
}

/// Splits `name@rest` into its two parts. The name may have a scope.
pub fn split_descriptor(descriptor: &str) -> Option<(&str, &str)> {
    let at = 1 + descriptor.get(1..)?.find('@')?;
    Some((&descriptor[..at], &descriptor[at + 1..]))
}

/// Returns the folder or archive that a `file:`, `link:` or `portal:` dependency names.
pub fn local_path(spec: &str) -> Option<&str> {
    ["file:", "link:", "portal:"].iter().find_map(|protocol| spec.strip_prefix(protocol))
}

/// Returns `name@version`, or the name alone if there is no version.
pub fn label(name: &str, version: Option<&str>) -> String {
    version.map_or_else(|| name.to_owned(), |version| redact::url(&format!("{name}@{version}")).into_owned())
}

/// Returns the package URL. The `qualifier` is a key and a URL that say where a package outside a registry comes from.
pub fn purl(name: &str, version: Option<&str>, qualifier: Option<(&str, &str)>) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');
    let escape = |text| utf8_percent_encode(text, ESCAPED).to_string();
    let mut purl = match name.split_once('/') {
        Some((scope, name)) if scope.starts_with('@') => format!("pkg:npm/{}/{}", escape(scope), escape(name)),
        _ => format!("pkg:npm/{}", escape(name)),
    };
    if let Some(version) = version {
        purl += &format!("@{}", escape(version));
    }
    if let Some((key, url)) = qualifier {
        purl += &format!("?{key}={}", utf8_percent_encode(&redact::url(url), ESCAPED));
    }
    purl
}

/// Returns the name of the innermost package that a path leads into, with its version if the path passes through a
/// package manager's store folder that states one.
pub fn package_in_path(path: &str) -> Option<(String, Option<String>)> {
    if !path.contains("node_modules") {
        return None;
    }
    // webpack puts loaders before a `!`, and a query after a `?`.
    let path = path.rsplit('!').next()?.split('?').next()?.replace('\\', "/");
    let segments: Vec<&str> = path.split('/').collect();
    let last = segments.iter().rposition(|segment| *segment == "node_modules")?;
    let inside = segments[last + 1..].join("/");
    let (name, file) = split_specifier(&inside);
    if !is_name(name) || file.is_empty() {
        return None;
    }
    let store = last.checked_sub(1).map(|index| segments[index]);
    Some((name.to_owned(), store.and_then(|store| store_version(store, name)).map(str::to_owned)))
}

/// Returns the folder of the copy of the package `name` that a path leads into. It tells two copies in one bundle apart.
pub fn copy_folder(path: &str, name: &str) -> Option<String> {
    let file = path.rsplit('!').next()?;
    let folder = format!("node_modules/{name}/");
    let end = file.rfind(&folder)? + folder.len();
    Some(crate::support::path::join("/", &file[..end]))
}

/// Returns the version in the name of a store folder, or `None` if the folder is not that of the package `name`.
///
/// pnpm, Bun and Deno write `@s+a@1.0.0_peer@2`. Yarn writes `@s-a-npm-1.0.0-hash.zip`.
fn store_version<'a>(store: &'a str, name: &str) -> Option<&'a str> {
    let version = if let Some(rest) = store.strip_prefix(&format!("{}@", name.replace('/', "+"))) {
        rest.split(['_', '(', '+']).next()?
    } else {
        let rest = store.strip_prefix(&format!("{}-npm-", name.replace('/', "-")))?.trim_end_matches(".zip");
        // Up to two hashes follow the version: the locator's, then a checksum or the cache's own version.
        let hash = |part: &str| part.len() >= 10 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
        let end =
            rest.match_indices('-').map(|(at, _)| at).find(|&at| rest[at + 1..].split('-').next().is_some_and(hash))?;
        &rest[..end]
    };
    is_version(version).then_some(version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_gives_a_version_only_from_its_own_store_folder() {
        for (path, expected) in [
            ("../node_modules/a/node_modules/@s/b/i.js", Some("@s/b")),
            ("node_modules/.pnpm/@s+b@2.0.0-rc.1_p@4.0.0/node_modules/@s/b/i.js", Some("@s/b@2.0.0-rc.1")),
            ("node_modules/.pnpm/a@1.0.0/node_modules/b/i.js", Some("b")),
            (
                ".yarn/cache/@s-b-npm-2.0.0-rc.1-0123456789-abcdef0123.zip/node_modules/@s/b/i.js",
                Some("@s/b@2.0.0-rc.1"),
            ),
            ("./node_modules/css-loader/i.js!./src/a.css", None),
            ("node_modules/.cache/a.js", None),
            ("my_node_modules/a/i.js", None),
        ] {
            let found = package_in_path(path).map(|(name, version)| label(&name, version.as_deref()));
            assert_eq!(found.as_deref(), expected, "{path}");
        }
    }

    #[test]
    fn purls_escape_scopes_builds_and_urls() {
        assert_eq!(purl("@s/b", Some("1.0.0+x"), None), "pkg:npm/%40s/b@1.0.0%2Bx");
        assert_eq!(
            purl("a", None, Some(("vcs_url", "git+https://me:pw@h/a"))),
            "pkg:npm/a?vcs_url=git%2Bhttps:%2F%2F%2A%2A%2A%40h%2Fa"
        );
    }

    #[test]
    fn a_range_is_no_version() {
        assert!(is_version("1.2.3") && is_version("1.2.3-rc.1+b"));
        assert!(!["^1.2.3", "1.2", "1.2.x", "1.2.3 || 2", "1.2.3-"].iter().any(|text| is_version(text)));
    }
}

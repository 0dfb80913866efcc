//! Reads package names and versions from licence banners, the comments such as `/*! name v1.2.3 */` that minifiers
//! keep.

use crate::catalog::BUNDLERS;
use crate::formats::manifest::naming;
use crate::js::comments::{self, Comment};
use crate::js::facts::{Clue, Mention};

/// Words that stand before a version in a banner without being a package.
#[rustfmt::skip]
const NOT_NAMES: [&str; 12] = [
    "version", "license", "licence", "release", "build", "since", "ver", "library", "core", "api", "spec", "copyright",
];

/// Returns the packages that a `.LICENSE.txt` file names. A minifier moves a bundle's banners there.
pub fn banner_mentions(text: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let whole = 0..text.len() as u32;
    for comment in comments::in_gaps(text, &[whole]) {
        read(&comment, true, Clue::LicenseFile, &mut mentions);
    }
    // Some builds write a list in its place, as `- name@version (link)`.
    for item in text.lines().filter_map(|line| line.strip_prefix("- ")?.split(' ').next()) {
        if let Some((name, version)) = naming::split_descriptor(item)
            && naming::is_name(name)
            && naming::is_version(version)
        {
            mentions.push(Mention {
                name: name.to_owned(),
                version: Some(version.to_owned()),
                clue: Clue::LicenseFile,
            });
        }
    }
    mentions
}

/// Adds the packages that a comment names, if it is a banner. Outside a bundle a banner counts only with a version,
/// because a name alone is usually a credit for a few borrowed lines.
pub(super) fn read(comment: &Comment, in_bundle: bool, clue: Clue, mentions: &mut Vec<Mention>) {
    const TOP: usize = 200;
    let text = comment.text;
    if !text.starts_with('!') {
        let top = &text.as_bytes()[..text.len().min(TOP)];
        let tagged = |at: usize| top[at..].starts_with(b"@license") || top[at..].starts_with(b"@preserve");
        if !memchr::memchr_iter(b'@', top).any(tagged) {
            return;
        }
    }
    let mut add = |name: &str, version: Option<&str>| {
        mentions.push(Mention { name: name.to_owned(), version: version.map(str::to_owned), clue })
    };
    if text.starts_with("! Bundled license information:") {
        // esbuild lists each file as `name/path:`, flush left.
        let files =
            text.lines().skip(1).filter_map(|line| line.strip_suffix(':')).filter(|line| !line.starts_with(' '));
        for name in files.map(|file| naming::split_specifier(file).0).filter(|name| naming::is_name(name)) {
            add(name, None);
        }
        return;
    }
    let lines: Vec<&str> = text.lines().map(undecorated).filter(|line| !line.is_empty()).take(2).collect();
    let (Some(&title), next) = (lines.first(), lines.get(1).copied().unwrap_or_default()) else { return };
    let words: Vec<&str> = title.split([' ', '\t', '|', ',']).filter(|word| !matches!(*word, "" | "-")).collect();
    let Some(&first) = words.first() else { return };

    if first == "React" {
        // React's second line is the file, as in `react-dom.production.min.js`.
        if let Some(name @ ("react" | "react-dom" | "react-is" | "scheduler")) = next.split('.').next() {
            add(name, words.get(1).and_then(|word| version(word)));
        }
    } else if let Some((name, version)) =
        first.rsplit_once('@').and_then(|(name, rest)| Some((package(name)?, version(rest)?)))
    {
        add(name, Some(version));
    } else if let Some((count, version)) =
        words.iter().enumerate().take(4).find_map(|(count, word)| Some((count, version(word)?)))
    {
        if let Some(name) = package(&words[..count].join(" ")) {
            add(name, Some(version));
        }
    } else if in_bundle && let Some(name) = package(first.trim_end_matches('.')) {
        // `name. MIT License.`, or the name with at most a link, above a copyright or a version.
        let alone = words.iter().skip(1).all(|word| word.starts_with("<http"));
        let versioned = next.strip_prefix("version : ").or(next.strip_prefix("@version ")).and_then(version);
        if alone && (versioned.is_some() || next.starts_with("Copyright"))
            || first.ends_with('.') && words.get(2) == Some(&"License.")
        {
            add(name, versioned);
        }
    }
}

/// Returns the package of a banner that is written as two line comments: `//! name` and `//! version : 1.2.3`.
pub(super) fn of_two_lines(title: &Comment, next: &Comment) -> Option<Mention> {
    let version = version(next.text.strip_prefix("! version : ")?.trim())?.to_owned();
    let name = package(title.text.strip_prefix('!')?.trim())?.to_owned();
    Some(Mention { name, version: Some(version), clue: Clue::LicenseBanner })
}

/// Returns a line of a banner without its asterisks and its `@license` or `@preserve` tag.
fn undecorated(line: &str) -> &str {
    let line = line.trim_start_matches(['!', '*', ' ', '\t']).trim_end_matches(['*', ' ', '\t']);
    ["@license", "@preserve"].iter().find_map(|tag| line.strip_prefix(tag)).unwrap_or(line).trim_start()
}

/// Returns the version in a word such as `v1.2.3:`.
fn version(word: &str) -> Option<&str> {
    let version = word.trim_start_matches('v').trim_end_matches(['.', ':']);
    naming::is_version(version).then_some(version)
}

/// Returns the npm name for a banner's title: the one in the catalog, or else the title itself if it looks like one.
fn package(title: &str) -> Option<&str> {
    let plain = naming::is_name(title)
        && !title.contains(char::is_uppercase)
        && !title.ends_with(".js")
        && !NOT_NAMES.contains(&title);
    BUNDLERS.titles.get(title).map(String::as_str).or(plain.then_some(title))
}

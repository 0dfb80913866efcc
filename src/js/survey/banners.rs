//! The packages that licence banners name.

use crate::catalog::BUNDLERS;
use crate::formats::manifest::naming;
use crate::js::comments::{self, Comment};
use crate::js::facts::{Clue, Mention};

/// Words that stand before a version in a banner without being a package.
const NOT_NAMES: [&str; 12] = [
    "version",
    "license",
    "licence",
    "release",
    "build",
    "since",
    "ver",
    "library",
    "core",
    "api",
    "spec",
    "copyright",
];

/// The packages that a `.LICENSE.txt` file names. A minifier writes a bundle's banners there.
pub fn banner_mentions(text: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let whole = 0..text.len() as u32;
    for comment in comments::in_gaps(text, &[whole]) {
        read(&comment, true, Clue::LicenseFile, &mut mentions);
    }
    // Some builds write a list in its place, as `- name@version (link)`.
    for item in text.lines().filter_map(|line| line.strip_prefix("- ")?.split(' ').next()) {
        let listed = naming::split_descriptor(item)
            .filter(|(name, version)| naming::is_name(name) && naming::is_version(version));
        mentions.extend(listed.map(|(name, version)| Mention {
            name: name.to_owned(),
            version: Some(version.to_owned()),
            clue: Clue::LicenseFile,
        }));
    }
    mentions
}

/// Outside a bundle a banner counts only with a version: a name alone is mostly a credit for a few borrowed lines.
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
        return files
            .map(|file| naming::split_specifier(file).0)
            .filter(|name| naming::is_name(name))
            .for_each(|name| add(name, None));
    }
    let lines: Vec<&str> = text.lines().map(bare).filter(|line| !line.is_empty()).take(2).collect();
    let (Some(&title), next) = (lines.first(), lines.get(1).copied().unwrap_or_default()) else { return };
    let words: Vec<&str> = title.split([' ', '\t', '|', ',']).filter(|word| !matches!(*word, "" | "-")).collect();
    let Some(&first) = words.first() else { return };

    if first == "React" {
        // React's second line is the file, as in `react-dom.production.min.js`.
        let name =
            next.split('.').next().filter(|name| matches!(*name, "react" | "react-dom" | "react-is" | "scheduler"));
        name.into_iter().for_each(|name| add(name, words.get(1).and_then(|word| version(word))));
    } else if let Some((name, version)) =
        first.rsplit_once('@').and_then(|(name, rest)| Some((package(name)?, version(rest)?)))
    {
        add(name, Some(version));
    } else if let Some((count, version)) =
        words.iter().enumerate().take(4).find_map(|(count, word)| Some((count, version(word)?)))
    {
        package(&words[..count].join(" ")).into_iter().for_each(|name| add(name, Some(version)));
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

fn bare(line: &str) -> &str {
    let line = line.trim_start_matches(['!', '*', ' ', '\t']).trim_end_matches(['*', ' ', '\t']);
    ["@license", "@preserve"].iter().find_map(|tag| line.strip_prefix(tag)).unwrap_or(line).trim_start()
}

fn version(word: &str) -> Option<&str> {
    Some(word.trim_start_matches('v').trim_end_matches(['.', ':'])).filter(|version| naming::is_version(version))
}

/// The npm name that a title is, exactly as written or by the catalog.
fn package(title: &str) -> Option<&str> {
    let plain = naming::is_name(title)
        && !title.contains(char::is_uppercase)
        && !title.ends_with(".js")
        && !NOT_NAMES.contains(&title);
    BUNDLERS.titles.get(title).map(String::as_str).or(plain.then_some(title))
}

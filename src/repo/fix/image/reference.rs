//! Parses the reference to a container image, and infers from its name what the image contains. Nothing is pulled.

use std::sync::LazyLock;

use regex::Regex;

use crate::catalog::{IMAGES, ImageFamily};

/// An image reference of the form `name[:tag][@digest]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    written: String,
    /// The name in lower case, without Docker Hub's host and `library/`.
    name: String,
    tag: Option<String>,
    pub digest: Option<String>,
}

/// The distribution releases that a reference may mention, each with its version of glibc.
#[rustfmt::skip]
const RELEASES: [(&str, &str); 17] = [
    ("stretch", "2.24"), ("buster", "2.28"), ("bullseye", "2.31"), ("bookworm", "2.36"), ("trixie", "2.41"),
    ("debian10", "2.28"), ("debian11", "2.31"), ("debian12", "2.36"), ("debian13", "2.41"),
    ("focal", "2.31"), ("jammy", "2.35"), ("noble", "2.39"),
    ("ubuntu20.04", "2.31"), ("ubuntu22.04", "2.35"), ("ubuntu24.04", "2.39"),
    ("ubi8", "2.28"), ("ubi9", "2.34"),
];

/// The error for text that is no image reference.
#[derive(Debug, thiserror::Error)]
#[error("write an image as in node:22-alpine or node@sha256:…")]
pub struct InvalidReference;

impl std::str::FromStr for Reference {
    type Err = InvalidReference;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            let name = r"(?:[0-9A-Za-z.-]+(?::[0-9]+)?/)?[0-9a-z][0-9a-z._/-]*";
            let (tag, digest) = ("[0-9A-Za-z_][0-9A-Za-z_.-]{0,127}", "[0-9a-z]+:[0-9a-f]{32,}");
            Regex::new(&format!("^({name})(?::({tag}))?(?:@({digest}))?$")).expect("the pattern is valid")
        });
        let found = FORM.captures(written).ok_or(InvalidReference)?;
        let part = |index| found.get(index).map(|part| part.as_str().to_owned());
        let mut name = &*found[1].to_lowercase();
        for prefix in ["index.docker.io/", "docker.io/", "library/"] {
            name = name.strip_prefix(prefix).unwrap_or(name);
        }
        Ok(Self { written: written.to_owned(), name: name.to_owned(), tag: part(2), digest: part(3) })
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.written)
    }
}

impl Reference {
    /// Returns the tag, which is `latest` if the reference has neither a tag nor a digest.
    fn effective_tag(&self) -> Option<&str> {
        if self.digest.is_some() { self.tag.as_deref() } else { Some(self.tag.as_deref().unwrap_or("latest")) }
    }

    /// Returns whether this reference covers `other`.
    /// A tag alone covers that tag with any digest, and a digest alone covers that digest with any tag.
    pub fn covers(&self, other: &Self) -> bool {
        self.name == other.name
            && self.effective_tag().is_none_or(|tag| other.effective_tag() == Some(tag))
            && (self.digest.is_none() || self.digest == other.digest)
    }

    /// Splits the reference as written into its name, and its tag and digest with their separators.
    fn split_written(&self) -> (&str, &str) {
        let suffix_length: usize = self.tag.iter().chain(&self.digest).map(|part| part.len() + 1).sum();
        self.written.split_at(self.written.len() - suffix_length)
    }

    /// Returns this reference as written, but with the name spelled as in `other` if that is the same repository.
    pub fn spelled_as(&self, other: &str) -> String {
        match other.parse::<Self>() {
            Ok(other) if other.name == self.name => [other.split_written().0, self.split_written().1].concat(),
            _ => self.written.clone(),
        }
    }

    /// Returns the family that the image belongs to, if its name tells.
    pub fn family(&self) -> Option<&'static ImageFamily> {
        // A digest alone could be any variant.
        let whole = format!("/{}:{}", self.name, self.effective_tag()?).to_lowercase();
        // Another maker's `node` may be built on anything.
        let counts = |word: &String| whole.contains(word) && (word != "/node:" || self.is_official_node());
        IMAGES.family.iter().find(|family| family.mentions.iter().any(counts))
    }

    fn is_official_node(&self) -> bool {
        self.name == "node" || self.name.ends_with("library/node")
    }

    /// Returns whether the image is known to lack a user.
    pub fn lacks_user(&self, user: &str) -> bool {
        // An image that is only built on a distribution may have any user.
        let is_stock = self.is_official_node() || !self.name.contains('/') || self.name.contains("distroless/");
        let has_user = |family: &ImageFamily| family.users.is_empty() || family.users.iter().any(|known| known == user);
        let is_built_in = user == "root" || user == "node" && self.is_official_node();
        self.name == "scratch" || is_stock && !is_built_in && !self.family().is_none_or(has_user)
    }

    /// Returns whether a word occurs in the name followed by the tag, so that `debian:12` mentions `debian12`.
    fn mentions(&self, word: &str) -> bool {
        format!("{}{}", self.name, self.tag.as_deref().unwrap_or_default().to_lowercase()).contains(word)
    }

    /// Returns the image's libc as `--target` writes it, or `None` if it has none or the name does not tell.
    pub fn libc(&self) -> Option<String> {
        const WITH_GLIBC: [&str; 8] =
            ["debian", "ubuntu", "distroless/", "chainguard/", "wolfi", "amazonlinux", "lambda/nodejs", "library/node"];
        // The official image is Debian unless its tag says otherwise. A digest alone could be any variant.
        let is_official_node = self.name == "node" && self.effective_tag().is_some();
        if self.mentions("alpine") || self.mentions("musl") {
            Some("musl".into())
        } else if self.has_no_libc() {
            None
        } else if let Some((_, version)) = RELEASES.iter().find(|(release, _)| self.mentions(release)) {
            Some(format!("glibc-{version}"))
        } else {
            (is_official_node || WITH_GLIBC.iter().any(|word| self.mentions(word))).then(|| "glibc".into())
        }
    }

    pub fn has_no_libc(&self) -> bool {
        self.name == "scratch" || self.name.contains("distroless/static") || self.name.ends_with("chainguard/static")
    }

    /// Returns whether the image is known to have no shell. The `debug` tags of distroless images have one.
    pub fn has_no_shell(&self) -> bool {
        self.has_no_libc() && !self.mentions("debug")
            || self.mentions("distroless") && !self.tag.as_ref().is_some_and(|tag| tag.contains("debug"))
    }

    /// Returns whether the image's `ENTRYPOINT` is Node, so that `CMD` gives only the arguments.
    pub fn starts_node(&self) -> bool {
        self.name.contains("distroless/nodejs") || self.name.ends_with("chainguard/node")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_the_image_and_its_libc() {
        let image = |written: &str| written.parse::<Reference>().unwrap();
        let digest = format!("sha256:{}", "ab".repeat(32));
        for (old, found, covers) in [
            ("node:18", "docker.io/library/node:18", true),
            ("node:18", &format!("node:18@{digest}"), true),
            (&format!("node@{digest}"), &format!("node:18@{digest}"), true),
            ("node", "node:latest", true),
            ("node:18", "node:18-alpine", false),
            ("node", "node:18", false),
            ("node:18", "host:5000/node:18", false),
            (&format!("node:18@{digest}"), "node:18", false),
        ] {
            assert_eq!(image(old).covers(&image(found)), covers, "{old} {found}");
        }
        for (written, libc) in [
            ("node:22-alpine3.20", Some("musl")),
            ("node:22-bullseye-slim", Some("glibc-2.31")),
            ("gcr.io/distroless/nodejs22-debian12", Some("glibc-2.36")),
            ("node:22", Some("glibc")),
            ("own/base", None),
        ] {
            assert_eq!(image(written).libc().as_deref(), libc);
        }
        assert!(["a b", "node:18\nRUN x", "", "node:$V"].iter().all(|written| written.parse::<Reference>().is_err()));
    }
}

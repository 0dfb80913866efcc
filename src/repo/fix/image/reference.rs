//! The name of an image, and what it tells of the system inside.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    written: String,
    /// Without Docker Hub's host and `library/`.
    name: String,
    tag: Option<String>,
    pub digest: Option<String>,
}

/// The glibc of each release that a name may hold.
const RELEASES: [(&str, &str); 17] = [
    ("stretch", "2.24"),
    ("buster", "2.28"),
    ("bullseye", "2.31"),
    ("bookworm", "2.36"),
    ("trixie", "2.41"),
    ("debian10", "2.28"),
    ("debian11", "2.31"),
    ("debian12", "2.36"),
    ("debian13", "2.41"),
    ("focal", "2.31"),
    ("jammy", "2.35"),
    ("noble", "2.39"),
    ("ubuntu20.04", "2.31"),
    ("ubuntu22.04", "2.35"),
    ("ubuntu24.04", "2.39"),
    ("ubi8", "2.28"),
    ("ubi9", "2.34"),
];

impl std::str::FromStr for Reference {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            let name = r"(?:[0-9A-Za-z.-]+(?::[0-9]+)?/)?[0-9a-z][0-9a-z._/-]*";
            Regex::new(&format!(
                r"^({name})(?::([0-9A-Za-z_][0-9A-Za-z_.-]{{0,127}}))?(?:@([0-9a-z]+:[0-9a-f]{{32,}}))?$"
            ))
            .expect("the pattern is valid")
        });
        let found = FORM.captures(written).ok_or("write an image as in node:22-alpine or node@sha256:…")?;
        let (name, part) =
            (found[1].to_lowercase(), |index| found.get(index).map(|part: regex::Match| part.as_str().to_owned()));
        let name = ["index.docker.io/", "docker.io/", "library/"]
            .into_iter()
            .fold(&*name, |name, start| name.strip_prefix(start).unwrap_or(name));
        Ok(Self { written: written.to_owned(), name: name.to_owned(), tag: part(2), digest: part(3) })
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.written)
    }
}

impl Reference {
    /// A tag alone means that tag with any digest, and a digest alone that digest with any tag.
    pub fn means(&self, other: &Self) -> bool {
        let tag = |it: &Self| it.tag.clone().or_else(|| it.digest.is_none().then(|| "latest".into()));
        self.name == other.name
            && tag(self).is_none_or(|own| tag(other) == Some(own))
            && (self.digest.is_none() || self.digest == other.digest)
    }

    /// As it is written, but with the name spelled as in another reference to the same repository.
    pub fn spelled_as(&self, other: &str) -> String {
        let name_end =
            |it: &Self| it.written.len() - it.tag.iter().chain(&it.digest).map(|part| part.len() + 1).sum::<usize>();
        let same = other.parse::<Self>().ok().filter(|other| other.name == self.name);
        same.map_or_else(
            || self.written.clone(),
            |other| format!("{}{}", &other.written[..name_end(&other)], &self.written[name_end(self)..]),
        )
    }

    /// The system's package managers that it does not have.
    pub fn lacks(&self) -> &'static [&'static str] {
        match self.libc() {
            Some(libc) if libc == "musl" => &["apt-get", "apt", "dpkg", "yum", "dnf", "microdnf"],
            Some(_) if !["chainguard/", "wolfi"].iter().any(|word| self.name.contains(word)) => &["apk"],
            _ => &[],
        }
    }

    fn words(&self) -> String {
        format!("{}{}", self.name, self.tag.as_deref().unwrap_or_default().to_lowercase())
    }

    /// As a target writes it. `None` where the name does not tell.
    pub fn libc(&self) -> Option<String> {
        let (words, has) = (self.words(), |word: &&str| self.words().contains(word));
        let release =
            RELEASES.iter().find(|(word, _)| words.contains(word)).map(|(_, version)| format!("glibc-{version}"));
        let is_glibc = self.name.rsplit('/').next() == Some("node")
            && (self.tag.is_some() || self.digest.is_none())
            && !self.name.contains('/')
            || [
                "debian",
                "ubuntu",
                "distroless/",
                "chainguard/",
                "wolfi",
                "amazonlinux",
                "lambda/nodejs",
                "library/node",
            ]
            .iter()
            .any(has);
        match () {
            () if ["alpine", "musl"].iter().any(has) => Some("musl".into()),
            () if self.has_no_libc() => None,
            () => release.or(is_glibc.then(|| "glibc".into())),
        }
    }

    pub fn has_no_libc(&self) -> bool {
        self.name == "scratch" || self.name.contains("distroless/static") || self.name.ends_with("chainguard/static")
    }

    /// A `debug` tag of distroless adds one.
    pub fn has_no_shell(&self) -> bool {
        self.has_no_libc() && !self.words().contains("debug")
            || self.words().contains("distroless") && !self.tag.as_ref().is_some_and(|tag| tag.contains("debug"))
    }

    /// Its `ENTRYPOINT` is Node, so that `CMD` gives only the arguments.
    pub fn starts_node(&self) -> bool {
        self.name.contains("distroless/nodejs") || self.name.ends_with("chainguard/node")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_the_image_and_its_libc() {
        let (image, digest) =
            (|written: &str| written.parse::<Reference>().unwrap(), format!("sha256:{}", "ab".repeat(32)));
        for (old, found, means) in [
            ("node:18", "docker.io/library/node:18", true),
            ("node:18", &format!("node:18@{digest}"), true),
            (&format!("node@{digest}"), &format!("node:18@{digest}"), true),
            ("node", "node:latest", true),
            ("node:18", "node:18-alpine", false),
            ("node", "node:18", false),
            ("node:18", "host:5000/node:18", false),
            (&format!("node:18@{digest}"), "node:18", false),
        ] {
            assert_eq!(image(old).means(&image(found)), means, "{old} {found}");
        }
        let libcs = [
            "node:22-alpine3.20",
            "node:22-bullseye-slim",
            "gcr.io/distroless/nodejs22-debian12",
            "node:22",
            "own/base",
        ]
        .map(|it| image(it).libc());
        assert_eq!(
            libcs.each_ref().map(Option::as_deref),
            [Some("musl"), Some("glibc-2.31"), Some("glibc-2.36"), Some("glibc"), None]
        );
        assert!(["a b", "node:18\nRUN x", "", "node:$V"].iter().all(|written| written.parse::<Reference>().is_err()));
    }
}

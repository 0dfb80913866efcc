//! A Jenkinsfile is Groovy, which is not parsed: its usual steps are found by pattern.

use std::sync::LazyLock;

use regex::Regex;

use super::Reading;
use crate::limits;
use crate::repo::context::warning::WarningId;

const STRING: &str = r#"(?s:'''(.*?)'''|"""(.*?)""")|'((?:[^'\\\n]|\\.)*)'|"((?:[^"\\\n]|\\.)*)""#;

/// The patterns for comments, shell steps, stages and credentials. Each but the first ends in a string.
static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        format!(r"{STRING}|//[^\n]*|(?s:/\*.*?\*/)"),
        format!(r"(?-u:\b)(?:(?:sh|bat|pwsh|powershell)[\s(]*|script\s*:\s*)(?:{STRING})"),
        format!(r"(?-u:\b)stage\s*\(\s*(?:{STRING})"),
        format!(r"(?-u:\b)(?:credentials\s*\(|credentialsId\s*:|sshagent\s*\(\s*(?:credentials\s*:\s*)?\[|withRegistry\s*\([^,()]*,)\s*(?:{STRING})"),
    ]
    .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
});

impl Reading<'_> {
    pub(super) fn jenkinsfile(&mut self, file: &str) {
        let Some(text) = self.reader.text(file, limits::YAML_BYTES) else { return };
        self.reader.warn(
            WarningId::JenkinsByPattern,
            file,
            "Groovy is read by pattern, so shared libraries and computed steps are not seen",
        );
        let [comments, shell, stages, credentials] = &*PATTERNS;
        let text =
            comments.replace_all(
                &text,
                |found: &regex::Captures| if found[0].starts_with('/') { String::new() } else { found[0].to_owned() },
            );
        let strings = |pattern: &Regex| {
            let string = |found: regex::Captures| {
                Some(found.iter().skip(1).flatten().next()?.as_str().replace("\\\"", "\"").replace("\\'", "'"))
            };
            pattern.captures_iter(&text).filter_map(string).collect::<Vec<_>>()
        };
        strings(shell).iter().for_each(|script| self.shell(script));
        self.pipeline.jobs = strings(stages);
        self.pipeline.work.secrets.extend(strings(credentials));
        self.pipeline.work.builds_image |= text.contains("docker.build");
    }
}

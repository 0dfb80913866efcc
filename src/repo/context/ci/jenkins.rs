//! Reads a Jenkinsfile. It is written in Groovy, which is not parsed: regular expressions find its usual steps.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::pipeline::PipelineBuilder;
use crate::limits;
use crate::repo::context::warning::WarningId;

/// Matches a Groovy string in any of its four kinds of quotes, and captures its content.
const STRING: &str = r#"(?s:'''(.*?)'''|"""(.*?)""")|'((?:[^'\\\n]|\\.)*)'|"((?:[^"\\\n]|\\.)*)""#;

/// The patterns for comments, shell steps, stages and credentials. The first also matches strings, so that a `//`
/// inside one starts no comment. Each of the others ends in a string.
static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        format!(r"{STRING}|//[^\n]*|(?s:/\*.*?\*/)"),
        format!(r"(?-u:\b)(?:(?:sh|bat|pwsh|powershell)[\s(]*|script\s*:\s*)(?:{STRING})"),
        format!(r"(?-u:\b)stage\s*\(\s*(?:{STRING})"),
        format!(r"(?-u:\b)(?:credentials\s*\(|credentialsId\s*:|sshagent\s*\(\s*(?:credentials\s*:\s*)?\[|withRegistry\s*\([^,()]*,)\s*(?:{STRING})"),
    ]
    .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
});

/// Returns the content of the string in each match of a pattern, with its quotes unescaped.
fn captured_strings(pattern: &Regex, text: &str) -> Vec<String> {
    let contents = pattern.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    contents.map(|content| content.as_str().replace("\\\"", "\"").replace("\\'", "'")).collect()
}

impl PipelineBuilder<'_> {
    pub(super) fn read_jenkinsfile(&mut self) {
        let Some(text) = self.reader.text(self.file, limits::YAML_BYTES) else { return };
        let message = "Groovy is read by pattern, so shared libraries and computed steps are not seen";
        self.reader.warn(WarningId::JenkinsByPattern, self.file, message);
        let [comments, shell_steps, stages, credentials] = &*PATTERNS;
        let drop_comment = |found: &Captures| if found[0].starts_with('/') { "" } else { &found[0] }.to_owned();
        let text = comments.replace_all(&text, drop_comment);
        for script in captured_strings(shell_steps, &text) {
            self.add_script(&script);
        }
        self.pipeline.jobs = captured_strings(stages, &text);
        self.pipeline.work.secrets.extend(captured_strings(credentials, &text));
        self.pipeline.work.builds_image |= text.contains("docker.build");
    }
}

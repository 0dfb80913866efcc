//! Keeps credentials out of every output.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// A name that announces a secret. `key`, `auth` and their kin count only as whole words, so `--keys` and `AUTHOR` do not.
const NAME: &str = r"(?:[\w.-]*(?:token|passw(?:or)?d|passphrase|secret|credential|apikey|accesskey|privatekey)s?(?:[_-][\w.-]*)?|(?:[\w.-]*[_.-])?(?:key|auth|pass|pwd|pat|otp|sig|signature)|\w+_pw)";
/// A quoted or bare value. `$NAME` and `%NAME%` only name a secret, so they stay.
const VALUE: &str = r#"(?:"[^"$][^"]*"|'[^']+'|["']?[^\s"'&;|$%][^\s"'&;|]*)"#;

/// Each pattern keeps its first group and hides the rest of its match.
fn rule(pattern: &str) -> Regex {
    let ascii = pattern.replace(r"[\w", "[[:word:]").replace(r"\w", "[[:word:]]").replace(r"\b", r"(?-u:\b)");
    Regex::new(&format!("(?i){ascii}")).expect("a redaction pattern is valid")
}

static USER: LazyLock<Regex> = LazyLock::new(|| rule(r#"(://)[^\s/?#"']*@"#));
static QUERY: LazyLock<Regex> = LazyLock::new(|| rule(&format!(r#"([?&]{NAME}=)[^\s&#"']+"#)));
static COMMAND: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        rule(&format!(r#"((?:^|[\s"'&;|(:?]){NAME}=){VALUE}"#)),
        rule(&format!(r#"((?:^|\s)--{NAME}\s+)(?:"[^"$][^"]*"|'[^']+'|[^\s"'&;|$%<>-][^\s"'&;|]*)"#)),
        rule(&format!(r"(\bconfig\s+set\s+(?:\S*:)?{NAME}\s+){VALUE}")),
        rule(&format!(r#"((?:\bauthorization:\s*(?:bearer|basic|token)\s+|\bbearer\s+|["']{NAME}"?:\s*)){VALUE}"#)),
        rule(r#"(\b(?:curl|wget)\b[^&;|]*\s(?:-u|--user)[\s=]*["']?)[^\s"':]+:[^\s"']+"#),
    ]
});

/// Hides the user and password of each URL in `text`, and the secrets in its query.
pub fn url(text: &str) -> Cow<'_, str> {
    if !text.contains(':') || !text.contains("://") {
        return text.into();
    }
    let hidden = if text.contains('@') { USER.replace_all(text, "${1}***@") } else { text.into() };
    if text.contains('?') { QUERY.replace_all(&hidden, "${1}***").into_owned().into() } else { hidden }
}

/// Hides what [`url`] hides, and each value that a command gives to a name such as `TOKEN`.
pub fn command(text: &str) -> String {
    const HINTS: [&str; 14] = [
        "token",
        "pass",
        "secret",
        "credential",
        "key",
        "auth",
        "pw",
        "pat",
        "otp",
        "sig",
        "bearer",
        "curl",
        "wget",
        "-u",
    ];
    let text = url(text).into_owned();
    let lower = text.to_ascii_lowercase();
    if !text.contains([' ', '\t', '=', ':']) || !HINTS.iter().any(|hint| lower.contains(hint)) {
        return text;
    }
    COMMAND.iter().fold(text, |text, rule| rule.replace_all(&text, "${1}***").into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden() {
        for (given, hidden) in [
            ("git+https://me:p@ss@example.com/a.git", "git+https://***@example.com/a.git"),
            ("https://example.com/a?x=1&access_token=abc", "https://example.com/a?x=1&access_token=***"),
            ("NPM_TOKEN=abc PORT=1 node a.js", "NPM_TOKEN=*** PORT=1 node a.js"),
            (
                "PGPASSWORD='a b' psql && AWS_SECRET_ACCESS_KEY=\"c d\" x",
                "PGPASSWORD=*** psql && AWS_SECRET_ACCESS_KEY=*** x",
            ),
            ("deploy --api-key=abc --password abc --fast", "deploy --api-key=*** --password *** --fast"),
            ("npm i --//example.com/:_authToken=abc", "npm i --//example.com/:_authToken=***"),
            ("npm config set //example.com/:_authToken abc", "npm config set //example.com/:_authToken ***"),
            ("curl -H 'Authorization: Bearer abc' -u me:pw x", "curl -H 'Authorization: Bearer ***' -u *** x"),
            ("curl -H 'X-Api-Key: abc' x", "curl -H 'X-Api-Key: ***' x"),
        ] {
            assert_eq!(command(given), hidden);
        }
    }

    #[test]
    fn look_alikes_stay() {
        for text in [
            "https://example.com/@scope/a",
            "TOKEN=$TOKEN AUTHOR=me PATH=/bin node a.js",
            "jest --passWithNoTests src --token --ci",
            "node tokenizer.js --tokenizer=fast",
        ] {
            assert_eq!(command(text), text);
        }
    }
}

//! Replaces credentials with `***`, so that none reaches any output.
//!
//! Each function first looks for cheap hints in the text, because most text holds no credential and the regular
//! expressions are slow to compile.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// A name that announces a secret. `key`, `auth` and their kin count only as whole words, so `--keys` and `AUTHOR` do not.
const NAME: &str = r"(?:[\w.-]*(?:token|passw(?:or)?d|passphrase|secret|credential|apikey|accesskey|privatekey)s?(?:[_-][\w.-]*)?|(?:[\w.-]*[_.-])?(?:key|auth|pass|pwd|pat|otp|sig|signature)|\w+_pw|requirepass|masterauth)";
/// A quoted or bare value. `$NAME` and `%NAME%` only name a secret, so they stay.
const VALUE: &str = r#"(?:"[^"$][^"]*"|'[^']+'|["']?[^\s"'&;|$%][^\s"'&;|]*)"#;

/// Compiles a case-insensitive rule, with `\w` and `\b` narrowed to ASCII.
/// A rule keeps its first group and the group named `after`, and hides the rest of its match.
fn rule(pattern: &str) -> Regex {
    let ascii = pattern.replace(r"[\w", "[[:word:]").replace(r"\w", "[[:word:]]").replace(r"\b", r"(?-u:\b)");
    Regex::new(&format!("(?i){ascii}")).expect("a redaction pattern is valid")
}

/// Matches the user and password of a URL.
static USER: LazyLock<Regex> = LazyLock::new(|| rule(r#"(://)[^\s/?#"']*@"#));
/// Matches the same in a text that is a URL without a scheme, such as `//me:secret@host/a.js`.
static USER_WITHOUT_SCHEME: LazyLock<Regex> = LazyLock::new(|| rule(r#"^(//)[^\s/?#"']+@"#));
/// Matches a secret in the query of a URL.
static QUERY: LazyLock<Regex> = LazyLock::new(|| rule(&format!(r#"([?&]{NAME}=)[^\s&#"']+"#)));
/// The ways in which a command line passes a secret.
static COMMAND: LazyLock<[Regex; 9]> = LazyLock::new(|| {
    [
        rule(&format!(r#"((?:^|[\s"'&;|(:?]){NAME}=){VALUE}"#)),
        rule(&format!(r#"((?:^|\s)--{NAME}\s+)(?:"[^"$][^"]*"|'[^']+'|[^\s"'&;|$%<>-][^\s"'&;|]*)"#)),
        rule(&format!(r"(\bconfig(?:ure)?\s+set\s+(?:\S*:)?{NAME}\s+){VALUE}")),
        rule(&format!(r#"((?:\bauthorization:\s*(?:bearer|basic|token)\s+|\bbearer\s+|["']{NAME}"?:\s*)){VALUE}"#)),
        rule(&format!(r"(\b(?:login\b[^&;|]*|sshpass)\s-p[\s=]*){VALUE}")),
        rule(&format!(r"(\b(?:echo|printf)\s+(?:-n\s+)?){VALUE}(?<after>\s*\|[^&;|]*--password-stdin)")),
        rule(&format!(
            r"(\b(?:(?:codecov\b[^&;|]*\s-t|redis-cli\b[^&;|]*\s-a)\s+|sonar\.login=)|-Dsonar\.login=){VALUE}"
        )),
        rule(&format!(r"(\b(?:mysql|mariadb)[^&;|]*\s(?-i:-p)){VALUE}")),
        rule(r#"(\b(?:curl|wget)\b[^&;|]*\s(?:-u|--user)[\s=]*["']?)[^\s"':]+:[^\s"']+"#),
    ]
});

/// Hides the user and password of each URL in `text`, and the secrets in its query.
pub fn url(text: &str) -> Cow<'_, str> {
    let lacks_scheme = text.starts_with("//");
    if !lacks_scheme && (!text.contains(':') || !text.contains("://")) {
        return text.into();
    }
    let mut hidden = if text.contains('@') { USER.replace_all(text, "${1}***@") } else { text.into() };
    if lacks_scheme && text.contains('@') {
        hidden = USER_WITHOUT_SCHEME.replace(&hidden, "${1}***@").into_owned().into();
    }
    if text.contains('?') { QUERY.replace_all(&hidden, "${1}***").into_owned().into() } else { hidden }
}

/// Hides tokens that are recognisable by their form, wherever they stand: GitHub, GitLab, npm, Slack, Stripe, AWS and JWT.
pub fn tokens(text: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let marked = r"gh[pousr]_[0-9A-Za-z]{30,}|github_pat_[0-9A-Za-z_]{30,}|glpat-[0-9A-Za-z_-]{20,}|npm_[0-9A-Za-z]{36,}|xox[abprs]-[0-9A-Za-z-]{10,}|[sr]k_live_[0-9A-Za-z]{10,}";
        let shaped = r"A[KS]IA[0-9A-Z]{16}|eyJ[0-9A-Za-z_-]{8,}\.eyJ[0-9A-Za-z_-]+\.[0-9A-Za-z_-]+|hooks\.slack\.com/services/[0-9A-Za-z/]+";
        Regex::new(&format!(r"(?-u:\b)(?:{marked}|{shaped})")).expect("a redaction pattern is valid")
    });
    #[rustfmt::skip]
    const HINTS: [&str; 14] = [
        "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "npm_", "xox", "k_live_", "AKIA", "ASIA", "eyJ",
        "hooks.slack",
    ];
    if text.len() >= 15 && HINTS.iter().any(|hint| text.contains(hint)) {
        TOKEN.replace_all(text, "***")
    } else {
        text.into()
    }
}

/// Returns whether the name of a variable or key announces a secret.
pub fn names_a_secret(name: &str) -> bool {
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| rule(&format!("^{NAME}$")));
    WHOLE.is_match(name)
}

/// Hides what [`url`] and [`tokens`] hide, and each value that a command gives to a name such as `TOKEN`.
pub fn command(text: &str) -> String {
    #[rustfmt::skip]
    const HINTS: [&str; 19] = [
        "codecov", "redis-cli", "mysql", "mariadb", "login", "token", "pass", "secret", "credential", "key", "auth",
        "pw", "pat", "otp", "sig", "bearer", "curl", "wget", "-u",
    ];
    let text = tokens(&url(text)).into_owned();
    let lower = text.to_ascii_lowercase();
    if !text.contains([' ', '\t', '=', ':']) || !HINTS.iter().any(|hint| lower.contains(hint)) {
        return text;
    }
    COMMAND.iter().fold(text, |text, rule| rule.replace_all(&text, "${1}***${after}").into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden() {
        for (given, hidden) in [
            ("git+https://me:p@ss@example.com/a.git", "git+https://***@example.com/a.git"),
            ("https://example.com/a?x=1&access_token=abc", "https://example.com/a?x=1&access_token=***"),
            ("//me:abc@example.com/a?token=abc", "//***@example.com/a?token=***"),
            ("NPM_TOKEN=abc PORT=1 node a.js", "NPM_TOKEN=*** PORT=1 node a.js"),
            (
                "PGPASSWORD='a b' psql && AWS_SECRET_ACCESS_KEY=\"c d\" x",
                "PGPASSWORD=*** psql && AWS_SECRET_ACCESS_KEY=*** x",
            ),
            ("deploy --api-key=abc --password abc --fast", "deploy --api-key=*** --password *** --fast"),
            ("npm i --//example.com/:_authToken=abc", "npm i --//example.com/:_authToken=***"),
            ("npm config set //example.com/:_authToken abc", "npm config set //example.com/:_authToken ***"),
            ("curl -H 'Authorization: Bearer abc' -u me:pw x", "curl -H 'Authorization: Bearer ***' -u *** x"),
            ("aws configure set aws_secret_access_key abc", "aws configure set aws_secret_access_key ***"),
            ("mysql -P3306 -pabc db; redis-cli -a abc ping", "mysql -P3306 -p*** db; redis-cli -a *** ping"),
            ("codecov -t abc && scan -Dsonar.login=abc", "codecov -t *** && scan -Dsonar.login=***"),
            ("docker login -u me -p abc host", "docker login -u me -p *** host"),
            ("echo abc | docker login --password-stdin", "echo *** | docker login --password-stdin"),
            (&format!("release {}", ["ghp", &"a1".repeat(18)].join("_")), "release ***"),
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
            "echo $npm_package_version $TOKEN | docker login --password-stdin && mkdir -p out",
            "node tokenizer.js --tokenizer=fast",
        ] {
            assert_eq!(command(text), text);
        }
    }
}

//! Splits a shell command line into commands, and each command into words.
//!
//! The `shlex` crate handles quotes, escapes and comments. It knows no operators, and it would drop the backslashes of
//! a Windows path. So the line is first marked up with NUL characters, which no real command line can contain:
//!
//! | in the line | for `shlex` | effect |
//! |---|---|---|
//! | an operator, such as `;` | `\0;\0` and a space | Outside quotes the space ends the token, which then ends in NUL. |
//! | a newline | itself, `\0` and a space | The newline ends a comment, and the NUL is a token of its own. |
//! | a backslash that escapes nothing | `\0/` | `shlex` takes it for ordinary text. |
//! | a line continuation | `\0-` and itself | The empty token that `shlex` makes of it can be told from `""`. |
//!
//! Marks in a comment go away with it. Marks in quotes stay inside their word, and are undone afterwards.

use std::mem::take;

/// Returns the words of each command in `line`, without quotes, comments and redirections.
///
/// A command ends at a newline, a backtick, a parenthesis, `;`, `&` or `|`. Variables and globs are not expanded.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    let mut words = Vec::new();
    let mut after_redirection = false;
    for token in tokens(&mark(line)) {
        let (word, operator) = match token.strip_suffix('\0') {
            Some(rest) => rest.rsplit_once('\0').unwrap_or(("", "\n")),
            None => (token.as_str(), ""),
        };
        let is_redirection = operator.starts_with(['<', '>']);
        let is_descriptor = is_redirection && word.parse::<u8>().is_ok();
        let has_word = token.is_empty() || !word.trim_start_matches("\0-").is_empty();
        if has_word && !is_descriptor && !take(&mut after_redirection) {
            words.push(word.replace("\0 ", "").replace("\0-", "").replace("\0/", "\\").replace('\0', ""));
        }
        if is_redirection {
            after_redirection = true;
        } else if !matches!(operator, "" | "\r") {
            after_redirection = false;
            commands.push(take(&mut words));
        }
    }
    commands.push(words);
    commands.retain(|words| !words.is_empty());
    commands
}

/// Adds the marks that the module comment lists.
fn mark(text: &str) -> String {
    let mut marked = String::new();
    for line in text.split_inclusive('\n') {
        // A backslash at the end of a comment does not continue the line, so a line with a `#` is never joined.
        let escapable = if line.contains('#') { "\"'\\$` " } else { "\"'\\$` \n" };
        let mut characters = line.chars().filter(|&character| character != '\0').peekable();
        while let Some(character) = characters.next() {
            match character {
                '\\' => match characters.next_if(|&next| escapable.contains(next)) {
                    Some('\n') => marked.push_str("\0-\\\n"),
                    Some(escaped) => marked.extend(['\\', escaped]),
                    None => marked.push_str("\0/"),
                },
                '\n' => marked.push_str("\n\0 "),
                ';' | '&' | '|' | '(' | ')' | '`' | '<' | '>' | '\r' => {
                    marked.extend(['\0', character]);
                    marked.extend(characters.next_if(|next| matches!((character, next), ('<' | '>', '&' | '|'))));
                    marked.push_str("\0 ");
                    // The `#` of `$(date)#1` is inside a word, so the added space must not make it start a comment.
                    if matches!(character, ')' | '`' | '\r') && characters.peek() == Some(&'#') {
                        marked.push('\0');
                    }
                }
                _ => marked.push(character),
            }
        }
    }
    marked
}

/// Splits marked text with `shlex`.
///
/// A line with an unclosed quote is read without that quote, because it may still run: `cmd.exe` accepts
/// `echo it's done && node a.js`. If that does not help, the tokens before the quote are returned.
fn tokens(marked: &str) -> Vec<String> {
    let without_last = |quote| marked.rsplit_once(quote).and_then(|(head, tail)| shlex::split(&[head, tail].concat()));
    let repaired = || without_last('\'').or_else(|| without_last('"'));
    shlex::split(marked).or_else(repaired).unwrap_or_else(|| shlex::Shlex::new(marked).collect())
}

#[cfg(test)]
mod tests {
    /// Compares the commands of each line with the expected ones, written as `[word,word][word]`.
    #[track_caller]
    fn check(rows: &[(&str, &str)]) {
        for (line, expected) in rows {
            let found: String = super::commands(line).iter().map(|words| format!("[{}]", words.join(","))).collect();
            assert_eq!(found, *expected, "{line}");
        }
    }

    #[test]
    fn operators_split_commands_only_outside_quotes() {
        check(&[
            ("a&&b||c;d|e&f\ng(h)`i`", "[a][b][c][d][e][f][g][h][i]"),
            ("a 1 && ( b '' 2 )\r\nc", "[a,1][b,,2][c]"),
            ("a ';' \"b && (c)#\n2>&1 \\d\"e", "[a,;,b && (c)#\n2>&1 \\de]"),
            ("a \\\n  b\0 \\\n\\\n; c\\\n-d 'e\\\n'", "[a,b][c-d,e\\\n]"),
        ]);
    }

    #[test]
    fn a_comment_starts_only_at_the_start_of_a_word() {
        check(&[
            ("a # b; it's\nc;#d", "[a][c]"),
            ("a # b \\\nc", "[a][c]"),
            ("a#b '#' \"#\" $(c)#d; e", "[a#b,#,#,$][c][#d][e]"),
        ]);
    }

    #[test]
    fn redirections_are_left_out() {
        check(&[("a 2>&1 >log b>>'c d' 2 <e >|f", "[a,b,2]"), (">''||a", "[a]"), ("a <(b c)", "[a][b,c]")]);
    }

    #[test]
    fn the_backslashes_of_windows_paths_stay() {
        check(&[
            (r#"node .\a\b.js "c\d" 'e\f\' g\"#, r"[node,.\a\b.js,c\d,e\f\,g\]"),
            (r#"cd a\&&b c\ d \"e\\"#, r#"[cd,a\][b,c d,"e\]"#),
        ]);
    }

    #[test]
    fn an_unclosed_quote_hides_no_command() {
        check(&[
            ("a 'b c'; echo it's && d", "[a,b c][echo,its][d]"),
            ("node \"a.js", "[node,a.js]"),
            ("a; b \"c 'd", "[a][b]"),
        ]);
    }
}

//! Reads the text of a shell script as commands and words.
//!
//! It knows quotes, comments, operators, redirections, here-documents, variables and substitutions. It does not know
//! control flow: `if` and `do` are words like any other, and every branch counts. A package script may also be run by
//! `cmd.exe`, so the backslashes of a Windows path stay, and a quote that is never closed is dropped.

mod lexer;
mod syntax;

pub use lexer::parse;
pub use syntax::{Command, Input, Item, Part, Word};

/// Returns the words of each command in `line`, without quotes, comments and redirections.
///
/// Variables and globs are not expanded. The commands of a substitution come before the command that holds it.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for item in parse(line).items {
        if let Item::Command(command) = item {
            commands.push(command.words.iter().map(Word::to_string).collect());
        }
    }
    commands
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
            ("a&&b||c;d|e&f\ng(h)`i`", "[a][b][c][d][e][f][g][h][i][$()]"),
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
            ("a#b '#' \"#\" $(c)#d; e", "[c][a#b,#,#,$()#d][e]"),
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
            ("a; b \"c 'd", "[a][b,c,d]"),
        ]);
    }

    #[test]
    fn a_substitution_runs_first_and_only_outside_single_quotes() {
        check(&[
            (r#"a "x $(b "c d") `e`" '$(f)' \$g"#, "[b,c d][e][a,x $() $(),$(f),$g]"),
            ("a ${B:-c d} $E/f ${{ g }}", "[a,${B:-c d},$E/f,${{,g,}}]"),
            ("a $(b", "[b][a,$()]"),
            ("case $1 in\nb) c;;\nesac", "[case,$1,in][c][esac]"),
        ]);
    }

    #[test]
    fn a_here_document_is_no_command() {
        check(&[
            ("cat <<EOF >a && b\nnode it's.js\nEOF\nc", "[cat][b][c]"),
            ("a <<-'X' <<Y\n\t$(b)\n\tX\nc $(d)\r\nY\r\ne", "[a][d][e]"),
            ("a '<<X' <<<b\nc\nX", "[a,<<X][c][X]"),
            // A document without an end hides nothing, because the operator may have been a shift.
            ("((a << 2))\nb", "[a][b]"),
        ]);
    }
}

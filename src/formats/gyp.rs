//! Finds the shell commands in a `binding.gyp`.

/// Returns the commands that gyp runs while it reads a `binding.gyp`, which are written as `<!(…)` or `<!@(…)`.
pub fn commands(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let text = lines.join("\n");
    let mut commands = Vec::new();
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once('!') {
        rest = after;
        let Some(inside) = after.strip_prefix('@').unwrap_or(after).strip_prefix('(') else { continue };
        if !before.ends_with(['<', '>', '^']) {
            continue;
        }
        let mut depth = 1;
        let end = inside.find(|character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth == 0
        });
        let (command, tail) = inside.split_at(end.unwrap_or(inside.len()));
        commands.push(unescape(command));
        rest = tail;
    }
    commands
}

/// Undoes the escapes of quotes and backslashes in a Python string, which is what a gyp file holds.
fn unescape(text: &str) -> String {
    let pieces: Vec<_> = text.split(r"\\").map(|piece| piece.replace("\\\"", "\"").replace("\\'", "'")).collect();
    pieces.join("\\")
}

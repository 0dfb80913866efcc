//! Converts byte offsets to lines and UTF-16 columns, which is how editors and source maps count.

use crate::record::Position;

/// Returns the position of each offset, in one pass over the text. The offsets must be sorted.
pub fn locate(text: &str, offsets: &[u32]) -> Vec<Position> {
    let bytes = text.as_bytes();
    let (mut done, mut position) = (0, Position { line: 1, column: 1 });
    let advance = |&offset: &u32| {
        let end = bytes.len().min(offset as usize);
        let mut line_start = done;
        for at in memchr::memchr2_iter(b'\n', b'\r', &bytes[done..end]).map(|at| done + at) {
            if bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n') {
                (position, line_start) = (Position { line: position.line + 1, column: 1 }, at + 1);
            }
        }
        // A character starts at each byte that is no continuation, and takes two units if it has four bytes.
        let units = |&byte: &u8| u32::from(byte & 0xc0 != 0x80) + u32::from(byte >= 0xf0);
        position.column += bytes[line_start..end].iter().map(units).sum::<u32>();
        done = end;
        position
    };
    offsets.iter().map(advance).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_wide_characters_count_as_in_an_editor() {
        let text = "a\r\nb\rc\n😀é d";
        let offsets = ["a", "b", "c", "é", "d"].map(|part| text.find(part).unwrap() as u32);
        let places: Vec<_> = locate(text, &offsets).iter().map(|place| (place.line, place.column)).collect();
        assert_eq!(places, [(1, 1), (2, 1), (3, 1), (4, 3), (4, 5)]);
    }
}

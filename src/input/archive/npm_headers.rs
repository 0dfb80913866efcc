//! Checks that npm takes the same name and size from the headers of a tar entry as the `tar` crate does.
//!
//! npm unpacks with node-tar. That skips a header which it finds invalid and reads the entry's content as further
//! headers, splits pax records at line breaks, and has changed such rules between its releases. So this module accepts
//! only the plain headers that every tar program writes, and all readers agree on.

pub(super) const BLOCK: usize = 512;

/// The least size that does not fit a header's octal field, and so needs a pax record or base-256.
const LARGE_SIZE: u64 = 1 << 33;

/// Returns whether npm reads an entry with this name and size from `headers`, which are the entry's own header and any
/// extended ones before it, with their contents.
pub(super) fn agree(headers: &[u8], name: &[u8], size: u64) -> bool {
    read(headers, size).is_some_and(|npm_name| npm_name == name)
}

/// Returns whether the content of a global pax header changes the name or the size of later entries in some reader.
pub(super) fn changes_entries(global: &[u8]) -> bool {
    overrides(global).next().is_some()
}

/// Returns the entry's name as npm reads it, or `None` if npm may reject a header or take another size than `size`.
fn read(mut headers: &[u8], size: u64) -> Option<Vec<u8>> {
    let mut long_name = None;
    loop {
        let (header, rest) = headers.split_first_chunk::<BLOCK>()?;
        let (name, kind) = (header_name(header)?, header[156]);
        let has_target = !text(&header[157..257])?.is_empty();
        let is_link = matches!(kind, b'1' | b'2');
        if !has_valid_checksum(header) || has_target != is_link {
            return None;
        }
        let stated_size = octal(&header[124..136]);
        if rest.is_empty() {
            let name = long_name.unwrap_or(name);
            let has_content = !(is_link || matches!(kind, b'3'..=b'6') || name.ends_with(b"/"));
            let is_same_size = size >= LARGE_SIZE || stated_size == Some(size);
            // The crate hands an extended header on as an entry if it does not know its kind or its format.
            let is_extended = matches!(kind, b'x' | b'X' | b'L' | b'K' | b'N');
            let is_plain = is_same_size && (has_content || size == 0) && !is_extended && !name.is_empty();
            return is_plain.then_some(name);
        }

        let length = usize::try_from(stated_size?).ok().filter(|_| !name.is_empty() && !name.ends_with(b"/"))?;
        let content = rest.get(..length)?;
        headers = rest.get(length.next_multiple_of(BLOCK)..)?;
        match kind {
            b'L' => long_name = Some(text(content)?.to_vec()),
            b'K' => {}
            b'x' => {
                for found in overrides(content) {
                    match found {
                        Override::Name(name) => long_name = Some(text(name)?.to_vec()),
                        // Older releases apply the size to the next header of any kind.
                        Override::Size(stated) if headers.len() == BLOCK && stated == size.to_string().as_bytes() => {}
                        Override::Size(_) | Override::Malformed => return None,
                    }
                }
            }
            _ => return None,
        }
    }
}

/// Returns the name in a header, after its prefix if it has one.
fn header_name(header: &[u8; BLOCK]) -> Option<Vec<u8>> {
    let name = text(&header[..100])?;
    if header[257..265] != *b"ustar\x0000" {
        return Some(name.to_vec());
    }
    let prefix = text(&header[345..500])?;
    // With a byte at this place, node-tar takes even an empty prefix.
    Some(if prefix.is_empty() && header[475] == 0 { name.to_vec() } else { [prefix, b"/", name].concat() })
}

/// Returns a field up to its first NUL. node-tar drops only the rest of that line, so a line break after the NUL gives
/// `None`.
fn text(field: &[u8]) -> Option<&[u8]> {
    let (text, rest) = field.split_at(memchr::memchr(0, field).unwrap_or(field.len()));
    // U+2028 and U+2029 end a line too. They start with the byte 0xe2.
    if memchr::memchr3(b'\n', b'\r', 0xe2, rest).is_some() { None } else { Some(text) }
}

/// Returns the value of a field that holds only octal digits and padding.
fn octal(field: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(text(field)?.trim_ascii()).ok()?, 8).ok()
}

/// Returns whether node-tar accepts a header's checksum and its other numbers.
fn has_valid_checksum(header: &[u8; BLOCK]) -> bool {
    let sum: u64 = header[..148].iter().chain(&[b' '; 8]).chain(&header[156..]).map(|&byte| u64::from(byte)).sum();
    // node-tar reads on into the next field unless this one ends in padding.
    let is_terminated = matches!(header[155], 0 | b' ');
    let numbers = [100..108, 108..116, 116..124, 136..148, 329..337, 337..345, 476..488, 488..500];
    // The last two are times only in the ustar format, and only where no long prefix takes their place.
    let has_times = header[257..265] == *b"ustar\x0000" && header[475] == 0;
    let mut fields = numbers.into_iter().take(if has_times { 8 } else { 6 });
    is_terminated && octal(&header[148..156]) == Some(sum) && fields.all(|field| is_safe_number(&header[field]))
}

/// Returns whether a field is octal, or a number in base 256 that JavaScript can hold. node-tar rejects any other.
fn is_safe_number(field: &[u8]) -> bool {
    let high_bytes = &field[1..field.len() - 6];
    match field[0] {
        0x80 => high_bytes.iter().all(|&byte| byte == 0),
        0xff => high_bytes.iter().all(|&byte| byte == 0xff),
        first => first < 0x80,
    }
}

/// A line of a pax header that sets the name or the size of an entry.
enum Override<'a> {
    Name(&'a [u8]),
    Size(&'a [u8]),
    /// The line does not start with its own length and a space, but node-tar may accept it all the same.
    Malformed,
}

/// Yields the overrides in a pax header. Like node-tar, it splits the header into lines and not into records.
fn overrides(content: &[u8]) -> impl Iterator<Item = Override<'_>> {
    content.split(|&byte| byte == b'\n').filter_map(|line| {
        // node-tar measures a line after it has replaced invalid UTF-8, and then skips as much as the length takes.
        let decoded = String::from_utf8_lossy(line);
        let length = format!("{} ", decoded.len() + 1);
        match line.strip_prefix(length.as_bytes()) {
            Some(record) => {
                record.strip_prefix(b"path=").map(Override::Name).or(record.strip_prefix(b"size=").map(Override::Size))
            }
            None => (decoded.contains("path=") || decoded.contains("size=")).then_some(Override::Malformed),
        }
    })
}

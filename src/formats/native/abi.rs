//! Finds the `NODE_MODULE_VERSION` of an addon that registers through `node_module_register`.
//!
//! Such an addon has no export that names the version. It stands in a static `node_module`:
//! `{ int version; unsigned flags; void *dso, *filename, *init, *context_init, *name, *private, *link; }`.

/// The version in the one place of `data` that has that layout, for little-endian pointers of `width` bytes.
/// `relocated` says whether the loader writes a pointer at an offset, where the file itself holds zero.
pub(super) fn module_version(data: &[u8], width: usize, relocated: impl Fn(usize) -> bool) -> Option<String> {
    let mut versions = (0..data.len()).step_by(width).filter_map(|start| {
        let fields = data.get(start..start + 8 + 7 * width)?;
        let [low, high, 0, 0, 0..16, 0, 0, 0] = fields[..8] else { return None };
        let version = u16::from_le_bytes([low, high]);
        let set = |index: usize| {
            let offset = 8 + index * width;
            fields[offset..offset + width].iter().any(|&byte| byte != 0) || relocated(start + offset)
        };
        ((11..1000).contains(&version) && !set(0) && set(1) && set(2) != set(3) && set(4) && !set(6)).then_some(version)
    });
    versions.next().filter(|_| versions.next().is_none()).map(|version| version.to_string())
}

/// The bytes at an offset and size that the file itself gave; empty if they are not in it.
pub(super) fn part(bytes: &[u8], offset: u64, size: u64) -> &[u8] {
    bytes.get(offset as usize..).and_then(|rest| rest.get(..size as usize)).unwrap_or_default()
}

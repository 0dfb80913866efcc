//! Finds the `NODE_MODULE_VERSION` of an addon that registers through `node_module_register`.
//!
//! Such an addon has no export that names the version. The version is in a static `node_module`:
//! `{ int version; unsigned flags; void *dso, *filename, *init, *context_init, *name, *private, *link; }`.

/// Returns the version from the `node_module` in `data`, or `None` unless exactly one place has that layout.
///
/// Pointers are `width` bytes long. `relocated` says whether the loader writes a pointer at an offset, in which case
/// the file itself may have zero there.
pub(super) fn module_version(data: &[u8], width: usize, relocated: impl Fn(usize) -> bool) -> Option<String> {
    let mut versions = (0..data.len()).step_by(width).filter_map(|start| {
        let fields = data.get(start..start + 8 + 7 * width)?;
        let [low, high, 0, 0, 0..16, 0, 0, 0] = fields[..8] else { return None };
        let version = u16::from_le_bytes([low, high]);
        let is_set = |index: usize| {
            let offset = 8 + index * width;
            fields[offset..offset + width].iter().any(|&byte| byte != 0) || relocated(start + offset)
        };
        // A module has a file name, a name and one of the two initialisers. Node sets `dso` and `link` later.
        let has_layout = || !is_set(0) && is_set(1) && is_set(2) != is_set(3) && is_set(4) && !is_set(6);
        ((11..1000).contains(&version) && has_layout()).then_some(version)
    });
    let version = versions.next()?;
    if versions.next().is_none() { Some(version.to_string()) } else { None }
}

/// Returns the bytes at an offset and size that the file itself states, or nothing if they lie outside it.
pub(super) fn part(bytes: &[u8], offset: u64, size: u64) -> &[u8] {
    bytes.get(offset as usize..).and_then(|rest| rest.get(..size as usize)).unwrap_or_default()
}

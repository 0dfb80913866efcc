//! What all archives of one input may unpack to, together.
//!
//! Only the input's own bytes earn an allowance. An archive inside an archive earns none, so nesting multiplies nothing.

use crate::limits;

/// What is left of the limits on archives. Archives are read one after the other, so the same ones always fit.
pub(super) struct Budget {
    /// The bytes of the outermost archives that have been opened.
    packed: u64,
    unpacked: u64,
    /// The bytes that may still be decompressed only to be dropped.
    pub skippable: u64,
    pub entries_seen: usize,
    /// What is left for the memory and time that names take.
    pub names: usize,
}

impl Default for Budget {
    fn default() -> Self {
        const NAME_BYTES_PER_ENTRY: usize = 256;
        Self {
            packed: 0,
            unpacked: 0,
            skippable: limits::ARCHIVE_SKIPPED_BYTES,
            entries_seen: 0,
            names: limits::ARCHIVE_ENTRIES * NAME_BYTES_PER_ENTRY,
        }
    }
}

/// Returns the most bytes that so many packed bytes may unpack to.
pub(super) fn allowance(packed: u64) -> u64 {
    packed.saturating_mul(limits::ARCHIVE_RATIO).saturating_add(limits::ARCHIVE_BYTES_BASE).min(limits::ARCHIVE_BYTES)
}

impl Budget {
    pub fn earn(&mut self, packed: u64) {
        self.packed = self.packed.saturating_add(packed);
    }

    pub fn bytes_left(&self) -> u64 {
        allowance(self.packed).saturating_sub(self.unpacked)
    }

    pub fn spend(&mut self, bytes: u64) {
        self.unpacked = self.unpacked.saturating_add(bytes);
    }
}

//! SHA-256 digests. Records name a file's content by its digest, and equal contents are analysed only once.

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Returns the digest as 64 lowercase hexadecimal digits.
    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }
}

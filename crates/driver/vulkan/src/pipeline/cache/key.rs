//! Names a program by all that it is compiled from.

use std::hash::{Hash, Hasher};

use hmac_sha256::Hash as Sha256;

/// A SHA-256 digest, so that two inputs never share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub [u8; 32]);

impl Key {
    pub fn of(input: &impl Hash) -> Self {
        let mut digest = Digest(Sha256::new());
        input.hash(&mut digest);
        Self(digest.0.finalize())
    }
}

struct Digest(Sha256);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        u64::from_le_bytes(self.0.finalize().as_chunks().0[0])
    }
}

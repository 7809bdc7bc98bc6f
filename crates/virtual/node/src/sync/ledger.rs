//! How the latest shared fences of a file ended. A lock alone cannot tell a fence that was
//! signalled from one whose owner died, so the owner writes the status here before it unlocks.

use std::os::fd::BorrowedFd;

use zerocopy::IntoBytes;

use super::Status;
use super::fence::{decode_status, encode_status};
use super::shared_fences::Token;
use crate::Errno;

/// A prime, since tokens are even.
const ENTRIES: u64 = 251;

type Entry = [i64; 2];

#[derive(Clone, Copy)]
pub struct Ledger {
    pub offset_bytes: u64,
}

impl Ledger {
    pub const SIZE_BYTES: u64 = ENTRIES * size_of::<Entry>() as u64;

    fn place(self, token: Token) -> u64 {
        self.offset_bytes + token.cast_unsigned() % ENTRIES * size_of::<Entry>() as u64
    }

    fn entry(self, file: BorrowedFd, token: Token) -> crate::Result<Entry> {
        let mut entry = Entry::default();
        rustix::io::pread(file, entry.as_mut_bytes(), self.place(token))?;
        Ok(entry)
    }

    pub fn record(self, file: BorrowedFd, token: Token, status: Status) {
        if self
            .entry(file, token)
            .is_ok_and(|[recorded, _]| recorded < token)
        {
            // If this fails, waiters see the owner as dead, which is the safe side.
            _ = rustix::io::pwrite(
                file,
                [token, encode_status(status).into()].as_bytes(),
                self.place(token),
            );
        }
    }

    /// The status of a fence that is no longer locked.
    pub fn status(self, file: BorrowedFd, token: Token) -> Status {
        match self.entry(file, token)? {
            [recorded, code] if recorded == token => decode_status(code as i32),
            // A later fence has taken the entry.
            [recorded, _] if recorded > token => Ok(()),
            _ => Err(Errno::OWNERDEAD),
        }
    }
}

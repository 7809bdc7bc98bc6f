//! Fences that every process with a given file can see.
//!
//! A pending fence is a lock on one byte of the file, far past its end, held by the process that
//! will signal it. So the kernel keeps the state, and frees it when that process dies.

use std::collections::HashMap;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};

use super::ledger::Ledger;
use super::{Fence, Status};
use crate::per_process::lock;
use crate::{Errno, Result, descriptor};

/// The offset of the byte that stands for a fence.
pub type Token = i64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Read,
    Write,
}

impl Usage {
    const TOKENS_EACH: i64 = 1 << 60;

    fn tokens(self) -> Range<Token> {
        let first = Self::TOKENS_EACH * if self == Self::Read { 1 } else { 2 };
        first..first + Self::TOKENS_EACH
    }
}

/// The byte whose lock guards the file's contents.
const CONTENTS: Range<i64> = 0..1;

pub struct SharedFences {
    /// An open of our own: locks belong to it, and it does not see them as conflicts.
    file: OwnedFd,
    /// The pending fences that this process has published or is watching.
    known: Mutex<HashMap<Token, Fence>>,
    /// A dma-buf has no room for one, so its fences never carry an error.
    ledger: Option<Ledger>,
}

impl SharedFences {
    pub fn open(file: BorrowedFd, ledger: Option<Ledger>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            file: descriptor::reopen(file)?,
            known: Mutex::default(),
            ledger,
        }))
    }

    /// Lets other processes wait for `fence`.
    pub fn publish(self: &Arc<Self>, fence: &Fence, usage: Usage) -> Result<Token> {
        let tokens = usage.tokens();
        let mut known = lock(&self.known);
        if let Some((&token, _)) = known
            .iter()
            .find(|(token, other)| tokens.contains(token) && other.is(fence))
        {
            return Ok(token);
        }
        // The clock never repeats a token; even ones, since the kernel joins neighbouring locks.
        let mut token = tokens.start + super::now_ns() * 2 % Usage::TOKENS_EACH;
        while known.contains_key(&token) || !self.try_lock(token)? {
            token += 2;
        }
        known.insert(token, fence.clone());
        drop(known);
        let shared = self.clone();
        fence.then(move |status| {
            if let Some(ledger) = shared.ledger {
                ledger.record(shared.file.as_fd(), token, status);
            }
            shared.release(token);
        });
        Ok(token)
    }

    /// The fence behind a token from any process.
    pub fn find(self: &Arc<Self>, token: Token) -> Result<Fence> {
        let mut known = lock(&self.known);
        if let Some(fence) = known.get(&token) {
            return Ok(fence.clone());
        }
        if self.foreign_lock(token..token.saturating_add(1))?.is_none() {
            return Ok(Fence::signalled(self.status_of_ended(token)));
        }
        let fence = Fence::default();
        let (shared, watched) = (self.clone(), fence.clone());
        super::spawn("russet-fence", move || {
            let freed = shared.control(libc::F_OFD_SETLKW, libc::F_RDLCK, token..token + 1);
            shared.release(token);
            watched.signal(freed.and_then(|_| shared.status_of_ended(token)));
        })?;
        known.insert(token, fence.clone());
        Ok(fence)
    }

    /// A fence for all the work that an access must wait for: writes, and reads too before a write.
    pub fn before(self: &Arc<Self>, access: Usage) -> Result<Fence> {
        let first = if access == Usage::Write {
            Usage::Read
        } else {
            Usage::Write
        };
        let wanted = first.tokens().start..Usage::Write.tokens().end;
        let mut tokens: Vec<_> = lock(&self.known)
            .keys()
            .copied()
            .filter(|token| wanted.contains(token))
            .collect();
        let mut unsearched = vec![wanted];
        while let Some(range) = unsearched.pop() {
            if let Some(held) = self.foreign_lock(range.clone())? {
                tokens.push(held.start);
                unsearched.extend(
                    [range.start..held.start, held.end..range.end]
                        .into_iter()
                        .filter(|rest| !rest.is_empty()),
                );
            }
        }
        tokens
            .into_iter()
            .try_fold(Fence::signalled(Ok(())), |all, token| {
                Ok(all.and(self.find(token)?))
            })
    }

    /// Runs `work` while no other process is in such a section for this file.
    pub fn with_contents<T>(&self, work: impl FnOnce(BorrowedFd) -> Result<T>) -> Result<T> {
        self.control(libc::F_OFD_SETLKW, libc::F_WRLCK, CONTENTS)?;
        let result = work(self.file.as_fd());
        self.control(libc::F_OFD_SETLK, libc::F_UNLCK, CONTENTS)?;
        result
    }

    fn status_of_ended(&self, token: Token) -> Status {
        self.ledger
            .map_or(Ok(()), |ledger| ledger.status(self.file.as_fd(), token))
    }

    fn release(&self, token: Token) {
        _ = self.control(libc::F_OFD_SETLK, libc::F_UNLCK, token..token + 1);
        lock(&self.known).remove(&token);
    }

    fn try_lock(&self, token: Token) -> Result<bool> {
        match self.control(libc::F_OFD_SETLK, libc::F_WRLCK, token..token + 1) {
            Err(Errno::AGAIN) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// Some part of `range` that another process holds as a pending fence.
    fn foreign_lock(&self, range: Range<i64>) -> Result<Option<Range<i64>>> {
        let found = self.control(libc::F_OFD_GETLK, libc::F_RDLCK, range.clone())?;
        let end = if found.l_len == 0 {
            range.end
        } else {
            found.l_start.saturating_add(found.l_len)
        };
        Ok((i32::from(found.l_type) != libc::F_UNLCK).then(|| found.l_start.max(range.start)..end))
    }

    fn control(&self, command: i32, kind: i32, range: Range<i64>) -> Result<libc::flock> {
        let (l_start, l_len) = (range.start, range.end - range.start);
        let mut request = libc::flock {
            l_type: kind as i16,
            l_whence: libc::SEEK_SET as i16,
            l_start,
            l_len,
            l_pid: 0,
        };
        rustix::io::retry_on_intr(|| {
            // SAFETY: these commands take a pointer to one `flock`.
            let failed =
                unsafe { libc::fcntl(self.file.as_raw_fd(), command, &raw mut request) } < 0;
            if failed {
                Err(descriptor::last_error())
            } else {
                Ok(())
            }
        })?;
        Ok(request)
    }
}

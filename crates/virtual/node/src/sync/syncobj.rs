//! Syncobjs. One is plain memory until it is exported; from then on its timeline lives in a memfd.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};

use rustix::fs::MemfdFlags;
use zerocopy::{FromBytes, IntoBytes};

use super::fence::{decode_status, encode_status};
use super::ledger::Ledger;
use super::{Fence, SharedFences, Timeline, Usage};
use crate::per_process::lock;
use crate::{Errno, Result, descriptor};

/// Opens the file, and gives the version of its layout: then come the ledger and the points.
const MAGIC: [u8; 16] = *b"russet-syncobj-1";
const MAX_FILE_BYTES: usize = 1 << 20;
const LEDGER: Ledger = Ledger {
    offset_bytes: MAGIC.len() as u64,
};
/// Pairs of a point and its fence: a token, or zero or a negated errno once it has signalled.
const POINTS_OFFSET: u64 = LEDGER.offset_bytes + Ledger::SIZE_BYTES;

pub struct Syncobj(Mutex<Home>);

enum Home {
    Local(Timeline),
    Shared {
        file: OwnedFd,
        fences: Arc<SharedFences>,
    },
}

impl Default for Syncobj {
    fn default() -> Self {
        Self(Mutex::new(Home::Local(Timeline::default())))
    }
}

impl Syncobj {
    pub fn import(file: BorrowedFd) -> Result<Self> {
        let mut magic = [0; MAGIC.len()];
        if rustix::io::pread(file, &mut magic, 0).is_err() || magic != MAGIC {
            return Err(Errno::INVAL);
        }
        Ok(Self(Mutex::new(Home::Shared {
            file: descriptor::keep(file)?,
            fences: SharedFences::open(file, Some(LEDGER))?,
        })))
    }

    /// A descriptor that any process can import.
    pub fn export(&self) -> Result<OwnedFd> {
        let mut home = lock(&self.0);
        match &*home {
            Home::Shared { file, .. } => descriptor::keep(file),
            Home::Local(timeline) => {
                let file = descriptor::keep(rustix::fs::memfd_create(
                    "russet-syncobj",
                    MemfdFlags::CLOEXEC,
                )?)?;
                rustix::io::pwrite(&file, &MAGIC, 0)?;
                let fences = SharedFences::open(file.as_fd(), Some(LEDGER))?;
                store(timeline, file.as_fd(), &fences)?;
                *home = Home::Shared {
                    file: descriptor::keep(&file)?,
                    fences,
                };
                Ok(file)
            }
        }
    }

    pub fn is_shared(&self) -> bool {
        matches!(*lock(&self.0), Home::Shared { .. })
    }

    pub fn read<T>(&self, look: impl FnOnce(&Timeline) -> T) -> Result<T> {
        match &*lock(&self.0) {
            Home::Local(timeline) => Ok(look(timeline)),
            Home::Shared { fences, .. } => {
                fences.with_contents(|file| Ok(look(&load(file, fences)?)))
            }
        }
    }

    pub fn fence(&self, point: u64) -> Result<Option<Fence>> {
        self.read(|timeline| timeline.fence(point))
    }

    pub fn change(&self, change: impl FnOnce(&mut Timeline)) -> Result<()> {
        match &mut *lock(&self.0) {
            Home::Local(timeline) => change(timeline),
            Home::Shared { fences, .. } => fences.with_contents(|file| {
                let mut timeline = load(file, fences)?;
                change(&mut timeline);
                store(&timeline, file, fences)
            })?,
        }
        super::announce();
        Ok(())
    }

    pub fn attach(&self, point: u64, fence: Fence) -> Result<()> {
        self.change(|timeline| timeline.attach(point, fence))
    }
}

fn load(file: BorrowedFd, fences: &Arc<SharedFences>) -> Result<Timeline> {
    let size_bytes = usize::try_from(rustix::fs::fstat(file)?.st_size).map_err(|_| Errno::INVAL)?;
    let mut bytes = vec![
        0;
        size_bytes
            .saturating_sub(POINTS_OFFSET as usize)
            .min(MAX_FILE_BYTES)
    ];
    rustix::io::pread(file, &mut bytes[..], POINTS_OFFSET)?;
    let entries = bytes
        .chunks_exact(size_of::<[i64; 2]>())
        .filter_map(|entry| <[i64; 2]>::read_from_bytes(entry).ok());
    let fence = |token: i64| match token {
        ..=0 => Ok(Fence::signalled(decode_status(token.wrapping_neg() as i32))),
        _ => fences.find(token),
    };
    let points = entries.map(|[point, token]| Ok((point.cast_unsigned(), fence(token)?)));
    Ok(Timeline {
        points: points.collect::<Result<_>>()?,
    })
}

fn store(timeline: &Timeline, file: BorrowedFd, fences: &Arc<SharedFences>) -> Result<()> {
    let mut bytes = Vec::<u8>::new();
    for (point, fence) in &timeline.points {
        let token = match fence.status() {
            Some(status) => -i64::from(encode_status(status)),
            None => fences.publish(fence, Usage::Write)?,
        };
        bytes.extend([point.cast_signed(), token].as_bytes());
    }
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Errno::NOMEM);
    }
    rustix::io::pwrite(file, &bytes, POINTS_OFFSET)?;
    rustix::fs::ftruncate(file, POINTS_OFFSET + bytes.len() as u64)
}

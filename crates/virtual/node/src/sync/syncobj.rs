//! Syncobjs. One is plain memory until it is exported; from then on its timeline lives in a memfd.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};

use rustix::fs::MemfdFlags;
use zerocopy::{FromBytes, IntoBytes};

use super::{Fence, SharedFences, Timeline, Usage};
use crate::per_process::lock;
use crate::{Errno, Result, descriptor};

/// Opens the file, and gives the version of its layout: then come pairs of a point and a token.
const MAGIC: [u8; 16] = *b"russet-syncobj-1";
const MAX_FILE_BYTES: usize = 1 << 20;
const SIGNALLED: i64 = 0;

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
            fences: SharedFences::open(file)?,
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
                let fences = SharedFences::open(file.as_fd())?;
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
    let mut bytes = vec![0; size_bytes.saturating_sub(MAGIC.len()).min(MAX_FILE_BYTES)];
    rustix::io::pread(file, &mut bytes[..], MAGIC.len() as u64)?;
    let entries = bytes
        .chunks_exact(size_of::<[i64; 2]>())
        .filter_map(|entry| <[i64; 2]>::read_from_bytes(entry).ok());
    let points = entries.map(|[point, token]| Ok((point.cast_unsigned(), fences.find(token)?)));
    Ok(Timeline {
        points: points.collect::<Result<_>>()?,
    })
}

fn store(timeline: &Timeline, file: BorrowedFd, fences: &Arc<SharedFences>) -> Result<()> {
    let mut bytes = MAGIC.to_vec();
    for (point, fence) in &timeline.points {
        let token = if fence.is_pending() {
            fences.publish(fence, Usage::Write)?
        } else {
            SIGNALLED
        };
        bytes.extend([point.cast_signed(), token].as_bytes());
    }
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Errno::NOMEM);
    }
    rustix::io::pwrite(file, &bytes, 0)?;
    rustix::fs::ftruncate(file, bytes.len() as u64)
}

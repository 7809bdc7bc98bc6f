//! The calls that every DRM render node answers: identity, handles, PRIME and syncobjs.

/// The letter of DRM requests.
pub const KIND: u8 = b'd';
/// The major device number of DRM nodes.
pub const MAJOR: u32 = 226;
/// The minor device numbers of render nodes, which are also the numbers in their names.
pub const RENDER_MINORS: core::ops::Range<u32> = 128..192;

requests! {
    VERSION                 = ReadWrite(0x00, Version)              == 0xc040_6400;
    GEM_CLOSE               = Write(0x09, GemClose)                 == 0x4008_6409;
    GET_CAP                 = ReadWrite(0x0c, GetCap)               == 0xc010_640c;
    PRIME_HANDLE_TO_FD      = ReadWrite(0x2d, PrimeHandle)          == 0xc00c_642d;
    PRIME_FD_TO_HANDLE      = ReadWrite(0x2e, PrimeHandle)          == 0xc00c_642e;
    SYNCOBJ_CREATE          = ReadWrite(0xbf, SyncobjCreate)        == 0xc008_64bf;
    SYNCOBJ_DESTROY         = ReadWrite(0xc0, SyncobjDestroy)       == 0xc008_64c0;
    SYNCOBJ_HANDLE_TO_FD    = ReadWrite(0xc1, SyncobjHandle)        == 0xc018_64c1;
    SYNCOBJ_FD_TO_HANDLE    = ReadWrite(0xc2, SyncobjHandle)        == 0xc018_64c2;
    SYNCOBJ_WAIT            = ReadWrite(0xc3, SyncobjWait)          == 0xc028_64c3;
    SYNCOBJ_RESET           = ReadWrite(0xc4, SyncobjArray)         == 0xc010_64c4;
    SYNCOBJ_SIGNAL          = ReadWrite(0xc5, SyncobjArray)         == 0xc010_64c5;
    SYNCOBJ_TIMELINE_WAIT   = ReadWrite(0xca, SyncobjTimelineWait)  == 0xc030_64ca;
    SYNCOBJ_QUERY           = ReadWrite(0xcb, SyncobjTimelineArray) == 0xc018_64cb;
    SYNCOBJ_TRANSFER        = ReadWrite(0xcc, SyncobjTransfer)      == 0xc020_64cc;
    SYNCOBJ_TIMELINE_SIGNAL = ReadWrite(0xcd, SyncobjTimelineArray) == 0xc018_64cd;
    SYNCOBJ_EVENTFD         = ReadWrite(0xcf, SyncobjEventfd)       == 0xc018_64cf;
}

/// Capability: `PRIME_CAP_*` bits.
pub const CAP_PRIME: u64 = 0x05;
/// Capability: timestamps follow the monotonic clock.
pub const CAP_TIMESTAMP_MONOTONIC: u64 = 0x06;
/// Capability: binary syncobjs.
pub const CAP_SYNCOBJ: u64 = 0x13;
/// Capability: timeline syncobjs.
pub const CAP_SYNCOBJ_TIMELINE: u64 = 0x14;
/// Buffers can be imported.
pub const PRIME_CAP_IMPORT: u64 = 1 << 0;
/// Buffers can be exported.
pub const PRIME_CAP_EXPORT: u64 = 1 << 1;

/// [`PrimeHandle::flags`]: `O_CLOEXEC`.
pub const PRIME_CLOEXEC: u32 = 0o2000000;
/// [`PrimeHandle::flags`]: `O_RDWR`.
pub const PRIME_RDWR: u32 = 0o2;

/// The new syncobj holds a signalled fence.
pub const SYNCOBJ_CREATE_SIGNALED: u32 = 1 << 0;
/// [`SyncobjHandle::flags`]: the descriptor is a sync file, not the syncobj itself.
pub const SYNCOBJ_HANDLE_SYNC_FILE: u32 = 1 << 0;
/// [`SyncobjHandle::flags`]: the sync file stands for [`SyncobjHandle::point`].
pub const SYNCOBJ_HANDLE_TIMELINE: u32 = 1 << 1;
/// Wait for every syncobj, not for the first.
pub const SYNCOBJ_WAIT_ALL: u32 = 1 << 0;
/// A syncobj with no fence yet is waited for, not refused.
pub const SYNCOBJ_WAIT_FOR_SUBMIT: u32 = 1 << 1;
/// Wait only until the point has a fence.
pub const SYNCOBJ_WAIT_AVAILABLE: u32 = 1 << 2;
/// `deadline_nsec` holds a scheduling hint.
pub const SYNCOBJ_WAIT_DEADLINE: u32 = 1 << 3;
/// Report the last point that has a fence, not the last that has signalled.
pub const SYNCOBJ_QUERY_LAST_SUBMITTED: u32 = 1 << 0;

structures! {
    /// Names the driver. Each length is the buffer's going in and the text's coming out.
    Version[64] {
        version_major: i32,
        version_minor: i32,
        version_patchlevel: i32,
        /// The C compiler's padding: it may hold anything.
        pad: u32,
        name_len: u64,
        name: u64,
        date_len: u64,
        date: u64,
        desc_len: u64,
        desc: u64,
    }

    /// Drops a buffer handle.
    GemClose[8] {
        handle: u32,
        pad: u32,
    }

    /// Reads a `CAP_*` value.
    GetCap[16] {
        capability: u64,
        value: u64,
    }

    /// Turns a buffer handle into a dma-buf, or back. One buffer has one handle per open node.
    PrimeHandle[12] {
        handle: u32,
        flags: u32,
        fd: i32,
    }

    /// Makes a syncobj.
    SyncobjCreate[8] {
        /// Out.
        handle: u32,
        flags: u32,
    }

    /// Drops a syncobj handle.
    SyncobjDestroy[8] {
        handle: u32,
        pad: u32,
    }

    /// Turns a syncobj or its fence into a descriptor, or back.
    SyncobjHandle[24] {
        handle: u32,
        flags: u32,
        fd: i32,
        pad: u32,
        /// Absent from older clients' structure.
        point: u64,
    }

    /// Copies a fence between syncobjs. Point 0 is the binary state.
    SyncobjTransfer[32] {
        src_handle: u32,
        dst_handle: u32,
        src_point: u64,
        dst_point: u64,
        flags: u32,
        pad: u32,
    }

    /// Waits for binary syncobjs, and fails with `ETIME`.
    SyncobjWait[40] {
        handles: u64,
        /// Absolute, on the monotonic clock.
        timeout_nsec: i64,
        count_handles: u32,
        flags: u32,
        /// Out.
        first_signaled: u32,
        pad: u32,
        /// Absent from older clients' structure.
        deadline_nsec: u64,
    }

    /// Waits for points, as [`SyncobjWait`] does for syncobjs.
    SyncobjTimelineWait[48] {
        handles: u64,
        points: u64,
        timeout_nsec: i64,
        count_handles: u32,
        flags: u32,
        first_signaled: u32,
        pad: u32,
        deadline_nsec: u64,
    }

    /// Has an eventfd written when a point signals.
    SyncobjEventfd[24] {
        handle: u32,
        flags: u32,
        point: u64,
        fd: i32,
        pad: u32,
    }

    /// Binary syncobjs to reset or signal.
    SyncobjArray[16] {
        handles: u64,
        count_handles: u32,
        pad: u32,
    }

    /// Timelines to query or signal.
    SyncobjTimelineArray[24] {
        handles: u64,
        points: u64,
        count_handles: u32,
        flags: u32,
    }
}

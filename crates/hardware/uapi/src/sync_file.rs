//! The calls on a sync file: a descriptor that stands for one fence.

/// The letter of sync-file requests.
pub const KIND: u8 = b'>';

requests! {
    MERGE     = ReadWrite(3, MergeData) == 0xc030_3e03;
    FILE_INFO = ReadWrite(4, FileInfo)  == 0xc038_3e04;
}

structures! {
    /// Makes a sync file that signals when this one and `fd2` both have.
    MergeData[48] {
        name: [u8; 32],
        fd2: i32,
        /// Out: the new descriptor.
        fence: i32,
        flags: u32,
        pad: u32,
    }

    /// One fence of a sync file.
    FenceInfo[80] {
        obj_name: [u8; 32],
        driver_name: [u8; 32],
        /// As [`FileInfo::status`].
        status: i32,
        flags: u32,
        timestamp_ns: u64,
    }

    /// The state of a sync file.
    FileInfo[56] {
        name: [u8; 32],
        /// Out: 0 while pending, 1 once signalled, a negated errno after a failure.
        status: i32,
        flags: u32,
        /// In: room at `sync_fence_info`, or 0 to count. Out: the count.
        num_fences: u32,
        pad: u32,
        /// An array of [`FenceInfo`].
        sync_fence_info: u64,
    }
}

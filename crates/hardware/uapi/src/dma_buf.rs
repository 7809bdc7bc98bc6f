//! The calls on a dma-buf: a descriptor that stands for a shared buffer and its fences.

/// The letter of dma-buf requests.
pub const KIND: u8 = b'b';

requests! {
    SYNC             = Write(0, CpuAccess)    == 0x4008_6200;
    EXPORT_SYNC_FILE = ReadWrite(2, SyncFile) == 0xc008_6202;
    IMPORT_SYNC_FILE = Write(3, SyncFile)     == 0x4008_6203;
}

/// The access reads.
pub const SYNC_READ: u32 = 1 << 0;
/// The access writes.
pub const SYNC_WRITE: u32 = 1 << 1;
/// The CPU's access ends; without this bit it begins.
pub const SYNC_END: u32 = 1 << 2;

structures! {
    /// Brackets the CPU's access (`dma_buf_sync`).
    CpuAccess[8] {
        flags: u64,
    }

    /// Exports the fences that an access must wait for, or imports the fence of one.
    SyncFile[8] {
        /// [`SYNC_READ`], [`SYNC_WRITE`] or both.
        flags: u32,
        fd: i32,
    }
}

//! What the ioctls ask of the operating system.

use russet_firmware_abi::uat::Physical;
use russet_kernel::Bus;
use russet_uapi::asahi::{ParamsGlobal, SyncItem};

use crate::{ClientId, Driver, Result, VmKey};

/// The objects that outlive a call.
pub trait Host {
    type Bus: Bus;
    type Buffer: Buffer;
    type Fence: Fence;
    type Wait: Wait;
}

/// A counted reference to whole GPU pages.
pub trait Buffer: Clone {
    fn size_bytes(&self) -> u64;
    /// The only address space that it may be bound in.
    fn private_to(&self) -> Option<VmKey>;
    /// Where the byte at this offset is, and how many bytes are contiguous from there.
    fn extent(&self, offset_bytes: u64) -> Option<(Physical, u64)>;
}

/// A counted reference to the fence of a job.
pub trait Fence: Clone {
    /// A name for a series of fences that signal in order.
    fn new_timeline() -> u64;
    fn new(timeline: u64, number: u64) -> Result<Self>;
    fn signal(&self, outcome: Result<()>);
}

/// A fence that a job waits for. When it signals, the host must call [`Driver::advance`].
pub trait Wait {
    fn is_over(&self) -> bool;
}

/// The process that makes a call, and its open file.
pub trait Caller {
    type Host: Host;
    /// A point of a syncobj that is ready to take a fence.
    type Signal;

    fn client(&self) -> ClientId;
    fn params(&self) -> &ParamsGlobal;
    /// Locks the driver. Nothing else of this trait is called meanwhile.
    fn with_driver<T>(&self, work: impl FnOnce(&mut Driver<Self::Host>) -> Result<T>) -> Result<T>;
    /// The clock of timestamps.
    fn now_ns(&self) -> Result<u64>;

    fn read(&self, address: u64, into: &mut [u8]) -> Result<()>;
    fn write(&self, address: u64, bytes: &[u8]) -> Result<()>;

    /// Makes a buffer of zeros, and gives its handle.
    fn create_buffer(&self, size_bytes: u64, private_to: Option<VmKey>) -> Result<u32>;
    fn buffer(&self, handle: u32) -> Result<<Self::Host as Host>::Buffer>;
    fn mmap_offset(&self, handle: u32) -> Result<u64>;

    /// Fails if the point has no fence yet.
    fn wait_for(&self, point: &SyncItem) -> Result<<Self::Host as Host>::Wait>;
    fn prepare_signal(&self, point: &SyncItem) -> Result<Self::Signal>;
    fn attach(&self, signal: Self::Signal, fence: &<Self::Host as Host>::Fence);
}

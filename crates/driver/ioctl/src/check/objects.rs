//! The calls that make, bind and destroy objects.

use core::ops::Range;

use russet_uapi::asahi::{self, PAGE_BYTES, ParamsGlobal};

use super::{MAX_BUFFER_BYTES, extend_with_zeros};
use crate::errno::require;
use crate::{Errno, Result};

/// One change to an address space.
#[derive(Clone, Debug)]
pub struct Bind {
    pub addresses: Range<u64>,
    /// `None` unbinds.
    pub source: Option<Source>,
}

/// What a range of addresses is to show.
#[derive(Clone, Debug)]
pub struct Source {
    pub part: Part,
    pub writable: bool,
    /// Every page of the range shows the one page of the part.
    pub single_page: bool,
}

/// Whole pages of a buffer.
#[derive(Clone, Debug)]
pub struct Part {
    pub handle: u32,
    pub bytes: Range<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct NewBuffer {
    /// Whole pages.
    pub size_bytes: u64,
    pub private_to_vm_id: Option<u32>,
}

#[derive(Clone, Debug)]
pub enum ObjectChange {
    BindTimestamps(Part),
    Unbind { object_handle: u32 },
}

impl Bind {
    /// A client may not touch what it has given up to the kernel.
    pub fn require_outside(&self, kernel_range: &Range<u64>) -> Result<()> {
        require(
            self.addresses.end <= kernel_range.start || self.addresses.start >= kernel_range.end,
        )
    }
}

impl Part {
    pub fn require_inside(&self, buffer_bytes: u64) -> Result<()> {
        require(self.bytes.end <= buffer_bytes)
    }
}

/// How many bytes of the parameters the client takes.
pub fn get_params(request: &asahi::GetParams) -> Result<usize> {
    require(request.param_group == 0 && request.pad == 0)?;
    Ok(request.size.min(size_of::<ParamsGlobal>() as u64) as usize)
}

pub fn get_time(request: &asahi::GetTime) -> Result<()> {
    require(request.flags == 0)
}

/// The kernel's range.
pub fn vm_create(request: &asahi::VmCreate, params: &ParamsGlobal) -> Result<Range<u64>> {
    let range = request.kernel_start..request.kernel_end;
    require(request.pad == 0 && range.start >= params.vm_start && range.end <= params.vm_end)?;
    require(range.end.saturating_sub(range.start) >= params.vm_kernel_min_size)?;
    Ok(range)
}

pub fn vm_destroy(request: &asahi::VmDestroy) -> Result<()> {
    require(request.pad == 0)
}

/// The size of the array of operations, each of which then goes to [`bind`].
pub fn vm_bind(request: &asahi::VmBind) -> Result<u32> {
    require(request.pad == 0 && request.stride != 0)?;
    let size_bytes = request.num_binds.checked_mul(request.stride);
    size_bytes.ok_or(Errno::INVAL)
}

pub fn bind(operation: &[u8], params: &ParamsGlobal) -> Result<Bind> {
    let op: asahi::GemBindOp = extend_with_zeros(operation)?;
    let addresses = pages(op.addr, op.range)?;
    require(addresses.start >= params.vm_start && addresses.end <= params.vm_end)?;
    if op.flags & asahi::BIND_UNBIND != 0 {
        require(op.flags == asahi::BIND_UNBIND && op.handle == 0 && op.offset == 0)?;
        return Ok(Bind {
            addresses,
            source: None,
        });
    }
    let directions = asahi::BIND_READ | asahi::BIND_WRITE;
    require(op.flags & directions != 0 && op.flags & !(directions | asahi::BIND_SINGLE_PAGE) == 0)?;
    let single_page = op.flags & asahi::BIND_SINGLE_PAGE != 0;
    let source = Source {
        part: Part {
            handle: op.handle,
            bytes: pages(op.offset, if single_page { PAGE_BYTES } else { op.range })?,
        },
        writable: op.flags & asahi::BIND_WRITE != 0,
        single_page,
    };
    Ok(Bind {
        addresses,
        source: Some(source),
    })
}

pub fn gem_create(request: &asahi::GemCreate) -> Result<NewBuffer> {
    let is_private = request.flags & asahi::GEM_VM_PRIVATE != 0;
    require(request.flags & !(asahi::GEM_WRITEBACK | asahi::GEM_VM_PRIVATE) == 0)?;
    require(request.pad == 0 && request.size != 0 && (is_private || request.vm_id == 0))?;
    if request.size > MAX_BUFFER_BYTES {
        return Err(Errno::NOMEM);
    }
    Ok(NewBuffer {
        size_bytes: request.size.next_multiple_of(PAGE_BYTES),
        private_to_vm_id: is_private.then_some(request.vm_id),
    })
}

pub fn gem_mmap_offset(request: &asahi::GemMmapOffset) -> Result<()> {
    require(request.flags == 0)
}

pub fn gem_bind_object(request: &asahi::GemBindObject) -> Result<ObjectChange> {
    require(request.pad == 0 && request.vm_id == 0)?;
    match (request.op, request.flags) {
        (asahi::BIND_OBJECT_OP_BIND, asahi::BIND_OBJECT_USAGE_TIMESTAMPS) => {
            Ok(ObjectChange::BindTimestamps(Part {
                handle: request.handle,
                bytes: pages(request.offset, request.range)?,
            }))
        }
        (asahi::BIND_OBJECT_OP_UNBIND, _) => Ok(ObjectChange::Unbind {
            object_handle: request.object_handle,
        }),
        _ => Err(Errno::INVAL),
    }
}

pub fn queue_create(request: &asahi::QueueCreate) -> Result<()> {
    require(request.flags == 0 && request.priority <= asahi::PRIORITY_REALTIME)
}

pub fn queue_destroy(request: &asahi::QueueDestroy) -> Result<()> {
    require(request.pad == 0)
}

fn pages(start: u64, size_bytes: u64) -> Result<Range<u64>> {
    require(size_bytes != 0 && (start | size_bytes) % PAGE_BYTES == 0)?;
    Ok(start..start.checked_add(size_bytes).ok_or(Errno::INVAL)?)
}

//! The Asahi calls that make and bind objects.

use std::sync::{Arc, Mutex};

use russet_memory::{Access, Binding, GpuVa};
use russet_uapi::asahi::{self, GemBindOp};
use zerocopy::IntoBytes;

use super::{Call, require};
use crate::buffer::Buffer;
use crate::client::{BufferHandle, Client, Queue, TimestampObject, Vm};
use crate::per_process::lock;
use crate::user::extend_with_zeros;
use crate::{Errno, Result, node_file, settings, sync};

pub fn params() -> Result<asahi::ParamsGlobal> {
    let config = &settings::current()?.gpu;
    let features = if config.lenient {
        asahi::FEATURE_SOFT_FAULTS
    } else {
        0
    };
    Ok(asahi::ParamsGlobal {
        features,
        ..config.chip.params()
    })
}

pub fn get_params(call: &Call, request: &mut asahi::GetParams) -> Result<()> {
    require(request.param_group == 0 && request.pad == 0)?;
    let params = params()?;
    let size_bytes = request.size.min(size_of_val(&params) as u64) as usize;
    call.user
        .write(request.pointer, &params.as_bytes()[..size_bytes])
}

pub fn get_time(_: &Call, request: &mut asahi::GetTime) -> Result<()> {
    require(request.flags == 0)?;
    request.gpu_timestamp = sync::now_ns().cast_unsigned();
    Ok(())
}

pub fn vm_create(call: &Call, request: &mut asahi::VmCreate) -> Result<()> {
    let (params, kernel_range) = (params()?, request.kernel_start..request.kernel_end);
    require(
        request.pad == 0
            && kernel_range.start >= params.vm_start
            && kernel_range.end <= params.vm_end,
    )?;
    require(kernel_range.end.saturating_sub(kernel_range.start) >= params.vm_kernel_min_size)?;
    request.vm_id = call.client().vms.insert(Arc::new(Vm {
        space: Mutex::default(),
        kernel_range,
        lost: false.into(),
    }));
    Ok(())
}

pub fn vm_destroy(call: &Call, request: &mut asahi::VmDestroy) -> Result<()> {
    require(request.pad == 0)?;
    call.client().vms.remove(request.vm_id).map(drop)
}

pub fn vm_bind(call: &Call, request: &mut asahi::VmBind) -> Result<()> {
    require(request.pad == 0 && request.stride != 0)?;
    let size_bytes = request
        .num_binds
        .checked_mul(request.stride)
        .ok_or(Errno::INVAL)?;
    let bytes: Vec<u8> = call.user.read_array(request.userptr, size_bytes)?;
    let client = call.client();
    client.vms.get(request.vm_id)?;
    bytes
        .chunks_exact(request.stride as usize)
        .try_for_each(|op| bind(&client, request.vm_id, extend_with_zeros(op)?))
}

fn bind(client: &Client, vm_id: u32, op: GemBindOp) -> Result<()> {
    let (vm, params) = (client.vms.get(vm_id)?, params()?);
    let end = op.addr.checked_add(op.range).ok_or(Errno::INVAL)?;
    require(op.addr >= params.vm_start && end <= params.vm_end)?;
    require(end <= vm.kernel_range.start || op.addr >= vm.kernel_range.end)?;
    let mut space = lock(&vm.space);
    if op.flags & asahi::BIND_UNBIND != 0 {
        require(op.flags == asahi::BIND_UNBIND && op.handle == 0 && op.offset == 0)?;
        return Arc::make_mut(&mut space)
            .unmap(GpuVa(op.addr), op.range)
            .map_err(|_| Errno::INVAL);
    }
    let directions = asahi::BIND_READ | asahi::BIND_WRITE;
    require(op.flags & directions != 0 && op.flags & !(directions | asahi::BIND_SINGLE_PAGE) == 0)?;
    let handle = client.buffers.get(op.handle)?;
    require(handle.private_to.is_none_or(|owner| owner == vm_id))?;
    let binding = Binding {
        backing: handle.buffer.clone(),
        offset_bytes: op.offset,
        access: if op.flags & asahi::BIND_WRITE != 0 {
            Access::ReadWrite
        } else {
            Access::ReadOnly
        },
        single_page: op.flags & asahi::BIND_SINGLE_PAGE != 0,
    };
    Arc::make_mut(&mut space)
        .map(GpuVa(op.addr), op.range, binding)
        .map_err(|_| Errno::INVAL)
}

pub fn gem_create(call: &Call, request: &mut asahi::GemCreate) -> Result<()> {
    require(
        request.pad == 0
            && request.size != 0
            && request.flags & !(asahi::GEM_WRITEBACK | asahi::GEM_VM_PRIVATE) == 0,
    )?;
    let private_to = (request.flags & asahi::GEM_VM_PRIVATE != 0).then_some(request.vm_id);
    match private_to {
        Some(vm_id) => call.client().vms.get(vm_id).map(drop)?,
        None => require(request.vm_id == 0)?,
    }
    let buffer = Buffer::new(request.size, private_to.is_none())?;
    request.handle = call
        .client()
        .buffers
        .insert(BufferHandle { buffer, private_to });
    Ok(())
}

pub fn gem_mmap_offset(call: &Call, request: &mut asahi::GemMmapOffset) -> Result<()> {
    require(request.flags == 0)?;
    call.client().buffers.get(request.handle)?;
    request.offset = node_file::buffer_offset(request.handle);
    Ok(())
}

pub fn gem_bind_object(call: &Call, request: &mut asahi::GemBindObject) -> Result<()> {
    require(request.pad == 0 && request.vm_id == 0)?;
    let mut client = call.client();
    match request.op {
        asahi::BIND_OBJECT_OP_BIND => {
            let buffer = client.buffers.get(request.handle)?.buffer.clone();
            require(
                request.flags == asahi::BIND_OBJECT_USAGE_TIMESTAMPS
                    && buffer.holds(request.offset, request.range),
            )?;
            require((request.offset | request.range).is_multiple_of(asahi::PAGE_BYTES))?;
            buffer.expose();
            let range = request.offset..request.offset + request.range;
            request.object_handle = client
                .timestamp_objects
                .insert(TimestampObject { buffer, range });
            Ok(())
        }
        asahi::BIND_OBJECT_OP_UNBIND => client
            .timestamp_objects
            .remove(request.object_handle)
            .map(drop),
        _ => Err(Errno::INVAL),
    }
}

pub fn queue_create(call: &Call, request: &mut asahi::QueueCreate) -> Result<()> {
    require(request.flags == 0 && request.priority <= asahi::PRIORITY_REALTIME)?;
    let mut client = call.client();
    let queue = Queue {
        vm: client.vms.get(request.vm_id)?.clone(),
        usc_base: GpuVa(request.usc_exec_base),
    };
    request.queue_id = client.queues.insert(Arc::new(queue));
    Ok(())
}

pub fn queue_destroy(call: &Call, request: &mut asahi::QueueDestroy) -> Result<()> {
    require(request.pad == 0)?;
    call.client().queues.remove(request.queue_id).map(drop)
}

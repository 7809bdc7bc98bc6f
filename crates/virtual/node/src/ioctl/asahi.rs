//! The Asahi calls that make and bind objects.

use std::sync::{Arc, Mutex};

use russet_ioctl::check::{self, Bind, ObjectChange};
use russet_memory::{Access, Backing, Binding, GpuVa};
use russet_uapi::asahi;
use zerocopy::IntoBytes;

use super::{Call, require};
use crate::buffer::Buffer;
use crate::client::{BufferHandle, Client, Queue, TimestampObject, Vm};
use crate::per_process::lock;
use crate::{Errno, Result, checked, node_file, settings, sync};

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
    let (size_bytes, params) = (checked(check::get_params(request))?, params()?);
    call.user
        .write(request.pointer, &params.as_bytes()[..size_bytes])
}

pub fn get_time(_: &Call, request: &mut asahi::GetTime) -> Result<()> {
    checked(check::get_time(request))?;
    request.gpu_timestamp = sync::now_ns().cast_unsigned();
    Ok(())
}

pub fn vm_create(call: &Call, request: &mut asahi::VmCreate) -> Result<()> {
    let kernel_range = checked(check::vm_create(request, &params()?))?;
    request.vm_id = call.client().vms.insert(Arc::new(Vm {
        space: Mutex::default(),
        kernel_range,
        lost: false.into(),
    }));
    Ok(())
}

pub fn vm_destroy(call: &Call, request: &mut asahi::VmDestroy) -> Result<()> {
    checked(check::vm_destroy(request))?;
    call.client().vms.remove(request.vm_id).map(drop)
}

pub fn vm_bind(call: &Call, request: &mut asahi::VmBind) -> Result<()> {
    let (size_bytes, params) = (checked(check::vm_bind(request))?, params()?);
    let bytes: Vec<u8> = call.user.read_array(request.userptr, size_bytes)?;
    let client = call.client();
    client.vms.get(request.vm_id)?;
    bytes
        .chunks_exact(request.stride as usize)
        .try_for_each(|op| bind(&client, request.vm_id, checked(check::bind(op, &params))?))
}

fn bind(client: &Client, vm_id: u32, bind: Bind) -> Result<()> {
    let vm = client.vms.get(vm_id)?;
    checked(bind.require_outside(&vm.kernel_range))?;
    let (start, size_bytes) = (
        GpuVa(bind.addresses.start),
        bind.addresses.end - bind.addresses.start,
    );
    let mut space = lock(&vm.space);
    let Some(source) = bind.source else {
        return Arc::make_mut(&mut space)
            .unmap(start, size_bytes)
            .map_err(|_| Errno::INVAL);
    };
    let handle = client.buffers.get(source.part.handle)?;
    require(handle.private_to.is_none_or(|owner| owner == vm_id))?;
    let binding = Binding {
        backing: handle.buffer.clone(),
        offset_bytes: source.part.bytes.start,
        access: if source.writable {
            Access::ReadWrite
        } else {
            Access::ReadOnly
        },
        single_page: source.single_page,
    };
    Arc::make_mut(&mut space)
        .map(start, size_bytes, binding)
        .map_err(|_| Errno::INVAL)
}

pub fn gem_create(call: &Call, request: &mut asahi::GemCreate) -> Result<()> {
    let new = checked(check::gem_create(request))?;
    let private_to = new.private_to_vm_id;
    if let Some(vm_id) = private_to {
        call.client().vms.get(vm_id)?;
    }
    let buffer = Buffer::new(new.size_bytes, private_to.is_none())?;
    request.handle = call
        .client()
        .buffers
        .insert(BufferHandle { buffer, private_to });
    Ok(())
}

pub fn gem_mmap_offset(call: &Call, request: &mut asahi::GemMmapOffset) -> Result<()> {
    checked(check::gem_mmap_offset(request))?;
    call.client().buffers.get(request.handle)?;
    request.offset = node_file::buffer_offset(request.handle);
    Ok(())
}

pub fn gem_bind_object(call: &Call, request: &mut asahi::GemBindObject) -> Result<()> {
    let mut client = call.client();
    match checked(check::gem_bind_object(request))? {
        ObjectChange::BindTimestamps(part) => {
            let buffer = client.buffers.get(part.handle)?.buffer.clone();
            checked(part.require_inside(buffer.size_bytes() as u64))?;
            buffer.expose();
            let range = part.bytes;
            request.object_handle = client
                .timestamp_objects
                .insert(TimestampObject { buffer, range });
            Ok(())
        }
        ObjectChange::Unbind { object_handle } => {
            client.timestamp_objects.remove(object_handle).map(drop)
        }
    }
}

pub fn queue_create(call: &Call, request: &mut asahi::QueueCreate) -> Result<()> {
    checked(check::queue_create(request))?;
    let mut client = call.client();
    let queue = Queue {
        vm: client.vms.get(request.vm_id)?.clone(),
        usc_base: GpuVa(request.usc_exec_base),
    };
    request.queue_id = client.queues.insert(Arc::new(queue));
    Ok(())
}

pub fn queue_destroy(call: &Call, request: &mut asahi::QueueDestroy) -> Result<()> {
    checked(check::queue_destroy(request))?;
    call.client().queues.remove(request.queue_id).map(drop)
}

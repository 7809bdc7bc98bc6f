//! Serves a call: copies and checks its arguments, and only then locks the driver.

use alloc::vec::Vec;

use russet_uapi::Request;
use russet_uapi::asahi::{self, SyncItem};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::check::{self, ObjectChange};
use crate::{Caller, Errno, Result};

macro_rules! routes {
    ($($request:ident => $handler:ident,)*) => {
        /// The calls that [`ioctl`] serves, in the order of their numbers.
        pub const REQUESTS: &[Request] = &[$(asahi::$request),*];

        /// `argument` is the kernel's copy, with the size of the request, and takes the results.
        pub fn ioctl(caller: &impl Caller, request: Request, argument: &mut [u8]) -> Result<()> {
            match request {
                $(asahi::$request => serve(argument, |value| $handler(caller, value)),)*
                _ => Err(Errno::INVAL),
            }
        }
    };
}

routes! {
    GET_PARAMS => get_params,
    GET_TIME => get_time,
    VM_CREATE => vm_create,
    VM_DESTROY => vm_destroy,
    VM_BIND => vm_bind,
    GEM_CREATE => gem_create,
    GEM_MMAP_OFFSET => gem_mmap_offset,
    GEM_BIND_OBJECT => gem_bind_object,
    QUEUE_CREATE => queue_create,
    QUEUE_DESTROY => queue_destroy,
    SUBMIT => submit,
}

fn serve<T: FromBytes + IntoBytes + Immutable>(
    argument: &mut [u8],
    handler: impl FnOnce(&mut T) -> Result<()>,
) -> Result<()> {
    let mut value = T::read_from_bytes(argument).map_err(|_| Errno::INVAL)?;
    handler(&mut value)?;
    value.write_to(argument).map_err(|_| Errno::INVAL)
}

fn get_params(caller: &impl Caller, request: &mut asahi::GetParams) -> Result<()> {
    let size_bytes = check::get_params(request)?;
    let bytes = caller.params().as_bytes().get(..size_bytes);
    caller.write(request.pointer, bytes.unwrap_or_default())
}

fn get_time(caller: &impl Caller, request: &mut asahi::GetTime) -> Result<()> {
    check::get_time(request)?;
    request.gpu_timestamp = caller.now_ns()?;
    Ok(())
}

fn vm_create(caller: &impl Caller, request: &mut asahi::VmCreate) -> Result<()> {
    let (client, kernel_range) = (caller.client(), check::vm_create(request, caller.params())?);
    request.vm_id = caller.with_driver(|driver| driver.create_vm(client, kernel_range))?;
    Ok(())
}

fn vm_destroy(caller: &impl Caller, request: &mut asahi::VmDestroy) -> Result<()> {
    check::vm_destroy(request)?;
    let client = caller.client();
    caller.with_driver(|driver| driver.destroy_vm(client, request.vm_id))
}

fn vm_bind(caller: &impl Caller, request: &mut asahi::VmBind) -> Result<()> {
    let bytes: Vec<u8> = read_array(caller, request.userptr, check::vm_bind(request)?)?;
    let (client, vm_id) = (caller.client(), request.vm_id);
    if bytes.is_empty() {
        caller.with_driver(|driver| driver.vm_key(client, vm_id))?;
    }
    for operation in bytes.chunks_exact(request.stride as usize) {
        let bind = check::bind(operation, caller.params())?;
        let source = bind.source.as_ref();
        let buffer = source.map(|source| caller.buffer(source.part.handle));
        let buffer = buffer.transpose()?;
        caller.with_driver(|driver| driver.bind(client, vm_id, &bind, buffer))?;
    }
    Ok(())
}

fn gem_create(caller: &impl Caller, request: &mut asahi::GemCreate) -> Result<()> {
    let (client, new) = (caller.client(), check::gem_create(request)?);
    let key = |vm_id| caller.with_driver(|driver| driver.vm_key(client, vm_id));
    let private_to = new.private_to_vm_id.map(key).transpose()?;
    request.handle = caller.create_buffer(new.size_bytes, private_to)?;
    Ok(())
}

fn gem_mmap_offset(caller: &impl Caller, request: &mut asahi::GemMmapOffset) -> Result<()> {
    check::gem_mmap_offset(request)?;
    request.offset = caller.mmap_offset(request.handle)?;
    Ok(())
}

fn gem_bind_object(caller: &impl Caller, request: &mut asahi::GemBindObject) -> Result<()> {
    let client = caller.client();
    match check::gem_bind_object(request)? {
        ObjectChange::BindTimestamps(part) => {
            let buffer = caller.buffer(part.handle)?;
            request.object_handle =
                caller.with_driver(|driver| driver.bind_timestamps(client, buffer, &part))?;
            Ok(())
        }
        ObjectChange::Unbind { object_handle } => {
            caller.with_driver(|driver| driver.unbind_timestamps(client, object_handle))
        }
    }
}

fn queue_create(caller: &impl Caller, request: &mut asahi::QueueCreate) -> Result<()> {
    check::queue_create(request)?;
    let client = caller.client();
    request.queue_id = caller
        .with_driver(|driver| driver.create_queue(client, request.vm_id, request.usc_exec_base))?;
    Ok(())
}

fn queue_destroy(caller: &impl Caller, request: &mut asahi::QueueDestroy) -> Result<()> {
    check::queue_destroy(request)?;
    let client = caller.client();
    caller.with_driver(|driver| driver.destroy_queue(client, request.queue_id))
}

fn submit(caller: &impl Caller, request: &mut asahi::Submit) -> Result<()> {
    let syncs: Vec<SyncItem> = read_array(caller, request.syncs, check::submit(request)?)?;
    let bytes: Vec<u8> = read_array(caller, request.cmdbuf, request.cmdbuf_size)?;
    let work = check::commands(&bytes, caller.params())?;
    syncs.iter().try_for_each(check::sync_item)?;
    let (waits, signals) = syncs
        .split_at_checked(request.in_sync_count as usize)
        .ok_or(Errno::INVAL)?;
    let waits = collect(waits.iter().map(|point| caller.wait_for(point)))?;
    let signals = collect(signals.iter().map(|point| caller.prepare_signal(point)))?;

    let client = caller.client();
    let fence =
        caller.with_driver(|driver| driver.submit(client, request.queue_id, &work, waits))?;
    for signal in signals {
        caller.attach(signal, &fence);
    }
    Ok(())
}

fn read_array<T: FromBytes + IntoBytes>(
    caller: &impl Caller,
    address: u64,
    count: u32,
) -> Result<Vec<T>> {
    let mut array = collect((0..check::array::<T>(count)?).map(|_| Ok(T::new_zeroed())))?;
    caller.read(address, array.as_mut_slice().as_mut_bytes())?;
    Ok(array)
}

/// As [`Iterator::collect`], but running out of memory is an error.
pub(crate) fn collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(items.len())?;
    for item in items {
        all.push(item?);
    }
    Ok(all)
}

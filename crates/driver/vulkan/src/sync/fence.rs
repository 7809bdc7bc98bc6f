//! Fences.

use ash::vk;
use russet_drm::{Deadline, Syncobj, WaitFor};

use super::Dependency;
use super::payload::{Payload, Transference};
use crate::abi::{Allocator, Chain, In, List, Out, object, objects, publish};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::physical::PhysicalDevice;

type HandleType = vk::ExternalFenceHandleTypeFlags;

pub struct Fence {
    pub payload: Payload,
}
objects!(Fence = vk::Fence);

impl Fence {
    fn dependency(&self) -> Dependency {
        Dependency {
            syncobj: self.payload.current(),
            value: 0,
        }
    }
}

fn transference(handle_type: HandleType) -> Result<Transference> {
    match handle_type {
        HandleType::OPAQUE_FD => Ok(Transference::Reference),
        HandleType::SYNC_FD => Ok(Transference::Copy),
        _ => Err(Error::Refused(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)),
    }
}

pub fn create_fence(
    device: &Device,
    info: In<vk::FenceCreateInfo>,
    _: Allocator,
    out: Out<vk::Fence>,
) -> Result {
    let syncobj = Syncobj::new(
        &device.kernel,
        info.flags.contains(vk::FenceCreateFlags::SIGNALED),
    )?;
    out.write(publish(Fence {
        payload: Payload::new(syncobj),
    }));
    Ok(())
}

pub fn reset_fences(_: &Device, count: u32, fences: List<vk::Fence>) -> Result {
    fences
        .with(count)
        .iter()
        .try_for_each(|fence| fence.object::<Fence>()?.payload.reset())
}

pub fn get_fence_status(device: &Device, fence: &Fence) -> Result<vk::Result> {
    let signalled = device
        .queue
        .wait(&[fence.dependency()], WaitFor::All, Deadline::NOW)?;
    Ok(if signalled {
        vk::Result::SUCCESS
    } else {
        vk::Result::NOT_READY
    })
}

pub fn wait_for_fences(
    device: &Device,
    count: u32,
    fences: List<vk::Fence>,
    all: vk::Bool32,
    timeout_ns: u64,
) -> Result<vk::Result> {
    let fences = fences
        .with(count)
        .iter()
        .map(|fence| Ok(fence.object::<Fence>()?.dependency()));
    let until = if all == vk::FALSE {
        WaitFor::Any
    } else {
        WaitFor::All
    };
    let signalled = device.queue.wait(
        &fences.collect::<Result<Vec<_>>>()?,
        until,
        Deadline::after_ns(timeout_ns),
    )?;
    Ok(if signalled {
        vk::Result::SUCCESS
    } else {
        vk::Result::TIMEOUT
    })
}

pub fn import_fence_fd(device: &Device, info: In<vk::ImportFenceFdInfoKHR>) -> Result {
    let temporary = info.flags.contains(vk::FenceImportFlags::TEMPORARY);
    object!(info, fence as Fence)?.payload.import(
        device,
        info.fd,
        transference(info.handle_type)?,
        temporary,
    )
}

pub fn get_fence_fd(device: &Device, info: In<vk::FenceGetFdInfoKHR>, out: Out<i32>) -> Result {
    out.write(
        object!(info, fence as Fence)?
            .payload
            .export(device, transference(info.handle_type)?)?,
    );
    Ok(())
}

pub fn get_external_fence_properties(
    _: &PhysicalDevice,
    info: In<vk::PhysicalDeviceExternalFenceInfo>,
    mut out: Chain<vk::ExternalFenceProperties>,
) {
    type Features = vk::ExternalFenceFeatureFlags;
    let (types, features) = match transference(info.handle_type) {
        Ok(_) => (
            HandleType::OPAQUE_FD | HandleType::SYNC_FD,
            Features::EXPORTABLE | Features::IMPORTABLE,
        ),
        Err(_) => Default::default(),
    };
    out.export_from_imported_handle_types = types;
    out.compatible_handle_types = types;
    out.external_fence_features = features;
}

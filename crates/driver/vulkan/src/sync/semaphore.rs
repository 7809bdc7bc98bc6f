//! Binary and timeline semaphores.

use ash::vk;
use russet_drm::{Deadline, Syncobj, WaitFor};

use super::Dependency;
use super::payload::{Payload, Transference};
use crate::abi::{Allocator, Chain, In, Out, array, object, objects, publish};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::physical::PhysicalDevice;
use crate::queue::Submission;

type HandleType = vk::ExternalSemaphoreHandleTypeFlags;

pub struct Semaphore {
    pub payload: Payload,
    timeline: bool,
}
objects!(Semaphore = vk::Semaphore);

impl Semaphore {
    /// A point on its timeline, or `None` for 0, which every timeline has reached.
    fn point(&self, value: u64) -> Option<Dependency> {
        (value > 0).then(|| Dependency {
            syncobj: self.payload.current(),
            value,
        })
    }

    pub fn wait_in(&self, submission: &mut Submission, value: u64) -> Result {
        let dependency = match self.timeline {
            true => self.point(value),
            // Unless it is shared, an earlier job signals it, and the queue runs in order.
            false => {
                let syncobj = self.payload.consume();
                self.payload
                    .is_shared()
                    .then_some(Dependency { syncobj, value: 0 })
            }
        };
        dependency.map_or(Ok(()), |dependency| submission.wait(dependency))
    }

    pub fn signal_in(&self, submission: &mut Submission, value: u64) {
        let value = if self.timeline { value } else { 0 };
        submission.signal(|serial| Dependency {
            syncobj: self.payload.signalled_by(serial),
            value,
        });
    }
}

fn transference(handle_type: HandleType) -> Result<Transference> {
    match handle_type {
        HandleType::OPAQUE_FD => Ok(Transference::Reference),
        HandleType::SYNC_FD => Ok(Transference::Copy),
        _ => Err(Error::Refused(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)),
    }
}

/// The first value of a timeline, or `None` for a binary semaphore.
fn initial_value(info: Option<In<vk::SemaphoreTypeCreateInfo>>) -> Option<u64> {
    info.filter(|info| info.semaphore_type == vk::SemaphoreType::TIMELINE)
        .map(|info| info.initial_value)
}

pub fn create_semaphore(
    device: &Device,
    info: In<vk::SemaphoreCreateInfo>,
    _: Allocator,
    out: Out<vk::Semaphore>,
) -> Result {
    let initial = initial_value(info.next());
    let syncobj = Syncobj::new(&device.kernel, false)?;
    if let Some(value @ 1..) = initial {
        syncobj.signal(value)?;
    }
    out.write(publish(Semaphore {
        payload: Payload::new(syncobj),
        timeline: initial.is_some(),
    }));
    Ok(())
}

pub fn get_semaphore_counter_value(
    device: &Device,
    semaphore: &Semaphore,
    out: Out<u64>,
) -> Result {
    out.write(semaphore.payload.current().value()?);
    device.queue.check()
}

pub fn signal_semaphore(_: &Device, info: In<vk::SemaphoreSignalInfo>) -> Result {
    Ok(object!(info, semaphore as Semaphore)?
        .payload
        .current()
        .signal(info.value)?)
}

pub fn wait_semaphores(
    device: &Device,
    info: In<vk::SemaphoreWaitInfo>,
    timeout_ns: u64,
) -> Result<vk::Result> {
    let any = info.flags.contains(vk::SemaphoreWaitFlags::ANY);
    let mut waits = Vec::new();
    let values = array!(info, p_values, semaphore_count).values();
    for (semaphore, &value) in array!(info, p_semaphores, semaphore_count)
        .iter()
        .zip(values)
    {
        match semaphore.object::<Semaphore>()?.point(value) {
            None if any => return Ok(vk::Result::SUCCESS),
            wait => waits.extend(wait),
        }
    }
    let until = if any { WaitFor::Any } else { WaitFor::All };
    let signalled = device
        .queue
        .wait(&waits, until, Deadline::after_ns(timeout_ns))?;
    Ok(if signalled {
        vk::Result::SUCCESS
    } else {
        vk::Result::TIMEOUT
    })
}

pub fn import_semaphore_fd(device: &Device, info: In<vk::ImportSemaphoreFdInfoKHR>) -> Result {
    let temporary = info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY);
    let semaphore = object!(info, semaphore as Semaphore)?;
    semaphore
        .payload
        .import(device, info.fd, transference(info.handle_type)?, temporary)
}

pub fn get_semaphore_fd(
    device: &Device,
    info: In<vk::SemaphoreGetFdInfoKHR>,
    out: Out<i32>,
) -> Result {
    let semaphore = object!(info, semaphore as Semaphore)?;
    out.write(
        semaphore
            .payload
            .export(device, transference(info.handle_type)?)?,
    );
    Ok(())
}

pub fn get_external_semaphore_properties(
    _: &PhysicalDevice,
    info: In<vk::PhysicalDeviceExternalSemaphoreInfo>,
    mut out: Chain<vk::ExternalSemaphoreProperties>,
) {
    type Features = vk::ExternalSemaphoreFeatureFlags;
    let offered = match initial_value(info.next()) {
        Some(_) => HandleType::OPAQUE_FD,
        None => HandleType::OPAQUE_FD | HandleType::SYNC_FD,
    };
    let (types, features) = match offered.intersects(info.handle_type) {
        true => (offered, Features::EXPORTABLE | Features::IMPORTABLE),
        false => Default::default(),
    };
    out.export_from_imported_handle_types = types;
    out.compatible_handle_types = types;
    out.external_semaphore_features = features;
}

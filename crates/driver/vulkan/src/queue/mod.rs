//! The queue: turns submissions into jobs.

mod scheduler;

use std::sync::Arc;

use ash::vk;

pub use scheduler::{Job, Scheduler};

use crate::abi::{In, List, LoaderSlot, Ref, array, object, objects};
use crate::command::CommandBuffer;
use crate::error::{Error, Result};
use crate::sync::Dependency;
use crate::sync::fence::Fence;
use crate::sync::semaphore::Semaphore;

#[repr(C)]
pub struct Queue {
    loader: LoaderSlot,
    pub scheduler: Arc<Scheduler>,
}
objects!(Queue = vk::Queue);

/// A semaphore and the value that goes with it, if it is a timeline.
type Operation<'a> = Result<(Ref<'a, Semaphore>, u64)>;

impl Queue {
    pub fn new(scheduler: Arc<Scheduler>) -> Self {
        Self {
            loader: LoaderSlot::default(),
            scheduler,
        }
    }

    /// Queues one batch, and gives the point that signals when it has run.
    pub fn submit<'a>(
        &self,
        waits: impl Iterator<Item = Operation<'a>>,
        buffers: impl Iterator<Item = Result<Ref<'a, CommandBuffer>>>,
        signals: impl Iterator<Item = Operation<'a>>,
        fence: Option<&Fence>,
    ) -> Result<Dependency> {
        self.scheduler.submit(|serial| {
            let mut job = Job::default();
            for buffer in buffers {
                buffer?.append_commands(&mut job.commands)?;
            }
            for wait in waits {
                let (semaphore, value) = wait?;
                job.waits.extend(semaphore.wait(value));
            }
            for signal in signals {
                let (semaphore, value) = signal?;
                job.signals.push(semaphore.signal(value, serial));
            }
            job.signals.extend(fence.map(|fence| Dependency {
                syncobj: fence.payload.signalled_by(serial),
                value: 0,
            }));
            Ok(job)
        })
    }

    /// Queues `batches` with `submit`, the last of them with the fence.
    fn submit_all<'a, T: 'a>(
        &self,
        batches: impl ExactSizeIterator<Item = In<'a, T>>,
        fence: Option<&Fence>,
        submit: impl Fn(In<'a, T>, Option<&Fence>) -> Result<Dependency>,
    ) -> Result {
        let count = batches.len();
        if count == 0 && fence.is_some() {
            self.submit([].into_iter(), [].into_iter(), [].into_iter(), fence)?;
        }
        for (index, batch) in batches.enumerate() {
            submit(batch, fence.filter(|_| index + 1 == count))?;
        }
        Ok(())
    }
}

/// Pairs semaphores with their values, which binary semaphores may lack.
pub fn operations<'a>(
    semaphores: impl Iterator<Item = In<'a, vk::Semaphore>>,
    values: &'a [u64],
) -> impl Iterator<Item = Operation<'a>> {
    let values = values.iter().copied().chain(std::iter::repeat(0));
    semaphores
        .zip(values)
        .map(|(semaphore, value)| Ok((semaphore.object()?, value)))
}

pub fn queue_submit(
    queue: &Queue,
    count: u32,
    batches: List<vk::SubmitInfo>,
    fence: Option<&Fence>,
) -> Result {
    queue.submit_all(batches.with(count).iter(), fence, |batch, fence| {
        let (wait_values, signal_values) = match batch.next::<vk::TimelineSemaphoreSubmitInfo>() {
            Some(values) => (
                array!(values, p_wait_semaphore_values, wait_semaphore_value_count).values(),
                array!(
                    values,
                    p_signal_semaphore_values,
                    signal_semaphore_value_count
                )
                .values(),
            ),
            None => Default::default(),
        };
        queue.submit(
            operations(
                array!(batch, p_wait_semaphores, wait_semaphore_count).iter(),
                wait_values,
            ),
            array!(batch, p_command_buffers, command_buffer_count)
                .iter()
                .map(In::object),
            operations(
                array!(batch, p_signal_semaphores, signal_semaphore_count).iter(),
                signal_values,
            ),
            fence,
        )
    })
}

pub fn queue_submit2(
    queue: &Queue,
    count: u32,
    batches: List<vk::SubmitInfo2>,
    fence: Option<&Fence>,
) -> Result {
    fn operation<'a>(info: In<'a, vk::SemaphoreSubmitInfo>) -> Operation<'a> {
        Ok((object!(info, semaphore as Semaphore)?, info.value))
    }
    queue.submit_all(batches.with(count).iter(), fence, |batch, fence| {
        let buffers = array!(batch, p_command_buffer_infos, command_buffer_info_count);
        queue.submit(
            array!(batch, p_wait_semaphore_infos, wait_semaphore_info_count)
                .iter()
                .map(operation),
            buffers
                .iter()
                .map(|info| object!(info, command_buffer as CommandBuffer)),
            array!(batch, p_signal_semaphore_infos, signal_semaphore_info_count)
                .iter()
                .map(operation),
            fence,
        )
    })
}

pub fn queue_wait_idle(queue: &Queue) -> Result {
    queue.scheduler.wait_idle()
}

pub fn queue_bind_sparse(
    _: &Queue,
    _count: u32,
    _: List<vk::BindSparseInfo>,
    _: Option<&Fence>,
) -> Result {
    Err(Error::Unsupported("sparse binding".into()))
}

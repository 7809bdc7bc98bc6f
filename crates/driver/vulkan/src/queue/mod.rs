//! The queue: turns submissions into jobs.

mod scheduler;

use std::sync::Arc;

use ash::vk;

pub use scheduler::{Scheduler, Submission};

use crate::abi::{List, LoaderSlot, array, object, objects};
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

impl Queue {
    pub fn new(scheduler: Arc<Scheduler>) -> Self {
        Self {
            loader: LoaderSlot::default(),
            scheduler,
        }
    }
}

fn finish(mut submission: Submission, fence: Option<&Fence>) -> Result {
    if let Some(fence) = fence {
        submission.signal(|serial| Dependency {
            syncobj: fence.payload.signalled_by(serial),
            value: 0,
        });
    }
    submission.finish().map(drop)
}

pub fn queue_submit(
    queue: &Queue,
    count: u32,
    batches: List<vk::SubmitInfo>,
    fence: Option<&Fence>,
) -> Result {
    let mut submission = queue.scheduler.begin()?;
    for batch in batches.with(count).iter() {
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
        // Binary semaphores need no values.
        let value = |values: &[u64], index: usize| values.get(index).copied().unwrap_or(0);
        for (index, semaphore) in array!(batch, p_wait_semaphores, wait_semaphore_count)
            .iter()
            .enumerate()
        {
            semaphore
                .object::<Semaphore>()?
                .wait_in(&mut submission, value(wait_values, index))?;
        }
        for buffer in array!(batch, p_command_buffers, command_buffer_count).iter() {
            buffer
                .object::<CommandBuffer>()?
                .append_commands(submission.commands())?;
        }
        for (index, semaphore) in array!(batch, p_signal_semaphores, signal_semaphore_count)
            .iter()
            .enumerate()
        {
            semaphore
                .object::<Semaphore>()?
                .signal_in(&mut submission, value(signal_values, index));
        }
    }
    finish(submission, fence)
}

pub fn queue_submit2(
    queue: &Queue,
    count: u32,
    batches: List<vk::SubmitInfo2>,
    fence: Option<&Fence>,
) -> Result {
    let mut submission = queue.scheduler.begin()?;
    for batch in batches.with(count).iter() {
        for wait in array!(batch, p_wait_semaphore_infos, wait_semaphore_info_count).iter() {
            object!(wait, semaphore as Semaphore)?.wait_in(&mut submission, wait.value)?;
        }
        for buffer in array!(batch, p_command_buffer_infos, command_buffer_info_count).iter() {
            object!(buffer, command_buffer as CommandBuffer)?
                .append_commands(submission.commands())?;
        }
        for signal in array!(batch, p_signal_semaphore_infos, signal_semaphore_info_count).iter() {
            object!(signal, semaphore as Semaphore)?.signal_in(&mut submission, signal.value);
        }
    }
    finish(submission, fence)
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

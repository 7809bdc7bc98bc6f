//! Swapchains.
//!
//! An image goes round three owners: the free list, the application, and the presenting thread,
//! which waits for the GPU, shows the image and frees it once the window system is done. So an acquired image is ready at once.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use ash::vk;

use super::surface::{FORMATS, Surface};
use super::{Frame, MIN_IMAGES, Presenter, Style};
use crate::abi::{Allocator, Count, In, Out, OutList, array, handle_of, object, objects, publish};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::lock;
use crate::queue::{Queue, Scheduler};
use crate::resource::memory::Memory;
use crate::sync::fence::Fence;
use crate::sync::semaphore::Semaphore;

/// Asks for an image to be shown once the queue has run the job with this serial number.
struct Request {
    index: u32,
    serial: u64,
}

struct Availability {
    free: VecDeque<u32>,
    /// Requests that the thread has not finished.
    unshown: usize,
    /// Success until the window changes size or goes away.
    status: vk::Result,
}

/// What the presenting thread shares with the application's.
struct Ring {
    frames: Vec<Frame>,
    availability: Mutex<Availability>,
    changed: Condvar,
}

impl Ring {
    /// Shows an image, and frees those of `lent` that the window system has finished with.
    fn show(
        &self,
        presenter: &mut dyn Presenter,
        index: usize,
        lent: &mut Vec<usize>,
    ) -> Result<bool> {
        let fits = presenter.show(index, &self.frames[index])?;
        for index in std::mem::take(lent).into_iter().chain([index]) {
            if presenter.take_back(index, &self.frames[index])? {
                lock(&self.availability).free.push_back(index as u32);
            } else {
                lent.push(index);
            }
        }
        Ok(fits)
    }

    fn present_all(
        &self,
        mut presenter: Box<dyn Presenter>,
        scheduler: &Scheduler,
        requests: Receiver<Request>,
    ) {
        let mut lent = Vec::new();
        for Request { index, serial } in requests {
            let show = || {
                scheduler
                    .wait_until_done(serial)
                    .and_then(|()| self.show(&mut *presenter, index as usize, &mut lent))
            };
            let status = match catch_unwind(AssertUnwindSafe(show)).unwrap_or(Err(Error::Panic)) {
                Ok(true) => vk::Result::SUCCESS,
                Ok(false) => vk::Result::SUBOPTIMAL_KHR,
                Err(error) => error.report("presenting"),
            };
            let mut availability = lock(&self.availability);
            availability.unshown -= 1;
            if availability.status.as_raw() >= 0 {
                availability.status = status;
            }
            self.changed.notify_all();
        }
    }
}

pub struct Swapchain {
    ring: Arc<Ring>,
    /// Presenting waits for the thread.
    synchronous: bool,
    thread: Option<(Sender<Request>, JoinHandle<()>)>,
}
objects!(Swapchain = vk::SwapchainKHR);

impl Swapchain {
    /// The memory behind an image, for another image that aliases it.
    pub fn memory(&self, index: u32) -> Result<Arc<Memory>> {
        let frame = self.ring.frames.get(index as usize);
        Ok(frame
            .ok_or(Error::Invalid("no such swapchain image"))?
            .memory
            .clone())
    }

    fn acquire(
        &self,
        device: &Device,
        timeout_ns: u64,
        semaphore: Option<&Semaphore>,
        fence: Option<&Fence>,
        out: Out<u32>,
    ) -> Result<vk::Result> {
        let (mut availability, _) = self
            .ring
            .changed
            .wait_timeout_while(
                lock(&self.ring.availability),
                Duration::from_nanos(timeout_ns),
                |now| now.free.is_empty() && now.status.as_raw() >= 0,
            )
            .unwrap_or_else(PoisonError::into_inner);
        if availability.status.as_raw() < 0 {
            return Err(Error::Refused(availability.status));
        }
        let Some(&index) = availability.free.front() else {
            return Ok(if timeout_ns == 0 {
                vk::Result::NOT_READY
            } else {
                vk::Result::TIMEOUT
            });
        };
        let payloads = [
            semaphore.map(|semaphore| &semaphore.payload),
            fence.map(|fence| &fence.payload),
        ];
        payloads
            .into_iter()
            .flatten()
            .try_for_each(|payload| payload.signal_temporarily(device))?;
        availability.free.pop_front();
        out.write(index);
        Ok(availability.status)
    }

    fn present(&self, index: u32, serial: u64) -> Result<vk::Result> {
        self.memory(index)?;
        lock(&self.ring.availability).unshown += 1;
        let sent = self
            .thread
            .as_ref()
            .is_some_and(|(requests, _)| requests.send(Request { index, serial }).is_ok());
        if !sent {
            return Err(Error::Panic);
        }
        let unshown = |now: &mut Availability| self.synchronous && now.unshown > 0;
        let waited = self
            .ring
            .changed
            .wait_while(lock(&self.ring.availability), unshown);
        Ok(waited.unwrap_or_else(PoisonError::into_inner).status)
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.thread.take() {
            drop(requests);
            let _ = thread.join();
        }
    }
}

pub fn create_swapchain(
    device: &Device,
    info: In<vk::SwapchainCreateInfoKHR>,
    _: Allocator,
    out: Out<vk::SwapchainKHR>,
) -> Result {
    if !FORMATS.contains(&info.image_format) {
        return Err(Error::Unsupported(format!(
            "presenting {:?}",
            info.image_format
        )));
    }
    let frames = (0..info.min_image_count.max(MIN_IMAGES))
        .map(|_| Frame::new(device, info.image_format, info.image_extent));
    let frames = frames.collect::<Result<Vec<_>>>()?;
    let window = &object!(info, surface as Surface)?.get().0;
    let style = Style {
        extent: info.image_extent,
        opaque: info.composite_alpha == vk::CompositeAlphaFlagsKHR::OPAQUE,
        paced: info.present_mode == vk::PresentModeKHR::FIFO,
    };
    let presenter = window.open(style, &frames)?;
    let availability = Availability {
        free: (0..frames.len() as u32).collect(),
        unshown: 0,
        status: vk::Result::SUCCESS,
    };
    let ring = Arc::new(Ring {
        frames,
        availability: Mutex::new(availability),
        changed: Condvar::new(),
    });

    let (requests, receiver) = channel();
    let (shared, scheduler) = (ring.clone(), device.queue.clone());
    let thread = std::thread::Builder::new()
        .name("russet-present".into())
        .spawn(move || shared.present_all(presenter, &scheduler, receiver))
        .map_err(Error::Thread)?;
    out.write(publish(Swapchain {
        ring,
        synchronous: window.shows_in_order_with_the_application(),
        thread: Some((requests, thread)),
    }));
    Ok(())
}

pub fn get_swapchain_images(
    _: &Device,
    swapchain: &Swapchain,
    count: Count,
    out: OutList<vk::Image>,
) -> Result<vk::Result> {
    out.enumerate(
        count,
        swapchain
            .ring
            .frames
            .iter()
            .map(|frame| handle_of(&frame.image)),
    )
}

pub fn acquire_next_image(
    device: &Device,
    swapchain: &Swapchain,
    timeout_ns: u64,
    semaphore: Option<&Semaphore>,
    fence: Option<&Fence>,
    out: Out<u32>,
) -> Result<vk::Result> {
    swapchain.acquire(device, timeout_ns, semaphore, fence, out)
}

pub fn acquire_next_image2(
    device: &Device,
    info: In<vk::AcquireNextImageInfoKHR>,
    out: Out<u32>,
) -> Result<vk::Result> {
    let semaphore = object!(info, semaphore as Option<Semaphore>);
    let fence = object!(info, fence as Option<Fence>);
    object!(info, swapchain as Swapchain)?.acquire(
        device,
        info.timeout,
        semaphore.as_deref(),
        fence.as_deref(),
        out,
    )
}

pub fn queue_present(queue: &Queue, info: In<vk::PresentInfoKHR>) -> Result<vk::Result> {
    let mut submission = queue.scheduler.begin()?;
    for semaphore in array!(info, p_wait_semaphores, wait_semaphore_count).iter() {
        semaphore
            .object::<Semaphore>()?
            .wait_in(&mut submission, 0)?;
    }
    let serial = submission.finish()?;
    let indices = array!(info, p_image_indices, swapchain_count).values();
    let mut worst = vk::Result::SUCCESS;
    for (position, (swapchain, &index)) in array!(info, p_swapchains, swapchain_count)
        .iter()
        .zip(indices)
        .enumerate()
    {
        let status = swapchain.object::<Swapchain>()?.present(index, serial)?;
        if !info.p_results.is_null() {
            // SAFETY: the array has a place for each swapchain.
            unsafe { info.p_results.add(position).write(status) };
        }
        if worst.as_raw() >= 0 && status != vk::Result::SUCCESS {
            worst = status;
        }
    }
    Ok(worst)
}

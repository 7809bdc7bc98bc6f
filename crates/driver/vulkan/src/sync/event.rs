//! Events: a word that both the CPU and the GPU write.

use std::sync::{Arc, Mutex};

use ash::vk;
use russet_drm::{BufferInfo, GpuVa, MappedBuffer, PAGE_BYTES, Window};

use crate::abi::{Allocator, In, Out, objects, publish};
use crate::device::Device;
use crate::error::Result;
use crate::lock;

/// A page, and an offset in it.
type Word = (Arc<MappedBuffer>, u64);

/// The words that no event is using.
#[derive(Default)]
pub struct EventWords(Mutex<Vec<Word>>);

pub struct Event {
    word: Word,
    pool: Arc<EventWords>,
}
objects!(Event = vk::Event);

impl Event {
    pub fn va(&self) -> GpuVa {
        self.word.0.va() + self.word.1
    }

    fn write(&self, set: bool) {
        self.word
            .0
            .write(self.word.1, &u64::from(set).to_le_bytes());
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        lock(&self.pool.0).push(self.word.clone());
    }
}

pub fn create_event(
    device: &Device,
    _: In<vk::EventCreateInfo>,
    _: Allocator,
    out: Out<vk::Event>,
) -> Result {
    let mut free = lock(&device.event_words.0);
    let word = match free.pop() {
        Some(word) => word,
        None => {
            let page = Arc::new(MappedBuffer::new(
                &device.kernel,
                BufferInfo::new(PAGE_BYTES, Window::General),
            )?);
            free.extend(
                (0..PAGE_BYTES)
                    .step_by(size_of::<u64>())
                    .skip(1)
                    .map(|offset| (page.clone(), offset)),
            );
            (page, 0)
        }
    };
    let event = Event {
        word,
        pool: device.event_words.clone(),
    };
    event.write(false);
    out.write(publish(event));
    Ok(())
}

pub fn get_event_status(device: &Device, event: &Event) -> Result<vk::Result> {
    device.queue.check()?;
    Ok(if event.word.0.read_u64(event.word.1) == 0 {
        vk::Result::EVENT_RESET
    } else {
        vk::Result::EVENT_SET
    })
}

pub fn set_event(_: &Device, event: &Event) {
    event.write(true);
}

pub fn reset_event(_: &Device, event: &Event) {
    event.write(false);
}

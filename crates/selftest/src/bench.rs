//! The GPU under test, and the memory and commands of one step on it.

use std::any::Any;
use std::sync::Arc;

use russet_commands::{Heaps, Recorder};
use russet_drm::{
    BufferInfo, Deadline, Device, FenceStatus, GpuVa, MappedBuffer, Queue, RenderNode, Syncobj,
    USC_BASE, WaitFor, Window,
};
use russet_gpu::Chip;
use russet_layout::{Dimension, ImageLayout, ImageShape, PixelFormat, Surface};
use russet_pipeline::abi::TABLE_ENTRY_BYTES;

use crate::{Ending, Error, Result};

/// A step takes a real GPU milliseconds. An emulated machine under load takes much longer.
pub const PATIENCE_S: u64 = 90;

pub struct Machine {
    pub device: Arc<Device>,
    pub heaps: Arc<Heaps>,
}

impl Machine {
    pub fn open() -> Result<Self> {
        let mut refusal = None;
        let mut nodes = RenderNode::probe();
        let node = nodes.find_map(|node| node.map_err(|error| refusal = Some(error)).ok());
        let device = Device::new(node.ok_or(Error::NoGpu(refusal))?)?;
        Ok(Self {
            heaps: Heaps::new(&device)?,
            device,
        })
    }

    pub fn chip(&self) -> Chip {
        self.device.node().chip()
    }

    /// Only what all machines of its kind share.
    pub fn description(&self) -> String {
        let params = self.device.node().params();
        let cores: u32 = params.core_masks.iter().map(|mask| mask.count_ones()).sum();
        format!(
            "{}, chip {:#x}, revision {:#x}, {cores} cores, features {:#x}",
            self.chip().name(),
            params.chip_id,
            params.gpu_revision,
            params.features
        )
    }
}

/// Says in words what lies at an offset.
pub type Namer = Box<dyn Fn(u64) -> String>;

pub struct Bench<'a> {
    pub machine: &'a Machine,
    pub recorder: Recorder,
    buffers: Vec<(MappedBuffer, Namer)>,
    pipelines: Vec<Arc<dyn Any>>,
}

impl<'a> Bench<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Self {
            machine,
            recorder: Recorder::new(&machine.heaps),
            buffers: Vec::new(),
            pipelines: Vec::new(),
        }
    }

    /// It lies in the USC heap, where it can hold anything.
    pub fn named_buffer(&mut self, bytes: &[u8], namer: Namer) -> Result<GpuVa> {
        let info = BufferInfo::new(bytes.len() as u64, Window::Usc);
        let buffer = MappedBuffer::new(&self.machine.device, info)?;
        buffer.write(0, bytes);
        let va = buffer.va();
        self.buffers.push((buffer, namer));
        Ok(va)
    }

    pub fn buffer(&mut self, name: &'static str, bytes: &[u8]) -> Result<GpuVa> {
        self.named_buffer(
            bytes,
            Box::new(move |offset| format!("byte {offset} of the {name}")),
        )
    }

    /// Gives its index in the texture and sampler tables.
    pub fn descriptor(&mut self, bytes: &[u8]) -> Result<u32> {
        Ok((self.buffer("descriptor", bytes)?.0 - USC_BASE.0) as u32 / TABLE_ENTRY_BYTES)
    }

    /// An image full of noise.
    pub fn image(
        &mut self,
        name: &'static str,
        (dimension, format): (Dimension, PixelFormat),
        shape: ImageShape,
    ) -> Result<Surface> {
        let layout = ImageLayout::new(shape)?;
        let noise = (1..=layout.size_bytes() as u32)
            .map(|index| (index.wrapping_mul(0x9e37_79b9).wrapping_mul(index) >> 24) as u8);
        let named = layout.clone();
        let namer = move |offset: u64| {
            let mut pixels =
                (0..shape.height_px).flat_map(|y| (0..shape.width_px).map(move |x| (x, y)));
            let place = pixels.find_map(|(x, y)| {
                let within = offset.checked_sub(named.element_offset_bytes(0, 0, x, y))?;
                (within < shape.pixel_bytes().into())
                    .then(|| format!("byte {within} of pixel {x},{y}"))
            });
            format!(
                "{} of the {name}",
                place.unwrap_or_else(|| format!("byte {offset}"))
            )
        };
        let va = self.named_buffer(&Vec::from_iter(noise), Box::new(namer))?;
        Ok(Surface::view(
            &layout,
            va.0,
            dimension,
            format,
            0..shape.layers,
        ))
    }

    /// Keeps a pipeline until the step is over.
    pub fn keep<T: Any>(&mut self, pipeline: Arc<T>) -> Arc<T> {
        self.pipelines.push(pipeline.clone());
        pipeline
    }

    pub fn place_of(&self, va: u64) -> String {
        let place = self.buffers.iter().find_map(|(buffer, namer)| {
            let offset = va.checked_sub(buffer.va().0)?;
            (offset < buffer.size_bytes()).then(|| namer(offset))
        });
        place.unwrap_or_else(|| format!("the driver's memory at {va:#x}"))
    }

    pub fn submit(&self) -> Ending {
        let device = &self.machine.device;
        let status = || -> russet_drm::Result<_> {
            let (mut queue, done) = (Queue::new(device)?, Syncobj::new(device, false)?);
            queue.submit(self.recorder.commands(), &[], &[done.point(0)])?;
            let deadline = Deadline::after_ns(PATIENCE_S * 1_000_000_000);
            if !device.wait(&[done.point(0)], WaitFor::All, deadline)? {
                // Destroying a busy queue may wait for it.
                std::mem::forget(queue);
            }
            done.status()
        };
        match status() {
            Ok(FenceStatus::Signalled) => Ending::Ran,
            Ok(FenceStatus::Pending) => Ending::Hung,
            Ok(FenceStatus::Failed(errno)) => {
                Ending::Faulted(std::io::Error::from_raw_os_error(errno.abs()).to_string())
            }
            Err(error) => Ending::Faulted(error.to_string()),
        }
    }
}

//! A device with images whose elements the host can see.

use std::sync::Arc;

use ash::vk;
use russet_commands::{Heaps, Recorder};
use russet_drm::{
    BufferInfo, Deadline, Device, FenceStatus, MappedBuffer, Queue, RenderNode, Syncobj, WaitFor,
    Window,
};
use russet_layout::VulkanFormat;
use russet_meta::{Image, Meta};

pub const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

pub struct Gpu {
    device: Arc<Device>,
    heaps: Arc<Heaps>,
    meta: Meta,
}

pub struct Picture {
    pub image: Image,
    memory: MappedBuffer,
}

/// A tiled 2D array with one level and sample.
pub fn image_info(
    format: vk::Format,
    [width, height, layers]: [u32; 3],
) -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo {
        image_type: vk::ImageType::TYPE_2D,
        format,
        extent: vk::Extent3D {
            width,
            height,
            depth: 1,
        },
        mip_levels: 1,
        array_layers: layers,
        samples: vk::SampleCountFlags::TYPE_1,
        ..Default::default()
    }
}

pub fn subresource(
    aspect_mask: vk::ImageAspectFlags,
    mip_level: u32,
    layers: std::ops::Range<u32>,
) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers {
        aspect_mask,
        mip_level,
        base_array_layer: layers.start,
        layer_count: layers.len() as u32,
    }
}

pub fn offset([x, y, z]: [u32; 3]) -> vk::Offset3D {
    vk::Offset3D {
        x: x as i32,
        y: y as i32,
        z: z as i32,
    }
}

impl Gpu {
    pub fn open() -> Self {
        let node = RenderNode::probe()
            .next()
            .expect("a node")
            .expect("a usable node");
        let device = Device::new(node).expect("a device");
        Self {
            heaps: Heaps::new(&device).expect("heaps"),
            device,
            meta: Meta::default(),
        }
    }

    pub fn buffer(&self, bytes: &[u8]) -> MappedBuffer {
        let buffer = MappedBuffer::new(
            &self.device,
            BufferInfo::new(bytes.len() as u64, Window::General),
        )
        .unwrap();
        buffer.write(0, bytes);
        buffer
    }

    pub fn picture(&self, info: &vk::ImageCreateInfo) -> Picture {
        let mut image = Image::new(
            VulkanFormat::from_number(info.format.as_raw()).unwrap(),
            info,
            None,
        )
        .unwrap();
        let memory = self.buffer(&vec![0; image.size_bytes() as usize]);
        image.address = memory.va();
        Picture { image, memory }
    }

    pub fn run(&self, record: impl FnOnce(&Meta, &mut Recorder)) {
        let mut recorder = Recorder::new(&self.heaps);
        record(&self.meta, &mut recorder);
        recorder.finish().expect("a recording");
        let fence = Syncobj::new(&self.device, false).expect("a fence");
        let (mut queue, point) = (Queue::new(&self.device).expect("a queue"), [fence.point(0)]);
        queue
            .submit(recorder.commands(), &[], &point)
            .expect("a submission");
        self.device
            .wait(&point, WaitFor::All, Deadline::NEVER)
            .expect("a wait");
        assert_eq!(
            (fence.status().unwrap(), russet_node::totals().warnings),
            (FenceStatus::Signalled, 0)
        );
    }
}

impl Picture {
    /// The offset and size of a pixel with all its samples.
    fn locate(
        &self,
        aspect: vk::ImageAspectFlags,
        level: u32,
        [x, y, layer]: [u32; 3],
    ) -> (u64, usize) {
        let plane = self.image.plane(aspect);
        (
            plane.offset_bytes + plane.layout.element_offset_bytes(level, layer, x, y),
            plane.layout.shape().pixel_bytes() as usize,
        )
    }

    pub fn get(&self, aspect: vk::ImageAspectFlags, level: u32, at: [u32; 3]) -> u128 {
        let ((offset_bytes, size), mut bytes) = (self.locate(aspect, level, at), [0; 16]);
        self.memory.read(offset_bytes, &mut bytes[..size]);
        u128::from_le_bytes(bytes)
    }

    /// Sets every element of the first level.
    pub fn paint(&self, aspect: vk::ImageAspectFlags, bits: impl Fn([u32; 3]) -> u128) {
        for at in self.positions(0) {
            let (offset_bytes, size) = self.locate(aspect, 0, at);
            self.memory
                .write(offset_bytes, &bits(at).to_le_bytes()[..size]);
        }
    }

    pub fn positions(&self, level: u32) -> impl Iterator<Item = [u32; 3]> + use<> {
        let shape = self.image.plane(COLOR).layout.shape();
        let ([width, height], [.., layers]) = (shape.extent_el(level), shape.extent_px(level));
        (0..width * height * layers).map(move |index| {
            [
                index % width,
                index / width % height,
                index / width / height,
            ]
        })
    }
}

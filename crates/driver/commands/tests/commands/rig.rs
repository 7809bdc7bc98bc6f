//! A device, and short ways to make memory, targets and pipelines on it.

use std::sync::Arc;

use ash::vk;
use russet_commands::{
    Attachment, BufferRange, ColorAttachment, ComputePipeline, Draw, GraphicsPipeline, Heaps, Load,
    PendingClears, Recorder, Rendering,
};
use russet_drm::{
    Buffer, BufferInfo, Deadline, Device, FenceStatus, GpuVa, Queue, RenderNode, Syncobj, WaitFor,
    Window,
};
use russet_ir::{Builder, Builtin, Output, Shader, Slot, Stage, Value};
use russet_layout::{Dimension, ImageLayout, ImageShape, Surface, VulkanFormat};
use russet_pipeline::abi::PipelineLayout;
use russet_pipeline::{ColorTarget, GraphicsState, Robustness};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub struct Rig {
    device: Arc<Device>,
    pub heaps: Arc<Heaps>,
}

pub struct Memory(Buffer);

impl Memory {
    pub fn va(&self) -> GpuVa {
        self.0.va()
    }

    pub fn range(&self, size_bytes: u64) -> BufferRange {
        BufferRange {
            address: self.va(),
            size_bytes,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping lives as long as the buffer, and tests read it only while the GPU is idle.
        unsafe {
            std::slice::from_raw_parts(self.0.map().unwrap().as_ptr(), self.0.size_bytes() as usize)
        }
    }

    pub fn words(&self, count: usize) -> &[u32] {
        <[u32]>::ref_from_bytes(&self.bytes()[..4 * count]).unwrap()
    }
}

pub struct Image {
    pub memory: Memory,
    pub format: &'static VulkanFormat,
    layout: ImageLayout,
}

impl Image {
    pub fn surface(&self, dimension: Dimension) -> Surface {
        Surface::view(
            &self.layout,
            self.memory.va().0,
            dimension,
            self.format.pixel,
            0..self.layout.shape().layers,
        )
    }

    pub fn attachment(&self, load: Load) -> Attachment {
        Attachment {
            surface: self.surface(Dimension::D2),
            level: 0,
            load,
            store: true,
        }
    }

    /// A pass that covers the image, with it as the first colour attachment.
    pub fn rendering(&self, load: Load) -> Rendering {
        let shape = self.layout.shape();
        let extent = vk::Extent2D {
            width: shape.width_px,
            height: shape.height_px,
        };
        let mut rendering = Rendering {
            area: extent.into(),
            layers: shape.layers,
            ..Default::default()
        };
        rendering.colors[0] = Some(ColorAttachment {
            format: vk::Format::from_raw(self.format.number),
            attachment: self.attachment(load),
        });
        rendering
    }

    pub fn sample(&self, [x, y, layer]: [u32; 3], sample: usize) -> u128 {
        let size = self.format.pixel.element_bytes() as usize;
        let start = self.layout.element_offset_bytes(0, layer, x, y) as usize + sample * size;
        self.memory.bytes()[start..start + size]
            .iter()
            .rev()
            .fold(0, |pixel, &byte| pixel << 8 | u128::from(byte))
    }

    pub fn pixel(&self, x: u32, y: u32) -> u128 {
        self.sample([x, y, 0], 0)
    }
}

impl Rig {
    pub fn new() -> Self {
        let device = Device::new(RenderNode::probe().next().unwrap().unwrap()).unwrap();
        Self {
            heaps: Heaps::new(&device).unwrap(),
            device,
        }
    }

    /// Memory in the USC heap, so that it can hold anything.
    pub fn memory(&self, contents: &(impl IntoBytes + Immutable + ?Sized)) -> Memory {
        let bytes = contents.as_bytes();
        let buffer = Buffer::new(
            &self.device,
            BufferInfo::new(bytes.len() as u64, Window::Usc),
        )
        .unwrap();
        // SAFETY: the buffer is new, and at least as large as `bytes`.
        unsafe {
            buffer
                .map()
                .unwrap()
                .as_ptr()
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Memory(buffer)
    }

    pub fn image(
        &self,
        format: vk::Format,
        [width, height, layers]: [u32; 3],
        samples: u32,
    ) -> Image {
        let format = VulkanFormat::from_number(format.as_raw()).unwrap();
        let shape = ImageShape {
            layers,
            samples,
            page_aligned_layers: true,
            ..ImageShape::new_2d(format.pixel.channels, width, height)
        };
        let layout = ImageLayout::new(shape).unwrap();
        Image {
            memory: self.memory(&vec![0u8; layout.size_bytes() as usize][..]),
            format,
            layout,
        }
    }

    pub fn graphics(
        &self,
        vertex: Shader,
        fragment: Shader,
        state: &GraphicsState,
    ) -> Arc<GraphicsPipeline> {
        let program = russet_pipeline::compile_graphics(
            vertex,
            Some(fragment),
            &PipelineLayout::default(),
            state,
        )
        .unwrap();
        GraphicsPipeline::new(&self.heaps, &program).unwrap()
    }

    pub fn compute(&self, mut shader: Shader, layout: &PipelineLayout) -> Arc<ComputePipeline> {
        shader.info.has_base_workgroup = true;
        let program =
            russet_pipeline::compile_compute(shader, layout, Robustness::Checked).unwrap();
        ComputePipeline::new(&self.heaps, &program).unwrap()
    }

    /// Records, submits and waits.
    pub fn run(&self, record: impl FnOnce(&mut Recorder)) {
        let mut recorder = Recorder::new(&self.heaps);
        record(&mut recorder);
        recorder.finish().unwrap();
        let done = Syncobj::new(&self.device, false).unwrap();
        let mut queue = Queue::new(&self.device).unwrap();
        queue
            .submit(recorder.commands(), &[], &[done.point(0)])
            .unwrap();
        assert!(
            self.device
                .wait(&[done.point(0)], WaitFor::All, Deadline::NEVER)
                .unwrap()
        );
        assert_eq!(done.status().unwrap(), FenceStatus::Signalled);
        assert_eq!(russet_node::totals().warnings, 0);
    }

    /// Runs one pass whose viewport is its area.
    pub fn render(&self, rendering: &Rendering, record: impl FnOnce(&mut Recorder)) {
        self.run(|recorder| {
            begin(recorder, rendering);
            record(recorder);
        });
    }
}

pub fn begin(recorder: &mut Recorder, rendering: &Rendering) {
    assert_eq!(
        recorder.begin_rendering(rendering),
        PendingClears::default()
    );
    let vk::Extent2D { width, height } = rendering.area.extent;
    let viewports = recorder.viewports_mut();
    viewports.viewports[0] = vk::Viewport {
        width: width as f32,
        height: height as f32,
        max_depth: 1.0,
        ..Default::default()
    };
    viewports.scissors[0] = rendering.area;
}

pub fn shader(stage: Stage, build: impl FnOnce(&Builder)) -> Shader {
    let mut shader = Shader::new(stage);
    build(&shader.builder());
    shader
}

pub fn slot(location: u8, component: u8) -> Slot {
    Slot {
        location,
        component,
    }
}

pub fn store_color(b: &Builder, color: &[Value]) {
    (0..).zip(color).for_each(|(component, &value)| {
        b.store_output(Output::Location(slot(0, component)), value)
    });
}

/// Vertices 0 to 2 cover the viewport, at the depth in the fifth push constant.
pub fn cover_viewport(b: &Builder) {
    let vertex = b.builtin(Builtin::VertexIndex);
    let corner = |index: u32| b.select(b.ieq(vertex, index), 3.0, -1.0);
    let position = [
        corner(1),
        corner(2),
        b.push_constants(16, 1)[0],
        b.constant(1.0),
    ];
    (0..)
        .zip(position)
        .for_each(|(axis, value)| b.store_output(Output::Position(axis), value));
}

/// Writes the first four push constants.
pub fn constant_color() -> Shader {
    shader(Stage::Fragment, |b| store_color(b, &b.push_constants(0, 4)))
}

pub fn state_for(format: vk::Format) -> GraphicsState {
    let mut state = GraphicsState::default();
    state.colors[0] = ColorTarget::replace(format);
    state
}

pub fn vertices(count: u32) -> Draw {
    Draw {
        count,
        instances: 1,
        ..Draw::default()
    }
}

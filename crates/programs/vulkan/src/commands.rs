//! Records and runs commands. Each one here waits for all that came before it.

use std::ops::Range;

use ash::{Device, vk};

use crate::bindings::STAGES;
use crate::{Bindings, Buffer, Gpu, Image, Result, Target};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// The attachments of a render pass, which clears them. Depth is kept only if there is no colour.
pub struct Pass<'a> {
    pub depth: &'a Image,
    pub color_and_resolve: Option<(&'a Image, &'a Image)>,
}

impl Pass<'_> {
    pub(super) fn area(&self) -> vk::Rect2D {
        let [width, height] = self.depth.description.size_px;
        vk::Extent2D { width, height }.into()
    }

    pub fn target(&self) -> Target {
        let depth = &self.depth.description;
        let colors = self
            .color_and_resolve
            .map(|(color, _)| color.description.format);
        Target {
            colors: Vec::from_iter(colors),
            depth: depth.format,
            samples: depth.samples,
            size_px: depth.size_px,
        }
    }
}

/// A command buffer that is being recorded.
pub struct Commands<'a> {
    device: &'a Device,
    buffer: vk::CommandBuffer,
}

impl Gpu {
    /// Puts `images` in the general layout, runs what `record` records, and waits for it.
    pub fn run(&self, images: &[&Image], record: impl FnOnce(&Commands)) -> Result<()> {
        let device = &self.device;
        let commands = Commands {
            device,
            buffer: self.command_buffer()?,
        };
        // SAFETY: the command buffer is idle, and is begun, recorded, ended and submitted in that order.
        unsafe {
            device.begin_command_buffer(commands.buffer, &vk::CommandBufferBeginInfo::default())?;
            commands.barrier(images);
            record(&commands);
            device.end_command_buffer(commands.buffer)?;
            let queue = device.get_device_queue(self.queue_family, 0);
            device.queue_submit(
                queue,
                &[vk::SubmitInfo::default().command_buffers(&[commands.buffer])],
                vk::Fence::null(),
            )?;
            Ok(device.queue_wait_idle(queue)?)
        }
    }

    fn command_buffer(&self) -> Result<vk::CommandBuffer> {
        if let Some(buffer) = self.commands.get() {
            return Ok(buffer);
        }
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(self.queue_family);
        // SAFETY: the queue family is the device's.
        let buffer = unsafe {
            let pool = self.own(
                self.device.create_command_pool(&pool, None)?,
                Device::destroy_command_pool,
            );
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            self.device.allocate_command_buffers(&info)?[0]
        };
        self.commands.set(Some(buffer));
        Ok(buffer)
    }
}

impl Commands<'_> {
    /// Orders everything, and gives new images their layout.
    fn barrier(&self, new_images: &[&Image]) {
        let (stages, access) = (
            vk::PipelineStageFlags2::ALL_COMMANDS,
            vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE,
        );
        let memory = [vk::MemoryBarrier2::default()
            .src_stage_mask(stages)
            .src_access_mask(access)
            .dst_stage_mask(stages | vk::PipelineStageFlags2::HOST)
            .dst_access_mask(access)];
        let transition = vk::ImageMemoryBarrier2::default()
            .dst_stage_mask(stages)
            .dst_access_mask(access)
            .new_layout(GENERAL);
        let images: Vec<_> = new_images
            .iter()
            .map(|image| {
                transition
                    .image(image.handle)
                    .subresource_range(image.description.whole())
            })
            .collect();
        let dependency = vk::DependencyInfo::default()
            .memory_barriers(&memory)
            .image_memory_barriers(&images);
        // SAFETY: no caller is inside a render pass.
        unsafe { self.device.cmd_pipeline_barrier2(self.buffer, &dependency) };
    }

    /// Fills an image's first level from a buffer, and each other level from the one before.
    pub fn upload_with_mipmaps(&self, texels: &Buffer, image: &Image) {
        // SAFETY: the buffer holds the whole level.
        unsafe {
            self.device.cmd_copy_buffer_to_image(
                self.buffer,
                texels.handle,
                image.handle,
                GENERAL,
                &first_level(image),
            )
        };
        self.barrier(&[]);
        let corners = |level| {
            let vk::Extent3D { width, height, .. } = image.description.extent(level);
            [
                vk::Offset3D::default(),
                vk::Offset3D {
                    x: width as i32,
                    y: height as i32,
                    z: 1,
                },
            ]
        };
        for level in 1..image.description.levels {
            let blit = vk::ImageBlit {
                src_subresource: image.description.level(level - 1),
                src_offsets: corners(level - 1),
                dst_subresource: image.description.level(level),
                dst_offsets: corners(level),
            };
            // SAFETY: the regions are two different whole levels.
            unsafe {
                self.device.cmd_blit_image(
                    self.buffer,
                    image.handle,
                    GENERAL,
                    image.handle,
                    GENERAL,
                    &[blit],
                    vk::Filter::LINEAR,
                )
            };
            self.barrier(&[]);
        }
    }

    pub fn download(&self, image: &Image, pixels: &Buffer) {
        // SAFETY: the buffer has room for the whole level.
        unsafe {
            self.device.cmd_copy_image_to_buffer(
                self.buffer,
                image.handle,
                GENERAL,
                pixels.handle,
                &first_level(image),
            )
        };
        self.barrier(&[]);
    }

    fn bind_set(&self, point: vk::PipelineBindPoint, bindings: &Bindings) {
        let Bindings { layout, set } = *bindings;
        // SAFETY: the set has the layout's own set layout.
        unsafe {
            self.device
                .cmd_bind_descriptor_sets(self.buffer, point, layout.0, 0, &[set], &[])
        };
    }

    fn bind_pipeline(&self, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        // SAFETY: each caller has a pipeline of this kind.
        unsafe { self.device.cmd_bind_pipeline(self.buffer, point, pipeline) };
    }

    fn push(&self, bindings: &Bindings, constants: &[u8]) {
        // SAFETY: the constants are within the layout's range.
        unsafe {
            self.device
                .cmd_push_constants(self.buffer, bindings.layout.0, STAGES, 0, constants)
        };
    }

    pub fn dispatch(
        &self,
        pipeline: vk::Pipeline,
        bindings: &Bindings,
        constants: &[u8],
        groups: [u32; 2],
    ) {
        self.bind_pipeline(vk::PipelineBindPoint::COMPUTE, pipeline);
        self.bind_set(vk::PipelineBindPoint::COMPUTE, bindings);
        self.push(bindings, constants);
        // SAFETY: all that the pipeline uses is bound.
        unsafe {
            self.device
                .cmd_dispatch(self.buffer, groups[0], groups[1], 1)
        };
        self.barrier(&[]);
    }

    /// Changes what the next draws of a pass use.
    pub fn switch(&self, pipeline: vk::Pipeline, bindings: &Bindings) {
        self.bind_pipeline(vk::PipelineBindPoint::GRAPHICS, pipeline);
        self.bind_set(vk::PipelineBindPoint::GRAPHICS, bindings);
    }

    pub fn bind(&self, bindings: &Bindings, vertices: &Buffer, indices: &Buffer) {
        self.bind_set(vk::PipelineBindPoint::GRAPHICS, bindings);
        // SAFETY: the buffers have these usages.
        unsafe {
            self.device
                .cmd_bind_vertex_buffers(self.buffer, 0, &[vertices.handle], &[0]);
            self.device.cmd_bind_index_buffer(
                self.buffer,
                indices.handle,
                0,
                vk::IndexType::UINT16,
            );
        }
    }

    /// Runs a pass with the pipeline that was made for it; `draws` calls [`Self::draw`].
    pub fn render(&self, pass: &Pass, pipeline: vk::Pipeline, draws: impl FnOnce()) {
        let cleared = |image: &Image| {
            vk::RenderingAttachmentInfo::default()
                .image_view(image.view)
                .image_layout(GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .store_op(vk::AttachmentStoreOp::DONT_CARE)
        };
        let resolved = |(color, resolve): (&Image, &Image)| {
            cleared(color)
                .resolve_mode(vk::ResolveModeFlags::AVERAGE)
                .resolve_image_view(resolve.view)
                .resolve_image_layout(GENERAL)
        };
        let colors: Vec<_> = pass.color_and_resolve.into_iter().map(resolved).collect();
        let mut depth = cleared(pass.depth).clear_value(vk::ClearValue {
            depth_stencil: vk::ClearDepthStencilValue {
                depth: 1.0,
                stencil: 0,
            },
        });
        if colors.is_empty() {
            depth.store_op = vk::AttachmentStoreOp::STORE;
        }
        let info = vk::RenderingInfo::default()
            .render_area(pass.area())
            .layer_count(1)
            .color_attachments(&colors)
            .depth_attachment(&depth);
        // SAFETY: the attachments have one size, and the pipeline has their formats.
        unsafe {
            self.device.cmd_begin_rendering(self.buffer, &info);
            self.bind_pipeline(vk::PipelineBindPoint::GRAPHICS, pipeline);
            draws();
            self.device.cmd_end_rendering(self.buffer);
        }
        self.barrier(&[]);
    }

    pub fn draw(&self, bindings: &Bindings, constants: &[u8], indices: Range<u32>) {
        self.draw_instances(bindings, constants, indices, 1);
    }

    pub fn draw_instances(
        &self,
        bindings: &Bindings,
        constants: &[u8],
        indices: Range<u32>,
        instances: u32,
    ) {
        self.push(bindings, constants);
        // SAFETY: a pass is running, and the indices are within what was bound.
        unsafe {
            self.device.cmd_draw_indexed(
                self.buffer,
                indices.len() as u32,
                instances,
                indices.start,
                0,
                0,
            );
        }
    }
}

fn first_level(image: &Image) -> [vk::BufferImageCopy; 1] {
    [vk::BufferImageCopy::default()
        .image_subresource(image.description.level(0))
        .image_extent(image.description.extent(0))]
}

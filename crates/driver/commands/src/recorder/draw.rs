//! Draws. Each names all of its state, but uploads only what has changed since the last.

use ash::vk;
use russet_drm::GpuVa;
use russet_pipeline::abi::{AttributeSource, Roots, ZEROS};
use russet_pipeline::limits::{MAX_VERTEX_ATTRIBUTES, MAX_VIEWPORTS};
use russet_streams::apple9::launch::Memory;
use russet_streams::apple9::ppp::{DRAW_UPDATES, DrawState, Update};
use russet_streams::apple9::vdm::{self, Block, Counts, IndexSize, Primitive};
use russet_streams::apple9::{ContextOffset, UscOffset};
use zerocopy::{FromZeros, IntoBytes};

use super::raster::{self, OCCLUSION_COUNTERS, ViewportWords};
use super::{BindPoint, Recorder};
use crate::memory::{Stream, StreamKind, context_offset, usc_offset};
use crate::{Error, GraphicsPipeline, IndexBuffer, Result};

const STATE_ALIGNMENT_BYTES: u64 = 64;
/// A draw's vertex state, raster updates, restart index and the draw itself.
const MAX_DRAW_WORDS: usize = 2 * vdm::MAX_WORDS + 2 * DRAW_UPDATES.len() + 2;
const NO_RENDER: Error = Error::Usage("a draw needs a render pass");

/// A draw whose size the CPU knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Draw {
    pub indexed: bool,
    /// Vertices, or indices.
    pub count: u32,
    pub instances: u32,
    /// The first vertex, or the first index.
    pub first: u32,
    /// Added to each index.
    pub vertex_offset: i32,
    pub first_instance: u32,
}

/// Draws whose arguments lie in GPU memory, as Vulkan lays them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndirectDraws {
    pub indexed: bool,
    pub arguments: GpuVa,
    pub stride_bytes: u32,
    /// How many there are, or at most if `count_address` is given.
    pub count: u32,
    pub count_address: Option<GpuVa>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Arguments {
    Direct(Draw),
    Indirect(GpuVa),
}

/// One draw on its way to the hardware.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub arguments: Arguments,
    pub indices: Option<IndexBuffer>,
    pub topology: vk::PrimitiveTopology,
    pub restart: bool,
    /// The address of the base vertex and the base instance, if the GPU has them already.
    pub parameters: Option<GpuVa>,
}

/// The raster words of the last draw.
#[derive(Clone, Copy, Debug)]
struct RasterUpload {
    primitive: Primitive,
    state: DrawState,
    /// Where `state` lies, if it names the current fragment launch.
    words: Option<ContextOffset>,
}

#[derive(Clone, Copy, Debug)]
struct ViewportUpload {
    /// The one piece of raster state that the scissors depend on.
    depth_clamp: bool,
    start: ContextOffset,
    size_words: u8,
    scissor: u16,
}

/// The blocks of one draw, gathered so that they reach the stream in one copy.
struct DrawWords {
    words: [u32; MAX_DRAW_WORDS],
    length: usize,
}

impl Default for DrawWords {
    fn default() -> Self {
        Self {
            words: [0; MAX_DRAW_WORDS],
            length: 0,
        }
    }
}

impl DrawWords {
    /// Inlined, the kind and the length of each block are constants.
    #[inline(always)]
    fn append(&mut self, block: Block) {
        let block = block.encode();
        self.words[self.length..][..block.len()].copy_from_slice(&block);
        self.length += block.len();
    }
}

/// What earlier draws uploaded, as far as it is still current.
#[derive(Debug, Default)]
pub(super) struct Uploaded {
    attributes: Option<GpuVa>,
    parameters: Option<([u32; 2], GpuVa)>,
    /// Each launch, after the roots that it loads.
    vertex_launch: Option<([u64; 3], UscOffset)>,
    fragment_launch: Option<(GpuVa, UscOffset)>,
    raster: Option<RasterUpload>,
    viewports: Option<ViewportUpload>,
}

impl Uploaded {
    pub fn forget_state(&mut self) {
        self.forget_pipeline();
        self.forget_viewports();
    }

    pub fn forget_pipeline(&mut self) {
        *self = Self {
            parameters: self.parameters,
            viewports: self.viewports,
            ..Self::default()
        };
    }

    pub fn forget_raster_state(&mut self) {
        self.raster = None;
    }

    pub fn forget_viewports(&mut self) {
        (self.raster, self.viewports) = (None, None);
    }

    pub fn forget_attributes(&mut self) {
        self.attributes = None;
    }
}

pub(super) fn index_size(kind: vk::IndexType) -> IndexSize {
    match kind {
        vk::IndexType::UINT8_EXT => IndexSize::U8,
        vk::IndexType::UINT16 => IndexSize::U16,
        _ => IndexSize::U32,
    }
}

pub(super) fn index_bytes(kind: vk::IndexType) -> u64 {
    1 << index_size(kind).into_bits()
}

impl Call {
    /// The hardware's description of the indices that the draw may read.
    fn index_buffer(&self) -> Option<vdm::IndexBuffer> {
        let IndexBuffer { range, kind } = self.indices?;
        let (skipped, wanted) = match self.arguments {
            Arguments::Direct(draw) => (
                u64::from(draw.first) * index_bytes(kind),
                u64::from(draw.count) * index_bytes(kind),
            ),
            Arguments::Indirect(_) => (0, u64::MAX),
        };
        let (start, size_bytes) = match range.size_bytes.saturating_sub(skipped).min(wanted) {
            0 => (ZEROS, 4),
            size_bytes => (usc_offset(range.address + skipped), size_bytes),
        };
        let last_word = ((size_bytes + u64::from(start.0 % 4)).div_ceil(4) - 1) as u32;
        Some(vdm::IndexBuffer {
            start,
            last_word,
            size: index_size(kind),
            restart: self.restart,
        })
    }
}

impl Recorder {
    pub fn draw(&mut self, draw: Draw) {
        if draw.count == 0 || draw.instances == 0 {
            return;
        }
        self.attempt(|recorder| {
            if recorder.bindings.condition.is_none() {
                return recorder.record_draw(draw.indexed, Arguments::Direct(draw), 0);
            }
            let arguments = recorder.upload_arguments(&draw)?;
            let draws = IndirectDraws {
                indexed: draw.indexed,
                arguments,
                stride_bytes: 0,
                count: 1,
                count_address: None,
            };
            recorder.record_indirect_draws(draws)
        });
    }

    pub fn draw_indirect(&mut self, draws: IndirectDraws) {
        self.attempt(|recorder| recorder.record_indirect_draws(draws));
    }

    pub(super) fn record_indirect_draws(&mut self, mut draws: IndirectDraws) -> Result<()> {
        if self.bindings.condition.is_some() || draws.count_address.is_some() {
            let words = if draws.indexed { 5 } else { 4 };
            draws.arguments = self.filter_records(
                draws.arguments,
                draws.count,
                words,
                draws.stride_bytes,
                draws.count_address,
            )?;
            draws.stride_bytes = 4 * words;
        }
        (0..draws.count).try_for_each(|index| {
            let arguments = draws.arguments + u64::from(index) * u64::from(draws.stride_bytes);
            self.record_draw(draws.indexed, Arguments::Indirect(arguments), index)
        })
    }

    fn record_draw(&mut self, indexed: bool, arguments: Arguments, draw_index: u32) -> Result<()> {
        // Taking the pipeline out spares each draw two atomic operations.
        let pipeline = self
            .bindings
            .graphics
            .take()
            .ok_or(Error::Usage("a draw needs a graphics pipeline"))?;
        let result = self.draw_with(&pipeline, indexed, arguments, draw_index);
        self.bindings.graphics = Some(pipeline);
        result
    }

    fn draw_with(
        &mut self,
        pipeline: &GraphicsPipeline,
        indexed: bool,
        arguments: Arguments,
        draw_index: u32,
    ) -> Result<()> {
        self.make_room_in_render(pipeline)?;
        let bindings = &mut self.bindings;
        let root = &mut bindings.roots[BindPoint::Graphics as usize];
        if pipeline.interface.reads_draw_index {
            root.set(|table| &mut table.draw_index, draw_index);
        }
        if pipeline.interface.fragment.writes_depth {
            root.set(
                |table| &mut table.depth_range,
                raster::depth_range(&bindings.raster, &bindings.viewports.viewports[0]),
            );
        }
        let mut call = Call {
            arguments,
            indices: indexed.then_some(bindings.indices),
            topology: bindings.raster.topology,
            restart: indexed && bindings.raster.primitive_restart,
            parameters: match arguments {
                // Both of Vulkan's layouts end with the two words that shaders read.
                Arguments::Indirect(address) => Some(address + if indexed { 12 } else { 8 }),
                Arguments::Direct(_) => None,
            },
        };
        self.emulate(pipeline, &mut call)?;
        if self.bindings.raster.rasterizer_discard && !pipeline.interface.vertex_writes_memory {
            return Ok(());
        }
        let mut views = self.rendering().map_or(0, |target| target.view_mask).max(1);
        while views != 0 {
            self.bindings.roots[BindPoint::Graphics as usize]
                .set(|table| &mut table.view_index, views.trailing_zeros());
            self.emit_draw(pipeline, &call)?;
            views &= views - 1;
        }
        Ok(())
    }

    /// Splits the render if the next draw cannot be part of it.
    fn make_room_in_render(&mut self, pipeline: &GraphicsPipeline) -> Result<()> {
        if self.uploaded.raster.is_some() {
            return Ok(());
        }
        let render = self.render.as_ref().ok_or(NO_RENDER)?;
        let occlusion_base = self.bindings.occlusion_query.map(|query| {
            query.pool + 8 * u64::from(query.index - query.index % OCCLUSION_COUNTERS)
        });
        // Without attachments, the pipeline decides the number of samples.
        let samples = if render.target.attachments().next().is_some() {
            render.tile.samples
        } else {
            pipeline.interface.samples
        };
        let entries = self
            .tables
            .scissors
            .len()
            .max(self.tables.depth_biases.len());
        if samples != render.tile.samples
            || entries + MAX_VIEWPORTS > u16::MAX.into()
            || occlusion_base
                .zip(render.occlusion_base)
                .is_some_and(|(new, old)| new != old)
        {
            self.split_render()?;
        }
        if let Some(render) = &mut self.render {
            render.tile.samples = samples;
            render.occlusion_base = occlusion_base.or(render.occlusion_base);
        }
        Ok(())
    }

    /// The roots of the vertex shader, whichever stage runs it.
    pub(super) fn vertex_roots(
        &mut self,
        pipeline: &GraphicsPipeline,
        call: &Call,
    ) -> Result<Roots> {
        let table = self.bindings.roots[BindPoint::Graphics as usize].address(&mut self.arenas)?;
        let attributes = match self.uploaded.attributes {
            Some(address) => address,
            None => self.upload_attributes(pipeline)?,
        };
        let parameters = match (call.parameters, call.arguments) {
            _ if !pipeline.interface.reads_draw_parameters => GpuVa::default(),
            (None, Arguments::Direct(draw)) => self.upload_parameters(&draw)?,
            (address, _) => address.unwrap_or_default(),
        };
        Ok(Roots {
            attributes: attributes.0,
            parameters: parameters.0,
            ..Roots::new(table.0)
        })
    }

    fn upload_attributes(&mut self, pipeline: &GraphicsPipeline) -> Result<GpuVa> {
        let attributes = &pipeline.interface.attributes;
        let mut sources = <[AttributeSource; MAX_VERTEX_ATTRIBUTES]>::new_zeroed();
        for (source, attribute) in sources.iter_mut().zip(attributes) {
            let buffer = self.bindings.vertex_buffers[attribute.binding as usize];
            let stride_bytes = self.bindings.vertex_strides_bytes[attribute.binding as usize];
            *source = AttributeSource::new(
                buffer.address.0,
                buffer.size_bytes,
                stride_bytes,
                attribute.offset_bytes,
                attribute.size_bytes,
            );
        }
        let address = self.arenas.data(sources[..attributes.len()].as_bytes())?;
        Ok(*self.uploaded.attributes.insert(address))
    }

    pub(super) fn upload_parameters(&mut self, draw: &Draw) -> Result<GpuVa> {
        let words = [
            if draw.indexed {
                draw.vertex_offset.cast_unsigned()
            } else {
                draw.first
            },
            draw.first_instance,
        ];
        match self.uploaded.parameters {
            Some((uploaded, address)) if uploaded == words => Ok(address),
            _ => Ok(self
                .uploaded
                .parameters
                .insert((words, self.arenas.data(words.as_bytes())?))
                .1),
        }
    }

    fn upload_viewports(&mut self) -> Result<ViewportUpload> {
        let depth_clamp = self.bindings.raster.depth_clamp;
        if let Some(upload) = self.uploaded.viewports
            && upload.depth_clamp == depth_clamp
        {
            return Ok(upload);
        }
        let render = self.render.as_ref().ok_or(NO_RENDER)?;
        let viewports = ViewportWords::new(
            &self.bindings.raster,
            &self.bindings.viewports,
            render,
            &mut self.tables,
        );
        let words = viewports.words();
        let start = self
            .arenas
            .context
            .upload(words.as_bytes(), STATE_ALIGNMENT_BYTES)?;
        Ok(*self.uploaded.viewports.insert(ViewportUpload {
            depth_clamp,
            start: context_offset(start),
            size_words: words.len() as u8,
            scissor: viewports.scissor,
        }))
    }

    /// Brings the raster words up to date, the fragment launch among them, and says where they lie.
    fn upload_raster_state(
        &mut self,
        pipeline: &GraphicsPipeline,
        primitive: Primitive,
        scissor: u16,
        table: GpuVa,
    ) -> Result<ContextOffset> {
        let render = self.render.as_ref().ok_or(NO_RENDER)?;
        let upload = match &mut self.uploaded.raster {
            Some(upload) if upload.primitive == primitive => upload,
            stale => {
                let mut state = raster::draw_state(
                    &self.bindings,
                    pipeline,
                    primitive,
                    render,
                    &mut self.tables,
                );
                state.table_indices.set_scissor(scissor);
                stale.insert(RasterUpload {
                    primitive,
                    state,
                    words: None,
                })
            }
        };
        let launch = match self.uploaded.fragment_launch {
            Some((loaded, launch)) if loaded == table => launch,
            _ => {
                let launch = self.arenas.launch(
                    &pipeline.fragment,
                    Roots::new(table.0),
                    render.tile_memory(),
                )?;
                self.uploaded.fragment_launch.insert((table, launch)).1
            }
        };
        if let Some(words) = upload.words
            && upload.state.fragment_shader.launch == launch
        {
            return Ok(words);
        }
        upload.state.fragment_shader.launch = launch;
        let words = self
            .arenas
            .context
            .upload(upload.state.encode().as_bytes(), STATE_ALIGNMENT_BYTES)?;
        Ok(*upload.words.insert(context_offset(words)))
    }

    fn emit_draw(&mut self, pipeline: &GraphicsPipeline, call: &Call) -> Result<()> {
        let primitive = raster::primitive(call.topology)?;
        let roots = self.vertex_roots(pipeline, call)?;
        let key = [roots.table, roots.parameters, roots.attributes];
        let launch = match self.uploaded.vertex_launch {
            Some((loaded, launch)) if loaded == key => launch,
            _ => {
                self.uploaded
                    .vertex_launch
                    .insert((
                        key,
                        self.arenas.launch(&pipeline.vertex, roots, Memory::None)?,
                    ))
                    .1
            }
        };
        let viewports = self.upload_viewports()?;
        let table = GpuVa(roots.table);
        let state = self.upload_raster_state(pipeline, primitive, viewports.scissor, table)?;

        let mut words = DrawWords::default();
        let linkage = &pipeline.interface.linkage;
        let assembly = vdm::Assembly::new()
            .with_flat_vertex(raster::provoking_vertex(&self.bindings.raster, primitive))
            .with_generate_primitive_id(linkage.reads_primitive_id());
        words.append(Block::VertexState {
            launch,
            output_words: linkage.output_words(),
            assembly,
        });
        for update in DRAW_UPDATES {
            words.append(match update {
                Update::State {
                    start_word,
                    size_words,
                } => Block::PppUpdate {
                    start: ContextOffset(state.0 + 4 * u32::from(start_word)),
                    size_words,
                },
                Update::Viewports => Block::PppUpdate {
                    start: viewports.start,
                    size_words: viewports.size_words,
                },
            });
        }
        if let Some(indices) = call.indices {
            words.append(Block::RestartIndex(
                u32::MAX >> (32 - 8 * index_bytes(indices.kind)),
            ));
        }
        let counts = match call.arguments {
            Arguments::Direct(draw) => Counts::Direct {
                vertices: draw.count,
                instances: draw.instances,
                start: if draw.indexed {
                    draw.vertex_offset.cast_unsigned()
                } else {
                    draw.first
                },
            },
            Arguments::Indirect(address) => Counts::Indirect { address: address.0 },
        };
        words.append(Block::Draw {
            primitive,
            indices: call.index_buffer(),
            counts,
        });

        let arena = &mut self.arenas.context;
        let stream = match &mut self.render.as_mut().ok_or(NO_RENDER)?.stream {
            Some(stream) => stream,
            none => none.insert(Stream::new(StreamKind::Vertex, arena)?),
        };
        stream.push(arena, &words.words[..words.length])
    }
}

//! The vertex stream.

use russet_lanes::Stage;
use russet_memory::GpuVa;
use russet_streams::g13::cdm::Barrier;
use russet_streams::g13::join_address;
use russet_streams::g13::usc::{PipelinePointer, ShaderCounts};
use russet_streams::g13::vdm::{
    Assembly, BlockHeader, BlockType, IndexList, IndexSize, PppUpdate, StateUpdate, VertexOutputs,
};

use super::usc::Pipeline;
use super::{follow_link, read_address};
use crate::fault::{Fault, Unit};
use crate::inspect::BlockKind;
use crate::job::Job;
use crate::render::Pass;
use crate::render::draw::{Draw, DrawSize, IndexBuffer};
use crate::shader::Launch;
use crate::stream::{BoundShader, Dialect, Ppp, Stream};

const DIALECT: Dialect = Dialect {
    complete_header: std::convert::identity,
    fragment_shader_words: 4,
    varying_unknown_words: 2,
};
const STATE_ALIGNMENT_BYTES: u64 = 8;

pub fn run(job: &Job, start: GpuVa, pass: &mut Pass) -> Result<(), Fault> {
    let mut stream = Stream::new(job, Unit::VertexStream, start);
    let mut state = State {
        restart_index: u32::MAX,
        ..State::default()
    };
    loop {
        let header = stream.begin_block()?;
        match BlockHeader::from_bits(header).block_type() {
            BlockType::PppUpdate => state.update_ppp(job, &mut stream, header.into())?,
            BlockType::StateUpdate => state.update(&mut stream, header.into())?,
            BlockType::IndexList => state.draw(job, &mut stream, header.into(), pass)?,
            BlockType::Link => follow_link(&mut stream, header)?,
            BlockType::Barrier if Barrier::from_bits(header).returns() => {
                stream.return_from_link()?
            }
            BlockType::Barrier => {
                stream.note(&Barrier::from_bits(header));
                stream.mark(BlockKind::State);
            }
            BlockType::Terminate => {
                stream.mark(BlockKind::End);
                return Ok(());
            }
            BlockType::Tessellate => {
                return Err(stream.fault("uses the tessellator, which the model lacks"));
            }
            BlockType::Reserved(code) => {
                stream.note(&BlockHeader::from_bits(header));
                return Err(stream.fault(format!("has a block of the unknown type {code}")));
            }
        }
    }
}

fn start_shader(job: &Job, stage: Stage, [counts, pointer]: [u32; 2]) -> Result<Launch, Fault> {
    let counts = ShaderCounts::from_bits(counts).registers();
    Pipeline {
        counts,
        pointer: pointer.into(),
    }
    .launch(job, Unit::Shader(stage), stage)
}

fn note_shader(stream: &Stream, name: &str, at: GpuVa, [counts, pointer]: [u32; 2]) {
    stream.inspect(|log| {
        log.note(name, at, &ShaderCounts::from_bits(counts));
        log.note(name, at, &PipelinePointer::from_bits(pointer));
    });
}

#[derive(Default)]
struct State {
    ppp: Ppp,
    /// Each is named by its counts and its pipeline pointer.
    vertex: BoundShader<[u32; 2]>,
    fragment: BoundShader<[u32; 2]>,
    restart_index: u32,
    outputs: VertexOutputs,
    assembly: Assembly,
}

impl State {
    fn update_ppp(
        &mut self,
        job: &Job,
        stream: &mut Stream,
        header: PppUpdate,
    ) -> Result<(), Fault> {
        let at = GpuVa(join_address(header.address_high(), stream.read()?));
        stream.note(&header);
        stream.note_at("start", stream.block(), &at);
        stream.mark(BlockKind::State);
        if let Some([counts, pointer, bindings_offset, ..]) =
            self.ppp.update(stream, &DIALECT, at, header.size_words())?
        {
            self.fragment.set([counts, pointer]);
            let bindings = job.usc_base + u64::from(bindings_offset);
            note_shader(stream, "fragment_shader", at, [counts, pointer]);
            stream.note_at("coefficient_table", at, &bindings);
            self.ppp.bind_coefficients(
                bindings,
                ShaderCounts::from_bits(counts).coefficient_bindings(),
            );
        }
        Ok(())
    }

    fn update(&mut self, stream: &mut Stream, header: StateUpdate) -> Result<(), Fault> {
        self.restart_index = stream
            .read_if(header.restart_index())?
            .unwrap_or(self.restart_index);
        if header.shader_counts() || header.pipeline() {
            let [counts, pointer] = self.vertex.name().unwrap_or_default();
            self.vertex.set([
                stream.read_if(header.shader_counts())?.unwrap_or(counts),
                stream.read_if(header.pipeline())?.unwrap_or(pointer),
            ]);
        }
        self.outputs = stream
            .read_if(header.outputs())?
            .map_or(self.outputs, VertexOutputs::from_bits);
        stream.read_if::<u32>(header.tessellation())?;
        self.assembly = stream
            .read_if(header.assembly())?
            .map_or(self.assembly, Assembly::from_bits);
        if stream
            .read_if::<u32>(header.tessellation_scale())?
            .is_none()
        {
            stream.pad_block(STATE_ALIGNMENT_BYTES);
        }
        stream.note(&header);
        stream.mark(BlockKind::State);
        if let Some(words) = self.vertex.name().filter(|_| header.pipeline()) {
            note_shader(stream, "vertex_shader", stream.block(), words);
        }
        if header.outputs() {
            stream.note(&self.outputs);
        }
        if header.assembly() {
            stream.note(&self.assembly);
        }
        Ok(())
    }

    fn draw(
        &mut self,
        job: &Job,
        stream: &mut Stream,
        header: IndexList,
        pass: &mut Pass,
    ) -> Result<(), Fault> {
        stream.note(&header);
        let (size, indices) = self.read_draw(stream, header)?;
        stream.note(&size);
        indices.iter().for_each(|indices| stream.note(indices));
        stream.mark(BlockKind::Draw);
        let state = self.ppp.draw_state(stream, pass.frame())?;
        let vertex = self
            .vertex
            .launch(pass, |words| start_shader(job, Stage::Vertex, words))?
            .ok_or_else(|| stream.fault("draws with no vertex shader"))?;
        pass.draw(Draw {
            at: stream.block(),
            topology: header.primitive(),
            size,
            indices,
            flat_vertex: self.assembly.flat_vertex(),
            vertex,
            output_words: self.outputs.count().into(),
            fragment: if state.may_shade() {
                self.fragment
                    .launch(pass, |words| start_shader(job, Stage::Fragment, words))?
            } else {
                None
            },
            state,
        })
    }

    fn read_draw(
        &self,
        stream: &mut Stream,
        header: IndexList,
    ) -> Result<(DrawSize, Option<IndexBuffer>), Fault> {
        if header.has_unknown_pair() || header.has_unknown_word() {
            return Err(stream.fault("draws with words that no source explains"));
        }
        let index_buffer_low = stream.read_if(header.has_index_buffer())?;
        let direct = DrawSize::Direct {
            count: stream.read_if(header.has_index_count())?.unwrap_or(0),
            instances: stream.read_if(header.has_instance_count())?.unwrap_or(1),
            start: stream.read_if(header.has_start())?.unwrap_or(0),
        };
        let size = if header.has_indirect_buffer() {
            DrawSize::Indirect(read_address(stream)?)
        } else {
            direct
        };
        let size_words = stream
            .read_if(header.has_index_buffer_size())?
            .unwrap_or(u32::MAX);
        let Some(low) = index_buffer_low else {
            return Ok((size, None));
        };
        let indices = IndexBuffer {
            address: GpuVa(join_address(header.index_buffer_high(), low)),
            size_bytes: u64::from(size_words) * 4,
            index_bytes: match header.index_size() {
                IndexSize::U8 => 1,
                IndexSize::U16 => 2,
                IndexSize::U32 => 4,
                IndexSize::Reserved(code) => {
                    return Err(stream.fault(format!("draws with the unknown index size {code}")));
                }
            },
            restart: header.restart().then_some(self.restart_index),
        };
        Ok((size, Some(indices)))
    }
}

//! Walks a vertex stream.

use russet_lanes::Stage;
use russet_memory::GpuVa;
use russet_streams::apple9::ppp::{FragmentShader, VARYING_UNKNOWN_WORDS, with_implied_words};
use russet_streams::apple9::vdm::{self, Block, Counts, IndexSize};
use russet_streams::apple9::{CONTEXT_BASE, UscOffset, WINDOW_BYTES};

use super::launch::Launcher;
use super::next_block;
use crate::fault::{Fault, Unit};
use crate::inspect::BlockKind;
use crate::job::Job;
use crate::render::Pass;
use crate::render::draw::{Draw, DrawSize, IndexBuffer};
use crate::stream::{BoundShader, Dialect, Ppp, Stream};

const DIALECT: Dialect = Dialect {
    complete_header: with_implied_words,
    fragment_shader_words: FragmentShader::WORDS,
    varying_unknown_words: VARYING_UNKNOWN_WORDS,
};

pub fn run(job: &Job, launcher: &mut Launcher, start: GpuVa, pass: &mut Pass) -> Result<(), Fault> {
    let mut stream = Stream::new(job, Unit::VertexStream, start);
    if start.0.wrapping_sub(CONTEXT_BASE) >= WINDOW_BYTES {
        return Err(stream.fault("lies outside the render context's window"));
    }
    let mut ppp = Ppp::default();
    let (mut vertex, mut fragment) = (BoundShader::default(), BoundShader::default());
    let (mut output_words, mut flat_vertex, mut restart_index) = (0, 0, u32::MAX);
    loop {
        match next_block(&mut stream, Block::decode)? {
            Block::VertexState {
                launch,
                output_words: words,
                assembly,
            } => {
                vertex.set(launch);
                (output_words, flat_vertex) = (words.into(), assembly.flat_vertex());
            }
            Block::RestartIndex(index) => restart_index = index,
            Block::PppUpdate { start, size_words } => {
                if let Some(words) =
                    ppp.update(&stream, &DIALECT, GpuVa(start.address()), size_words)?
                {
                    let at = GpuVa(start.address());
                    let shader = FragmentShader::decode(&words).map_err(|error| {
                        stream.inspect(|log| log.note_error("fragment_shader", at, &error));
                        stream.fault(format!(
                            "names a fragment shader that cannot be decoded: {error}"
                        ))
                    })?;
                    stream.note_at("fragment_shader", at, &shader);
                    fragment.set(shader.launch);
                    ppp.bind_coefficients(
                        GpuVa(shader.coefficients.address()),
                        shader.coefficient_bindings,
                    );
                }
            }
            Block::Draw {
                primitive,
                indices,
                counts,
            } => {
                stream.mark(BlockKind::Draw);
                let state = ppp.draw_state(&stream, pass.frame())?;
                let launch = vertex.launch(pass, |at: UscOffset| {
                    launcher.start(job, GpuVa(at.address()), Stage::Vertex, None)
                })?;
                let launch =
                    launch.ok_or_else(|| stream.fault("draws before it names a vertex shader"))?;
                let start_fragment = |at: UscOffset| {
                    launcher.start(
                        job,
                        GpuVa(at.address()),
                        Stage::Fragment,
                        Some(pass.frame()),
                    )
                };
                let fragment = if state.may_shade() {
                    fragment.launch(pass, start_fragment)?
                } else {
                    None
                };
                pass.draw(Draw {
                    at: stream.block(),
                    topology: primitive,
                    size: match counts {
                        Counts::Direct {
                            vertices,
                            instances,
                            start,
                        } => DrawSize::Direct {
                            count: vertices,
                            instances,
                            start,
                        },
                        Counts::Indirect { address } => DrawSize::Indirect(GpuVa(address)),
                    },
                    indices: indices
                        .map(|indices| index_buffer(&stream, indices, restart_index))
                        .transpose()?,
                    flat_vertex,
                    vertex: launch,
                    output_words,
                    fragment,
                    state,
                })?;
            }
            Block::Link { target } => stream.link(GpuVa(target.address()), false)?,
            Block::Terminate => {
                stream.mark(BlockKind::End);
                return Ok(());
            }
        }
    }
}

fn index_buffer(
    stream: &Stream,
    indices: vdm::IndexBuffer,
    restart_index: u32,
) -> Result<IndexBuffer, Fault> {
    if let IndexSize::Reserved(code) = indices.size {
        return Err(stream.fault(format!("draws with the unknown index size {code}")));
    }
    let start = u64::from(indices.start.0);
    let end = start / 4 * 4 + 4 * (u64::from(indices.last_word) + 1);
    if end > WINDOW_BYTES {
        return Err(stream.fault("draws with an index buffer that reaches past the USC heap"));
    }
    Ok(IndexBuffer {
        address: GpuVa(indices.start.address()),
        size_bytes: end - start,
        index_bytes: 1 << indices.size.into_bits(),
        restart: indices.restart.then_some(restart_index),
    })
}

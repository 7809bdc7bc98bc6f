//! A draw that has been checked, for as long as any of its primitives is in flight.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use russet_lanes::Stage;
use russet_streams::ppp::PassType;

use super::draw::{Draw, DrawSize};
use super::geometry::{Pattern, VertexSource};
use super::state::DrawState;
use crate::fault::{Blame, Fault, Unit};
use crate::job::Job;
use crate::shader::{Launch, Traits};

/// When a draw's fragments are tested and shaded.
#[derive(Clone)]
pub enum Shading {
    /// Tested, and never shaded.
    None,
    /// Tested at once; shaded later, where nothing has hidden them.
    Deferred(Arc<Launch>),
    /// Tested, then shaded in order.
    InOrder(Arc<Launch>),
    /// Shaded in order, and tested when the shader says.
    TestsLate(Arc<Launch>),
}

impl Shading {
    #[inline(always)]
    pub fn launch(&self) -> Option<&Launch> {
        match self {
            Self::None => None,
            Self::Deferred(launch) | Self::InOrder(launch) | Self::TestsLate(launch) => {
                Some(launch)
            }
        }
    }
}

pub struct ActiveDraw {
    pub at: russet_memory::GpuVa,
    /// Its block's number, if the command is inspected.
    pub block: Option<usize>,
    pub pattern: Pattern,
    pub source: VertexSource,
    pub count: u32,
    pub instances: u32,
    pub flat_vertex: u8,
    pub vertex: Arc<Launch>,
    pub shading: Shading,
    /// The tests are late, but samples that fail the depth test already need not be shaded.
    pub rejects_early: bool,
    pub state: Arc<DrawState>,
    /// Samples that passed the tests and are not yet in the occlusion query.
    pub visible_samples: AtomicU64,
}

impl ActiveDraw {
    pub fn new(job: &Job, draw: Draw) -> Result<Self, Fault> {
        let Draw {
            at, state, indices, ..
        } = draw;
        let refuse = |words: String| Fault::rule(Unit::VertexStream, at, words);
        let pattern = Pattern::new(draw.topology, draw.flat_vertex);
        let pattern = pattern.ok_or_else(|| {
            refuse(format!(
                "draws the unknown primitive {}",
                draw.topology.into_bits()
            ))
        })?;
        if !state.discards_primitives && state.layout.words() > draw.output_words {
            return Err(refuse(format!(
                "rasterises vertices of {} words from a shader that outputs {}",
                state.layout.words(),
                draw.output_words
            )));
        }
        let [count, instances, first_index, start] = match (draw.size, indices) {
            (
                DrawSize::Direct {
                    count,
                    instances,
                    start,
                },
                _,
            ) => [count, instances, 0, start],
            (DrawSize::Indirect(address), Some(_)) => {
                job.memory.read(address).blame(Unit::VertexStream, at)?
            }
            (DrawSize::Indirect(address), None) => {
                let [count, instances, start]: [u32; 3] =
                    job.memory.read(address).blame(Unit::VertexStream, at)?;
                [count, instances, 0, start]
            }
        };
        let shading = match draw.fragment {
            Some(launch) if state.is_punch_through() && launch.shader.traits().decides_coverage => {
                Shading::TestsLate(launch)
            }
            _ if !state.writes_tags || state.discards_primitives => Shading::None,
            Some(launch) if state.pass_type == PassType::Opaque => Shading::Deferred(launch),
            Some(launch) => Shading::InOrder(launch),
            None => return Err(refuse("draws before it names a fragment shader".into())),
        };
        let block = job
            .inspect(|log| {
                let (indexed, topology) =
                    (indices.map_or("vertices", |_| "indices"), draw.topology);
                let copies = (instances != 1).then(|| format!(", {instances} instances"));
                log.work().summary = format!(
                    "{count} {indexed} as {topology:?}{}",
                    copies.unwrap_or_default()
                );
                log.note("state", russet_memory::GpuVa(0), &state);
                log.note_shader(job, Unit::Shader(Stage::Vertex), &draw.vertex);
                if let Some(launch) = shading.launch() {
                    log.note_shader(job, Unit::Shader(Stage::Fragment), launch);
                }
                log.latest_block()
            })
            .flatten();
        let [front, back] = &state.faces;
        let fails_for_good = front.depth_test == back.depth_test
            && front.depth_test.is_monotonic()
            && front.stencil.is_none();
        let only_colours =
            |traits: Traits| !traits.writes_memory && !traits.writes_depth_or_stencil;
        Ok(Self {
            rejects_early: fails_for_good
                && matches!(&shading, Shading::TestsLate(launch) if only_colours(launch.shader.traits())),
            at,
            block,
            pattern,
            source: VertexSource {
                indices,
                first_index,
                start,
            },
            count,
            instances,
            flat_vertex: draw.flat_vertex,
            vertex: draw.vertex,
            shading,
            state,
            visible_samples: AtomicU64::new(0),
        })
    }
}

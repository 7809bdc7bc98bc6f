//! From indices to primitives on the screen.
//!
//! Draws are cut into chunks that any thread can turn into a batch. Where the cuts fall depends on
//! the draws alone.

mod assembly;
mod clip;
mod outline;
mod setup;
mod vertices;

use std::ops::Range;
use std::sync::Arc;

use russet_lanes::{LANES, LaneMask, Lanes, Stage, SystemValue};

use assembly::Assembled;
pub use assembly::{Pattern, Segment, VertexSource};
use setup::Setup;
use vertices::Vertices;

use super::primitive::Batch;
use super::{ActiveDraw, Frame};
use crate::fault::{Blame, Fault, Unit};
use crate::job::Job;
use crate::shader::{Core, Run};

/// Enough to reuse most vertices, and few enough that they stay in the host's cache.
pub const CHUNK_ELEMENTS: u32 = 512;

/// At most [`CHUNK_ELEMENTS`] consecutive elements of one draw.
pub struct Chunk {
    pub draw: Arc<ActiveDraw>,
    pub segments: Range<usize>,
    pub elements: u32,
}

/// What one thread needs to process chunks.
#[derive(Default)]
pub struct Workspace {
    assembled: Assembled,
    vertices: Vertices,
    copies: Vec<u16>,
}

impl Workspace {
    pub fn process(
        &mut self,
        job: &Job,
        frame: &Frame,
        core: &mut Core,
        draw: &ActiveDraw,
        segments: &[Segment],
        batch: &mut Batch,
    ) -> Result<(), Fault> {
        job.inspect(|log| log.enter(draw.block));
        batch.clear();
        self.assembled.clear();
        for segment in segments {
            self.assembled
                .add(job.memory, &draw.pattern, &draw.source, segment)
                .blame(Unit::VertexStream, draw.at)?;
        }
        self.shade(job, core, draw)?;
        let state = &draw.state;
        if !state.discards_primitives {
            self.vertices.project(
                job.gpu.simd_level,
                &state.views[0].transform,
                frame.near_plane_for(state),
                &state.layout,
            );
            self.copies.resize(self.assembled.vertex_ids.len(), 0);
            Setup::new(
                frame,
                state,
                draw.flat_vertex,
                &self.vertices,
                &mut self.copies,
                batch,
            )
            .run(draw.pattern.kind, &self.assembled.primitives);
        }
        job.inspect(|log| {
            let profile = log.profile();
            profile.vertices += self.assembled.vertex_ids.len() as u64;
            profile.primitives += self.assembled.primitives.len() as u64;
            profile.stored_primitives += batch.primitives.len() as u64;
        });
        Ok(())
    }

    fn shade(&mut self, job: &Job, core: &mut Core, draw: &ActiveDraw) -> Result<(), Fault> {
        let run = Run::new(job, Unit::Shader(Stage::Vertex), &draw.vertex);
        let Assembled {
            vertex_ids,
            instance_ids,
            ..
        } = &self.assembled;
        let groups = self
            .vertices
            .reset(vertex_ids.len(), draw.state.layout.words());
        for ((rows, vertex_ids), instance_ids) in groups
            .zip(vertex_ids.chunks(LANES))
            .zip(instance_ids.chunks(LANES))
        {
            core.run_group(
                run,
                LaneMask::MAX >> (LANES - vertex_ids.len()),
                |value, lanes| match value {
                    SystemValue::VertexId => fill(lanes, vertex_ids),
                    SystemValue::InstanceId => fill(lanes, instance_ids),
                    _ => *lanes = Lanes::ZERO,
                },
            )?;
            for (word, row) in rows.iter_mut().enumerate() {
                *row = *core.group.output(word);
            }
        }
        Ok(())
    }
}

/// Spare lanes repeat the first, which keeps the group's addresses close together.
#[inline]
fn fill(lanes: &mut Lanes, words: &[u32]) {
    match words.as_array() {
        Some(all) => lanes.0 = *all,
        None => *lanes = Lanes::from_fn(|lane| *words.get(lane).unwrap_or(&words[0])),
    }
}

//! Collects the draws of a pass, processes their geometry in waves, and renders when it must.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use russet_uapi::asahi::CmdRender;

use super::draw::Draw;
use super::geometry::{CHUNK_ELEMENTS, Chunk, Segment};
use super::primitive::Batch;
use super::tile::TileRenders;
use super::vertex_buffer::VertexBuffer;
use super::{ActiveDraw, Frame};
use crate::fault::{Blame, Fault, Unit};
use crate::job::Job;
use crate::pool::lock;
use crate::shader::Core;

/// How many chunks the threads share between two meetings.
const WAVE_CHUNKS: usize = 128;
/// Fewer elements than this are not worth waking a thread for.
const ELEMENTS_PER_THREAD: usize = 1024;
/// How many indices are searched for restarts at a time.
const SCAN_INDICES: u32 = 16384;

pub struct Pass<'a> {
    job: &'a Job<'a>,
    frame: &'a Frame,
    chunks: Vec<Chunk>,
    segments: Vec<Segment>,
    buffer: VertexBuffer<'a>,
    renders: TileRenders<'a>,
    writing_draws: u64,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        job: &'a Job<'a>,
        command: &'a CmdRender,
        frame: &'a Frame,
        memory: Option<super::VertexMemory<'a>>,
    ) -> Result<Self, Fault> {
        let buffer = VertexBuffer::new(job.gpu.config.vertex_buffer_bytes, memory);
        Ok(Self {
            job,
            frame,
            chunks: Vec::new(),
            segments: Vec::new(),
            buffer,
            renders: TileRenders::new(job, command, frame)?,
            writing_draws: 0,
        })
    }

    pub fn frame(&self) -> &'a Frame {
        self.frame
    }

    /// How many draws so far have had a vertex shader that writes memory.
    pub fn writing_draws(&self) -> u64 {
        self.writing_draws
    }

    pub fn draw(&mut self, draw: Draw) -> Result<(), Fault> {
        let draw = Arc::new(ActiveDraw::new(self.job, draw)?);
        let writes_memory = draw.vertex.shader.traits().writes_memory;
        if writes_memory {
            self.writing_draws += 1;
            self.run_wave()?;
        }
        for instance in 0..draw.instances {
            // Every instance has the same runs, so if one is empty, all are.
            if self.queue_instance(&draw, instance)? == 0 {
                break;
            }
        }
        if writes_memory {
            self.run_wave()
        } else {
            Ok(())
        }
    }

    pub(super) fn finish(mut self) -> Result<(), Fault> {
        self.run_wave()?;
        self.renders.render_last(&self.buffer.stored)?;
        if let Some(batch) = self.empty_buffer()? {
            self.job.gpu.render_scratch.batches.give_back(batch);
        }
        Ok(())
    }

    /// Gives the number of elements.
    fn queue_instance(&mut self, draw: &Arc<ActiveDraw>, instance: u32) -> Result<u32, Fault> {
        let (mut run_start, mut elements) = (0, 0);
        if let Some(restart) = draw
            .source
            .indices
            .and_then(|buffer| Some(buffer.restart? & buffer.index_mask()))
        {
            let mut indices = Vec::new();
            for first in (0..draw.count).step_by(SCAN_INDICES as usize) {
                self.job.check_time(Unit::VertexStream, draw.at)?;
                let positions = first..draw.count.min(first.saturating_add(SCAN_INDICES));
                draw.source
                    .read(self.job.memory, positions.clone(), &mut indices)
                    .blame(Unit::VertexStream, draw.at)?;
                for (position, _) in positions
                    .zip(&indices)
                    .filter(|(_, index)| **index == restart)
                {
                    elements += self.queue_run(draw, instance, run_start..position, elements)?;
                    run_start = position + 1;
                }
            }
        }
        Ok(elements + self.queue_run(draw, instance, run_start..draw.count, elements)?)
    }

    /// Gives the number of elements.
    fn queue_run(
        &mut self,
        draw: &Arc<ActiveDraw>,
        instance: u32,
        run: Range<u32>,
        first_id: u32,
    ) -> Result<u32, Fault> {
        let total = draw.pattern.elements(run.end - run.start);
        let mut next = 0;
        while next < total {
            let Some(chunk) = self
                .chunks
                .last_mut()
                .filter(|chunk| Arc::ptr_eq(&chunk.draw, draw) && chunk.elements < CHUNK_ELEMENTS)
            else {
                if self.chunks.len() == WAVE_CHUNKS {
                    self.run_wave()?;
                }
                self.chunks.push(Chunk {
                    draw: draw.clone(),
                    segments: self.segments.len()..self.segments.len(),
                    elements: 0,
                });
                continue;
            };
            let count = (total - next).min(CHUNK_ELEMENTS - chunk.elements);
            self.segments.push(Segment {
                instance,
                run: run.clone(),
                elements: next..next + count,
                first_id,
            });
            chunk.segments.end += 1;
            chunk.elements += count;
            next += count;
        }
        Ok(total)
    }

    /// Turns the queued chunks into batches on all threads, and stores those in order.
    fn run_wave(&mut self) -> Result<(), Fault> {
        let Self { job, frame, .. } = *self;
        let Some(first) = self.chunks.first() else {
            return Ok(());
        };
        job.check_time(Unit::VertexStream, first.draw.at)?;
        let scratch = &job.gpu.render_scratch;
        let batches: Vec<_> = self
            .chunks
            .iter()
            .map(|_| Mutex::new(scratch.batches.take()))
            .collect();
        let elements: usize = self
            .chunks
            .iter()
            .map(|chunk| chunk.elements as usize)
            .sum();
        job.gpu.pool.run(
            batches.len(),
            elements.div_ceil(ELEMENTS_PER_THREAD),
            &|tickets| {
                let (mut core, mut workspace) = (Core::new(job), scratch.geometry.lend());
                while let Some(index) = tickets.take() {
                    let Chunk { draw, segments, .. } = &self.chunks[index];
                    workspace.process(
                        job,
                        frame,
                        &mut core,
                        draw,
                        &self.segments[segments.clone()],
                        &mut lock(&batches[index]),
                    )?;
                }
                Ok(())
            },
        )?;
        self.segments.clear();
        let mut chunks = std::mem::take(&mut self.chunks);
        for (chunk, batch) in chunks.drain(..).zip(batches) {
            self.store(&chunk.draw, std::mem::take(&mut lock(&batch)))?;
        }
        self.chunks = chunks;
        Ok(())
    }

    /// Stores a batch, with a partial render each time that the buffer fills.
    fn store(&mut self, draw: &Arc<ActiveDraw>, mut batch: Batch) -> Result<(), Fault> {
        let mut first = 0;
        while first < batch.primitives.len() {
            let before_bytes = self.buffer.used_bytes;
            let end = self.buffer.store(draw.clone(), batch, first);
            self.job.inspect(|log| {
                log.enter(draw.block);
                log.profile().vertex_buffer_bytes += (self.buffer.used_bytes - before_bytes) as u64;
                end.inspect(|_| log.note_partial_render());
            });
            let Some(end) = end else {
                return Ok(());
            };
            lock(&self.job.gpu.report).statistics.partial_renders += 1;
            self.renders.render_partial(&self.buffer.stored)?;
            (batch, first) = (self.empty_buffer()?.unwrap_or_default(), end);
        }
        self.job.gpu.render_scratch.batches.give_back(batch);
        Ok(())
    }

    /// Reports the occlusion queries of what was rendered, and gives back the latest batch.
    fn empty_buffer(&mut self) -> Result<Option<Batch>, Fault> {
        let mut latest = None;
        for stored in self.buffer.drain().rev() {
            let visible = stored.draw.visible_samples.swap(0, Ordering::Relaxed);
            if let Some(query) = stored.draw.state.occlusion_query.filter(|_| visible > 0) {
                let at =
                    self.frame.occlusion_queries + u64::from(query.index) * size_of::<u64>() as u64;
                let before: u64 = self.job.memory.read(at).blame(Unit::OcclusionQuery, at)?;
                let after = if query.counts {
                    before.wrapping_add(visible)
                } else {
                    before | 1
                };
                self.job
                    .memory
                    .write(at, &after)
                    .blame(Unit::OcclusionQuery, at)?;
            }
            match latest {
                None => latest = Some(stored.batch),
                Some(_) => self.job.gpu.render_scratch.batches.give_back(stored.batch),
            }
        }
        Ok(latest)
    }
}

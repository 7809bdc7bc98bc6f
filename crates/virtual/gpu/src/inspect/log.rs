//! An inspection while its command runs.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use russet_lanes::UNIFORM_WORDS;
use russet_memory::{AddressSpace, GpuVa};
use russet_texture::DepthStencilLayout;
use rustc_hash::{FxHashMap, FxHashSet};

use super::failure::ERROR_FIELD;
use super::target::{Overdraw, Source};
use super::{
    Block, BlockKind, Failure, Inspection, Listing, Profile, Program, Record, Target, Touch, Work,
};
use crate::fault::{Fault, Unit};
use crate::job::Job;
use crate::shader::{Launch, Shader};

/// A command that needs more ends in a fault, so a stream that loops cannot fill the memory.
const MOST_BYTES: usize = 256 << 20;
/// For each draw. Later ones are dropped.
const MOST_TOUCHES: usize = 256;

pub struct Log {
    pub pixel: Option<[u32; 2]>,
    /// The lane that holds that pixel, while its group runs.
    pub traced_lane: Option<usize>,
    pub overdraw: Overdraw,
    pub(super) inspection: Inspection,
    /// The block whose work is running, or none for the pass's own.
    pub(super) running: Option<usize>,
    /// With the work that each was recorded for.
    pub(super) seen_descriptors: FxHashSet<(Option<usize>, GpuVa)>,
    listings: FxHashMap<GpuVa, Arc<Listing>>,
    traced_shaders: FxHashMap<GpuVa, Shader>,
    pub(super) spent_bytes: usize,
}

impl Log {
    pub fn new(command: &dyn fmt::Debug, pixel: Option<[u32; 2]>) -> Self {
        Self {
            pixel,
            traced_lane: None,
            overdraw: Overdraw::default(),
            inspection: Inspection {
                command: Record::self_named(GpuVa(0), command),
                size_px: None,
                blocks: Vec::new(),
                pass: Work::default(),
                targets: Vec::new(),
                overdraw: None,
                partial_renders: 0,
                failure: None,
            },
            running: None,
            seen_descriptors: FxHashSet::default(),
            listings: FxHashMap::default(),
            traced_shaders: FxHashMap::default(),
            spent_bytes: 0,
        }
    }

    pub fn finish(mut self, memory: &AddressSpace, fault: Option<&Fault>) -> Inspection {
        let inspection = &mut self.inspection;
        inspection.failure =
            fault.map(|fault| Failure::new(inspection, self.running, memory, fault));
        if let Some(size_px) = inspection.size_px {
            inspection.targets.sort_by_key(Target::rank);
            for target in &mut inspection.targets {
                target.size_px = [0, 1].map(|axis| size_px[axis].min(target.size_px[axis]));
            }
            inspection.overdraw = Some(Target {
                name: "overdraw".into(),
                size_px,
                source: Source::Overdraw(Arc::new(self.overdraw)),
            });
        }
        self.inspection
    }

    pub(super) fn is_full(&self) -> bool {
        self.spent_bytes > MOST_BYTES
    }

    pub fn begin_block(&mut self, unit: Unit, at: GpuVa) -> Result<(), Fault> {
        if self.is_full() {
            let words = format!("is too long to inspect: that takes over {MOST_BYTES} bytes");
            return Err(Fault::rule(unit, at, words));
        }
        self.spent_bytes += size_of::<Block>();
        self.running = Some(self.inspection.blocks.len());
        self.inspection.blocks.push(Block {
            at,
            size_bytes: 0,
            kind: BlockKind::Unknown,
            records: Vec::new(),
            work: None,
        });
        Ok(())
    }

    /// Says what the latest block is, and how far it is now known to reach.
    pub fn mark_block(&mut self, kind: BlockKind, end: GpuVa) {
        if let Some(block) = self.inspection.blocks.last_mut() {
            (block.kind, block.size_bytes) = (kind, end.0.wrapping_sub(block.at.0));
            if matches!(kind, BlockKind::Draw | BlockKind::Dispatch) {
                self.spent_bytes += size_of::<Work>();
                block.work.get_or_insert_default();
            }
        }
    }

    /// The number of the latest block, for [`Self::enter`].
    pub fn latest_block(&self) -> Option<usize> {
        self.inspection.blocks.len().checked_sub(1)
    }

    /// What follows is the work of this block, or of the pass itself.
    pub fn enter(&mut self, block: Option<usize>) {
        self.running = block;
    }

    pub fn work(&mut self) -> &mut Work {
        let Inspection { blocks, pass, .. } = &mut self.inspection;
        let work = self.running.and_then(|block| blocks[block].work.as_mut());
        work.map_or(pass, Box::as_mut)
    }

    pub fn profile(&mut self) -> &mut Profile {
        &mut self.work().profile
    }

    /// Adds words of the latest block, under the name of their type.
    pub fn note_words(&mut self, value: &dyn fmt::Debug) {
        if let Some(block) = self.inspection.blocks.last_mut() {
            let record = Record::self_named(block.at, value);
            self.spent_bytes += record.size_bytes();
            block.records.push(record);
        }
    }

    /// Adds to the running work, or to the latest block if that is none.
    pub fn note(&mut self, name: &str, at: GpuVa, value: &dyn fmt::Debug) {
        let record = Record::new(name, at, value);
        self.spent_bytes += record.size_bytes();
        match self.running.map(|block| &mut self.inspection.blocks[block]) {
            Some(block) if block.work.is_none() => block.records.push(record),
            _ => self.work().records.push(record),
        }
    }

    /// Notes what could not be decoded.
    pub fn note_error(&mut self, name: &str, at: GpuVa, error: &dyn fmt::Display) {
        // A comma would end the field.
        let error = error.to_string().replace(',', ";");
        self.note(name, at, &format_args!(" {{ {ERROR_FIELD}: {error} }}"));
    }

    pub fn note_launch_program(&mut self, job: &Job, code: Range<GpuVa>) {
        let listing = Arc::new(Listing::of_ranges(job, code.start, [code]));
        self.spent_bytes += listing.size_bytes();
        self.work().programs.push(Program {
            unit: Unit::Launch,
            listing,
            uniforms: Vec::new(),
        });
    }

    /// Adds a shader to the running work, once.
    pub fn note_shader(&mut self, job: &Job, unit: Unit, launch: &Launch) {
        let entry = launch.shader.entry();
        let is_same = |known: &Program| (known.unit, known.listing.entry) == (unit, entry);
        if self.work().programs.iter().any(is_same) {
            return;
        }
        let mut uniforms: Vec<_> = (0..UNIFORM_WORDS)
            .map(|index| launch.uniforms.word(index as u8))
            .collect();
        while uniforms.pop_if(|word| *word == 0).is_some() {}
        uniforms.shrink_to_fit();
        self.spent_bytes += size_of::<Program>() + size_of_val(&uniforms[..]);
        let listing = self.listing(job, &launch.shader);
        self.work().programs.push(Program {
            unit,
            listing,
            uniforms,
        });
    }

    pub(super) fn listing(&mut self, job: &Job, shader: &Shader) -> Arc<Listing> {
        let list = || {
            let listing = Listing::of_shader(job, shader);
            self.spent_bytes += listing.size_bytes();
            Arc::new(listing)
        };
        self.listings
            .entry(shader.entry())
            .or_insert_with(list)
            .clone()
    }

    /// The same launch with a fragment shader that reports each instruction and each write.
    pub fn traced(&mut self, job: &Job, launch: &Launch) -> Launch {
        let entry = launch.shader.entry();
        let shader = self.traced_shaders.entry(entry);
        Launch {
            shader: shader.or_insert_with(|| job.traced_shader(entry)).clone(),
            uniforms: launch.uniforms.clone(),
            tables: launch.tables.clone(),
            ..*launch
        }
    }

    pub fn note_touch(&mut self, touch: Touch) {
        let touches = &mut self.work().touches;
        if touches.len() < MOST_TOUCHES {
            touches.push(touch);
        }
    }

    pub fn note_frame(&mut self, size_px: [u16; 2]) {
        self.inspection.size_px = Some(size_px.map(u32::from));
    }

    pub fn note_partial_render(&mut self) {
        self.inspection.partial_renders += 1;
    }

    /// Notes a depth or stencil buffer that the pass stores.
    pub fn note_depth_stencil(&mut self, layout: DepthStencilLayout) {
        let is_stencil = layout.element_bytes == 1;
        self.inspection.targets.push(Target {
            name: if is_stencil { "stencil" } else { "depth" }.into(),
            size_px: [layout.width_px, layout.height_px],
            source: Source::DepthStencil(layout),
        });
    }
}

//! Packs a tile's quads into SIMD groups and runs fragment programs on them.
//!
//! Invariant: a group holds quads of one draw, from any of its primitives, and groups run in the
//! order in which their quads came. Where order matters, a group holds no quad twice.

use std::sync::atomic::Ordering;

use fearless_simd::{Simd, dispatch};
use russet_engine::QUADS;
use russet_lanes::{LaneMask, Lanes, Stage, SystemValue, active_lanes};
use russet_texture::TilePlace;

use super::coefficients::{self, Register};
use super::depth::{DepthTile, Tests};
use super::host::FragmentHost;
use super::quads::{QUAD_SAMPLES, Quad, Quads, transpose};
use crate::fault::{Fault, Unit};
use crate::inspect::Log;
use crate::job::Job;
use crate::render::active::Shading;
use crate::render::primitive::{Batch, Primitive};
use crate::render::space::{
    BLOCK_PIXELS, Coverage, EVERY_SAMPLE, Fixed, MAX_SAMPLES, PIXEL_IN_TILE, SUBPIXELS, TILE_PX,
};
use crate::render::state::FaceState;
use crate::render::{ActiveDraw, Frame};
use crate::shader::{Core, Launch, Run, TextureHost, TileMemory};

/// A group's primitives are among this many of the latest.
pub const RECENT_PRIMITIVES: usize = QUADS;

/// A primitive and what it belongs to.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub draw: &'a ActiveDraw,
    pub batch: &'a Batch,
    pub primitive: &'a Primitive,
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub fn face(&self) -> &'a FaceState {
        &self.draw.state.faces[usize::from(self.primitive.faces_back)]
    }
}

#[derive(Default)]
pub struct Workspace {
    memory: TileMemory,
    depth: DepthTile,
    registers: [Vec<Register>; RECENT_PRIMITIVES],
}

impl Workspace {
    pub fn begin<'a>(
        &'a mut self,
        job: &'a Job<'a>,
        frame: &'a Frame,
        unorm_scale: Option<f32>,
    ) -> Tile<'a> {
        self.memory.shape(frame.pattern.count, frame.sample_bytes);
        self.depth.shape(frame.pattern.count);
        Tile {
            job,
            frame,
            place: frame.tile_place([0; 2], 0),
            unorm_scale,
            memory: &mut self.memory,
            depth: &mut self.depth,
            stores_blocks: false,
            core: Core::new(job),
            run: None,
            draw: None,
            quads: Quads::default(),
            registers: &mut self.registers,
            tests_late: false,
            latest: 0,
            faces_back: [false; RECENT_PRIMITIVES],
            late_tests: [None; RECENT_PRIMITIVES],
        }
    }
}

/// The tile that a thread is rendering.
pub struct Tile<'a> {
    pub job: &'a Job<'a>,
    pub frame: &'a Frame,
    pub place: TilePlace,
    pub memory: &'a mut TileMemory,
    pub depth: &'a mut DepthTile,
    /// Unless set, block stores do nothing.
    pub stores_blocks: bool,
    unorm_scale: Option<f32>,
    core: Core<'a>,
    run: Option<Run<'a>>,
    draw: Option<&'a ActiveDraw>,
    quads: Quads,
    tests_late: bool,
    registers: &'a mut [Vec<Register>; RECENT_PRIMITIVES],
    latest: usize,
    faces_back: [bool; RECENT_PRIMITIVES],
    late_tests: [Option<Tests<'a>>; RECENT_PRIMITIVES],
}

impl<'a> Tile<'a> {
    #[inline(always)]
    fn origin(&self) -> Fixed {
        [
            self.place.origin_px[0] as i32 * SUBPIXELS,
            self.place.origin_px[1] as i32 * SUBPIXELS,
        ]
    }

    /// The samples of a block that lie within the framebuffer.
    pub fn in_frame(&self, block: usize) -> Coverage {
        let room = self.place.extent_px;
        if room[0] >= TILE_PX && room[1] >= TILE_PX {
            return self.frame.pattern.full();
        }
        let inside = |pixel: &usize| {
            (0..2).all(|axis| PIXEL_IN_TILE[axis][block * BLOCK_PIXELS + pixel] < room[axis])
        };
        let pixels: u64 = (0..BLOCK_PIXELS)
            .filter(inside)
            .map(|pixel| 1 << pixel)
            .sum();
        (pixels * EVERY_SAMPLE) & self.frame.pattern.full()
    }

    #[inline(always)]
    pub fn tests(&self, source: Source<'a>) -> Tests<'a> {
        Tests {
            face: source.face(),
            pattern: &self.frame.pattern,
            plane: source.primitive.depth_plane().for_tile(self.origin()),
            range: source.draw.state.views[usize::from(source.primitive.view)].depth_range,
            unorm_scale: self.unorm_scale,
        }
    }

    /// The quads that follow belong to no primitive.
    pub fn use_program(&mut self, unit: Unit, launch: &'a Launch) -> Result<(), Fault> {
        self.flush()?;
        (self.run, self.draw) = (Some(Run::new(self.job, unit, launch)), None);
        self.registers.iter_mut().for_each(Vec::clear);
        self.faces_back = [false; RECENT_PRIMITIVES];
        self.tests_late = false;
        Ok(())
    }

    /// The quads that follow, of which there must be one, belong to this primitive.
    #[inline]
    pub fn use_primitive(&mut self, source: Source<'a>) -> Result<(), Fault> {
        if !self.is_shading(source.draw) {
            let Some(launch) = source.draw.shading.launch() else {
                return Ok(());
            };
            self.use_program(Unit::Shader(Stage::Fragment), launch)?;
            self.draw = Some(source.draw);
            self.tests_late = matches!(source.draw.shading, Shading::TestsLate(_));
        }
        self.latest = (self.latest + 1) % RECENT_PRIMITIVES;
        self.faces_back[self.latest] = source.primitive.faces_back;
        if self.tests_late {
            self.late_tests[self.latest] = Some(self.tests(source));
        }
        let (origin, registers) = (self.origin(), &mut self.registers[self.latest]);
        registers.resize(source.draw.state.coefficients.len(), Register::default());
        dispatch!(self.job.gpu.simd_level, simd => coefficients::set_up(simd, source, origin, registers));
        Ok(())
    }

    /// Queues samples that nothing in the queue also covers.
    #[inline(always)]
    pub fn shade(&mut self, block: usize, coverage: Coverage) -> Result<(), Fault> {
        self.quads.push_block(block, self.latest, coverage);
        if self.quads.fills_a_group() {
            self.run_group()
        } else {
            Ok(())
        }
    }

    /// Queues samples that must be shaded after all that came before in their quads.
    #[inline(always)]
    pub fn shade_in_order(&mut self, block: usize, coverage: Coverage) -> Result<(), Fault> {
        let queued = self.quads.next();
        let overlaps = |quad: &Quad| {
            quad.position() / 4 == block
                && coverage >> (4 * (quad.position() % 4)) & QUAD_SAMPLES != 0
        };
        if queued
            .first()
            .is_some_and(|quad| quad.primitive() != self.latest)
            && queued.iter().any(overlaps)
        {
            self.run_group()?;
        }
        self.shade(block, coverage)
    }

    /// Runs the late tests that another draw has queued.
    #[inline(always)]
    pub fn settle_tests_before(&mut self, draw: &ActiveDraw) -> Result<(), Fault> {
        if self.tests_late && !self.is_shading(draw) {
            self.flush()
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn is_shading(&self, draw: &ActiveDraw) -> bool {
        self.draw.is_some_and(|current| std::ptr::eq(current, draw))
    }

    /// Runs the queued quads.
    #[inline(always)]
    pub fn flush(&mut self) -> Result<(), Fault> {
        if self.quads.is_empty() {
            Ok(())
        } else {
            self.run_group()
        }
    }

    /// Starts the next group, and gives its coverage.
    #[inline(always)]
    fn start_group<S: Simd>(&mut self, simd: S, run: &Run) -> [LaneMask; MAX_SAMPLES] {
        let Self {
            quads,
            place,
            frame,
            faces_back,
            ..
        } = self;
        let covered = quads.covered_lanes(frame.pattern.count);
        run.start(
            &mut self.core.group,
            quads.threads(),
            #[inline(always)]
            |value, lanes| match value {
                SystemValue::Pixel(axis) => {
                    quads.coordinates(simd, axis, place.origin_px[usize::from(axis) % 2], lanes)
                }
                SystemValue::PixelInTile(axis) => quads.coordinates(simd, axis, 0, lanes),
                SystemValue::CoverageMask if frame.pattern.count == 1 => {
                    transpose(simd, &covered[..1], lanes)
                }
                SystemValue::CoverageMask => transpose(simd, &covered, lanes),
                SystemValue::BackFacing => {
                    for (lanes, quad) in lanes.0.as_chunks_mut().0.iter_mut().zip(quads.padded()) {
                        *lanes = [faces_back[quad.primitive() % RECENT_PRIMITIVES].into(); 4];
                    }
                }
                other => {
                    *lanes = Lanes::splat(match other {
                        SystemValue::GroupInGrid(axis @ (0 | 1)) => {
                            place.origin_px[usize::from(axis)]
                                / frame.hardware_tile_px[usize::from(axis)]
                        }
                        SystemValue::Layer | SystemValue::GroupInGrid(_) => place.layer,
                        SystemValue::SamplePositions => frame.sample_positions,
                        SystemValue::SampleCount => frame.pattern.count as u32,
                        _ => 0,
                    });
                }
            },
        );
        covered
    }

    fn run_group(&mut self) -> Result<(), Fault> {
        let Some(run) = self.run else { return Ok(()) };
        match self.job.inspect(|log| self.note_group(log, run)).flatten() {
            Some(launch) => self.run_group_as(Run {
                launch: &launch,
                ..run
            }),
            None => {
                let variant = self.core.variant(&run);
                self.run_group_as(Run {
                    variant: variant.as_deref(),
                    ..run
                })
            }
        }
    }

    /// Gives a traced launch if the next group shades the pixel that is followed.
    fn note_group(&self, log: &mut Log, run: Run) -> Option<Box<Launch>> {
        log.enter(self.draw.and_then(|draw| draw.block));
        let covered = self.quads.covered_lanes(self.frame.pattern.count);
        let covered = covered.iter().fold(0, |any, lanes| any | lanes);
        log.profile().shaded_fragments += u64::from(covered.count_ones());
        let pixel = self.draw.and(self.followed_pixel(log))?;
        let lane = active_lanes(covered)
            .find(|lane| 4 * self.quads.padded()[lane / 4].position() + lane % 4 == pixel)?;
        log.traced_lane = Some(lane);
        Some(Box::new(log.traced(self.job, run.launch)))
    }

    fn run_group_as(&mut self, run: Run) -> Result<(), Fault> {
        let covered = dispatch!(self.job.gpu.simd_level, simd => self.start_group(simd, &run));
        let mut context = run.context();
        for (registers, quad) in context
            .coefficients
            .quads
            .iter_mut()
            .zip(self.quads.padded())
        {
            *registers = &self.registers[quad.primitive() % RECENT_PRIMITIVES];
        }
        let mut host = FragmentHost {
            textures: TextureHost::new(run, &mut self.core.textures),
            frame: self.frame,
            place: &self.place,
            memory: self.memory,
            depth: self.depth,
            stores_blocks: self.stores_blocks,
            quads: &self.quads,
            late_tests: &self.late_tests,
            live: covered,
            untested: if self.tests_late {
                covered
            } else {
                Default::default()
            },
            visible_samples: 0,
        };
        run.finish(
            &mut self.core.group,
            &mut context,
            &mut host,
            &mut self.core.instructions,
        )?;
        if let Some(draw) = self
            .draw
            .filter(|draw| host.visible_samples > 0 && draw.state.occlusion_query.is_some())
        {
            draw.visible_samples
                .fetch_add(host.visible_samples, Ordering::Relaxed);
        }
        self.quads.drop_group();
        Ok(())
    }
}

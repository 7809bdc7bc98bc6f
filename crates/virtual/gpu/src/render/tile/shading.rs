//! Packs a tile's quads into SIMD groups and runs fragment programs on them.
//!
//! Invariant: a group holds quads of one draw, from any of its primitives, and groups run in the
//! order in which their quads came. Where order matters, a group holds no quad twice.

use russet_engine::QUADS;
use russet_lanes::{LaneMask, Lanes, Stage, SystemValue};
use russet_texture::TilePlace;

use super::coefficients::{self, Register};
use super::depth::{DepthTile, Tests};
use super::host::FragmentHost;
use super::quads::{QUAD_SAMPLES, Quads, transpose};
use crate::fault::{Fault, Unit};
use crate::job::Job;
use crate::render::active::Shading;
use crate::render::primitive::{Batch, Primitive};
use crate::render::space::{
    BLOCK_PIXELS, Coverage, EVERY_SAMPLE, Fixed, PIXEL_IN_TILE, SUBPIXELS, TILE_PX, covered_pixels,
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
    registers: Vec<Register>,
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
            register_count: 0,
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
    /// `register_count` for each recent primitive.
    registers: &'a mut Vec<Register>,
    register_count: usize,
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
        (self.run, self.draw) = (
            Some(Run {
                job: self.job,
                unit,
                launch,
            }),
            None,
        );
        self.register_count = 0;
        self.faces_back = [false; RECENT_PRIMITIVES];
        self.late_tests = [None; RECENT_PRIMITIVES];
        Ok(())
    }

    /// The quads that follow, of which there must be one, belong to this primitive.
    #[inline]
    pub fn use_primitive(&mut self, source: Source<'a>) -> Result<(), Fault> {
        let (Shading::Deferred(launch) | Shading::InOrder(launch) | Shading::TestsLate(launch)) =
            &source.draw.shading
        else {
            return Ok(());
        };
        if !self
            .draw
            .is_some_and(|draw| std::ptr::eq(draw, source.draw))
        {
            self.use_program(Unit::Shader(Stage::Fragment), launch)?;
            self.draw = Some(source.draw);
            self.register_count = source.draw.state.coefficients.len();
            self.registers.resize(
                self.registers
                    .len()
                    .max(RECENT_PRIMITIVES * self.register_count),
                Register::default(),
            );
        }
        self.latest = (self.latest + 1) % RECENT_PRIMITIVES;
        self.faces_back[self.latest] = source.primitive.faces_back;
        if let Shading::TestsLate(_) = source.draw.shading {
            self.late_tests[self.latest] = Some(self.tests(source));
        }
        if self.register_count > 0 {
            let origin = self.origin();
            coefficients::set_up(
                source,
                origin,
                &mut self.registers[self.latest * self.register_count..][..self.register_count],
            );
        }
        Ok(())
    }

    /// Queues samples that nothing in the queue also covers.
    #[inline(always)]
    pub fn shade(&mut self, block: usize, coverage: Coverage) -> Result<(), Fault> {
        let (first, primitive) = ((4 * block) as u8, self.latest as u8);
        let pixels = covered_pixels(coverage);
        let pairs = pixels | pixels >> 1;
        let has_every_quad = (pairs | pairs >> 2) & 0x1111 == 0x1111;
        if has_every_quad && self.quads.count.is_multiple_of(4) {
            self.quads.push_block(first, primitive, coverage);
            return if self.quads.count == QUADS {
                self.flush()
            } else {
                Ok(())
            };
        }
        for quad in 0..4 {
            self.quads.push(
                first + quad,
                primitive,
                coverage >> (4 * quad) & QUAD_SAMPLES,
            );
            if self.quads.count == QUADS {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Queues samples that must be shaded after all that came before in their quads.
    #[inline(always)]
    pub fn shade_in_order(&mut self, block: usize, coverage: Coverage) -> Result<(), Fault> {
        let Quads {
            count,
            positions,
            primitives,
            ..
        } = &self.quads;
        if usize::from(primitives[0]) != self.latest {
            let overlaps = |&position: &u8| {
                usize::from(position / 4) == block
                    && coverage >> (4 * (position % 4)) & QUAD_SAMPLES != 0
            };
            if positions[..*count].iter().any(overlaps) {
                self.flush()?;
            }
        }
        self.shade(block, coverage)
    }

    /// Makes depth and stencil final for everything that is queued.
    #[inline(always)]
    pub fn settle_tests(&mut self) -> Result<(), Fault> {
        if self.late_tests[self.latest].is_some() {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Runs the queued quads.
    pub fn flush(&mut self) -> Result<(), Fault> {
        let Some(run) = self.run.as_ref().filter(|_| self.quads.count > 0) else {
            return Ok(());
        };
        let (quads, place, frame) = (&self.quads, self.place, self.frame);
        let covered = quads.covered_lanes();
        let recent = |quad: usize| usize::from(quads.primitives[quad]) % RECENT_PRIMITIVES;
        run.start(
            &mut self.core.group,
            quads.threads(),
            |value, lanes| match value {
                SystemValue::Pixel(axis) => {
                    quads.coordinates(axis, place.origin_px[usize::from(axis) % 2], lanes)
                }
                SystemValue::PixelInTile(axis) => quads.coordinates(axis, 0, lanes),
                SystemValue::CoverageMask if frame.pattern.count == 1 => {
                    transpose(&covered[..1], lanes)
                }
                SystemValue::CoverageMask => transpose(&covered, lanes),
                SystemValue::BackFacing => {
                    let back = (0..QUADS)
                        .map(|quad| {
                            (0xf * LaneMask::from(self.faces_back[recent(quad)])) << (4 * quad)
                        })
                        .sum();
                    transpose(&[back], lanes);
                }
                SystemValue::GroupInGrid(axis @ (0 | 1)) => {
                    *lanes = Lanes::splat(
                        place.origin_px[usize::from(axis)]
                            / frame.hardware_tile_px[usize::from(axis)],
                    );
                }
                SystemValue::Layer | SystemValue::GroupInGrid(_) => {
                    *lanes = Lanes::splat(place.layer)
                }
                SystemValue::SamplePositions => *lanes = Lanes::splat(frame.sample_positions),
                SystemValue::SampleCount => *lanes = Lanes::splat(frame.pattern.count as u32),
                _ => *lanes = Lanes::ZERO,
            },
        );

        let mut context = run.context();
        for (quad, registers) in context.coefficients.quads.iter_mut().enumerate() {
            *registers =
                &self.registers[recent(quad) * self.register_count..][..self.register_count];
        }
        let mut host = FragmentHost {
            textures: TextureHost::new(*run, &mut self.core.textures),
            frame,
            place,
            memory: self.memory,
            depth: self.depth,
            stores_blocks: self.stores_blocks,
            quads,
            late_tests: &self.late_tests,
            live: covered,
            untested: if self.late_tests[self.latest].is_some() {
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
                .fetch_add(host.visible_samples, std::sync::atomic::Ordering::Relaxed);
        }
        self.quads.clear();
        Ok(())
    }
}

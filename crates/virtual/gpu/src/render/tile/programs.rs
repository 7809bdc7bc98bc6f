//! The background and end-of-tile programs of a pass.

use russet_lanes::{Effect, Op, Program, SystemValue};
use russet_uapi::asahi::{BgEot, CmdRender};

use super::shading::Tile;
use crate::fault::{Fault, Unit};
use crate::job::Job;
use crate::render::Frame;
use crate::render::space::{Coverage, EVERY_SAMPLE, TILE_BLOCKS};
use crate::shader::Launch;

pub enum Background {
    /// What the program leaves in each plane, which is the same in every pixel.
    Uniform(Vec<u32>),
    PerPixel(Box<Launch>),
}

/// Whether a program must do the same for every pixel that it wholly covers, and only to the tile.
fn is_uniform(program: &Program) -> bool {
    let is_fixed = |value| {
        matches!(
            value,
            SystemValue::CoverageMask
                | SystemValue::SamplePositions
                | SystemValue::SampleCount
                | SystemValue::BackFacing
        )
    };
    let is_plain = |effect: &Effect<_>| match effect {
        Effect::TileStore { access, .. } => access.pixel.is_none(),
        other => matches!(
            other,
            Effect::Load { .. }
                | Effect::Map { .. }
                | Effect::Coverage { .. }
                | Effect::Hazard(_)
                | Effect::Warning(_)
        ),
    };
    program.inputs().iter().all(|&(value, _)| is_fixed(value))
        && program.effects().all(is_plain)
        && !program
            .blocks()
            .iter()
            .any(|block| block.ops.contains(&Op::LaneIndex))
}

impl Background {
    fn new(job: &Job, frame: &Frame, program: BgEot) -> Result<Self, Fault> {
        let launch = job
            .gpu
            .front_end
            .tile_program(job, frame, Unit::Background, program)?;
        if !is_uniform(launch.shader.program()) {
            return Ok(Self::PerPixel(Box::new(launch)));
        }
        let mut workspace = job.gpu.render_scratch.tiles.lend();
        let mut tile = workspace.shading.begin(job, frame, None);
        tile.memory.fill(&[]);
        tile.use_program(Unit::Background, &launch)?;
        tile.shade(0, frame.pattern.full() & EVERY_SAMPLE)?;
        tile.flush()?;
        Ok(Self::Uniform(
            tile.memory.planes().iter().map(|plane| plane[0]).collect(),
        ))
    }

    /// The background is an opaque object behind all others, so it is not shaded where `hidden`.
    pub fn draw<'a>(
        &'a self,
        tile: &mut Tile<'a>,
        hidden: &[Coverage; TILE_BLOCKS],
    ) -> Result<(), Fault> {
        match self {
            Self::Uniform(words) => tile.memory.fill(words),
            Self::PerPixel(launch) => {
                tile.memory.fill(&[]);
                tile.use_program(Unit::Background, launch)?;
                let can_hide = !launch.shader.traits().writes_memory;
                for (block, &hidden) in hidden.iter().enumerate() {
                    tile.shade(
                        block,
                        tile.in_frame(block) & !if can_hide { hidden } else { 0 },
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// Runs the end-of-tile program once for each of the hardware's tiles within this one. Each is
/// moved to the start of tile memory first, where the one before it is no longer needed.
pub fn end_tile<'a>(tile: &mut Tile<'a>, launch: &'a Launch) -> Result<(), Fault> {
    tile.use_program(Unit::EndOfTile, launch)?;
    let (whole, size_px) = (tile.place, tile.frame.hardware_tile_px);
    for y in (0..whole.extent_px[1]).step_by(size_px[1] as usize) {
        for x in (0..whole.extent_px[0]).step_by(size_px[0] as usize) {
            tile.memory.move_to_start([x, y], size_px);
            for (axis, offset) in [x, y].into_iter().enumerate() {
                tile.place.origin_px[axis] = whole.origin_px[axis] + offset;
                tile.place.extent_px[axis] = size_px[axis].min(whole.extent_px[axis] - offset);
            }
            end_hardware_tile(tile, launch)?;
        }
    }
    tile.place = whole;
    Ok(())
}

/// Block stores happen once, in the group that holds the first pixel. That group runs last, and
/// alone if the program does nothing for single pixels.
fn end_hardware_tile(tile: &mut Tile, launch: &Launch) -> Result<(), Fault> {
    let traits = launch.shader.traits();
    let first_block = if traits.writes_tile || traits.writes_memory {
        (1..TILE_BLOCKS).try_for_each(|block| tile.shade(block, tile.in_frame(block)))?;
        tile.flush()?;
        tile.in_frame(0)
    } else {
        tile.frame.pattern.full() & EVERY_SAMPLE
    };
    tile.stores_blocks = true;
    tile.shade(0, first_block)?;
    tile.flush()?;
    tile.stores_blocks = false;
    Ok(())
}

/// Each program is started when it is first needed: most passes have no partial render.
pub struct Programs<'a> {
    job: &'a Job<'a>,
    command: &'a CmdRender,
    frame: &'a Frame,
    /// The first, and the one that resumes.
    backgrounds: [Option<Background>; 2],
    /// The one that pauses, and the last.
    ends: [Option<Launch>; 2],
}

fn get_or_start<T>(
    place: &mut Option<T>,
    start: impl FnOnce() -> Result<T, Fault>,
) -> Result<&T, Fault> {
    match place {
        Some(value) => Ok(value),
        None => Ok(place.insert(start()?)),
    }
}

impl<'a> Programs<'a> {
    pub fn new(job: &'a Job<'a>, command: &'a CmdRender, frame: &'a Frame) -> Self {
        Self {
            job,
            command,
            frame,
            backgrounds: [None, None],
            ends: [None, None],
        }
    }

    /// The backgrounds for fresh and for paused tiles, and the end-of-tile program.
    pub fn for_render(
        &mut self,
        any_paused: bool,
        is_last: bool,
    ) -> Result<([&Background; 2], &Launch), Fault> {
        let Self {
            job,
            command,
            frame,
            backgrounds: [fresh, resuming],
            ends,
        } = self;
        let fresh = get_or_start(fresh, || Background::new(job, frame, command.bg))?;
        let resuming = if any_paused {
            get_or_start(resuming, || Background::new(job, frame, command.partial_bg))?
        } else {
            fresh
        };
        let program = if is_last {
            command.eot
        } else {
            command.partial_eot
        };
        let end = get_or_start(&mut ends[usize::from(is_last)], || {
            job.gpu
                .front_end
                .tile_program(job, frame, Unit::EndOfTile, program)
        })?;
        Ok(([fresh, resuming], end))
    }
}

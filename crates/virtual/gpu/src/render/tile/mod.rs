//! Renders the vertex buffer tile by tile, on all threads.
//!
//! A tile runs from its background program to its end-of-tile program on one thread and shares
//! nothing with other tiles, so the picture cannot depend on how many threads there are.

mod coefficients;
mod coverage;
mod depth;
mod host;
mod inspected;
mod programs;
mod quads;
mod shading;
mod visibility;

use russet_uapi::asahi::CmdRender;
use rustc_hash::FxHashSet;

pub use depth::DepthTile;
use programs::Programs;
use visibility::{TileJob, Visibility};

use super::Frame;
use super::vertex_buffer::{Stored, TileLists};
use super::zls::{Transfers, Zls};
use crate::fault::{Fault, Unit};
use crate::job::Job;

/// Layers are sorted into lists in bands of at most this many tiles, or one layer.
const BAND_TILES: usize = 1 << 16;
/// Neighbours go to one thread: they share primitives, texels and cache lines of the image.
const TILES_PER_TICKET: usize = 2;

/// What one thread needs to render tiles.
#[derive(Default)]
pub struct Workspace {
    shading: shading::Workspace,
    visibility: Visibility,
}

/// The renders of one pass: any number of partial ones, and the last.
pub struct TileRenders<'a> {
    job: &'a Job<'a>,
    frame: &'a Frame,
    programs: Programs<'a>,
    zls: Zls<'a>,
    /// The tiles that a partial render has left in memory, numbered through all layers.
    paused: FxHashSet<usize>,
}

impl<'a> TileRenders<'a> {
    pub fn new(job: &'a Job<'a>, command: &'a CmdRender, frame: &'a Frame) -> Result<Self, Fault> {
        Ok(Self {
            job,
            frame,
            programs: Programs::new(job, command, frame),
            zls: Zls::new(job, command)?,
            paused: FxHashSet::default(),
        })
    }

    pub fn render_partial(&mut self, stored: &[Stored]) -> Result<(), Fault> {
        self.render(stored, false)
    }

    pub fn render_last(&mut self, stored: &[Stored]) -> Result<(), Fault> {
        self.render(stored, true)
    }

    fn render(&mut self, stored: &[Stored], is_last: bool) -> Result<(), Fault> {
        let size_tiles @ [columns, rows] = self.frame.size_tiles();
        let band_layers = (BAND_TILES / (columns * rows)).clamp(1, self.frame.layers.into());
        let mut lists = self.job.gpu.render_scratch.lists.lend();
        for first_layer in (0..self.frame.layers).step_by(band_layers) {
            let layers = first_layer..self.frame.layers.min(first_layer + band_layers as u16);
            let first_tile = usize::from(first_layer) * columns * rows;
            lists.sort(stored, size_tiles, layers.clone());
            let is_due = |tile: &usize| {
                !lists.of_tile(*tile).is_empty()
                    || is_last
                        && (self.frame.processes_empty_tiles
                            || self.paused.contains(&(first_tile + tile)))
            };
            let due: Vec<usize> = (0..layers.len() * columns * rows).filter(is_due).collect();
            self.render_band(stored, &lists, first_tile, &due, is_last)?;
            if !is_last {
                self.paused.extend(due.iter().map(|tile| first_tile + tile));
            }
        }
        Ok(())
    }

    fn render_band(
        &mut self,
        stored: &[Stored],
        lists: &TileLists,
        first_tile: usize,
        due: &[usize],
        is_last: bool,
    ) -> Result<(), Fault> {
        let Self {
            job,
            frame,
            ref paused,
            ref zls,
            ..
        } = *self;
        job.check_time(Unit::Command, russet_memory::GpuVa(0))?;
        if due.is_empty() {
            return Ok(());
        }
        let [columns, rows] = frame.size_tiles();
        job.inspect(|log| log.enter(None));
        let (backgrounds, end) = self.programs.for_render(!paused.is_empty(), is_last)?;
        job.gpu.pool.run(
            due.len().div_ceil(TILES_PER_TICKET),
            usize::MAX,
            &|tickets| {
                let mut workspace = job.gpu.render_scratch.tiles.lend();
                let Workspace {
                    shading,
                    visibility,
                } = &mut **workspace;
                let mut renderer = shading.begin(job, frame, zls.unorm_scale());
                while let Some(ticket) = tickets.take() {
                    for &tile in due[ticket * TILES_PER_TICKET..]
                        .iter()
                        .take(TILES_PER_TICKET)
                    {
                        let number = first_tile + tile;
                        renderer.place = frame.tile_place(
                            [number % columns, number / columns % rows],
                            number / columns / rows,
                        );
                        let resumes = paused.contains(&number);
                        let work = TileJob {
                            stored,
                            entries: lists.of_tile(tile),
                            background: backgrounds[usize::from(resumes)],
                            end,
                            zls,
                            transfers: Transfers {
                                resumes,
                                pauses: !is_last,
                            },
                        };
                        visibility.render(&mut renderer, &work)?;
                    }
                }
                Ok(())
            },
        )
    }
}

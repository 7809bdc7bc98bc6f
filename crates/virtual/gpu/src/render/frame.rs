//! The registers of a render command, checked and decoded.

use russet_memory::GpuVa;
use russet_streams::pass::PppControl;
use russet_texture::TilePlace;
use russet_uapi::asahi::{CmdRender, RENDER_DBIAS_IS_INT, RENDER_PROCESS_EMPTY_TILES};

use super::space::{Rect, SamplePattern, TILE_PX};
use super::state::DrawState;
use crate::fault::{Fault, Unit};

const MAX_SIZE_PX: u16 = 16384;
const HARDWARE_TILES_PX: [[u32; 2]; 3] = [[32, 32], [32, 16], [16, 16]];
const MAX_LAYERS: u16 = 2048;
const MAX_SAMPLE_BYTES: u8 = 128;

pub struct Frame {
    pub size_px: [u16; 2],
    pub layers: u16,
    /// The model renders 32x32 pixels at a time; only end-of-tile programs can tell.
    pub hardware_tile_px: [u32; 2],
    pub sample_bytes: usize,
    pub pattern: SamplePattern,
    centred_pattern: SamplePattern,
    /// As the command gives them.
    pub sample_positions: u32,
    pub scissors: GpuVa,
    pub depth_biases: GpuVa,
    pub occlusion_queries: GpuVa,
    pub has_integer_depth_bias: bool,
    pub processes_empty_tiles: bool,
    near_plane: f32,
}

impl Frame {
    pub fn new(command: &CmdRender) -> Result<Self, Fault> {
        let refuse = |words: String| Err(Fault::rule(Unit::Command, GpuVa(0), words));
        let CmdRender {
            width_px,
            height_px,
            layers,
            samples,
            sample_size_bytes,
            ..
        } = *command;
        if [width_px, height_px]
            .iter()
            .any(|size| !(1..=MAX_SIZE_PX).contains(size))
            || !(1..=MAX_LAYERS).contains(&layers)
        {
            return refuse(format!(
                "renders {layers} layers of {width_px}x{height_px}, where 1 to {MAX_LAYERS} of 1 to {MAX_SIZE_PX} pixels a side are allowed"
            ));
        }
        if ![1, 2, 4].contains(&samples) || sample_size_bytes > MAX_SAMPLE_BYTES {
            return refuse(format!(
                "has {samples} samples of {sample_size_bytes} bytes, where 1, 2 or 4 of at most {MAX_SAMPLE_BYTES} are allowed"
            ));
        }
        let hardware_tile_px @ [width, height] =
            [command.utile_width_px, command.utile_height_px].map(u32::from);
        if !HARDWARE_TILES_PX.contains(&hardware_tile_px) {
            return refuse(format!(
                "has tiles of {width}x{height} pixels, where 32x32, 32x16 and 16x16 are allowed"
            ));
        }
        let sample_positions = command.ppp_multisamplectl as u32;
        Ok(Self {
            size_px: [width_px, height_px],
            layers,
            hardware_tile_px,
            sample_bytes: sample_size_bytes.into(),
            pattern: SamplePattern::new(samples.into(), sample_positions),
            centred_pattern: SamplePattern::centred(samples.into()),
            sample_positions,
            scissors: GpuVa(command.isp_scissor_base),
            depth_biases: GpuVa(command.isp_dbias_base),
            occlusion_queries: GpuVa(command.isp_oclqry_base),
            has_integer_depth_bias: command.flags & RENDER_DBIAS_IS_INT != 0,
            processes_empty_tiles: command.flags & RENDER_PROCESS_EMPTY_TILES != 0,
            near_plane: if PppControl::from_bits(command.ppp_ctrl).opengl_depth_range() {
                -1.0
            } else {
                0.0
            },
        })
    }

    pub fn bounds(&self) -> Rect {
        Rect {
            start: [0; 2],
            end: self.size_px,
        }
    }

    pub fn size_tiles(&self) -> [usize; 2] {
        self.bounds().tiles().end.map(usize::from)
    }

    /// The tile in this column and row.
    pub fn tile_place(&self, tile: [usize; 2], layer: usize) -> TilePlace {
        let origin_px = tile.map(|at| at as u32 * TILE_PX);
        let extent_px =
            [0, 1].map(|axis| TILE_PX.min(u32::from(self.size_px[axis]) - origin_px[axis]));
        TilePlace {
            origin_px,
            extent_px,
            layer: layer as u32,
        }
    }

    #[inline(always)]
    pub fn pattern_for(&self, state: &DrawState) -> &SamplePattern {
        if state.covers_whole_pixels {
            &self.centred_pattern
        } else {
            &self.pattern
        }
    }

    /// The least Z over W that the draw keeps, if it clips depth.
    pub fn near_plane_for(&self, state: &DrawState) -> Option<f32> {
        state.clips_depth.then_some(self.near_plane)
    }
}

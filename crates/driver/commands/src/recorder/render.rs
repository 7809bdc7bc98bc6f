//! Render passes. A pass is one render command, unless something splits it into several: then each
//! part stores every attachment and the next loads them.

use russet_drm::{Command, GpuVa};
use russet_layout::format::numbers::float_to_unorm;
use russet_layout::{Channels, DescriptorBytes, Tiling};
use russet_pipeline::abi::{FETCH_SAMPLER, Roots};
use russet_pipeline::limits::MAX_COLOR_ATTACHMENTS;
use russet_pipeline::tile::{
    TILE_WIDTH_PX, TileLayout, TileProgram, TileWork, color_format, sample_positions,
};
use russet_streams::apple9::launch::Memory;
use russet_streams::pass::{
    DepthBias, DepthFormat, PlaneLayout, PppControl, Scissor, ZlsControl, ZlsPixels,
};
use russet_uapi::asahi::{self, BgEot, CmdRender};
use zerocopy::IntoBytes;

use super::Recorder;
use crate::memory::{Stream, StreamKind};
use crate::{Attachment, Error, Load, PendingClears, Rendering, Result};

const TABLE_ALIGNMENT_BYTES: u64 = 64;
/// The bits of the background object that accompany its stencil value. Their meaning is unknown.
const BACKGROUND_OBJECT_FLAGS: u32 = 0x300;
/// Triangles merge unless an edge is steeper than this: the tangent of 60 degrees.
const MERGE_SLOPE: f32 = 1.732_051;

/// The scissors and depth biases that the draws of the current render index.
#[derive(Debug, Default)]
pub(super) struct Tables {
    pub scissors: Vec<Scissor>,
    pub depth_biases: Vec<DepthBias>,
}

impl Tables {
    pub fn clear(&mut self) {
        self.scissors.clear();
        self.depth_biases.clear();
    }
}

#[derive(Debug)]
pub(super) struct Render {
    pub target: Rendering,
    pub tile: TileLayout,
    /// `None` until the first draw.
    pub stream: Option<Stream>,
    /// The counter with index 0.
    pub occlusion_base: Option<GpuVa>,
}

impl Render {
    pub fn tile_memory(&self) -> Memory {
        Memory::Tile {
            bytes_per_sample: self.tile.bytes_per_sample(),
            samples: self.tile.samples,
        }
    }

    pub fn has_unorm_depth(&self) -> bool {
        self.target
            .depth
            .is_some_and(|depth| depth.surface.format.channels == Channels::R16)
    }

    /// The pixels that get tiles: the render area, out to whole tiles so that none is half loaded.
    pub fn size_px(&self) -> [u32; 2] {
        let end = self.target.area_end_px();
        [0, 1].map(|axis| {
            let largest = self
                .target
                .attachments()
                .map(|attachment| attachment.size_px()[axis])
                .max();
            let tiled = end[axis]
                .min(russet_layout::image::MAX_EXTENT)
                .next_multiple_of(TILE_WIDTH_PX);
            tiled.min(largest.unwrap_or(end[axis])).max(1)
        })
    }

    /// A bit for each colour attachment that passes a test.
    fn colors(&self, test: impl Fn(&Attachment) -> bool) -> u8 {
        let passes = self
            .target
            .colors
            .iter()
            .map(|color| color.as_ref().is_some_and(|color| test(&color.attachment)));
        passes
            .rev()
            .fold(0, |mask, passes| mask << 1 | u8::from(passes))
    }

    fn fill_depth_and_stencil(&self, command: &mut CmdRender, store_all: bool) -> Result<()> {
        let layout = |plane: &Attachment| {
            PlaneLayout::new().with_twiddled(plane.surface.tiling == Tiling::Twiddled)
        };
        let mut control = ZlsControl::new();
        if let Some(depth) = &self.target.depth {
            command.depth = depth.zls_buffer()?;
            let clear = depth.clear_value().unwrap_or_default()[0];
            let (format, clear) = match self.has_unorm_depth() {
                true => (
                    DepthFormat::Unorm16,
                    float_to_unorm(f32::from_bits(clear), 16),
                ),
                false => (DepthFormat::Float32, clear),
            };
            command.isp_bgobjdepth = clear;
            control = control
                .with_depth_format(format)
                .with_load_depth(depth.load == Load::Load)
                .with_store_depth(depth.store || store_all)
                .with_depth_load_layout(layout(depth))
                .with_depth_store_layout(layout(depth));
        }
        if let Some(stencil) = &self.target.stencil {
            command.stencil = stencil.zls_buffer()?;
            command.isp_bgobjvals |= stencil.clear_value().unwrap_or_default()[0] & 0xff;
            control = control
                .with_load_stencil(stencil.load == Load::Load)
                .with_store_stencil(stencil.store || store_all)
                .with_stencil_load_layout(layout(stencil))
                .with_stencil_store_layout(layout(stencil));
        }
        let plane = self.target.depth.as_ref().or(self.target.stencil.as_ref());
        let [width, height] = plane
            .map_or(self.size_px(), Attachment::size_px)
            .map(|size| size as u16 - 1);
        command.isp_zls_pixels = ZlsPixels::new()
            .with_width_minus_1(width)
            .with_height_minus_1(height)
            .into_bits();
        command.zls_ctrl = control.into_bits();
        Ok(())
    }
}

impl Recorder {
    pub fn begin_rendering(&mut self, rendering: &Rendering) -> PendingClears {
        self.end_rendering();
        let mut target = *rendering;
        let pending = target.preserve_outside_area();
        let element_bytes = target.colors.map(|color| {
            color.map_or(0, |color| {
                color.attachment.surface.format.element_bytes() as u8
            })
        });
        let samples = target
            .attachments()
            .map(|attachment| attachment.surface.samples)
            .max()
            .unwrap_or(1);
        self.render = Some(Render {
            target,
            tile: TileLayout {
                element_bytes,
                samples,
            },
            stream: None,
            occlusion_base: None,
        });
        self.uploaded.forget_state();
        pending
    }

    pub fn end_rendering(&mut self) {
        if let Some(mut render) = self.render.take() {
            self.attempt(|recorder| recorder.close_render(&mut render, false));
        }
    }

    /// The pass that is being recorded.
    pub fn rendering(&self) -> Option<&Rendering> {
        self.render.as_ref().map(|render| &render.target)
    }

    /// Ends the current render command, if there is one, so that what follows sees its results.
    pub(super) fn split_render(&mut self) -> Result<()> {
        let Some(mut render) = self.render.take() else {
            return Ok(());
        };
        let clears = render
            .target
            .attachments()
            .any(|plane| plane.clear_value().is_some());
        if render.stream.is_some() || clears || !self.after_render.is_empty() {
            self.close_render(&mut render, true)?;
            render
                .target
                .attachments_mut()
                .for_each(|attachment| attachment.load = Load::Load);
            self.uploaded.forget_viewports();
        }
        self.render = Some(render);
        Ok(())
    }

    fn close_render(&mut self, render: &mut Render, store_all: bool) -> Result<()> {
        let clears = render
            .target
            .attachments()
            .any(|plane| plane.clear_value().is_some() && (plane.store || store_all));
        if render.stream.is_some() || clears {
            let mut command = self.render_command(render, store_all)?;
            command.flags |= if clears {
                asahi::RENDER_PROCESS_EMPTY_TILES
            } else {
                0
            };
            self.close_dispatches();
            self.commands.push(Command::Render(command));
        }
        self.tables.clear();
        for index in 0..self.after_render.len() {
            self.run_epilogue(self.after_render[index])?;
        }
        self.after_render.clear();
        Ok(())
    }

    fn render_command(&mut self, render: &mut Render, store_all: bool) -> Result<CmdRender> {
        let stream = match render.stream.take() {
            Some(stream) => stream,
            None => Stream::new(StreamKind::Vertex, &mut self.arenas.context)?,
        };
        let [width, height] = render.size_px();
        let tile = render.tile;
        let mut table = |bytes: &[u8]| self.arenas.general.upload(bytes, TABLE_ALIGNMENT_BYTES);
        let biases = self.tables.depth_biases.as_bytes();
        let mut command = CmdRender {
            flags: if !biases.is_empty() && render.has_unorm_depth() {
                asahi::RENDER_DBIAS_IS_INT
            } else {
                0
            },
            isp_scissor_base: table(self.tables.scissors.as_bytes())?.0,
            isp_dbias_base: if biases.is_empty() {
                0
            } else {
                table(biases)?.0
            },
            isp_oclqry_base: render.occlusion_base.take().unwrap_or_default().0,
            vdm_ctrl_stream_base: stream.finish(&mut self.arenas.context).start.0,
            ppp_multisamplectl: sample_positions(tile.samples).into(),
            ppp_ctrl: PppControl::new()
                .with_clamp_w(true)
                .with_fixed_point_format(true)
                .into_bits(),
            width_px: width as u16,
            height_px: height as u16,
            layers: u16::try_from(render.target.layer_count())
                .map_err(|_| Error::Usage("a render has too many layers"))?,
            utile_width_px: TILE_WIDTH_PX as u8,
            utile_height_px: tile.height_px() as u8,
            samples: tile.samples as u8,
            sample_size_bytes: tile.bytes_per_sample().next_multiple_of(8) as u8,
            isp_merge_upper_x: (MERGE_SLOPE / width as f32).to_bits(),
            isp_merge_upper_y: (MERGE_SLOPE / height as f32).to_bits(),
            isp_bgobjvals: BACKGROUND_OBJECT_FLAGS,
            ..Default::default()
        };
        render.fill_depth_and_stencil(&mut command, store_all)?;
        self.fill_tile_programs(render, &mut command, store_all)?;
        Ok(command)
    }

    /// The partial programs run when the tiler's memory fills up, and keep every attachment.
    fn fill_tile_programs(
        &mut self,
        render: &Render,
        command: &mut CmdRender,
        store_all: bool,
    ) -> Result<()> {
        let layered = command.layers > 1;
        let mut textures = [DescriptorBytes::default(); MAX_COLOR_ATTACHMENTS];
        let mut images = textures;
        let mut clear_colors = [0u128; MAX_COLOR_ATTACHMENTS];
        for (index, color) in render.target.colors.iter().enumerate() {
            let Some(color) = color else { continue };
            textures[index] = color.attachment.texture(layered)?;
            images[index] = color.attachment.pbe(layered)?;
            if let Some(value) = color.attachment.clear_value() {
                let format = color_format(color.format)?;
                clear_colors[index] = format
                    .pixel
                    .encode(format.swizzle.inverse().apply(value, 0, 0));
            }
        }
        let mut table = |bytes: &[u8]| {
            self.arenas
                .general
                .upload(bytes, TABLE_ALIGNMENT_BYTES)
                .map(|address| address.0)
        };
        let roots = Roots {
            sampler_table: FETCH_SAMPLER.address(),
            ..Roots::new(table(clear_colors.as_bytes())?)
        };
        let (textures, images) = (table(textures.as_bytes())?, table(images.as_bytes())?);
        let mut launch = |work, texture_table| -> Result<BgEot> {
            let shader = self.heaps.tile_program(&TileProgram {
                layout: render.tile,
                layered,
                work,
            })?;
            let program = self.arenas.launch(
                &shader,
                Roots {
                    texture_table,
                    ..roots
                },
                render.tile_memory(),
            )?;
            Ok(BgEot {
                usc: program.0,
                rsrc_spec: 0,
            })
        };
        let all = render.colors(|_| true);
        let load = render.colors(|color| color.load == Load::Load);
        let clear = render.colors(|color| color.clear_value().is_some());
        command.bg = launch(TileWork::Background { load, clear }, textures)?;
        command.eot = launch(
            TileWork::EndOfTile {
                store: render.colors(|color| color.store || store_all),
            },
            images,
        )?;
        command.partial_bg = launch(
            TileWork::Background {
                load: all,
                clear: 0,
            },
            textures,
        )?;
        command.partial_eot = launch(TileWork::EndOfTile { store: all }, images)?;
        Ok(())
    }
}

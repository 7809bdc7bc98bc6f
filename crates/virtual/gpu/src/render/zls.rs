//! Loads and stores a tile's depth and stencil.

use russet_lanes::Cause;
use russet_memory::GpuVa;
use russet_streams::pass::{DepthFormat, PlaneLayout, ZlsControl, ZlsPixels, ZlsStride};
use russet_texture::{DepthStencilBuffer, DepthStencilLayout, Plane, TilePlace};
use russet_uapi::asahi::{CmdRender, ZlsBuffer};

use super::tile::DepthTile;
use crate::fault::{Fault, Unit};
use crate::job::Job;

/// How a render of a tile relates to the pass's other renders of it.
#[derive(Clone, Copy, Debug)]
pub struct Transfers {
    /// A partial render has stored the tile.
    pub resumes: bool,
    /// This is a partial render.
    pub pauses: bool,
}

/// The depth or the stencil of a pass.
struct Aspect<'a> {
    address: GpuVa,
    /// The buffer in the layouts for loads and for stores, if there is one.
    buffers: Option<[DepthStencilBuffer<'a>; 2]>,
    layouts_differ: bool,
    loads: bool,
    stores: bool,
    /// As the tile holds it.
    clear: u32,
    /// Memory holds integers, where the tile holds floats.
    is_unorm: bool,
}

pub struct Zls<'a> {
    depth: Aspect<'a>,
    stencil: Aspect<'a>,
}

fn open<'a>(
    job: &Job<'a>,
    command: &CmdRender,
    buffer: ZlsBuffer,
    layouts: [PlaneLayout; 2],
    element_bytes: u32,
    stores: bool,
) -> Result<Option<[DepthStencilBuffer<'a>; 2]>, Fault> {
    let size = ZlsPixels::from_bits(command.isp_zls_pixels);
    let open = |layout: PlaneLayout, is_stored: bool| {
        let metadata = (
            GpuVa(buffer.comp_base),
            ZlsStride::from_bits(buffer.comp_stride).metadata_bytes(),
        );
        let layout = DepthStencilLayout {
            address: GpuVa(buffer.base),
            layer_stride_bytes: ZlsStride::from_bits(buffer.stride).image_bytes(),
            metadata: layout.compressed().then_some(metadata),
            width_px: u32::from(size.width_minus_1()) + 1,
            height_px: u32::from(size.height_minus_1()) + 1,
            samples: command.samples.into(),
            element_bytes,
            twiddled: layout.twiddled(),
        };
        if is_stored {
            job.inspect(|log| log.note_depth_stencil(layout));
        }
        DepthStencilBuffer::new(job.memory, &layout, job.texture_options())
            .map_err(|cause| Fault::new(Unit::Command, layout.address, cause))
    };
    (buffer.base != 0)
        .then(|| Ok([open(layouts[0], false)?, open(layouts[1], stores)?]))
        .transpose()
}

impl<'a> Zls<'a> {
    pub fn new(job: &Job<'a>, command: &CmdRender) -> Result<Self, Fault> {
        let control = ZlsControl::from_bits(command.zls_ctrl);
        let refuse = |words: &str| Err(Fault::rule(Unit::Command, GpuVa(0), words));
        if control.resolve_depth() || control.resolve_stencil() {
            return refuse(
                "resolves depth or stencil as it stores them, which no known driver does and the model lacks",
            );
        }
        let (is_unorm, depth_bytes, clear_depth) = match control.depth_format() {
            DepthFormat::Float32 => (false, 4, command.isp_bgobjdepth),
            DepthFormat::Unorm16 => (true, 2, f32::from(command.isp_bgobjdepth as u16).to_bits()),
            DepthFormat::Reserved(_) => return refuse("has an unknown depth format"),
        };
        let aspect = |buffer: ZlsBuffer,
                      layouts: [PlaneLayout; 2],
                      element_bytes,
                      loads,
                      stores|
         -> Result<Aspect<'a>, Fault> {
            if buffer.base == 0 && (loads || stores) {
                return Err(Fault::rule(
                    Unit::Command,
                    GpuVa(0),
                    "loads or stores a depth or stencil buffer that it does not name",
                ));
            }
            Ok(Aspect {
                address: GpuVa(buffer.base),
                buffers: open(job, command, buffer, layouts, element_bytes, stores)?,
                layouts_differ: layouts[0].into_bits() != layouts[1].into_bits(),
                loads,
                stores,
                clear: (command.isp_bgobjvals as u8).into(),
                is_unorm: false,
            })
        };
        let depth_layouts = [control.depth_load_layout(), control.depth_store_layout()];
        let stencil_layouts = [
            control.stencil_load_layout(),
            control.stencil_store_layout(),
        ];
        Ok(Self {
            depth: Aspect {
                clear: clear_depth,
                is_unorm,
                ..aspect(
                    command.depth,
                    depth_layouts,
                    depth_bytes,
                    control.load_depth(),
                    control.store_depth(),
                )?
            },
            stencil: aspect(
                command.stencil,
                stencil_layouts,
                1,
                control.load_stencil(),
                control.store_stencil(),
            )?,
        })
    }

    /// The greatest value of a normalised depth buffer.
    pub fn unorm_scale(&self) -> Option<f32> {
        self.depth.is_unorm.then_some(u16::MAX.into())
    }

    /// Loads or clears the aspects that are `wanted` and not yet in the tile.
    pub fn load(
        &self,
        place: TilePlace,
        transfers: Transfers,
        tile: &mut DepthTile,
        wanted: [bool; 2],
    ) -> Result<(), Fault> {
        let aspects = [
            (&self.depth, &mut tile.depth),
            (&self.stencil, &mut tile.stencil),
        ];
        for (((aspect, planes), wanted), present) in
            aspects.into_iter().zip(wanted).zip(&mut tile.present)
        {
            if wanted && !std::mem::replace(present, true) {
                aspect
                    .load(place, transfers, planes)
                    .map_err(|cause| aspect.fault(cause))?;
            }
        }
        Ok(())
    }

    /// Stores what the render must. An aspect that no primitive used is moved only if it changes.
    pub fn store(
        &self,
        place: TilePlace,
        transfers: Transfers,
        tile: &mut DepthTile,
    ) -> Result<(), Fault> {
        self.load(
            place,
            transfers,
            tile,
            [&self.depth, &self.stencil].map(|aspect| aspect.changes_unused(transfers)),
        )?;
        let aspects = [
            (&self.depth, &mut tile.depth),
            (&self.stencil, &mut tile.stencil),
        ];
        for ((aspect, planes), present) in aspects.into_iter().zip(tile.present) {
            if present {
                aspect
                    .store(place, transfers, planes)
                    .map_err(|cause| aspect.fault(cause))?;
            }
        }
        Ok(())
    }
}

impl<'a> Aspect<'a> {
    fn fault(&self, cause: Cause) -> Fault {
        Fault::new(Unit::DepthStencil, self.address, cause)
    }

    fn destination(&self, transfers: Transfers) -> Option<&DepthStencilBuffer<'a>> {
        self.buffers
            .as_ref()
            .filter(|_| self.stores || transfers.pauses)
            .map(|[_, stored]| stored)
    }

    fn changes_unused(&self, transfers: Transfers) -> bool {
        self.destination(transfers).is_some()
            && !transfers.resumes
            && (!self.loads || self.layouts_differ)
    }

    fn load(
        &self,
        place: TilePlace,
        transfers: Transfers,
        planes: &mut [Plane],
    ) -> Result<(), Cause> {
        let Some(buffers) = self
            .buffers
            .as_ref()
            .filter(|_| self.loads || transfers.resumes)
        else {
            planes.as_flattened_mut().fill(self.clear);
            return Ok(());
        };
        if place.extent_px != [russet_texture::TILE_EDGE_PX; 2] {
            planes.as_flattened_mut().fill(0);
        }
        buffers[usize::from(transfers.resumes)].load(place, planes)?;
        if self.is_unorm {
            planes
                .as_flattened_mut()
                .iter_mut()
                .for_each(|word| *word = f32::from(*word as u16).to_bits());
        }
        Ok(())
    }

    fn store(
        &self,
        place: TilePlace,
        transfers: Transfers,
        planes: &mut [Plane],
    ) -> Result<(), Cause> {
        let Some(buffer) = self.destination(transfers) else {
            return Ok(());
        };
        if self.is_unorm {
            // Adding 2^23 moves a whole number into the low bits of the significand.
            const SHIFTER: f32 = (1 << 23) as f32;
            planes
                .as_flattened_mut()
                .iter_mut()
                .for_each(|word| *word = (f32::from_bits(*word) + SHIFTER).to_bits() & 0xffff);
        }
        buffer.store(place, planes)
    }
}

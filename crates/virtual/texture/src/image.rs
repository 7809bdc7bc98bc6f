//! An image in GPU memory, translated once.
//!
//! The lossless codec is unknown, so tiles of a compressed image are stored plain and marked so.
//! The one other mode that drivers write themselves, a solid colour, is honoured.

use russet_lanes::Cause;
use russet_layout::image::compression::{self, MetadataLayout, TILE_METADATA_BYTES};
use russet_layout::{ImageLayout, ImageShape, LayoutError, Level, Surface};
use russet_memory::{AccessError, AddressSpace, GpuVa, Span};
use zerocopy::IntoBytes;

use crate::Options;

/// GPU memory from an address on. Accesses beyond the first mapping are translated one by one.
pub(crate) struct Region<'space> {
    space: &'space AddressSpace,
    pub span: Span<'space>,
    pub start: GpuVa,
    soft_faults: bool,
}

impl<'space> Region<'space> {
    fn new(space: &'space AddressSpace, start: GpuVa, options: Options) -> Self {
        Self {
            space,
            span: space.span_at(start).unwrap_or_default(),
            start,
            soft_faults: options.soft_faults,
        }
    }

    #[inline]
    pub fn read(&self, offset_bytes: u64, into: &mut [u8]) -> Result<(), Cause> {
        let at = self.start + offset_bytes;
        match self.span.read_bytes(at, into) {
            Some(()) => Ok(()),
            None => self.read_elsewhere(at, into),
        }
    }

    #[cold]
    fn read_elsewhere(&self, at: GpuVa, into: &mut [u8]) -> Result<(), Cause> {
        into.fill(0);
        self.forgive(self.space.read_bytes(at, into))
    }

    #[inline]
    pub fn write(&self, offset_bytes: u64, bytes: &[u8]) -> Result<(), Cause> {
        let at = self.start + offset_bytes;
        match self.span.write(at, bytes) {
            Some(()) => Ok(()),
            None => self.forgive(self.space.write(at, bytes)),
        }
    }

    fn forgive(&self, result: Result<(), AccessError>) -> Result<(), Cause> {
        if self.soft_faults {
            Ok(())
        } else {
            Ok(result?)
        }
    }
}

/// The position of an element; `sample` and the rest must lie within the image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub level: u32,
    pub layer: u32,
    pub xy_el: [u32; 2],
    pub sample: u32,
}

struct Metadata<'space> {
    memory: Region<'space>,
    layout: MetadataLayout,
    levels: Vec<Level>,
    layer_stride_bytes: u64,
}

impl Metadata<'_> {
    /// Where the modes of the tile around a pixel are, if its level is compressed.
    fn offset_bytes(&self, at: Position) -> Option<u64> {
        let (level, tile_px) = (self.levels.get(at.level as usize)?, self.layout.tile_px());
        let index = level.element_index(at.xy_el[0] / tile_px[0], at.xy_el[1] / tile_px[1]);
        Some(
            u64::from(at.layer) * self.layer_stride_bytes
                + level.offset_bytes
                + index * TILE_METADATA_BYTES,
        )
    }

    fn modes(&self, offset_bytes: u64) -> Result<u64, Cause> {
        let mut modes = 0u64;
        self.memory.read(offset_bytes, modes.as_mut_bytes())?;
        Ok(modes)
    }

    fn tile_corner(&self, at: Position) -> Position {
        let tile_px = self.layout.tile_px();
        Position {
            xy_el: [0, 1].map(|axis| at.xy_el[axis] / tile_px[axis] * tile_px[axis]),
            sample: 0,
            ..at
        }
    }
}

pub(crate) struct Image<'space> {
    pub memory: Region<'space>,
    pub shape: ImageShape,
    pub levels: Vec<Level>,
    pub layer_stride_bytes: u64,
    pub element_bytes: u32,
    metadata: Option<Metadata<'space>>,
}

impl<'space> Image<'space> {
    pub fn new(
        space: &'space AddressSpace,
        surface: &Surface,
        options: Options,
    ) -> Result<Self, LayoutError> {
        let layout: ImageLayout = surface.layout()?;
        let shape = *layout.shape();
        let metadata = surface.metadata_address.map(|address| {
            let layout = MetadataLayout::new(&shape);
            Metadata {
                memory: Region::new(space, GpuVa(address), options),
                levels: (0..).map_while(|level| layout.level(level)).collect(),
                layer_stride_bytes: layout.layer_stride_bytes(),
                layout,
            }
        });
        Ok(Self {
            memory: Region::new(space, GpuVa(surface.address), options),
            shape,
            levels: layout.levels().to_vec(),
            layer_stride_bytes: surface
                .linear_layer_stride_bytes
                .unwrap_or(layout.layer_stride_bytes()),
            element_bytes: shape.channels.element_bytes(),
            metadata,
        })
    }

    /// For depth and stencil buffers, which state their strides.
    pub fn set_layer_strides(&mut self, body_bytes: u64, metadata_bytes: u64) {
        self.layer_stride_bytes = body_bytes;
        if let Some(metadata) = &mut self.metadata {
            metadata.layer_stride_bytes = metadata_bytes;
        }
    }

    pub fn last_level(&self) -> u32 {
        self.levels.len() as u32 - 1
    }

    #[inline]
    pub fn offset_bytes(&self, at: Position) -> u64 {
        let level = &self.levels[at.level as usize];
        let pixel = level.element_index(at.xy_el[0], at.xy_el[1]);
        let element = pixel * u64::from(self.shape.samples) + u64::from(at.sample);
        u64::from(at.layer) * self.layer_stride_bytes
            + level.offset_bytes
            + element * u64::from(self.element_bytes)
    }

    /// The stored bits of an element, whatever the metadata says.
    #[inline]
    pub fn element(&self, at: Position) -> Result<u128, Cause> {
        self.element_at(self.offset_bytes(at))
    }

    #[inline]
    pub fn element_at(&self, offset_bytes: u64) -> Result<u128, Cause> {
        fn sized<const BYTES: usize>(memory: &Region, offset_bytes: u64) -> Result<u128, Cause> {
            let mut bytes = [0; 16];
            memory.read(offset_bytes, &mut bytes[..BYTES])?;
            Ok(u128::from_le_bytes(bytes))
        }
        match self.element_bytes {
            1 => sized::<1>(&self.memory, offset_bytes),
            2 => sized::<2>(&self.memory, offset_bytes),
            4 => sized::<4>(&self.memory, offset_bytes),
            8 => sized::<8>(&self.memory, offset_bytes),
            _ => sized::<16>(&self.memory, offset_bytes),
        }
    }

    #[inline]
    pub fn set_element(&self, at: Position, bits: u128) -> Result<(), Cause> {
        let (offset_bytes, bytes) = (self.offset_bytes(at), bits.to_le_bytes());
        match self.element_bytes {
            4 => self.memory.write(offset_bytes, &bytes[..4]),
            size => self.memory.write(offset_bytes, &bytes[..size as usize]),
        }
    }

    pub fn is_compressed(&self) -> bool {
        self.metadata.is_some()
    }

    /// Whether reads must consult the metadata: it marks a tile solid, or cannot be scanned.
    pub fn may_have_solid_tiles(&self) -> bool {
        let Some(metadata) = &self.metadata else {
            return false;
        };
        let solid = compression::solid_tile(self.element_bytes);
        let size_bytes = metadata.layout.size_bytes();
        let mut buffer = [0u64; 256];
        (0..size_bytes)
            .step_by(size_of_val(&buffer))
            .any(|offset_bytes| {
                let count = buffer
                    .len()
                    .min(((size_bytes - offset_bytes) / TILE_METADATA_BYTES) as usize);
                let (modes, memory) = (&mut buffer[..count], &metadata.memory);
                memory
                    .span
                    .read_bytes(memory.start + offset_bytes, modes.as_mut_bytes())
                    .is_none()
                    || modes.contains(&solid)
            })
    }

    /// The colour of the compression tile around `at`, if it is solid.
    pub fn solid_color(&self, at: Position) -> Result<Option<u128>, Cause> {
        let Some(metadata) = &self.metadata else {
            return Ok(None);
        };
        match metadata.offset_bytes(at) {
            Some(offset)
                if metadata.modes(offset)? == compression::solid_tile(self.element_bytes) =>
            {
                self.element(metadata.tile_corner(at)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The corners of the compression tiles that a rectangle touches.
    pub fn compression_tiles(
        &self,
        corner: Position,
        extent_px: [u32; 2],
    ) -> impl Iterator<Item = (Position, [u32; 2])> {
        self.metadata.iter().flat_map(move |metadata| {
            let (first, tile_px) = (metadata.tile_corner(corner), metadata.layout.tile_px());
            let along = move |axis: usize| {
                (first.xy_el[axis]..corner.xy_el[axis] + extent_px[axis])
                    .step_by(tile_px[axis] as usize)
            };
            along(1).flat_map(move |y| {
                along(0).map(move |x| {
                    (
                        Position {
                            xy_el: [x, y],
                            ..first
                        },
                        tile_px,
                    )
                })
            })
        })
    }

    /// Makes the compression tiles under a rectangle plain, keeping what they show.
    pub fn prepare_write(&self, corner: Position, extent_px: [u32; 2]) -> Result<(), Cause> {
        let Some(metadata) = &self.metadata else {
            return Ok(());
        };
        for (tile, tile_px) in self.compression_tiles(corner, extent_px) {
            let Some(offset_bytes) = metadata.offset_bytes(tile) else {
                break;
            };
            if let Some(color) = self.solid_color(tile)? {
                self.fill(tile, tile_px, color)?;
            }
            metadata.memory.write(
                offset_bytes,
                compression::plain_tile(self.element_bytes).as_bytes(),
            )?;
        }
        Ok(())
    }

    fn fill(&self, corner: Position, extent_px: [u32; 2], bits: u128) -> Result<(), Cause> {
        let level_px = self.shape.extent_px(corner.level);
        let along = |axis: usize| {
            corner.xy_el[axis]..level_px[axis].min(corner.xy_el[axis] + extent_px[axis])
        };
        for y in along(1) {
            for x in along(0) {
                for sample in 0..self.shape.samples {
                    self.set_element(
                        Position {
                            xy_el: [x, y],
                            sample,
                            ..corner
                        },
                        bits,
                    )?;
                }
            }
        }
        Ok(())
    }
}

//! Tile memory, and the programs that fill it from the attachments and write it back.
//!
//! Invariant: a tile holds each pixel exactly as memory does, in whole words. So the tile programs
//! move integers and depend only on the sizes of the formats, and a split render loses no precision.

use ash::vk;
use russet_codegen::Binary;
use russet_ir::{
    Access, Dimension, ImageShape, Machine, ScalarKind, Shader, Stage, SystemValue, TextureMode,
    TextureOperands, Values,
};
use russet_layout::VulkanFormat;

use crate::Error;
use crate::limits::MAX_COLOR_ATTACHMENTS;
use crate::lower::roots::root_table;

pub const TILE_WIDTH_PX: u32 = 32;

/// The positions of the samples in sixteenths of a pixel, a nibble for each of X and Y.
pub const fn sample_positions(samples: u32) -> u32 {
    match samples {
        4 => 0xeaa2_6e26,
        2 => 0x44cc,
        _ => 0x88,
    }
}

/// The row of a format that can be rendered to.
pub fn color_format(format: vk::Format) -> Result<&'static VulkanFormat, Error> {
    VulkanFormat::from_number(format.as_raw())
        .filter(|row| row.capabilities().color_attachment)
        .ok_or_else(|| Error::Unsupported(format!("colour attachments of format {format:?}")))
}

/// Where the colour attachments lie in each sample's tile memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileLayout {
    /// Zero for an unused attachment.
    pub element_bytes: [u8; MAX_COLOR_ATTACHMENTS],
    pub samples: u32,
}

impl TileLayout {
    pub fn words(&self, attachment: usize) -> u8 {
        self.element_bytes[attachment].div_ceil(4)
    }

    pub fn offset_words(&self, attachment: usize) -> u8 {
        (0..attachment).map(|earlier| self.words(earlier)).sum()
    }

    /// A multisampled render that allocates nothing can hang the hardware.
    pub fn bytes_per_sample(&self) -> u32 {
        match self.offset_words(MAX_COLOR_ATTACHMENTS) {
            0 if self.samples > 1 => 8,
            words => 4 * u32::from(words),
        }
    }

    pub fn height_px(&self) -> u32 {
        if self.samples == 4 { 16 } else { 32 }
    }
}

/// What a tile program does, with one bit for each attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TileWork {
    /// Loads through entry n of the texture table, with sampler 0. Clears to the n-th four words
    /// of the root table.
    Background { load: u8, clear: u8 },
    /// Stores through entry n of the texture table.
    EndOfTile { store: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileProgram {
    pub layout: TileLayout,
    pub layered: bool,
    pub work: TileWork,
}

/// The block store's code for integer channels of an element's size.
fn block_format(element_bytes: u8) -> u8 {
    match element_bytes {
        1 => 5,
        2 => 1,
        _ => 3,
    }
}

impl TileProgram {
    pub fn compile(&self) -> Result<Binary, Error> {
        let mut shader = Shader::new(Stage::Fragment);
        let b = shader.builder();
        let Self {
            layout,
            layered,
            work,
        } = *self;
        let multisampled = layout.samples > 1;
        let layer = if layered {
            b.system(SystemValue::Layer)
        } else {
            b.constant(0)
        };
        for attachment in 0..MAX_COLOR_ATTACHMENTS {
            let (offset_words, count) = (layout.offset_words(attachment), layout.words(attachment));
            let selected = |mask: u8| mask >> attachment & 1 != 0;
            let store_tile = |sample_mask: u32, words: &[_]| {
                let mut args = Values::from_slice(&[b.constant(sample_mask)]);
                args.extend_from_slice(&words[..count.into()]);
                b.machine(
                    Machine::StoreTile {
                        offset_words,
                        count,
                    },
                    &args,
                );
            };
            match work {
                TileWork::Background { clear, .. } if selected(clear) => {
                    let access = Access::words(count).always_valid();
                    let color = b.load_global(access, root_table(&b), 16 * attachment as u32);
                    store_tile((1 << layout.samples) - 1, &color);
                }
                TileWork::Background { load, .. } if selected(load) => {
                    let shape = ImageShape {
                        dimension: Dimension::D2,
                        arrayed: layered,
                        multisampled,
                        texel: ScalarKind::Unsigned,
                    };
                    let pixel = [0, 1].map(|axis| b.system(SystemValue::Pixel(axis)));
                    let mut operands =
                        TextureOperands::new(b.constant(attachment as u32), b.constant(0), &pixel);
                    operands.layer = layered.then_some(layer);
                    for sample in 0..layout.samples {
                        operands.lod = Some(b.constant(sample));
                        store_tile(
                            1 << sample,
                            &b.texture(shape, TextureMode::Fetch, &operands),
                        );
                    }
                }
                TileWork::EndOfTile { store } if selected(store) => {
                    let x = b.imul(b.system(SystemValue::GroupInGrid(0)), TILE_WIDTH_PX);
                    let y = b.imul(b.system(SystemValue::GroupInGrid(1)), layout.height_px());
                    let format = block_format(layout.element_bytes[attachment]);
                    let store = Machine::StoreBlock {
                        image: attachment as u8,
                        format,
                        layered,
                        multisampled,
                    };
                    b.machine(
                        store,
                        &[x, y, layer, b.constant(4 * u32::from(offset_words))],
                    );
                }
                _ => {}
            }
        }
        crate::compile::generate_code(shader)
    }
}

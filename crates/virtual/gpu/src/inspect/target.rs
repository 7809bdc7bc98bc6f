//! What a pass stores, and pictures of it. A picture shows the first sample of the first layer.

use std::sync::Arc;

use russet_lanes::Cause;
use russet_layout::{Channels, NumberType, PbeDescriptor, PixelFormat};
use russet_memory::AddressSpace;
use russet_texture::{DepthStencilBuffer, DepthStencilLayout, Options, Pixels, TilePlace};
use rustc_hash::FxHashMap;

use crate::render::space::{TILE_PIXELS, TILE_PX, morton};

/// Tiles past this many start the count afresh. One layer of 8192x8192 pixels fits.
const MOST_COUNTED_TILES: usize = 1 << 16;
/// The colours of no primitive, one, two, and so on.
const HEAT: [[u8; 4]; 7] = [
    [0x10, 0x10, 0x18, 0xff],
    [0x2c, 0x3e, 0x8c, 0xff],
    [0x1f, 0x8a, 0x8c, 0xff],
    [0x5e, 0xc9, 0x62, 0xff],
    [0xfd, 0xe7, 0x25, 0xff],
    [0xf9, 0x8e, 0x09, 0xff],
    [0xe0, 0x2a, 0x2a, 0xff],
];

/// Rows of four bytes a pixel, from the top.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    pub rgba: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    pub size_px: [u32; 2],
    pub(super) source: Source,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    Colour(PbeDescriptor),
    DepthStencil(DepthStencilLayout),
    Overdraw(Arc<Overdraw>),
}

/// How many primitives have covered the first sample of each pixel, for each tile's corner and layer.
#[derive(Debug, Default)]
pub struct Overdraw(FxHashMap<([u32; 2], u32), Box<[u8; TILE_PIXELS]>>);

impl Overdraw {
    pub fn of_tile(&mut self, place: TilePlace) -> &mut [u8; TILE_PIXELS] {
        let key = (place.origin_px, place.layer);
        if self.0.len() == MOST_COUNTED_TILES && !self.0.contains_key(&key) {
            self.0.clear();
        }
        self.0.entry(key).or_insert_with(|| Box::new([0; _]))
    }

    fn at(&self, [x, y]: [u32; 2]) -> u8 {
        let tile = self.0.get(&([x, y].map(|at| at - at % TILE_PX), 0));
        tile.map_or(0, |counts| counts[morton(x % TILE_PX, y % TILE_PX)])
    }
}

type Reader<'a> = Box<dyn Fn([u32; 2]) -> Result<u128, Cause> + 'a>;

impl Target {
    pub(super) fn descriptor(&self) -> Option<&PbeDescriptor> {
        match &self.source {
            Source::Colour(descriptor) => Some(descriptor),
            _ => None,
        }
    }

    /// Colours come first.
    pub(super) fn rank(&self) -> bool {
        self.descriptor().is_none()
    }

    /// What the colours of the picture stand for, if they are not its own.
    pub fn legend(&self) -> Option<&'static str> {
        let heat = "1 blue, 2 teal, 3 green, 4 yellow, 5 orange, more red";
        matches!(self.source, Source::Overdraw(_)).then_some(heat)
    }

    /// Whether the descriptor gives only the size of a pixel, so that its channels are a guess.
    pub fn is_raw(&self) -> bool {
        self.descriptor()
            .is_some_and(|descriptor| guessed(descriptor.surface.format).is_some())
    }

    fn reader<'a>(&'a self, memory: &'a AddressSpace) -> Result<Reader<'a>, Cause> {
        let pixels = match &self.source {
            Source::Colour(descriptor) => Pixels::new(memory, descriptor)?,
            Source::DepthStencil(layout) => {
                DepthStencilBuffer::new(memory, layout, Options::default())?.into_pixels()
            }
            Source::Overdraw(counts) => return Ok(Box::new(|at| Ok(counts.at(at).into()))),
        };
        Ok(Box::new(move |at| pixels.get(at)))
    }

    /// The stored bits of one pixel, and how it is pictured.
    pub fn pixel(&self, memory: &AddressSpace, at: [u32; 2]) -> Result<(u128, [u8; 4]), Cause> {
        let bits = self.reader(memory)?(at)?;
        Ok((bits, self.colour(bits)))
    }

    pub fn read(&self, memory: &AddressSpace) -> Result<Picture, Cause> {
        self.read_within(memory, u32::MAX)
    }

    /// Takes every so many pixels, so that no side has more than `most_px`.
    pub fn read_within(&self, memory: &AddressSpace, most_px: u32) -> Result<Picture, Cause> {
        let ([width, height], read) = (self.size_px, self.reader(memory)?);
        let step = width.max(height).div_ceil(most_px.max(1)).max(1);
        let mut rgba = Vec::new();
        for y in (0..height).step_by(step as usize) {
            for x in (0..width).step_by(step as usize) {
                rgba.extend(self.colour(read([x, y])?));
            }
        }
        Ok(Picture {
            width: width.div_ceil(step),
            height: height.div_ceil(step),
            rgba,
        })
    }

    fn colour(&self, bits: u128) -> [u8; 4] {
        let grey = |level| [level, level, level, u8::MAX];
        match &self.source {
            Source::Colour(descriptor) => colour(descriptor, bits),
            Source::DepthStencil(layout) => grey(match layout.element_bytes {
                // Small stencil values are the usual ones, and must not all look black.
                1 => (bits as u8).reverse_bits(),
                2 => (bits >> 8) as u8,
                _ => to_byte(bits as u32),
            }),
            Source::Overdraw(_) => HEAT[(bits as usize).min(HEAT.len() - 1)],
        }
    }
}

fn to_byte(float_bits: u32) -> u8 {
    (f32::from_bits(float_bits) * 255.0).round() as u8
}

/// The commonest format of its size, if `format` only moves bits.
fn guessed(format: PixelFormat) -> Option<PixelFormat> {
    let (channels, number) = match format.element_bytes() {
        _ if PixelFormat::raw(format.element_bytes()) != Some(format) => return None,
        1 => (Channels::R8, NumberType::Unorm),
        2 => (Channels::R5G6B5, NumberType::Unorm),
        4 => (Channels::R8G8B8A8, NumberType::Unorm),
        8 => (Channels::R16G16B16A16, NumberType::Float),
        _ => (Channels::R32G32B32A32, NumberType::Float),
    };
    Some(PixelFormat::new(channels, number))
}

fn colour(descriptor: &PbeDescriptor, bits: u128) -> [u8; 4] {
    let guess = guessed(descriptor.surface.format);
    let format = guess.unwrap_or(descriptor.surface.format).linear();
    let mut rgba = [0, 0, 0, u8::MAX];
    let stored = format.decode(bits).into_iter().enumerate();
    for (channel, value) in stored.take(format.channels.count()).rev() {
        let component = match guess {
            Some(_) => Some(channel),
            None => descriptor.swizzle.0[channel].channel(),
        };
        if let Some(component) = component {
            rgba[component] = match format.number.is_integer() {
                true => value.min(u8::MAX.into()) as u8,
                false => to_byte(value),
            };
        }
    }
    rgba
}

//! Texture reads, image writes and block stores. All take their parameters from exports.

use russet_isa::Operand;
use russet_isa::apple9::{BlockMode, Field, Instruction, Level, SampleMode, Shape};
use russet_lanes::{
    Binary, BlockStore, Coordinates, Descriptor, Effect, ImageStore, Lod, TextureAction,
    TextureRead, TileFormat, Unary, Value,
};
use russet_lift::{components, element};

use super::{Lifter, Outcome, named, unknown_value};

/// The uniform words that hold the addresses of the descriptor tables.
const TEXTURE_TABLE: u32 = 0;
const SAMPLER_TABLE: u32 = 2;
const DESCRIPTOR_BYTES: u32 = 32;
const OFFSET_BITS: u32 = 4;
/// The export words of an image write that hold its four components.
const IMAGE_DATA_WORDS: [usize; 4] = [2, 3, 6, 7];

/// The formats of a block store, by code: the four that the tested driver emits.
const TILE_FORMATS: [Option<TileFormat>; 8] = {
    use TileFormat::*;
    [
        None,
        Some(Bits16),
        None,
        Some(Bits32),
        None,
        Some(Bits8),
        None,
        Some(AsInImage),
    ]
};

impl Lifter {
    fn descriptor(&mut self, table: u32, index: Operand) -> Descriptor<Value> {
        let (base, index) = (self.long(Operand::uniform(table).pair()), self.bits(index));
        Descriptor::Memory {
            base,
            offset_bytes: self.b.binary_constant(Binary::Mul, index, DESCRIPTOR_BYTES),
        }
    }

    /// The fixed-point level of detail at `first_bit` of a word, as a float.
    fn level_of_detail(&mut self, word: Value, first_bit: u32) -> Value {
        let lowered = self.b.binary_constant(Binary::ShrU, word, first_bit);
        let steps = self.sign_extend(lowered, SampleMode::LOD_BITS);
        let steps = self.b.unary(Unary::I32ToF32, steps);
        let step = 1.0 / (1 << SampleMode::LOD_FRACTION_BITS) as f32;
        self.b.binary_constant(Binary::FMul, steps, step.to_bits())
    }

    fn lod(&mut self, mode: SampleMode, words: &[Value; 10]) -> Lod<Value> {
        let given = self.level_of_detail(words[3], SampleMode::LOD_SHIFT);
        match mode.level {
            Level::Implicit => Lod::Implicit,
            Level::Bias | Level::BiasAndMinimum if self.b.as_constant(given) == Some(0) => {
                Lod::Implicit
            }
            Level::Bias | Level::BiasAndMinimum => Lod::Bias(given),
            Level::Explicit => Lod::Explicit(given),
            Level::Fetch | Level::FetchSample => {
                let whole_bits = SampleMode::LOD_BITS - SampleMode::LOD_FRACTION_BITS;
                Lod::Explicit(self.extract(
                    words[3],
                    SampleMode::LOD_SHIFT + SampleMode::LOD_FRACTION_BITS,
                    whole_bits,
                ))
            }
            Level::Gradient | Level::GradientAndMinimum => {
                let along = |axis| {
                    [0, 2, 4].map(|coordinate| {
                        words[SampleMode::FIRST_GRADIENT_WORD + coordinate + axis]
                    })
                };
                Lod::Gradient {
                    dx: along(0),
                    dy: along(1),
                }
            }
        }
    }

    pub(super) fn texture(&mut self, i: &Instruction) -> Outcome {
        let mode = SampleMode::decode(i.get(Field::Mode) as u16)
            .ok_or_else(|| unknown_value(i, Field::Mode))?;
        let (zero, needed) = (self.b.constant(0), mode.parameter_words());
        let words: [Value; 10] = std::array::from_fn(|word| {
            if needed >> word & 1 != 0 {
                self.bits(element(i.operand(1), word))
            } else {
                zero
            }
        });
        let is_multisampled = mode.level == Level::FetchSample;
        let packed = self.extract(
            words[if is_multisampled { 2 } else { 3 }],
            0,
            SampleMode::LOD_SHIFT,
        );
        let below = self.extract(packed, 0, SampleMode::ABOVE_LAYER_SHIFT);
        let above = self
            .b
            .binary_constant(Binary::ShrU, packed, SampleMode::ABOVE_LAYER_SHIFT);
        let (kind, third, layer) = match mode.shape {
            Shape::Flat => (Coordinates::D2, zero, None),
            Shape::Layered => (
                Coordinates::D2,
                zero,
                Some(if is_multisampled { below } else { packed }),
            ),
            Shape::Volume => (Coordinates::D3, words[2], None),
            Shape::Cube => (Coordinates::CubeFace, packed, None),
            Shape::LayeredCube => (Coordinates::CubeFace, above, Some(below)),
        };
        let (action, mask) = match i.get(Field::Mask) {
            mask if i.flag(Field::Gather) => {
                (TextureAction::Gather(mask.trailing_zeros() as u8), 0b1111)
            }
            mask if i.flag(Field::QueryLod) => (TextureAction::QueryLod, mask),
            mask if matches!(mode.level, Level::Fetch | Level::FetchSample) => {
                (TextureAction::Fetch, mask)
            }
            mask => (TextureAction::Sample, mask),
        };
        let offsets = [Field::Z, Field::Y, Field::X]
            .iter()
            .fold(0, |higher, &axis| {
                higher << OFFSET_BITS | i.get(axis) as u32 & ((1 << OFFSET_BITS) - 1)
            });
        let read = TextureRead {
            action,
            kind,
            texture: self.descriptor(TEXTURE_TABLE, i.operand(2)),
            sampler: Some(self.descriptor(SAMPLER_TABLE, i.operand(3))),
            coordinates: [words[0], words[1], third],
            layer,
            sample: is_multisampled.then_some(above),
            lod: self.lod(mode, &words),
            min_lod: match mode.level {
                Level::BiasAndMinimum => Some(self.level_of_detail(words[3], 0)),
                Level::GradientAndMinimum => {
                    Some(self.level_of_detail(words[3], SampleMode::LOD_SHIFT))
                }
                _ => None,
            },
            reference: mode.compares.then_some(words[2]),
            offsets: mode.has_offset.then(|| self.b.constant(offsets)),
            components: mask as u8,
            narrow: false,
        };
        let texel = self.b.effect(Effect::Texture(Box::new(read)));
        for (component, register) in components(i.operand(0), mask) {
            self.write(register, texel[component]);
        }
        Ok(())
    }

    pub(super) fn image_write(&mut self, i: &Instruction) {
        let [x, y] = [0, 1].map(|word| self.bits(element(i.operand(0), word)));
        let store = ImageStore {
            image: self.descriptor(TEXTURE_TABLE, i.operand(1)),
            kind: Coordinates::D2,
            coordinates: [x, y, self.b.constant(0)],
            layer: None,
            sample: None,
            level: None,
            data: IMAGE_DATA_WORDS.map(|word| self.bits(element(i.operand(0), word))),
            narrow: false,
        };
        self.b.effect(Effect::ImageStore(Box::new(store)));
    }

    pub(super) fn block_store(&mut self, i: &Instruction) -> Outcome {
        let mode: BlockMode = named(i, Field::Mode)?;
        let format = TILE_FORMATS
            .get(i.get(Field::Format) as usize)
            .copied()
            .flatten();
        let [x, y, third] = [0, 1, 2].map(|word| self.bits(element(i.operand(0), word)));
        let offset_word = if mode == BlockMode::Plain { 2 } else { 3 };
        let store = BlockStore {
            image: self.descriptor(
                TEXTURE_TABLE,
                Operand::immediate(i.get(Field::Image) as u32),
            ),
            offset_bytes: self.bits(element(i.operand(0), offset_word).high()),
            format: format.ok_or_else(|| unknown_value(i, Field::Format))?,
            origin: Some([x, y]),
            layer: matches!(mode, BlockMode::Layered | BlockMode::LayeredMultisampled)
                .then_some(third),
            multisampled: matches!(
                mode,
                BlockMode::Multisampled | BlockMode::LayeredMultisampled
            ),
        };
        self.b.effect(Effect::BlockStore(Box::new(store)));
        Ok(())
    }
}

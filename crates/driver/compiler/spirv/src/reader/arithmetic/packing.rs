//! Conversions between floats and fields of a word.

use russet_ir::{Builder, Machine, Packing, Unpacking, Value, Values};
use spirv::GlslStd450Op as Glsl;

use crate::error::Result;
use crate::reader::{Data, Reader};

const SMALLEST_NORMAL_HALF: f32 = 1.0 / 16384.0;

#[derive(Clone, Copy)]
enum Encoding {
    Unorm,
    Snorm,
    Half,
}

/// How a word is divided.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    encoding: Encoding,
    bits: u32,
    packs: bool,
}

impl Fields {
    pub fn of(op: Glsl) -> Option<Self> {
        let (encoding, bits) = match op {
            Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (Encoding::Unorm, 8),
            Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (Encoding::Snorm, 8),
            Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (Encoding::Unorm, 16),
            Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (Encoding::Snorm, 16),
            Glsl::PackHalf2x16 | Glsl::UnpackHalf2x16 => (Encoding::Half, 16),
            _ => return None,
        };
        Some(Self {
            encoding,
            bits,
            packs: (Glsl::PackSnorm4x8..=Glsl::PackHalf2x16).contains(&op),
        })
    }

    /// The field that stands for one.
    fn one(self) -> f32 {
        let magnitude_bits = self.bits - u32::from(matches!(self.encoding, Encoding::Snorm));
        ((1 << magnitude_bits) - 1) as f32
    }

    /// The hardware has instructions for unsigned fields.
    fn natively(self, b: &Builder, numbers: &[Value]) -> Option<Values> {
        let (packing, parts): (_, &[_]) = match (self.encoding, self.bits) {
            (Encoding::Unorm, 8) => (
                Packing::Unorm4x8,
                &[Unpacking::LowBytes, Unpacking::HighBytes],
            ),
            (Encoding::Unorm, _) => (Packing::Unorm2x16, &[Unpacking::Halves]),
            _ => return None,
        };
        let unpack = |&part| {
            b.machine(
                Machine::Unpack {
                    part,
                    signed: false,
                },
                numbers,
            )
        };
        match self.packs {
            true => (numbers.len() == 2 * parts.len())
                .then(|| b.machine(Machine::Pack(packing), numbers)),
            false => (numbers.len() == 1).then(|| parts.iter().flat_map(unpack).collect()),
        }
    }

    fn encode(self, b: &Builder, x: Value) -> Value {
        let scaled = |clamped| b.fround_even(b.fmul(clamped, self.one()));
        match self.encoding {
            Encoding::Unorm => b.f2u(scaled(b.fsat(x))),
            Encoding::Snorm => {
                b.unsigned_field(b.f2i(scaled(b.fclamp(x, -1.0, 1.0))), 0, self.bits)
            }
            Encoding::Half => b.f2half(x),
        }
    }

    fn decode(self, b: &Builder, field: Value) -> Value {
        let scaled = |whole| super::elementary::divide(b, whole, b.constant(self.one()));
        match self.encoding {
            Encoding::Unorm => scaled(b.u2f(field)),
            Encoding::Snorm => b.fmax(scaled(b.i2f(b.signed_field(field, 0, self.bits))), -1.0),
            Encoding::Half => b.half2f(field),
        }
    }
}

impl Reader<'_> {
    pub(super) fn pack_or_unpack(&self, fields: Fields, operand: &Data) -> Result<Values> {
        let numbers = self.numbers(operand, false)?;
        if let Some(words) = fields.natively(self.b, &numbers) {
            return Ok(words);
        }
        Ok(if fields.packs {
            let encoded: Values = numbers
                .into_iter()
                .map(|x| fields.encode(self.b, x))
                .collect();
            self.regroup(&encoded, fields.bits, 32)
        } else {
            self.regroup(&numbers, 32, fields.bits)
                .into_iter()
                .map(|field| fields.decode(self.b, field))
                .collect()
        })
    }
}

pub(super) fn quantize_to_half(b: &Builder, x: Value) -> Value {
    b.select(
        b.flt(b.fabs(x), SMALLEST_NORMAL_HALF),
        b.iand(x, -0.0),
        b.half2f(b.f2half(x)),
    )
}

//! The formats of vertex attributes. Shaders fetch them, so every plain format of up to 32 bits a
//! channel works.

use ash::vk::Format;
use russet_layout::NumberType::{self, Float, Sint, Snorm, Uint, Unorm};
use russet_layout::Swizzle;

use crate::encoding::Encoding;

/// A number type, and whether it is read as a float.
type Number = (NumberType, bool);

/// Vulkan numbers the formats of a family consecutively, in this order.
const NUMBERS: [Number; 7] = [
    (Unorm, false),
    (Snorm, false),
    (Uint, true),
    (Sint, true),
    (Uint, false),
    (Sint, false),
    (Float, false),
];
const WITHOUT_FLOAT: &[Number] = NUMBERS.split_at(6).0;
const UNCONVERTED: &[Number] = NUMBERS.split_at(4).1;
const ONLY_FLOAT: &[Number] = NUMBERS.split_at(6).1;

/// A family's first format, its numbers, its channels' sizes and its swizzle.
type Family = (Format, &'static [Number], [u32; 4], &'static [u8; 4]);

#[rustfmt::skip]
const FAMILIES: [Family; 18] = [
    (Format::R8_UNORM, WITHOUT_FLOAT, [8, 0, 0, 0], b"R001"),
    (Format::R8G8_UNORM, WITHOUT_FLOAT, [8, 8, 0, 0], b"RG01"),
    (Format::R8G8B8_UNORM, WITHOUT_FLOAT, [8, 8, 8, 0], b"RGB1"),
    (Format::B8G8R8_UNORM, WITHOUT_FLOAT, [8, 8, 8, 0], b"BGR1"),
    (Format::R8G8B8A8_UNORM, WITHOUT_FLOAT, [8, 8, 8, 8], b"RGBA"),
    (Format::B8G8R8A8_UNORM, WITHOUT_FLOAT, [8, 8, 8, 8], b"BGRA"),
    (Format::A8B8G8R8_UNORM_PACK32, WITHOUT_FLOAT, [8, 8, 8, 8], b"RGBA"),
    (Format::A2R10G10B10_UNORM_PACK32, WITHOUT_FLOAT, [10, 10, 10, 2], b"BGRA"),
    (Format::A2B10G10R10_UNORM_PACK32, WITHOUT_FLOAT, [10, 10, 10, 2], b"RGBA"),
    (Format::R16_UNORM, &NUMBERS, [16, 0, 0, 0], b"R001"),
    (Format::R16G16_UNORM, &NUMBERS, [16, 16, 0, 0], b"RG01"),
    (Format::R16G16B16_UNORM, &NUMBERS, [16, 16, 16, 0], b"RGB1"),
    (Format::R16G16B16A16_UNORM, &NUMBERS, [16, 16, 16, 16], b"RGBA"),
    (Format::R32_UINT, UNCONVERTED, [32, 0, 0, 0], b"R001"),
    (Format::R32G32_UINT, UNCONVERTED, [32, 32, 0, 0], b"RG01"),
    (Format::R32G32B32_UINT, UNCONVERTED, [32, 32, 32, 0], b"RGB1"),
    (Format::R32G32B32A32_UINT, UNCONVERTED, [32, 32, 32, 32], b"RGBA"),
    (Format::B10G11R11_UFLOAT_PACK32, ONLY_FLOAT, [11, 11, 10, 0], b"RGB1"),
];

pub(crate) fn vertex_encoding(format: Format) -> Option<Encoding> {
    FAMILIES
        .iter()
        .find_map(|&(first, numbers, bits, swizzle)| {
            let &(number, scaled) =
                numbers.get(usize::try_from(format.as_raw().checked_sub(first.as_raw())?).ok()?)?;
            Some(Encoding {
                bits,
                number,
                scaled,
                srgb: false,
                swizzle: Swizzle::from_letters(swizzle),
            })
        })
}

/// Whether attributes can have this format.
pub fn is_vertex_format(format: Format) -> bool {
    vertex_encoding(format).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_agrees_with_the_name_of_its_format() {
        let mut rows = 0;
        for format in (-5..200).map(Format::from_raw) {
            let Some(encoding) = vertex_encoding(format) else {
                continue;
            };
            let name = format!("{format:?}");
            let mut parts = name.split('_');
            let sizes = parts
                .next()
                .unwrap()
                .split(char::is_alphabetic)
                .filter_map(|size| size.parse::<u32>().ok());
            assert_eq!(sizes.sum::<u32>(), 8 * encoding.size_bytes(), "{name}");
            let number = match parts.next().unwrap() {
                "UNORM" => (Unorm, false),
                "SNORM" => (Snorm, false),
                "USCALED" => (Uint, true),
                "SSCALED" => (Sint, true),
                "UINT" => (Uint, false),
                "SINT" => (Sint, false),
                "SFLOAT" | "UFLOAT" => (Float, false),
                other => panic!("{name} is {other}"),
            };
            assert_eq!((encoding.number, encoding.scaled), number, "{name}");
            rows += 1;
        }
        assert_eq!(rows, 95);
    }
}

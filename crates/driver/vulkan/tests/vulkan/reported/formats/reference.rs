//! Small pictures in any format, with the values that they hold. All of it follows from a format's
//! name and from Khronos's data format specification, and none from the driver's tables.

use ash::vk::{self, ImageAspectFlags as Aspect};

/// A picture has this many blocks, in two rows.
pub const BLOCKS: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Float,
    Unsigned,
    Signed,
}

/// One aspect of a format.
pub struct Picture {
    pub aspect: Aspect,
    pub class: Class,
    pub block_px: [u32; 2],
    pub bytes: Vec<u8>,
    /// Red, green, blue and alpha. Each block has one colour.
    pub colors: Vec<[f64; 4]>,
    /// How far each channel may be from that, once filtered or blended.
    pub tolerance: [f64; 4],
    /// Absent for a compressed format.
    plain: Option<Plain>,
}

/// A pixel's channels, each with its letter and size, from the lowest bit up.
struct Plain {
    channels: Vec<(char, u32)>,
    number: String,
}

fn mask(bits: u32) -> u64 {
    (1 << bits) - 1
}

fn from_srgb(value: f64) -> f64 {
    match value <= 0.04045 {
        true => value / 12.92,
        false => ((value + 0.055) / 1.055).powf(2.4),
    }
}

/// A normal number with no sign and five bits of exponent.
fn small_float(code: u64, fraction_bits: u32) -> f64 {
    let fraction = (code & mask(fraction_bits)) as f64 / f64::from(1 << fraction_bits);
    (1.0 + fraction) * 2f64.powi((code >> fraction_bits & 31) as i32 - 15)
}

/// Bits that look random.
fn noise(block: u32, channel: usize) -> u64 {
    (u64::from(block) * 7 + channel as u64 + 1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(29)
        >> 3
}

impl Plain {
    fn parse(channels: &str, number: &str, packed: bool) -> Self {
        let letters = channels.matches(char::is_alphabetic).flat_map(str::chars);
        let sizes = channels.split(char::is_alphabetic).flat_map(str::parse);
        let mut channels = Vec::from_iter(letters.zip(sizes));
        if packed {
            channels.reverse();
        }
        Self {
            channels,
            number: number.into(),
        }
    }

    /// Floats lie between 1/2 and 1 in size, and no two codes have the same value.
    fn code(&self, (letter, bits): (char, u32), noise: u64) -> u64 {
        let sign = u64::from(letter != 'D') * (noise & 1 << (bits - 1));
        match (self.number.as_str(), bits) {
            ("SFLOAT", 32) => sign | 126 << 23 | noise & mask(23),
            ("SFLOAT", _) => sign | 14 << 10 | noise & mask(10),
            _ if letter == 'E' => 15,
            ("UFLOAT", 10 | 11) => 14 << (bits - 5) | noise & mask(bits - 5),
            ("SNORM", _) if noise & mask(bits) == sign => 0,
            _ => noise & mask(bits),
        }
    }

    fn value(&self, (letter, bits): (char, u32), code: u64) -> f64 {
        let signed = ((code << (64 - bits)).cast_signed() >> (64 - bits)) as f64;
        match (self.number.as_str(), bits) {
            ("SRGB", _) if letter != 'A' => from_srgb(code as f64 / 255.0),
            ("UNORM" | "SRGB", _) => code as f64 / mask(bits) as f64,
            ("SNORM", _) => (signed / mask(bits - 1) as f64).max(-1.0),
            ("UINT" | "USCALED", _) => code as f64,
            ("SINT" | "SSCALED", _) => signed,
            ("SFLOAT", 32) => f32::from_bits(code as u32).into(),
            ("SFLOAT", _) => small_float(code, 10).copysign(signed),
            // With the shared exponent of 15.
            ("UFLOAT", 9) => code as f64 / 512.0,
            ("UFLOAT", _) => small_float(code, bits - 5),
            (number, _) => panic!("no reference for {number}"),
        }
    }

    fn size_bytes(&self) -> usize {
        self.channels
            .iter()
            .map(|&(_, bits)| bits as usize)
            .sum::<usize>()
            / 8
    }

    fn decode(&self, bytes: &[u8]) -> [f64; 4] {
        let mut rest = bytes
            .iter()
            .rfold(0, |all, &byte| all << 8 | u128::from(byte));
        let mut color = [0.0, 0.0, 0.0, 1.0];
        for &channel in self.channels.iter().filter(|(letter, _)| *letter != 'E') {
            color[component(channel.0)] = self.value(channel, rest as u64 & mask(channel.1));
            rest >>= channel.1;
        }
        color
    }

    fn picture(self, aspect: Aspect) -> Picture {
        let pixel = |block| {
            let codes = self
                .channels
                .iter()
                .enumerate()
                .map(|(index, &it)| (self.code(it, noise(block, index)), it.1));
            packed(codes).into_iter().take(self.size_bytes())
        };
        let bytes = Vec::from_iter((0..BLOCKS).flat_map(pixel));
        let mut tolerance = [0.0; 4];
        for &(letter, bits) in self.channels.iter().filter(|(letter, _)| *letter != 'E') {
            let precision_bits = match self.number.as_str() {
                "UINT" | "SINT" | "USCALED" | "SSCALED" => 64,
                "SFLOAT" => {
                    if bits == 32 {
                        20
                    } else {
                        10
                    }
                }
                "UFLOAT" => bits - 5,
                "UNORM" => bits,
                _ => bits - 1,
            };
            tolerance[component(letter)] = 1.0 / (2f64.powi(precision_bits as i32) - 1.0);
        }
        Picture {
            aspect,
            class: match self.number.as_str() {
                "UINT" => Class::Unsigned,
                "SINT" => Class::Signed,
                _ => Class::Float,
            },
            block_px: [1, 1],
            colors: bytes
                .chunks(self.size_bytes())
                .map(|pixel| self.decode(pixel))
                .collect(),
            bytes,
            tolerance,
            plain: Some(self),
        }
    }
}

fn component(letter: char) -> usize {
    "RGBA".find(letter).unwrap_or(0)
}

/// Fields and their sizes, from the lowest bit up.
fn packed(fields: impl IntoIterator<Item = (u64, u32)>) -> [u8; 16] {
    let place =
        |(all, used): (u128, u32), (code, bits)| (all | u128::from(code) << used, used + bits);
    fields.into_iter().fold((0, 0), place).0.to_le_bytes()
}

/// A block whose every texel takes the first endpoint, and that colour.
fn solid_block(name: &str, block: u32) -> (Vec<u8>, [f64; 4]) {
    // From 5 to 28, so that no modifier leaves the range.
    let codes = [0, 1, 2, 3].map(|channel| 5 + noise(block, channel) % 24);
    let [r, g, b, a] = codes;
    let is_signed = name.contains("_SNORM") || name.contains("_SFLOAT");
    let unorm = |code: u64, bits| code as f64 / mask(bits) as f64;
    let half = |fields: &[(u64, u32)]| packed(fields.iter().copied())[..8].to_vec();
    let bc1 = half(&[(b, 5), (2 * g, 6), (r, 5)]);
    let bc1_color = |alpha| [unorm(r, 5), unorm(2 * g, 6), unorm(b, 5), alpha];
    let bc4 = |code| half(&[(8 * code, 8)]);
    let as_byte = |code: u64| f64::from((8 * code) as u8 as i8);
    let bc4_value = |code| {
        if is_signed {
            (as_byte(code) / 127.0).max(-1.0)
        } else {
            unorm(8 * code, 8)
        }
    };
    // The differential mode adds 2 to a colour, and EAC's first modifier is -3.
    let etc2 = half(&[(r << 3, 8), (g << 3, 8), (b << 3, 8), (0b10, 8)]);
    let etc2_color = |alpha| {
        let [r, g, b, _] = codes.map(|code| unorm((code << 3 | code >> 2) + 2, 8));
        [r, g, b, alpha]
    };
    let eac = |code| half(&[(8 * code + 4, 8), (0x10, 8)]);
    let eac_value = |code| match is_signed {
        true => (as_byte(code) + 1.0) * 8.0 / 1023.0,
        false => unorm((8 * code + 1) * 8 + 4, 11),
    };
    let mut parts = name.split('_');
    match (parts.next().unwrap(), parts.next().unwrap()) {
        ("BC1", _) => (bc1, bc1_color(1.0)),
        ("BC2", _) => (
            [vec![a as u8 / 2 * 0x11; 8], bc1].concat(),
            bc1_color(unorm(a / 2, 4)),
        ),
        ("BC3", _) => ([bc4(a), bc1].concat(), bc1_color(unorm(8 * a, 8))),
        ("BC4", _) => (bc4(r), [bc4_value(r), 0.0, 0.0, 1.0]),
        ("BC5", _) => (
            [bc4(r), bc4(g)].concat(),
            [bc4_value(r), bc4_value(g), 0.0, 1.0],
        ),
        ("BC6H", _) => {
            let [r, g, b, _] = codes.map(|code| {
                if is_signed {
                    215 + code
                } else {
                    430 + 2 * code
                }
            });
            let value = |code: u64| {
                small_float(((code * 64 + 32) * 31) >> if is_signed { 5 } else { 6 }, 10)
            };
            (
                packed([(3, 5), (r, 10), (g, 10), (b, 10)]).into(),
                [value(r), value(g), value(b), 1.0],
            )
        }
        ("BC7", _) => {
            let fields = [(1 << 6, 7)]
                .into_iter()
                .chain(codes.map(|code| (4 * code, 14)));
            (packed(fields).into(), codes.map(|code| unorm(8 * code, 8)))
        }
        ("ETC2", "R8G8B8A8") => ([eac(a), etc2].concat(), etc2_color(unorm(8 * a + 1, 8))),
        ("ETC2", _) => (etc2, etc2_color(1.0)),
        ("EAC", "R11") => (eac(r), [eac_value(r), 0.0, 0.0, 1.0]),
        ("EAC", _) => (
            [eac(r), eac(g)].concat(),
            [eac_value(r), eac_value(g), 0.0, 1.0],
        ),
        ("ASTC", _) => {
            let fields = [(0xffff_ffff_ffff_fdfc, 64)]
                .into_iter()
                .chain(codes.map(|code| (8 * code * 0x101, 16)));
            (packed(fields).into(), codes.map(|code| unorm(8 * code, 8)))
        }
        _ => panic!("no reference for {name}"),
    }
}

fn compressed(name: &str) -> Picture {
    let (blocks, mut colors): (Vec<_>, Vec<_>) =
        (0..BLOCKS).map(|block| solid_block(name, block)).unzip();
    if name.contains("SRGB") {
        let channels = colors.iter_mut().flat_map(|color| &mut color[..3]);
        channels.for_each(|channel| *channel = from_srgb(*channel));
    }
    let size = name.strip_prefix("ASTC_").map_or("4X4", |rest| rest);
    let mut edges = size.split(['X', '_']).flat_map(str::parse);
    Picture {
        aspect: Aspect::COLOR,
        class: Class::Float,
        block_px: [(); 2].map(|()| edges.next().unwrap()),
        bytes: blocks.concat(),
        colors,
        tolerance: [1.0 / 128.0; 4],
        plain: None,
    }
}

/// One for each aspect.
pub fn pictures(format: vk::Format) -> Vec<Picture> {
    let name = format!("{format:?}");
    if name.ends_with("_BLOCK") {
        return vec![compressed(&name)];
    }
    let parts = Vec::from_iter(name.split('_'));
    let planes = parts
        .as_chunks()
        .0
        .iter()
        .filter(|[channels, _]| !channels.starts_with("PACK"));
    Vec::from_iter(planes.map(|[channels, number]| {
        Plain::parse(channels, number, name.contains("_PACK")).picture(match &channels[..1] {
            "D" => Aspect::DEPTH,
            "S" => Aspect::STENCIL,
            _ => Aspect::COLOR,
        })
    }))
}

impl Picture {
    /// The colours of other bytes in this format, which must not be compressed.
    pub fn decode(&self, bytes: &[u8]) -> Vec<[f64; 4]> {
        let plain = self.plain.as_ref().unwrap();
        bytes
            .chunks(plain.size_bytes())
            .map(|pixel| plain.decode(pixel))
            .collect()
    }

    /// The colours as a shader holds them.
    pub fn words(&self) -> Vec<[u32; 4]> {
        let word = |value: f64| match self.class {
            Class::Float => (value as f32).to_bits(),
            _ => value as i64 as u32,
        };
        self.colors.iter().map(|color| color.map(word)).collect()
    }

    pub fn colors_of(&self, words: &[[u32; 4]]) -> Vec<[f64; 4]> {
        let value = |word: u32| match self.class {
            Class::Float => f64::from(f32::from_bits(word)),
            Class::Unsigned => word.into(),
            Class::Signed => word.cast_signed().into(),
        };
        words.iter().map(|color| color.map(value)).collect()
    }
}

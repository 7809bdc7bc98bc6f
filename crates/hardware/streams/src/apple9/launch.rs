//! Launch programs, which take the place of G13's USC words.
//!
//! A stream points at a short program that loads the root words, sizes the shader's memories, names
//! its entry, copies the roots to the first uniforms and stops, or jumps to a preamble that stops.
//! The stop starts the shader. The tables here hold only the instruction forms that it is made of.

use bitfield_struct::bitfield;

use super::UscOffset;

pub const PROGRAM_ALIGNMENT_BYTES: u32 = 64;
/// Precedes the offset of a vertex or fragment launch in its stream. Its meaning is unknown.
pub const LAUNCH_WORD: u32 = 0x0100_0000;
/// How many words a launch copies to the uniforms.
pub const ROOT_WORDS: usize = 12;
/// The root through which shaders reach threadgroup memory.
pub const SHARED_MEMORY_ROOT: u64 = 0x8000_0000;
/// A record is the root words, then the program.
pub const RECORD_BYTES: usize = 256;
pub const RECORD_PROGRAM_OFFSET: u32 = PROGRAM_ALIGNMENT_BYTES;
/// Tile memory for each sample.
pub const MAX_TILE_BYTES: u32 = 128;
pub const MAX_FRAME_BYTES: u32 = 32 << 10;

/// The registers that hold the address of the roots, and the first that receives them.
const ADDRESS_REGISTER: u8 = 2;
const FIRST_ROOT_REGISTER: u8 = 18;
/// The slot on which the loads of the roots complete.
const LOAD_SLOT: u8 = 2;
const ROOT_LOAD_BYTES: usize = 14;
/// Where the allocation lies in a program.
const ALLOCATION_OFFSET: usize = 2 * size_of::<Literal>() + ROOT_WORDS / 4 * ROOT_LOAD_BYTES;

pub(super) const STOP: [u8; 4] = [0x0e, 0, 0, 0];
/// A wait for nothing.
pub(super) const PADDING: [u8; 2] = [0x06, 0];

/// Loads a 32-bit constant into one of the first 16 registers. Eight bytes.
#[bitfield(u64)]
pub struct Literal {
    #[bits(4, default = 0xc)]
    pub opcode: u8,
    #[bits(4)]
    pub register: u8,
    #[bits(7)]
    pub value_0: u32,
    #[bits(10, default = 0b101)]
    pub form: u16,
    #[bits(7)]
    pub value_25: u32,
    __: bool,
    #[bits(4)]
    pub value_7: u32,
    #[bits(5)]
    __: u8,
    #[bits(2)]
    pub value_11: u32,
    #[bits(4)]
    __: u8,
    #[bits(12)]
    pub value_13: u32,
    #[bits(4)]
    __: u8,
}

impl Literal {
    #[inline]
    fn encode(register: u8, value: u32) -> [u8; 8] {
        let field = |first: u32, width: u32| value >> first & ((1 << width) - 1);
        Self::new()
            .with_register(register)
            .with_value_0(field(0, 7))
            .with_value_7(field(7, 4))
            .with_value_11(field(11, 2))
            .with_value_13(field(13, 12))
            .with_value_25(field(25, 7))
            .into_bits()
            .to_le_bytes()
    }

    /// The register and the value, if these bytes are such an instruction.
    #[inline]
    pub fn decode(bytes: [u8; 8]) -> Option<(u8, u32)> {
        let it = Self::from_bits(u64::from_le_bytes(bytes));
        let value = it.value_0()
            | it.value_7() << 7
            | it.value_11() << 11
            | it.value_13() << 13
            | it.value_25() << 25;
        (Self::encode(it.register(), value) == bytes).then_some((it.register(), value))
    }
}

/// Loads four words through a register pair, completing on [`LOAD_SLOT`]. Fourteen bytes.
#[bitfield(u128)]
pub struct RootLoad {
    #[bits(25, default = 0x54_0067)]
    pub opcode: u32,
    #[bits(7)]
    pub first_register: u8,
    pub address_register: u8,
    #[bits(24)]
    __: u32,
    #[bits(6, default = 0x17)]
    pub format: u8,
    #[bits(3, default = LOAD_SLOT - 1)]
    pub slot_minus_1: u8,
    #[bits(4)]
    __: u8,
    pub offset_bytes: u16,
    #[bits(35, default = 0x132)]
    pub form: u64,
}

/// Sizes threadgroup or tile memory. Eight bytes. Only the combinations that [`Memory`] gives are known.
#[bitfield(u64)]
#[derive(PartialEq, Eq)]
pub struct Allocation {
    #[bits(23, default = 0x2a_0077)]
    pub opcode: u32,
    pub four_samples: bool,
    #[bits(default = true)]
    pub one_sample: bool,
    /// Tile memory for each sample, in units of eight bytes.
    #[bits(5)]
    pub tile_units: u8,
    #[bits(default = true)]
    pub under_four_samples: bool,
    __: bool,
    /// Zero without tile memory. The meaning of the single bits is unknown.
    #[bits(7)]
    pub tile_mode: u8,
    pub has_shared_memory: bool,
    __: bool,
    /// Threadgroup memory, in units of 128 bytes. Only powers of two are known to work.
    #[bits(15)]
    pub shared_units: u16,
    __: u8,
}

const TILE_MODE_32X32: u8 = 0x4b;
const TILE_MODE_32X16: u8 = 0x43;

/// Names the entry. Ten bytes.
#[bitfield(u128)]
pub struct Target {
    #[bits(default = 0x0177)]
    pub opcode: u16,
    /// Twice the entry's offset, plus [`Target::ENTRY_BIAS`].
    #[bits(24)]
    pub entry: u32,
    #[bits(17)]
    __: u32,
    /// Without it, the launch times out.
    #[bits(default = true)]
    pub unknown_57: bool,
    #[bits(13)]
    __: u16,
    /// Without it, a later dispatch may not run.
    #[bits(default = true)]
    pub unknown_71: bool,
    #[bits(56)]
    __: u64,
}

impl Target {
    pub const ENTRY_BIAS: u32 = 0x2a;
}

/// Sizes the exports and the private frame. Ten bytes.
#[bitfield(u128)]
pub struct Frame {
    #[bits(31, default = 0x2a_00f7)]
    pub opcode: u32,
    #[bits(9)]
    pub export_pairs: u16,
    pub frame_bytes: u16,
    /// A second size of unknown use, which the tested driver sets to the frame less its atomic word.
    pub spill_bytes: u16,
    #[bits(56)]
    __: u64,
}

/// Copies a register to one of the first 16 uniforms. Four bytes.
#[bitfield(u32)]
pub struct UniformCopy {
    #[bits(4, default = 0xb)]
    pub opcode: u8,
    #[bits(4)]
    pub uniform: u8,
    __: bool,
    #[bits(6)]
    pub register: u8,
    #[bits(14, default = 0x812)]
    pub form: u16,
    /// The slot to wait for, or zero.
    #[bits(3)]
    pub wait_slot: u8,
}

/// Jumps if any lane is active. Ten bytes.
#[bitfield(u128)]
pub struct Jump {
    #[bits(24, default = 0x54_000f)]
    pub opcode: u32,
    /// From the jump's first byte.
    #[bits(48)]
    pub distance_bytes: i64,
    #[bits(56)]
    __: u64,
}

impl Jump {
    pub const BYTES: usize = 10;

    #[inline]
    pub fn encode(from: UscOffset, to: UscOffset) -> [u8; Self::BYTES] {
        let jump = Self::new().with_distance_bytes(i64::from(to.0) - i64::from(from.0));
        let [bytes @ .., _, _, _, _, _, _] = jump.into_bits().to_le_bytes();
        bytes
    }

    /// The distance, if these bytes start with such an instruction.
    #[inline]
    pub fn decode(bytes: [u8; 16]) -> Option<i64> {
        let it = Self::from_bits(u128::from_le_bytes(bytes));
        (it.opcode() == Self::new().opcode()).then(|| it.distance_bytes())
    }
}

/// The memory that a shader's invocations share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    None,
    Threadgroup { bytes: u32 },
    Tile { bytes_per_sample: u32, samples: u32 },
}

impl Memory {
    #[inline]
    fn allocation(self) -> Allocation {
        match self {
            Self::None | Self::Threadgroup { bytes: 0 } => Allocation::new(),
            Self::Threadgroup { bytes } => Allocation::new()
                .with_has_shared_memory(true)
                .with_shared_units(bytes.div_ceil(128).next_power_of_two() as u16),
            Self::Tile {
                bytes_per_sample,
                samples,
            } => Allocation::new()
                .with_tile_units(bytes_per_sample.div_ceil(8) as u8)
                .with_one_sample(samples == 1)
                .with_four_samples(samples == 4)
                .with_under_four_samples(samples < 4)
                .with_tile_mode(if samples == 4 {
                    TILE_MODE_32X16
                } else {
                    TILE_MODE_32X32
                }),
        }
    }
}

/// What a launch says about its shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The code of an [`super::entry`].
    pub entry: UscOffset,
    pub preamble: Option<UscOffset>,
    pub export_words: u32,
    /// At most [`MAX_FRAME_BYTES`].
    pub frame_bytes: u32,
}

/// A shader's launch record, complete but for its roots, its memory and its own address.
#[derive(Clone, Debug)]
pub struct Template {
    record: [u8; RECORD_BYTES],
    /// Where the jump to the preamble lies in the record, and its target.
    preamble: Option<(usize, UscOffset)>,
}

impl Template {
    pub fn new(launch: &Launch) -> Self {
        let mut bytes = vec![0; RECORD_PROGRAM_OFFSET as usize + 2 * size_of::<Literal>()];
        let mut push =
            |bits: u128, length: usize| bytes.extend_from_slice(&bits.to_le_bytes()[..length]);
        for word in (0..ROOT_WORDS as u8).step_by(4).rev() {
            let load = RootLoad::new()
                .with_first_register(FIRST_ROOT_REGISTER + word)
                .with_address_register(ADDRESS_REGISTER)
                .with_offset_bytes(4 * u16::from(word));
            push(load.into_bits(), ROOT_LOAD_BYTES);
        }
        push(0, size_of::<Allocation>());
        push(
            Target::new()
                .with_entry(2 * launch.entry.0 + Target::ENTRY_BIAS)
                .into_bits(),
            10,
        );
        // A frame of one word only receives the results of atomics.
        let spill_bytes = if launch.frame_bytes > 4 {
            launch.frame_bytes.next_multiple_of(16)
        } else {
            0
        };
        let frame = Frame::new()
            .with_export_pairs(launch.export_words.div_ceil(2) as u16)
            .with_frame_bytes(launch.frame_bytes.max(spill_bytes) as u16)
            .with_spill_bytes(spill_bytes as u16);
        push(frame.into_bits(), 10);
        for word in 0..ROOT_WORDS as u8 {
            let copy = UniformCopy::new()
                .with_uniform(word)
                .with_register(FIRST_ROOT_REGISTER + word)
                .with_wait_slot(if word == 0 { LOAD_SLOT } else { 0 });
            push(copy.into_bits().into(), 4);
        }
        let preamble = launch.preamble.map(|target| (bytes.len(), target));
        bytes.resize(bytes.len() + preamble.map_or(0, |_| Jump::BYTES), 0);
        bytes.extend_from_slice(&STOP);

        let mut record = [0; RECORD_BYTES];
        record[..bytes.len()].copy_from_slice(&bytes);
        Self { record, preamble }
    }

    /// The record to place at `at`. Its program starts [`RECORD_PROGRAM_OFFSET`] bytes in.
    #[inline]
    pub fn record(
        &self,
        at: UscOffset,
        roots: &[u32; ROOT_WORDS],
        memory: Memory,
    ) -> [u8; RECORD_BYTES] {
        let mut record = self.record;
        let (root_bytes, program) = record.split_at_mut(RECORD_PROGRAM_OFFSET as usize);
        root_bytes[..4 * ROOT_WORDS].copy_from_slice(zerocopy::IntoBytes::as_bytes(roots));
        program[..8].copy_from_slice(&Literal::encode(ADDRESS_REGISTER, at.address() as u32));
        program[8..16].copy_from_slice(&Literal::encode(
            ADDRESS_REGISTER + 1,
            (at.address() >> 32) as u32,
        ));
        program[ALLOCATION_OFFSET..][..8]
            .copy_from_slice(&memory.allocation().into_bits().to_le_bytes());
        if let Some((jump, target)) = self.preamble {
            record[jump..jump + Jump::BYTES]
                .copy_from_slice(&Jump::encode(UscOffset(at.0 + jump as u32), target));
        }
        record
    }
}

//! Runs launch programs. They differ for every draw, so they are interpreted and never lifted.

use russet_isa::apple9::{Element, Field, Instruction, Op, REGISTER_WORDS};
use russet_isa::{File, Flags, Operand, Size};
use russet_lanes::{Cause, Trap, Uniforms};
use russet_memory::{AddressSpace, GpuVa, Span};
use russet_streams::apple9::launch::{Allocation, Jump, Literal, Target};

use crate::flow::{fetch, jump_target};

/// Enough to load and copy every uniform one word at a time.
const MAX_STEPS: usize = 1024;
const CACHED_STEPS: usize = 256;
const THREADGROUP_UNIT_BYTES: u32 = 128;
const TILE_UNIT_BYTES: u32 = 8;

/// What a launch program says about its shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LaunchState {
    /// The shader's entry, from the start of the USC heap.
    pub entry_offset: u32,
    /// Where the program ends.
    pub end: GpuVa,
    /// Code that must run, as [`russet_lanes::Stage::Preamble`], before the shader.
    pub preamble: Option<GpuVa>,
    pub threadgroup_bytes: u32,
    /// Tile memory for each sample.
    pub tile_bytes: u32,
    pub samples: u32,
    pub export_words: u32,
    /// The size of each lane's frame.
    pub private_bytes: u32,
    /// The first mistake that silicon would not report.
    pub hazard: Option<Trap>,
}

/// The instructions that launch programs are made of. Registers are word numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Wait,
    Constant {
        register: u8,
        value: u32,
    },
    Load {
        first: u8,
        count: u8,
        base: u8,
        offset_bytes: i32,
        slot: u8,
    },
    SetUniform {
        uniform: u8,
        register: u8,
        releases: bool,
    },
    Memory(Allocation),
    Entry {
        offset: u32,
    },
    Frame {
        export_words: u32,
        private_bytes: u32,
    },
    Jump {
        distance_bytes: u64,
    },
    Stop,
}

#[derive(Clone, Copy)]
struct Step {
    /// The instruction's bytes, and zeros after them.
    bits: u128,
    length_bytes: u8,
    waits_for: u8,
    action: Action,
}

fn truncated(bits: u128, length_bytes: u8) -> u128 {
    bits & u128::MAX >> (128 - 8 * u32::from(length_bytes))
}

/// The number of a register that is followed by `words - 1` more.
fn register(operand: Operand, size: Size, words: u32) -> Option<u8> {
    let fits = (operand.file, operand.size) == (File::Register, size)
        && operand.word() + words <= REGISTER_WORDS;
    fits.then_some(operand.word() as u8)
}

fn action(i: &Instruction, bits: u128) -> Option<Action> {
    let (result, source) = (i.operand(0), i.operand(1));
    Some(match i.op() {
        Op::Wait => Action::Wait,
        Op::Mov if source.file == File::Immediate => Action::Constant {
            register: register(result, Size::Word, 1)?,
            value: source.number,
        },
        Op::Mov if result.file == File::Export => Action::SetUniform {
            uniform: result.word() as u8,
            register: register(source, Size::Word, 1)?,
            releases: source.has(Flags::RELEASE),
        },
        Op::DeviceLoad
            if i.named(Field::Element) == Some(Element::I32)
                && i.operand(2).file == File::Immediate =>
        {
            let count = i.get(Field::Mask).trailing_ones();
            Action::Load {
                first: register(result, Size::Word, count)
                    .filter(|_| i.get(Field::Mask) >> count == 0)?,
                count: count as u8,
                base: register(source, Size::Double, 2)?,
                offset_bytes: (i.operand(2).number << i.get(Field::Shift)).cast_signed()
                    + i.get(Field::Offset) as i32,
                slot: i.get(Field::Slot) as u8,
            }
        }
        Op::LaunchMemory => Action::Memory(Allocation::from_bits(bits as u64)),
        Op::LaunchEntry => Action::Entry {
            offset: (i.get(Field::Entry) as u32).checked_sub(Target::ENTRY_BIAS)? / 2,
        },
        Op::LaunchFrame => Action::Frame {
            export_words: 2 * i.get(Field::ExportPairs) as u32,
            private_bytes: i.get(Field::FrameBytes) as u32,
        },
        Op::JumpAny => Action::Jump {
            distance_bytes: jump_target(GpuVa(0), i).0,
        },
        Op::Stop => Action::Stop,
        _ => return None,
    })
}

/// The instructions that differ in each record, and so would miss the cache.
#[inline]
fn varying_step(bytes: [u8; 16]) -> Option<Step> {
    let (length_bytes, action) = match Literal::decode(*bytes.first_chunk()?) {
        Some((register, value)) => (size_of::<Literal>(), Action::Constant { register, value }),
        None => (
            Jump::BYTES,
            Action::Jump {
                distance_bytes: Jump::decode(bytes)?.cast_unsigned(),
            },
        ),
    };
    Some(Step {
        bits: 0,
        length_bytes: length_bytes as u8,
        waits_for: 0,
        action,
    })
}

/// Runs launch programs, and remembers the instructions that they have in common.
pub struct LaunchRunner {
    steps: Box<[Option<Step>; CACHED_STEPS]>,
}

impl Default for LaunchRunner {
    fn default() -> Self {
        Self {
            steps: Box::new([None; CACHED_STEPS]),
        }
    }
}

impl LaunchRunner {
    /// `code` is where the program starts, which spares a translation for each step.
    #[inline]
    fn step_at(&mut self, memory: &AddressSpace, code: Span, at: GpuVa) -> Result<Step, Cause> {
        let (bytes, available) = match code.read::<[u8; 16]>(at) {
            Some(bytes) => (bytes, bytes.len()),
            None => {
                let mut bytes = [0; 16];
                let available = memory.read_available(at, &mut bytes);
                (bytes, available)
            }
        };
        let bits = u128::from_le_bytes(bytes);
        let hash = (bits as u32).wrapping_mul(0x9e37_79b1) >> 24;
        let cached = &mut self.steps[hash as usize % CACHED_STEPS];
        let is_same = |step: &Step| {
            usize::from(step.length_bytes) <= available
                && truncated(bits, step.length_bytes) == step.bits
        };
        if let Some(step) = cached.filter(is_same) {
            return Ok(step);
        }
        if let Some(step) = varying_step(bytes).filter(|_| available == bytes.len()) {
            return Ok(step);
        }
        let decoded = fetch(memory, at)?;
        let action = action(&decoded, bits)
            .ok_or_else(|| Cause::rule("is not one that a launch program is known to run"))?;
        let length_bytes = decoded.length_bytes() as u8;
        let step = Step {
            bits: truncated(bits, length_bytes),
            length_bytes,
            waits_for: decoded.get(Field::Wait) as u8,
            action,
        };
        Ok(*cached.insert(step))
    }

    /// Runs the program at `at` up to its stop, or its jump to a preamble, and fills `uniforms`.
    pub fn run(
        &mut self,
        memory: &AddressSpace,
        mut at: GpuVa,
        uniforms: &Uniforms,
    ) -> Result<LaunchState, Trap> {
        let code = memory.span_at(at).unwrap_or_default();
        let mut lane = Lane::default();
        let (mut state, mut entry) = (
            LaunchState {
                samples: 1,
                ..LaunchState::default()
            },
            None,
        );
        for _ in 0..MAX_STEPS {
            let trap = |cause| Trap { at, cause };
            let step = self.step_at(memory, code, at).map_err(trap)?;
            lane.wait(step.waits_for);
            match step.action {
                Action::Wait => {}
                Action::Constant { register, value } => lane.write(register, value, None),
                Action::Load {
                    first,
                    count,
                    base,
                    offset_bytes,
                    slot,
                } => {
                    let [low, high] =
                        [base, base + 1].map(|register| u64::from(lane.read(register, at)));
                    let mut bytes = [0; 16];
                    let bytes = &mut bytes[..4 * usize::from(count)];
                    let address = GpuVa(high << 32 | low) + i64::from(offset_bytes).cast_unsigned();
                    memory
                        .read_bytes(address, bytes)
                        .map_err(|error| trap(error.into()))?;
                    for (register, word) in (first..).zip(bytes.as_chunks().0) {
                        lane.write(register, u32::from_le_bytes(*word), Some(slot));
                    }
                }
                Action::SetUniform {
                    uniform,
                    register,
                    releases,
                } => {
                    uniforms.set_word(uniform, lane.read(register, at));
                    lane.released |= u128::from(releases) << register;
                }
                Action::Memory(allocation) => state.allocate(allocation),
                Action::Entry { offset } => entry = Some(offset),
                Action::Frame {
                    export_words,
                    private_bytes,
                } => (state.export_words, state.private_bytes) = (export_words, private_bytes),
                Action::Jump { .. } | Action::Stop => {
                    if let Action::Jump { distance_bytes } = step.action {
                        state.preamble = Some(at + distance_bytes);
                    }
                    let entry_offset = entry.ok_or_else(|| {
                        trap(Cause::rule("ends a launch program that names no entry"))
                    })?;
                    return Ok(LaunchState {
                        entry_offset,
                        end: at + step.length_bytes.into(),
                        hazard: lane.hazard,
                        ..state
                    });
                }
            }
            at = at + step.length_bytes.into();
        }
        Err(Trap {
            at,
            cause: Cause::rule(format!(
                "is past the limit of {MAX_STEPS} instructions in a launch program"
            )),
        })
    }
}

impl LaunchState {
    fn allocate(&mut self, allocation: Allocation) {
        self.threadgroup_bytes = u32::from(allocation.shared_units()) * THREADGROUP_UNIT_BYTES;
        self.tile_bytes = u32::from(allocation.tile_units()) * TILE_UNIT_BYTES;
        self.samples = match (allocation.four_samples(), allocation.one_sample()) {
            (true, _) => 4,
            (false, false) => 2,
            (false, true) => 1,
        };
    }
}

/// The one lane that runs a launch program. Sets of registers are bit masks.
struct Lane {
    registers: [u32; REGISTER_WORDS as usize],
    pending: [u128; russet_isa::apple9::SLOTS as usize],
    released: u128,
    hazard: Option<Trap>,
}

impl Default for Lane {
    fn default() -> Self {
        Self {
            registers: [0; _],
            pending: [0; _],
            released: 0,
            hazard: None,
        }
    }
}

impl Lane {
    #[inline]
    fn wait(&mut self, slots: u8) {
        if slots == 0 {
            return;
        }
        let awaited = self
            .pending
            .iter_mut()
            .enumerate()
            .filter(|(slot, _)| slots >> slot & 1 != 0);
        awaited.for_each(|(_, registers)| *registers = 0);
    }

    fn write(&mut self, register: u8, value: u32, slot: Option<u8>) {
        self.registers[usize::from(register)] = value;
        self.released &= !(1 << register);
        if let Some(slot) = slot {
            self.pending[usize::from(slot) - 1] |= 1 << register;
        }
    }

    /// A register that is not ready reads as zero.
    #[inline]
    fn read(&mut self, register: u8, at: GpuVa) -> u32 {
        let unready = self
            .pending
            .iter()
            .fold(self.released, |all, registers| all | registers);
        if unready >> register & 1 == 0 {
            return self.registers[usize::from(register)];
        }
        self.note_hazard(register, at);
        0
    }

    #[cold]
    fn note_hazard(&mut self, register: u8, at: GpuVa) {
        let mistake = match self
            .pending
            .iter()
            .position(|registers| registers >> register & 1 != 0)
        {
            Some(slot) => format!("reads r{register} without waiting for slot {}", slot + 1),
            None => format!("reads r{register} after its release"),
        };
        self.hazard.get_or_insert(Trap {
            at,
            cause: Cause::rule(mistake),
        });
    }
}

#[test]
fn the_varying_steps_are_what_the_instruction_table_says() {
    use russet_streams::apple9::UscOffset;
    use russet_streams::apple9::launch::{Launch, Memory, RECORD_PROGRAM_OFFSET, Template};

    let mut compared = 0;
    for seed in 1..200u32 {
        let [record, preamble] =
            [seed, !seed].map(|word| UscOffset(word.wrapping_mul(0x9e37_79b1) >> 1 & !63));
        let launch = Launch {
            entry: UscOffset(0x80),
            preamble: Some(preamble),
            export_words: 0,
            frame_bytes: 0,
        };
        let mut memory = AddressSpace::default();
        memory
            .map_bytes(
                GpuVa(0),
                &Template::new(&launch).record(record, &[0; _], Memory::None),
            )
            .unwrap();
        let mut at = GpuVa(RECORD_PROGRAM_OFFSET.into());
        while let Some(decoded) = fetch(&memory, at)
            .ok()
            .filter(|decoded| decoded.op() != Op::Stop)
        {
            if let Some(step) = varying_step(memory.read(at).unwrap()) {
                assert_eq!(Some(step.action), action(&decoded, 0));
                assert_eq!(
                    (step.length_bytes.into(), 0),
                    (decoded.length_bytes(), decoded.get(Field::Wait))
                );
                compared += 1;
            }
            at = at + decoded.length_bytes() as u64;
        }
    }
    assert_eq!(compared, 199 * 3);
}

//! Runs a compute shader twice: as IR in the evaluator, and as machine code on the strict model.
//!
//! A shader sees a data buffer that it may write, a constant buffer, and two arbitrary words.

use russet_codegen::{Binary, Options, compile};
use russet_engine::{Context, Engine, Executable, Group, Outcome};
use russet_ir::{Atomic, Machine, Op, Shader, Space};
use russet_lanes::{Host, Lanes, Stage, SystemValue, Trap, Uniforms};
use russet_memory::{AddressSpace, GpuVa};

pub const THREADS: u32 = 32;
pub const WORDS_PER_THREAD: u32 = russet_ir::RANDOM_OUTPUT_WORDS;
/// The uniform words at which the two buffers' addresses start.
pub const DATA_WORD: u16 = 4;
pub const CONSTANTS_WORD: u16 = 10;

const CODE: u64 = 1 << 40;
/// Some threads' slices lie past a multiple of 4 GiB, so that carries are tested.
const DATA: u64 = (1 << 33) - 1024;
const CONSTANTS: u64 = 1 << 34;
const SHARED_ROOT: u32 = 0x8000_0000;
const BUFFER_BYTES: usize = (4 * THREADS * WORDS_PER_THREAD) as usize;
const PAGE_BYTES: u64 = 16 * 1024;

fn root_words(words: [u32; 2]) -> [u32; 12] {
    let [data, constants] =
        [DATA, CONSTANTS].map(|address| [address as u32, (address >> 32) as u32]);
    let pairs = [[0; 2], [0; 2], data, words, [SHARED_ROOT, 0], constants];
    std::array::from_fn(|word| pairs[word / 2][word % 2])
}

fn constants() -> Vec<u8> {
    (0..BUFFER_BYTES)
        .map(|byte| (byte * 37 + 11) as u8)
        .collect()
}

fn words_of(bytes: &[u8]) -> Vec<u32> {
    let word = |chunk: &[u8]| {
        chunk
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u32::from(byte))
    };
    bytes.chunks(4).map(word).collect()
}

struct NoWarnings;

impl Host for NoWarnings {
    fn warn(&mut self, warning: Trap) {
        panic!("{warning}");
    }
}

pub fn disassemble(binary: &Binary) -> String {
    russet_isa::text::disassemble::<russet_isa::apple9::Apple9>(&binary.code).unwrap()
}

/// The data buffer after one SIMD group has run the code.
pub fn run(binary: &Binary, shared_bytes: u32, words: [u32; 2]) -> Result<Vec<u32>, Trap> {
    let mut memory = AddressSpace::default();
    memory.map_bytes(GpuVa(CODE), &binary.code).unwrap();
    memory.map_bytes(GpuVa(CONSTANTS), &constants()).unwrap();
    let pages = vec![0; 2 * PAGE_BYTES as usize];
    memory
        .map_bytes(GpuVa(DATA - DATA % PAGE_BYTES), &pages)
        .unwrap();
    let uniforms = Uniforms::new(&root_words(words));
    let mut shared = vec![0; shared_bytes as usize];

    let preamble = binary
        .preamble_offset
        .map(|offset| (offset, Stage::Preamble, 1, 0));
    let main = (0, Stage::Compute, u32::MAX, binary.frame_bytes);
    for (offset, stage, threads, frame_bytes) in preamble.into_iter().chain([main]) {
        let program = russet_lift_apple9::lift(&memory, GpuVa(CODE + u64::from(offset)), stage);
        let executable = Executable::new(program, Engine::Reference, None);
        let mut group = Group::default();
        group.start(&executable, threads, frame_bytes as usize);
        for &(value, slot) in executable.program().inputs() {
            let is_thread = matches!(
                value,
                SystemValue::ThreadInGrid(0) | SystemValue::ThreadInGroup(0)
            );
            *group.input_mut(slot) = Lanes(std::array::from_fn(|lane| {
                lane as u32 * u32::from(is_thread)
            }));
        }
        let mut context = Context::new(&memory, &uniforms);
        context.threadgroup = &mut shared;
        while executable.run(&mut group, &mut context, &mut NoWarnings)? != Outcome::Stopped {}
    }
    let mut data = vec![0; BUFFER_BYTES];
    memory.read_bytes(GpuVa(DATA), &mut data).unwrap();
    Ok(words_of(&data))
}

fn apply(atomic: Atomic, old: u32, data: &[u32]) -> u32 {
    match atomic {
        Atomic::Add => old.wrapping_add(data[0]),
        Atomic::And => old & data[0],
        Atomic::Or => old | data[0],
        Atomic::Xor => old ^ data[0],
        Atomic::SignedMin => old.cast_signed().min(data[0].cast_signed()).cast_unsigned(),
        Atomic::UnsignedMax => old.max(data[0]),
        Atomic::Exchange => data[0],
        Atomic::CompareExchange if old == data[1] => data[0],
        Atomic::CompareExchange => old,
        _ => panic!("no test uses {atomic:?}"),
    }
}

/// The memory of the evaluator.
struct Memory {
    data: Vec<u8>,
    constants: Vec<u8>,
    shared: Vec<u8>,
}

impl Memory {
    /// The bytes from an address on, and the arguments that follow the address.
    fn at<'a>(&mut self, space: Space, args: &'a [u32]) -> (&mut [u8], &'a [u32]) {
        if space == Space::Shared {
            return (&mut self.shared[args[0] as usize..], &args[1..]);
        }
        let address = (u64::from(args[1]) << 32 | u64::from(args[0])) + u64::from(args[2]);
        let bytes = match address.checked_sub(CONSTANTS) {
            Some(offset) => &mut self.constants[offset as usize..],
            None => &mut self.data[(address - DATA) as usize..],
        };
        (bytes, &args[3..])
    }

    fn access(&mut self, machine: Machine, args: &[u32]) -> Vec<u32> {
        match machine {
            Machine::Load(space, access) => {
                words_of(&self.at(space, args).0[..access.bytes() as usize])
            }
            Machine::Store(space, access) => {
                let (bytes, data) = self.at(space, args);
                let new = data.iter().flat_map(|word| word.to_le_bytes());
                bytes[..access.bytes() as usize]
                    .iter_mut()
                    .zip(new)
                    .for_each(|(byte, new)| *byte = new);
                Vec::new()
            }
            Machine::Atomic(space, atomic) => {
                let (bytes, data) = self.at(space, args);
                let old = words_of(&bytes[..4]);
                bytes[..4].copy_from_slice(&apply(atomic, old[0], data).to_le_bytes());
                old
            }
            _ => panic!("the evaluator has no {machine:?}"),
        }
    }
}

/// The data buffer after each thread in turn has run the IR.
fn evaluate(shader: &Shader, words: [u32; 2]) -> Vec<u32> {
    let mut memory = Memory {
        data: vec![0; BUFFER_BYTES],
        constants: constants(),
        shared: vec![0; shader.info.shared_bytes as usize],
    };
    for thread in 0..THREADS {
        let intrinsic = |op, args: &[u32]| {
            let mut result = match op {
                Op::Machine(Machine::System(_)) => vec![thread],
                Op::Machine(Machine::Uniform(word)) => vec![root_words(words)[usize::from(word)]],
                Op::Machine(machine) => memory.access(machine, args),
                _ => panic!("the evaluator has no {op:?}"),
            };
            result.resize(4, 0);
            result.try_into().unwrap()
        };
        russet_ir::evaluate(shader, u64::MAX, intrinsic).unwrap();
    }
    words_of(&memory.data)
}

/// Compiles and runs a shader, and panics unless it stores `expected`.
pub fn assert_stores(
    shader: &Shader,
    options: &Options,
    words: [u32; 2],
    expected: &[u32],
) -> Binary {
    let binary =
        compile(shader.clone(), options).unwrap_or_else(|error| panic!("{error}\n{shader}"));
    let problem = match run(&binary, shader.info.shared_bytes, words) {
        Err(trap) => trap.to_string(),
        Ok(data) => match data
            .iter()
            .zip(expected)
            .position(|(found, wanted)| found != wanted)
        {
            Some(word) => format!(
                "word {word} is {:#x}, not {:#x}",
                data[word], expected[word]
            ),
            None => return binary,
        },
    };
    panic!(
        "{problem}, with {words:?} and {options:?}\n{}",
        disassemble(&binary)
    );
}

/// Panics unless a shader's code stores what its IR does.
pub fn assert_keeps_meaning(shader: &Shader, options: &Options, words: [u32; 2]) -> Binary {
    assert_stores(shader, options, words, &evaluate(shader, words))
}

//! Runs one group of 32 lanes.

use russet_engine::{Context, Engine, Executable, Group};
use russet_isa::apple9::Apple9;
use russet_isa::text::assemble;
use russet_lanes::{Host, LANES, Program, Stage, Trap, Uniforms};
use russet_memory::{AddressSpace, GpuVa};

const CODE: GpuVa = GpuVa(0x10_0000);
const DATA: GpuVa = GpuVa(0x80_0000);

/// Gives each lane its number in r8 and four words in r0 to r3, and takes those back at the end.
const PROLOGUE: &str = "get_special r8 special=lane_index\ndevice_load r0, u0d, r8 element=i32 mask=15 shift=4 wait=1\nwait wait=1\n";
const EPILOGUE: &str = "\ndevice_store r0, u0d, r8 element=i32 mask=15 shift=4\nstop";

pub type Words = [[u32; 4]; LANES];

#[derive(Default)]
pub struct Warnings(pub Vec<String>);

impl Host for Warnings {
    fn warn(&mut self, warning: Trap) {
        self.0.push(warning.cause.to_string());
    }
}

fn load(code: &[u8], words: &Words) -> (AddressSpace, Program) {
    let mut memory = AddressSpace::default();
    memory.map_bytes(CODE, code).unwrap();
    memory.map_bytes(DATA, &[]).unwrap();
    memory.write(DATA, words).unwrap();
    let program = russet_lift_apple9::lift(&memory, CODE, Stage::Compute);
    (memory, program)
}

pub fn wrap(body: &str) -> Vec<u8> {
    assemble::<Apple9>(&format!("{PROLOGUE}{body}{EPILOGUE}")).unwrap()
}

pub fn lifted(body: &str) -> Program {
    load(&wrap(body), &[[0; 4]; LANES]).1
}

pub fn run_code(code: &[u8], words: &Words, lenient: bool) -> Result<(Words, Vec<String>), String> {
    let (memory, program) = load(code, words);
    let (executable, uniforms) = (
        Executable::new(program, Engine::Reference, None),
        Uniforms::new(&[DATA.0 as u32]),
    );
    let (mut group, mut warnings, mut threadgroup) =
        (Group::default(), Warnings::default(), [0; 256]);
    let time_limit = std::time::Duration::from_secs(2);
    let mut context = Context {
        lenient,
        time_limit,
        threadgroup: &mut threadgroup,
        ..Context::new(&memory, &uniforms)
    };
    group.start(&executable, u32::MAX, 64);
    executable
        .run(&mut group, &mut context, &mut warnings)
        .map_err(|trap| trap.cause.to_string())?;
    Ok((memory.read(DATA).unwrap(), warnings.0))
}

/// Runs `body` strictly; it must neither fault nor warn.
pub fn run(body: &str, words: impl FnMut(usize) -> [u32; 4]) -> Words {
    let (words, warnings) = run_code(&wrap(body), &std::array::from_fn(words), false).unwrap();
    assert_eq!(warnings, Vec::<String>::new());
    words
}

/// Why `body` faults when r0 holds the lane's number.
pub fn fault(body: &str) -> String {
    run_code(
        &wrap(body),
        &std::array::from_fn(|lane| [lane as u32, 0, 0, 0]),
        false,
    )
    .unwrap_err()
}

//! Runs a program on every engine that this host has.

use std::time::Duration;

use russet_engine::{Coefficients, Context, Engine, Executable, Group, HostIsa, Outcome};
use russet_lanes::{
    Address, Builder, Effect, Element, Host, LaneMask, Lanes, Program, Space, Trap, Uniforms, Value,
};
use russet_memory::{AddressSpace, GpuVa, PAGE_BYTES};

pub const BUFFER: GpuVa = GpuVa(0x12_0000_4000);

pub type Backend = (Engine, Option<HostIsa>);

pub fn backends() -> Vec<Backend> {
    let jits = HostIsa::ALL
        .into_iter()
        .filter(|isa| isa.is_available())
        .map(|isa| (Engine::Jit, Some(isa)));
    [(Engine::Reference, None), (Engine::Simd, None)]
        .into_iter()
        .chain(jits)
        .collect()
}

pub struct Inputs {
    pub threads: LaneMask,
    pub words: Vec<u32>,
    pub lenient: bool,
}

impl Inputs {
    /// `words` fill the buffer, the uniforms and the coefficients.
    pub fn new(words: Vec<u32>) -> Self {
        Self {
            threads: LaneMask::MAX,
            words,
            lenient: false,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Observed {
    pub end: Result<(), Trap>,
    pub outputs: Vec<Lanes>,
    pub buffer: Vec<u8>,
    pub warnings: Vec<Trap>,
    pub instructions: u64,
}

struct Warnings(Vec<Trap>);

impl Host for Warnings {
    fn warn(&mut self, warning: Trap) {
        self.0.push(warning);
    }
}

pub fn run(program: &Program, (engine, isa): Backend, inputs: &Inputs) -> Observed {
    let executable = Executable::new(program.clone(), engine, isa);
    assert_eq!(
        executable.engine(),
        engine,
        "the JIT fell back to the interpreter"
    );
    let mut memory = AddressSpace::default();
    memory
        .map_bytes(
            BUFFER,
            &inputs
                .words
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .collect::<Vec<_>>(),
        )
        .unwrap();
    let uniforms = Uniforms::new(&inputs.words);
    let planes: Vec<_> = inputs
        .words
        .as_chunks::<4>()
        .0
        .iter()
        .map(|plane| plane.map(f32::from_bits))
        .collect();
    // Quads differ in their primitive, and in how many registers it has.
    let quads = std::array::from_fn(|quad| planes.get(quad..2 * quad).unwrap_or_default());
    let mut context = Context {
        threadgroup: &mut [0; 1024],
        coefficients: Coefficients { quads },
        lenient: inputs.lenient,
        time_limit: Duration::from_millis(200),
        ..Context::new(&memory, &uniforms)
    };
    let (mut group, mut host) = (Group::default(), Warnings(Vec::new()));
    group.start(&executable, inputs.threads, 256);
    let end = loop {
        match executable.run(&mut group, &mut context, &mut host) {
            Ok(Outcome::AtBarrier) => {}
            other => break other.map(drop),
        }
    };
    let mut buffer = vec![0; PAGE_BYTES as usize];
    memory.read_bytes(BUFFER, &mut buffer).unwrap();
    let outputs = (0..64).map(|index| *group.output(index)).collect();
    Observed {
        end,
        outputs,
        buffer,
        warnings: host.0,
        instructions: group.take_instructions(),
    }
}

pub fn address(
    b: &mut Builder,
    space: Space,
    index: Value,
    shift: u8,
    displacement_bytes: i32,
) -> Address<Value> {
    let base = if space == Space::Device { BUFFER.0 } else { 0 };
    let base = [b.constant(base as u32), b.constant((base >> 32) as u32)];
    Address {
        space,
        base,
        index,
        index_is_signed: true,
        shift,
        displacement_bytes,
    }
}

/// Gives lane n the word `32 * row + n` of the buffer.
pub fn load_row(b: &mut Builder, row: usize) -> Value {
    let lane = b.lane_index();
    let address = address(b, Space::Device, lane, 2, (row * size_of::<Lanes>()) as i32);
    b.effect(Effect::Load {
        address,
        element: Element::Word,
        count: 1,
    })[0]
}

pub fn output(b: &mut Builder, index: usize, data: Value) {
    let index = b.constant(index as u32);
    b.effect(Effect::StoreOutput { index, data });
}

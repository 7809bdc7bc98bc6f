//! What the compute steps share. Each thread reads four words, and writes its results in columns.

use std::cell::Cell;
use std::ops::Deref;

use russet_commands::{BindPoint, ComputePipeline};
use russet_ir::{Access, Builder, Builtin, Shader, Stage, Value, Wide};
use russet_pipeline::abi::PipelineLayout;
use russet_pipeline::{ComputeProgram, Robustness, compile_compute};
use zerocopy::{Immutable, IntoBytes};

use super::Step;
use crate::Result;
use crate::bench::Bench;

const EDGES: usize = 16;
/// One for each pair of edge values.
pub const THREADS: u32 = (EDGES * EDGES) as u32;
pub const GROUP_THREADS: u32 = 64;
pub const SHARED_BYTES: u32 = 4096;
pub const COLUMN_BYTES: u32 = 4 * THREADS;
const MOST_RESULTS: u32 = 32;
/// So that a result of zero differs from none.
const UNWRITTEN: u32 = 0xdead_beef;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inputs {
    Integers,
    Floats,
    /// Floats whose sums and products are exact, in any order.
    Quarters,
}

impl Inputs {
    #[rustfmt::skip]
    fn edges(self) -> [u32; EDGES] {
        match self {
            Self::Integers => [
                0, 1, 2, 7, 31, 32, 33, 0xff, 0x8000, 0xffff, 0x0100_0001, 0x1234_5678,
                0x7fff_ffff, 0x8000_0000, 0xfedc_ba98, u32::MAX,
            ],
            Self::Floats => [
                0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 0.1, 3.5, -0.7, 255.49, 65520.0, -3e9, 1e-40,
                f32::MAX, f32::NEG_INFINITY, f32::NAN,
            ].map(f32::to_bits),
            Self::Quarters => std::array::from_fn(|index| ((index as f32 - 6.0) / 4.0).to_bits()),
        }
    }

    fn of_thread(self, thread: usize) -> [u32; 4] {
        let row = thread / EDGES;
        [thread, row, 3 * thread + row + 5, 5 * thread + 7 * row + 2]
            .map(|index| self.edges()[index % EDGES])
    }
}

/// The push constants.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
pub struct Arguments {
    inputs: u64,
    results: u64,
    uniforms: [u32; 4],
    descriptors: [u32; 2],
}

pub struct Kernel<'a> {
    b: &'a Builder<'a>,
    pub thread: Value,
    pub inputs: [Value; 4],
    /// Edge values that are the same in every thread.
    pub uniforms: [Value; 4],
    /// Indices in the texture and sampler tables.
    pub descriptors: [Value; 2],
    pub input_base: Wide,
    pub result_base: Wide,
    columns: Cell<u32>,
}

impl<'a> Deref for Kernel<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        self.b
    }
}

impl Kernel<'_> {
    /// The offset from `result_base` of a fresh column.
    pub fn column(&self) -> u32 {
        let column = self.columns.replace(self.columns.get() + 1);
        assert!(column < MOST_RESULTS);
        column * COLUMN_BYTES
    }

    /// The offset of this thread's word in a fresh column.
    pub fn place(&self) -> Value {
        self.iadd(self.ishl(self.thread, 2), self.column())
    }

    pub fn result(&self, value: Value) {
        self.store_global(self.result_base, self.place(), &[value]);
    }

    pub fn results(&self, values: &[Value]) {
        values.iter().for_each(|&value| self.result(value));
    }
}

pub fn shader(build: impl FnOnce(&Kernel)) -> Shader {
    let mut shader = Shader::new(Stage::Compute);
    shader.info.workgroup_size = [GROUP_THREADS, 1, 1];
    shader.info.preserves_special_floats = true;
    let b = shader.builder();
    b.set_exact(true);
    let argument = |word: usize| b.push_constants(4 * word as u32, 1)[0];
    let (thread, input_base) = (
        b.builtin(Builtin::GlobalInvocationId(0)),
        b.wide(argument(0), argument(1)),
    );
    let inputs = b.load_global(Access::words(4).read_only(), input_base, b.ishl(thread, 4));
    build(&Kernel {
        b: &b,
        thread,
        inputs: std::array::from_fn(|word| inputs[word]),
        uniforms: [4, 5, 6, 7].map(argument),
        descriptors: [8, 9].map(argument),
        input_base,
        result_base: b.wide(argument(2), argument(3)),
        columns: Cell::new(0),
    });
    shader
}

pub fn compile(shader: Shader) -> Result<ComputeProgram> {
    Ok(compile_compute(
        shader,
        &PipelineLayout::default(),
        Robustness::Trusted,
    )?)
}

pub fn dispatch(
    bench: &mut Bench,
    program: &ComputeProgram,
    inputs: Inputs,
    descriptors: [u32; 2],
) -> Result<()> {
    let words: Vec<_> = (0..THREADS as usize)
        .map(|thread| inputs.of_thread(thread))
        .collect();
    let namer = move |offset: u64| {
        let (column, thread) = (
            offset as u32 / COLUMN_BYTES,
            offset as u32 % COLUMN_BYTES / 4,
        );
        let [a, b, c, d] = inputs.of_thread(thread as usize);
        format!("result {column} of thread {thread}, which reads {a:08x} {b:08x} {c:08x} {d:08x}")
    };
    let unwritten = [UNWRITTEN; (THREADS * MOST_RESULTS) as usize];
    let arguments = Arguments {
        inputs: bench.buffer("inputs", words.as_bytes())?.0,
        results: bench.named_buffer(unwritten.as_bytes(), Box::new(namer))?.0,
        uniforms: [7, 4, 9, 3].map(|index| inputs.edges()[index]),
        descriptors,
    };
    let pipeline = bench.keep(ComputePipeline::new(&bench.machine.heaps, program)?);
    bench.recorder.bind_compute_pipeline(&pipeline);
    bench
        .recorder
        .push_constants(BindPoint::Compute, 0, arguments.as_bytes());
    bench
        .recorder
        .dispatch([0; 3], [THREADS / GROUP_THREADS, 1, 1]);
    Ok(())
}

pub fn kernel(name: impl Into<String>, inputs: Inputs, build: impl Fn(&Kernel) + 'static) -> Step {
    Step::new(name, move |bench| {
        dispatch(bench, &compile(shader(&build))?, inputs, [0; 2])
    })
}

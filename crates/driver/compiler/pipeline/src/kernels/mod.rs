//! The compute kernels that stand in for what the command processor cannot do.
//!
//! Each takes one structure of arguments in place of a root table.

mod assembly;
pub(crate) mod feedback;

use std::mem::offset_of;

use russet_ir::{Access, Builder, Shader, Stage, SystemValue, Value, Wide};
use zerocopy::{Immutable, IntoBytes};

pub use assembly::Assembly;
use assembly::Draw;
pub use feedback::{FeedbackBuffer, FeedbackJob};

use crate::lower::roots;
use crate::{ComputeProgram, Error};

/// The size of the workgroups of every kernel here, and of shaders that capture vertices.
pub const WORKGROUP_THREADS: u32 = 32;
/// The size of the draw arguments that kernels write: that of `VkDrawIndexedIndirectCommand`.
pub const DRAW_ARGUMENT_BYTES: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// Takes [`CopyRecords`], and a thread for each word.
    CopyRecords,
    /// Takes [`CountVertices`], and one thread.
    CountVertices,
    /// Takes [`Unroll`], and one thread.
    Unroll,
    /// Takes [`FeedbackJob`], and one thread.
    FeedbackSetup,
}

/// Gathers records of words, and puts zeros in place of those that a count or a condition rules out.
#[derive(Clone, Copy, Debug, Default, IntoBytes, Immutable)]
#[repr(C)]
pub struct CopyRecords {
    pub source: u64,
    /// Receives the records with no gaps.
    pub destination: u64,
    /// If not zero, the address of the number of records that are live.
    pub count: u64,
    /// If not zero, the address of a word. No record is live if it is zero, or, with `invert`, if it is not.
    pub condition: u64,
    pub invert: u32,
    pub records: u32,
    pub record_words: u32,
    pub source_stride_bytes: u32,
}

/// Makes the arguments of a draw of the vertices that transform feedback has captured.
#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub struct CountVertices {
    pub counter: u64,
    pub destination: u64,
    pub skipped_bytes: u32,
    pub stride_bytes: u32,
    pub instances: u32,
    pub first_instance: u32,
}

/// Turns a draw into a list of separate primitives with 32-bit indices.
#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub struct Unroll {
    pub assembly: Assembly,
    /// Receives the list's arguments, then its indices.
    pub destination: u64,
    /// How many indices there is room for.
    pub capacity: u32,
    pub restart: u32,
}

/// A structure in memory that does not change while the kernel runs.
struct Arguments<'a, 'b> {
    b: &'a Builder<'b>,
    base: Wide,
}

impl Arguments<'_, '_> {
    fn word(&self, offset_bytes: usize) -> Value {
        roots::constants(self.b, self.base, offset_bytes as u32, 1)[0]
    }

    fn address(&self, offset_bytes: usize) -> Wide {
        let words = roots::constants(self.b, self.base, offset_bytes as u32, 2);
        self.b.wide(words[0], words[1])
    }

    /// Runs `body` with the address in this field, unless it is zero.
    fn if_address(&self, offset_bytes: usize, body: impl FnOnce(Wide)) {
        let address = self.address(offset_bytes);
        self.b
            .if_then(self.b.ine(self.b.ior(address.low, address.high), 0), || {
                body(address)
            });
    }
}

fn load_word(b: &Builder, address: Wide) -> Value {
    b.load_global(Access::words(1), address, 0)[0]
}

fn copy_records(b: &Builder, arguments: &Arguments, thread: Value) {
    let record_words = arguments.word(offset_of!(CopyRecords, record_words));
    let record = b.udiv(thread, record_words);
    let records = arguments.word(offset_of!(CopyRecords, records));
    b.if_then(b.ult(record, records), || {
        let live = b.variable(true);
        arguments.if_address(offset_of!(CopyRecords, count), |count| {
            b.set(live, b.ult(record, load_word(b, count)))
        });
        arguments.if_address(offset_of!(CopyRecords, condition), |condition| {
            let invert = b.ine(arguments.word(offset_of!(CopyRecords, invert)), 0);
            b.set(
                live,
                b.and(
                    b.get(live),
                    b.xor(b.ine(load_word(b, condition), 0), invert),
                ),
            );
        });
        let word = b.variable(0);
        b.if_then(b.get(live), || {
            let stride = arguments.word(offset_of!(CopyRecords, source_stride_bytes));
            let offset = b.imad(record, stride, b.imul(b.urem(thread, record_words), 4));
            b.set(
                word,
                b.load_global(
                    Access::words(1),
                    arguments.address(offset_of!(CopyRecords, source)),
                    offset,
                )[0],
            );
        });
        b.store_global(
            arguments.address(offset_of!(CopyRecords, destination)),
            b.imul(thread, 4),
            &[b.get(word)],
        );
    });
}

fn count_vertices(b: &Builder, arguments: &Arguments) {
    let captured = load_word(b, arguments.address(offset_of!(CountVertices, counter)));
    let bytes = b.isub(
        captured,
        b.umin(
            captured,
            arguments.word(offset_of!(CountVertices, skipped_bytes)),
        ),
    );
    let draw = [
        b.udiv(
            bytes,
            b.umax(arguments.word(offset_of!(CountVertices, stride_bytes)), 1),
        ),
        arguments.word(offset_of!(CountVertices, instances)),
        b.constant(0),
        arguments.word(offset_of!(CountVertices, first_instance)),
    ];
    b.store_global(
        arguments.address(offset_of!(CountVertices, destination)),
        0,
        &draw,
    );
}

fn unroll(b: &Builder, arguments: &Arguments) {
    let draw = Draw::load(b, arguments.base);
    let destination = arguments.address(offset_of!(Unroll, destination));
    let restart = b.ine(arguments.word(offset_of!(Unroll, restart)), 0);
    let (run_start, run_primitives, written) = (b.variable(0), b.variable(0), b.variable(0));
    b.for_range(0, draw.count, |place| {
        b.break_if(b.ult(
            arguments.word(offset_of!(Unroll, capacity)),
            b.iadd(b.get(written), draw.corners),
        ));
        let next = b.iadd(place, 1);
        b.if_then(
            b.and(restart, b.ieq(draw.index(place), draw.restart_index())),
            || {
                b.set(run_start, next);
                b.set(run_primitives, 0);
            },
        );
        let primitive = b.get(run_primitives);
        b.if_then(
            b.ult(primitive, draw.primitives(b.isub(next, b.get(run_start)))),
            || {
                b.for_range(0, draw.corners, |corner| {
                    let index = draw.index(b.iadd(b.get(run_start), draw.place(primitive, corner)));
                    b.store_global(
                        destination,
                        b.imad(b.get(written), 4, DRAW_ARGUMENT_BYTES),
                        &[index],
                    );
                    b.set(written, b.iadd(b.get(written), 1));
                });
                b.set(run_primitives, b.iadd(primitive, 1));
            },
        );
    });
    b.store_global(
        destination,
        0,
        &[
            b.get(written),
            draw.instances,
            b.constant(0),
            draw.vertex_offset,
        ],
    );
    b.store_global(destination, 16, &[draw.first_instance]);
}

impl Kernel {
    pub const COUNT: usize = 4;

    pub fn compile(self) -> Result<ComputeProgram, Error> {
        let mut shader = Shader::new(Stage::Compute);
        shader.info.workgroup_size = [WORKGROUP_THREADS, 1, 1];
        let b = shader.builder();
        let arguments = Arguments {
            b: &b,
            base: roots::root_table(&b),
        };
        let thread = b.system(SystemValue::ThreadInGrid(0));
        let once =
            |body: fn(&Builder, &Arguments)| b.if_then(b.ieq(thread, 0), || body(&b, &arguments));
        match self {
            Self::CopyRecords => copy_records(&b, &arguments, thread),
            Self::CountVertices => once(count_vertices),
            Self::Unroll => once(unroll),
            Self::FeedbackSetup => once(feedback::setup),
        }
        crate::compile::generate_compute(shader)
    }
}

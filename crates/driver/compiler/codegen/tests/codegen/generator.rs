//! Seeded shaders that stress what the IR's own generator leaves out: many live values, tuples,
//! every kind of memory, and the float operand forms.
//!
//! Each thread works on its own slice of the data buffer and of shared memory.

use russet_ir::*;

use crate::machine::{CONSTANTS_WORD, DATA_WORD, THREADS, WORDS_PER_THREAD};

const MAX_DEPTH: u32 = 4;
const SHARED_WORDS_PER_THREAD: u32 = 8;

struct Generator<'a> {
    b: &'a Builder<'a>,
    state: u64,
    statements_left: u32,
    variables: Vec<Variable>,
    thread: Value,
}

/// A shader that keeps about `width` values live.
pub fn wide_shader(seed: u64, width: u32, statements: u32) -> Shader {
    let mut shader = Shader::new(Stage::Compute);
    shader.info.shared_bytes = 4 * SHARED_WORDS_PER_THREAD * THREADS;
    let b = shader.builder();
    b.set_exact(true);
    let thread = b.system(SystemValue::ThreadInGrid(0));
    let start = |number| b.variable(b.ixor(b.imad(thread, 2 * number + 77, number), b.uniform(6)));
    let mut generator = Generator {
        b: &b,
        state: seed,
        statements_left: statements,
        variables: (0..width).map(start).collect(),
        thread,
    };
    for word in 0..SHARED_WORDS_PER_THREAD {
        let store = Machine::Store(Space::Shared, Access::words(1));
        b.machine(store, &[generator.shared_offset(b.constant(word)), thread]);
    }
    while generator.statements_left > 0 {
        generator.statement(0, false);
    }
    let mix = |hash, &variable| b.imad(hash, 31, b.get(variable));
    let hash = generator.variables.iter().fold(thread, mix);
    b.store_global(
        b.uniform_wide(DATA_WORD),
        b.imul(thread, 4 * WORDS_PER_THREAD),
        &[hash],
    );
    shader
}

impl Generator<'_> {
    fn below(&mut self, bound: u32) -> u32 {
        self.state = self
            .state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.state >> 33) as u32 % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    fn variable(&mut self) -> Variable {
        let index = self.below(self.variables.len() as u32);
        self.variables[index as usize]
    }

    fn word(&mut self) -> Value {
        match self.below(10) {
            0 => self
                .b
                .constant(self.pick(&[0u32, 1, 5, 200, 256, 0xffff, 0xffff_ff80])),
            1 => self.b.uniform(self.pick(&[6, 7])),
            _ => self.b.get(self.variable()),
        }
    }

    fn words(&mut self, count: u8) -> Values {
        (0..count).map(|_| self.word()).collect()
    }

    /// Keeps some of these values.
    fn assign(&mut self, values: &[Value]) {
        for &value in values {
            if values.len() == 1 || self.below(4) != 0 {
                self.b.set(self.variable(), value);
            }
        }
    }

    /// A small float that no rounding, NaN or subnormal can come from.
    fn float(&mut self, depth: u32) -> Value {
        use Alu::*;
        let b = self.b;
        let value = match (depth, self.below(6)) {
            (_, 0) => b.constant(self.pick(&[0.0, 0.5, -1.0, 1.0625, 0.03125, -30.0, 100.0])),
            (0, 2) => b.half2f(b.f2half(b.fmul(self.float(0), 2.0))),
            (0, 3) => b.half2f(b.ushr(b.ior(b.iand(self.word(), 0x8300_ffffu32), 0x4000_0000), 16)),
            (0, _) | (_, 1) => b.fmul(b.i2f(b.signed_field(self.word(), 0, 5)), 0.25),
            (_, 2) => b.select(self.float_test(depth - 1), self.float(0), self.float(0)),
            _ => {
                let alu = self.pick(&[FAdd, FMul, FFma, FMin, FMax, FSat, FFloor, FCeil, FTrunc]);
                let args: Values = alu
                    .argument_types()
                    .iter()
                    .map(|_| self.float(depth - 1))
                    .collect();
                b.alu(alu, &args)
            }
        };
        match self.below(8) {
            0 => b.fneg(value),
            1 => b.fabs(value),
            2 => b.fneg(b.fabs(value)),
            _ => value,
        }
    }

    fn float_test(&mut self, depth: u32) -> Value {
        let alu = self.pick(&[Alu::FEq, Alu::FNe, Alu::FLt, Alu::FGe]);
        self.b.alu(alu, &[self.float(depth), self.float(depth)])
    }

    fn condition(&mut self) -> Value {
        let b = self.b;
        match self.below(6) {
            0 => self.float_test(1),
            1 => b.and(self.condition(), b.not(self.float_test(0))),
            2 => b.ilt(self.word(), self.word()),
            _ => b.ine(b.iand(self.word(), 1 << self.below(5)), 0),
        }
    }

    /// Small numbers give the same sum however it is fused and grouped.
    fn sum_of_products(&mut self) {
        let b = self.b;
        let terms: Vec<_> = (0..=self.below(6))
            .map(|_| {
                (
                    self.below(6),
                    [(); 2].map(|()| b.i2f(b.signed_field(self.word(), 0, 5))),
                )
            })
            .collect();
        b.set_exact(false);
        let term = |&(kind, [x, y]): &(u32, [Value; 2])| match kind {
            0 => x,
            1 => b.fneg(b.fmul(x, y)),
            _ => b.fmul(x, y),
        };
        let sum = terms[1..]
            .iter()
            .fold(term(&terms[0]), |sum, next| b.fadd(sum, term(next)));
        b.set_exact(true);
        self.assign(&[b.f2i(sum)]);
    }

    fn halves(&mut self) {
        let b = self.b;
        let [low, high] = [(); 2].map(|()| b.f2half(b.i2f(b.signed_field(self.word(), 0, 8))));
        let packed = b.ior(low, b.ishl(high, 16));
        let through_memory = self.variable();
        b.set(through_memory, packed);
        self.assign(&[
            b.f2i(b.half2f(packed)),
            b.f2i(b.half2f(b.ushr(packed, 16))),
            low,
        ]);
    }

    /// An access, and an offset for it within one thread's slice.
    fn place(&mut self) -> (Access, Value) {
        let b = self.b;
        let access = match self.below(6) {
            0 => Access::one(Width::Bits8),
            1 => Access::one(Width::Bits16),
            words => Access::words(words as u8 - 1),
        };
        let element = if self.below(2) == 0 {
            b.iand(self.word(), 7)
        } else {
            b.constant(self.below(8))
        };
        (
            access,
            b.imad(element, access.width.bytes(), 4 * self.below(5)),
        )
    }

    /// The thread's slice, by a base that is uniform or that differs between lanes.
    fn address(&mut self, offset: Value) -> Values {
        let b = self.b;
        let (data, slice) = (
            b.uniform_wide(DATA_WORD),
            b.imul(self.thread, 4 * WORDS_PER_THREAD),
        );
        let (base, offset) = match self.below(3) {
            0 => (b.wide_offset(data, slice), offset),
            _ => (data, b.iadd(slice, offset)),
        };
        Values::from_slice(&[base.low, base.high, offset])
    }

    fn shared_offset(&self, word: Value) -> Value {
        self.b
            .imul(self.b.imad(self.thread, SHARED_WORDS_PER_THREAD, word), 4)
    }

    fn memory(&mut self) {
        let b = self.b;
        let (access, offset) = self.place();
        let (space, mut args) = match self.below(3) {
            0 => {
                let word = b.iand(self.word(), 3);
                (
                    Space::Shared,
                    Values::from_slice(&[self.shared_offset(word)]),
                )
            }
            _ => (Space::Global, self.address(offset)),
        };
        let machine = match self.below(5) {
            0 | 1 => Machine::Load(space, access),
            2 if access.width == Width::Bits32 => {
                use Atomic::*;
                let atomic =
                    self.pick(&[Add, Xor, SignedMin, UnsignedMax, Exchange, CompareExchange]);
                args.extend(self.words(1 + u8::from(atomic == CompareExchange)));
                Machine::Atomic(space, atomic)
            }
            _ => {
                args.extend(self.words(access.count));
                Machine::Store(space, access)
            }
        };
        self.assign(&b.machine(machine, &args));
    }

    fn block(&mut self, depth: u32, in_loop: bool) {
        for _ in 0..self.below(10) {
            self.statement(depth + 1, in_loop);
        }
    }

    fn statement(&mut self, depth: u32, in_loop: bool) {
        let b = self.b;
        self.statements_left = self.statements_left.saturating_sub(1);
        let may_nest = depth < MAX_DEPTH && self.statements_left > 0;
        match self.below(20) {
            0 | 1 if may_nest => {
                b.begin_if(self.condition());
                self.block(depth, in_loop);
                b.begin_else();
                self.block(depth, in_loop);
                b.end_if();
            }
            2 if may_nest => b.for_range(0, b.iand(self.word(), 3), |_| self.block(depth, true)),
            3 if in_loop => b.break_if(self.condition()),
            4 | 5 => {
                // Swaps make the phis of a loop name each other.
                let (one, other) = (self.variable(), self.variable());
                let held = b.get(one);
                b.set(one, b.get(other));
                b.set(other, held);
            }
            6..=8 => {
                let result = b.f2i(b.fmul(self.float(2), 64.0));
                self.assign(&[result]);
            }
            9 => self.halves(),
            16 => self.sum_of_products(),
            10 | 11 => {
                let (access, offset) = self.place();
                let access = if self.below(2) == 0 {
                    access.read_only()
                } else {
                    access.always_valid()
                };
                self.assign(&b.load_global(access, b.uniform_wide(CONSTANTS_WORD), offset));
            }
            12..=15 => self.memory(),
            _ => {
                let alu = self.pick(&[Alu::IAdd, Alu::IMul, Alu::Xor, Alu::UMulHigh, Alu::IShr]);
                let result = b.alu(alu, &self.words(2));
                self.assign(&[result]);
            }
        }
    }
}

//! Seeded random compute shaders, for testing passes and code generation against [`crate::evaluate`].
//!
//! Every shader ends, reads nothing undefined, and uses only operations whose results are exact.

use crate::{Alu, Builder, Machine, Op, Shader, Stage, SystemValue, Type, Value, Variable};

/// Words that each thread of a [`random_shader`] stores, at this many times its number.
pub const RANDOM_OUTPUT_WORDS: u32 = 16;

const ARRAY_LENGTHS: [u32; 2] = [4, 8];

/// A shader of about `statements` statements. It reads its thread's number and uniform words 6
/// and 7, and stores to the address in uniform words 4 and 5.
pub fn random_shader(seed: u64, statements: u32) -> Shader {
    let mut shader = Shader::new(Stage::Compute);
    let b = shader.builder();
    b.set_exact(true);
    let thread = b.system(SystemValue::ThreadInGrid(0));
    let words = vec![
        thread,
        b.imul(thread, 0x9e37_79b9u32),
        b.uniform(6),
        b.uniform(7),
    ];
    let arrays = ARRAY_LENGTHS.map(|length| b.array(length));
    for (array, length) in arrays.into_iter().zip(ARRAY_LENGTHS) {
        (0..length).for_each(|i| b.set_element(array, i, b.iadd(thread, i)));
    }
    let mut generator = Generator {
        b: &b,
        state: seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1,
        statements_left: statements,
        scalars: [0, 1, 2, 3].map(|i| b.variable(words[i])),
        arrays,
        flag: b.variable(false),
        words,
        conditions: vec![b.ult(thread, 11)],
        thread,
    };
    while generator.statements_left > 0 {
        generator.statement(0, false);
    }
    for (word, variable) in (0u32..).zip(generator.scalars) {
        generator.output(word, b.get(variable));
    }
    shader
}

/// The words that one thread of a [`random_shader`] stores, given uniform words 6 and 7.
pub fn evaluate_random(
    shader: &Shader,
    thread: u32,
    uniforms: [u32; 2],
) -> [u32; RANDOM_OUTPUT_WORDS as usize] {
    let mut output = [0; RANDOM_OUTPUT_WORDS as usize];
    let ended = crate::evaluate(shader, u64::MAX, |op, args| match op {
        Op::Machine(Machine::System(_)) => [thread; 4],
        Op::Machine(Machine::Uniform(word @ 6..=7)) => [uniforms[usize::from(word - 6)]; 4],
        Op::Machine(Machine::Store(..)) => {
            output[(args[2] / 4 % RANDOM_OUTPUT_WORDS) as usize] = args[3];
            [0; 4]
        }
        _ => [0; 4],
    });
    debug_assert!(ended.is_ok());
    output
}

struct Generator<'a> {
    b: &'a Builder<'a>,
    state: u64,
    statements_left: u32,
    scalars: [Variable; 4],
    arrays: [Variable; 2],
    flag: Variable,
    words: Vec<Value>,
    conditions: Vec<Value>,
    thread: Value,
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        (self.state >> 32) as usize % bound
    }

    /// Recent values are likelier, which makes chains.
    fn recent(&mut self, count: usize) -> usize {
        let window = if self.below(3) == 0 {
            count
        } else {
            count.min(3)
        };
        count - 1 - self.below(window)
    }

    fn word(&mut self) -> Value {
        const CONSTANTS: [u32; 12] = [0, 1, 2, 3, 4, 7, 8, 31, 255, 1000, 1 << 31, u32::MAX];
        match self.below(6) {
            0 | 1 => self.b.constant(CONSTANTS[self.below(CONSTANTS.len())]),
            2 => self.b.get(self.scalars[self.below(4)]),
            _ => {
                let index = self.recent(self.words.len());
                self.words[index]
            }
        }
    }

    fn condition(&mut self) -> Value {
        match self.below(8) {
            0 => self.b.constant(self.below(2) == 0),
            1 => self.b.get(self.flag),
            _ => {
                let index = self.recent(self.conditions.len());
                self.conditions[index]
            }
        }
    }

    fn arithmetic(&mut self) {
        use Alu::*;
        let b = self.b;
        let alu = Alu::ALL[self.below(Alu::ALL.len())];
        if matches!(
            alu,
            FRcp | FRsqrt | FSqrt | FExp2 | FLog2 | FSinQuadrant | FloatToHalf | HalfToFloat
        ) {
            return;
        }
        // Floats stay small multiples of a quarter, clear of NaNs and subnormals.
        let takes_floats = alu.name().starts_with('f') && alu != FindMsb;
        let argument = |&ty: &Type| match ty {
            Type::Bool => self.condition(),
            _ if takes_floats => b.fmul(b.i2f(b.signed_field(self.word(), 0, 9)), 0.25),
            _ => self.word(),
        };
        let args: Vec<_> = alu.argument_types().iter().map(argument).collect();
        let result = b.alu(alu, &args);
        match alu.result_type() {
            Type::Bool => self.conditions.push(result),
            _ if takes_floats && !matches!(alu, FloatToSigned | FloatToUnsigned) => {
                self.words.push(b.f2i(b.fmul(result, 16.0)));
            }
            _ => self.words.push(result),
        }
    }

    fn output(&self, word: impl crate::Operand, value: Value) {
        let b = self.b;
        let offset = b.imul(b.imad(self.thread, RANDOM_OUTPUT_WORDS, word), 4);
        b.store_global(b.uniform_wide(4), offset, &[value]);
    }

    fn element(&mut self) -> (Variable, Value) {
        let which = self.below(2);
        (
            self.arrays[which],
            self.b.iand(self.word(), ARRAY_LENGTHS[which] - 1),
        )
    }

    fn block(&mut self, depth: u32, in_loop: bool) {
        let (words, conditions) = (self.words.len(), self.conditions.len());
        for _ in 0..self.below(8) {
            self.statement(depth + 1, in_loop);
        }
        self.words.truncate(words);
        self.conditions.truncate(conditions);
    }

    fn counted_loop(&mut self, depth: u32) {
        let b = self.b;
        let end = if self.below(2) == 0 {
            b.iand(self.word(), 3)
        } else {
            b.constant(self.below(5) as u32)
        };
        let counter = b.variable(0);
        b.repeat(|| {
            let index = b.get(counter);
            // Defined before the first break, so it may be used after the loop.
            self.words.push(index);
            b.break_if(b.uge(index, end));
            self.block(depth, true);
            b.set(counter, b.iadd(index, 1));
        });
    }

    fn statement(&mut self, depth: u32, in_loop: bool) {
        let b = self.b;
        let Some(left) = self.statements_left.checked_sub(1) else {
            return;
        };
        self.statements_left = left;
        match self.below(24) {
            0..=3 => b.set(self.scalars[self.below(4)], self.word()),
            4 => b.set(self.flag, self.condition()),
            5 => {
                let (array, index) = self.element();
                b.set_element(array, index, self.word());
            }
            6 => {
                let (array, index) = self.element();
                self.words.push(b.get_element(array, index));
            }
            7 => {
                let (word, value) = (4 + self.below(12) as u32, self.word());
                self.output(word, value);
            }
            8 | 9 if depth < 4 => {
                b.begin_if(self.condition());
                self.block(depth, in_loop);
                b.begin_else();
                self.block(depth, in_loop);
                b.end_if();
            }
            10 if depth < 4 => self.counted_loop(depth),
            11 if in_loop => b.break_if(self.condition()),
            _ => self.arithmetic(),
        }
    }
}

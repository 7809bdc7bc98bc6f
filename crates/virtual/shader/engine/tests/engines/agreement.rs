//! Whole programs, with masks, loops, memory and more live values than the host has registers.

use russet_lanes::{AtomicOp, Binary, Builder, Effect, Element, Half, Space, Value, Word};
use russet_memory::GpuVa;

use crate::random::{BINARY, Random, UNARY, seeds};
use crate::rig::{self, Inputs, backends};

const REGISTERS: usize = 40;

struct Generator {
    b: Builder,
    random: Random,
    /// State words in use, beyond the registers.
    words: u16,
}

impl Generator {
    fn register(&mut self) -> Word {
        Word::State(self.random.below(REGISTERS) as u16)
    }

    fn fresh_word(&mut self) -> Word {
        self.words += 1;
        Word::State(REGISTERS as u16 + self.words)
    }

    fn operand(&mut self) -> Value {
        let register = self.register();
        match self.random.below(12) {
            0 => self.b.constant(self.random.word()),
            1 => self.b.uniform(self.random.below(8) as u8),
            2 => self
                .b
                .read_half(register, self.random.pick(&[Half::Low, Half::High])),
            _ => self.b.read(register),
        }
    }

    fn access(&mut self, index: Value, data: Value) -> Value {
        let space = self
            .random
            .pick(&[Space::Device, Space::Threadgroup, Space::Private]);
        let index = self
            .b
            .binary_constant(Binary::And, index, self.random.pick(&[0, 31]));
        let address = rig::address(
            &mut self.b,
            space,
            index,
            2,
            4 * self.random.below(8) as i32,
        );
        let element =
            self.random
                .pick(&[Element::Byte, Element::Half, Element::Word, Element::Word]);
        let count = 1 + self.random.below(4);
        let effect = match self.random.below(4) {
            0 => Effect::Store {
                address,
                element,
                data: [Some(data), None, Some(index), None],
            },
            1 => Effect::Atomic {
                address,
                op: self
                    .random
                    .pick(&[AtomicOp::Add, AtomicOp::MinS, AtomicOp::FAdd]),
                data,
                comparand: None,
            },
            _ => Effect::Load {
                address,
                element,
                count: count as u8,
            },
        };
        let last = effect.result_count().checked_sub(1);
        let results = self.b.effect(effect);
        last.map_or(data, |last| results[last])
    }

    fn instruction(&mut self) {
        self.b.instruction(GpuVa(0), 4);
        let [x, y, z] = [(); 3].map(|()| self.operand());
        let (index, target) = (
            self.b.constant(self.random.below(8) as u32),
            self.register(),
        );
        let result = match self.random.below(20) {
            0..=2 => self.b.unary(self.random.pick(&UNARY), x),
            3..=9 => self.b.binary(self.random.pick(&BINARY), x, y),
            10 | 11 => self.b.fma(x, y, z),
            12 => self.b.select(x, y, z),
            13 => self.b.interpolate(index, x, y),
            14 => self.b.coefficients(index)[self.random.below(3)],
            15 => {
                let whole = self.b.read_all(target);
                self.b
                    .quad_swizzle(whole, [(); 4].map(|()| self.random.below(4) as u8))
            }
            16 => self.access(x, y),
            17 if self.random.below(10) == 0 => {
                self.b.effect(Effect::StoreUniform {
                    half_index: index,
                    element: Element::Word,
                    data: x,
                });
                y
            }
            18 => {
                return self
                    .b
                    .write_half(target, self.random.pick(&[Half::Low, Half::High]), x);
            }
            _ => x,
        };
        self.b.write(target, result);
    }

    /// Narrows the mask to some of its lanes.
    fn diverge(&mut self) -> Value {
        let [x, y] = [(); 2].map(|()| self.operand());
        let (condition, exec) = (self.b.binary(Binary::LtU, x, y), self.b.exec());
        let exec = self.b.binary(Binary::And, exec, condition);
        self.b.set_exec(exec);
        exec
    }

    fn region(&mut self, depth: u32) {
        for _ in 0..self.random.below(120 >> depth) {
            match self.random.below(30) {
                0 | 1 if depth < 3 => self.nested(depth + 1),
                2 if depth == 0 => self.b.barrier(),
                _ => self.instruction(),
            }
        }
    }

    /// A conditional, or a loop of at most three turns.
    fn nested(&mut self, depth: u32) {
        let (saved, turns, label) = (self.fresh_word(), self.fresh_word(), self.b.label());
        let (exec, three) = (self.b.exec(), self.b.constant(3));
        self.b.write_all(saved, exec);
        if self.random.below(2) == 0 {
            let exec = self.diverge();
            self.b.jump_if_none(exec, label);
            self.region(depth);
            self.b.bind(label);
        } else {
            self.b.write_all(turns, three);
            self.b.bind(label);
            self.region(depth);
            let (exec, left) = (self.diverge(), self.b.read_all(turns));
            let (left, zero) = (
                self.b.binary_constant(Binary::Sub, left, 1),
                self.b.constant(0),
            );
            self.b.write_all(turns, left);
            let more = self.b.binary(Binary::LtS, zero, left);
            let again = self.b.binary(Binary::And, more, exec);
            self.b.jump_if_any(again, label);
        }
        let exec = self.b.read_all(saved);
        self.b.set_exec(exec);
    }
}

#[test]
fn engines_agree_bit_for_bit_on_random_programs() {
    for seed in seeds(1500) {
        let mut generator = Generator {
            b: Builder::new(),
            random: Random(seed),
            words: 0,
        };
        for register in 0..REGISTERS - 4 {
            let row = rig::load_row(&mut generator.b, register);
            generator.b.write(Word::State(register as u16), row);
        }
        generator.region(0);
        let Generator {
            mut b, mut random, ..
        } = generator;
        for register in 0..REGISTERS {
            let value = b.read(Word::State(register as u16));
            rig::output(&mut b, register, value);
        }
        // Whole quads, as in a fragment group.
        let threads = random.pick(&[u32::MAX, u32::MAX, 0xf, 0x000f_f0f0, 0xf000_0000]);
        let (program, inputs) = (
            b.finish(),
            Inputs {
                threads,
                ..Inputs::new(random.words(32 * REGISTERS))
            },
        );
        let [reference, others @ ..] = &backends()[..] else {
            unreachable!()
        };
        let expected = rig::run(&program, *reference, &inputs);
        assert_eq!(expected.end, Ok(()), "seed {seed}");
        for &backend in others {
            assert!(
                rig::run(&program, backend, &inputs) == expected,
                "{backend:?} differs, seed {seed}"
            );
        }
    }
}

//! Selects loads, stores and atomics, folding address arithmetic into their address modes.

use russet_ir::{Access, Alu, Atomic, Space, Type, Value, Width};

use super::Selector;
use crate::Error;
use crate::mir::{Inst, Op, Operand, SPILL_WORDS, Transfer};

const WORD_SHIFT: u32 = 2;
/// The furthest that a device access shifts its index.
const MAX_INDEX_SHIFT: u32 = 4;
/// Leaves room in the signed offset field to step over the first words of a tuple.
const MAX_OFFSET_BYTES: u32 = i16::MAX as u32 - 16;

/// A byte offset as `(index << shift) + constant`.
struct Offset {
    index: Option<Value>,
    shift: u32,
    constant: u32,
}

impl Selector<'_> {
    /// The hardware does this sum in 64 bits. That differs from the IR's only where the term beside
    /// the constant is negative, which takes an index into bytes, or where the shift overflows,
    /// which is out of bounds unless something has tested the wrapped value.
    fn split(&self, offset: Value, width: Width) -> Offset {
        let small = |value| {
            self.constant(value)
                .filter(|&bytes| bytes <= MAX_OFFSET_BYTES)
        };
        let is_open = |value| !self.facts.of(value).bounded && !self.is_hoisted(value);
        if let Some(constant) = small(offset) {
            return Offset {
                index: None,
                shift: 0,
                constant,
            };
        }
        let sum = self.made_by(Alu::IAdd, offset).and_then(|args| {
            let (term, constant) = self.constant_last(args[0], args[1]);
            Some((term, small(constant)?)).filter(|_| is_open(offset) && width != Width::Bits8)
        });
        let (term, constant) = sum.unwrap_or((offset, 0));
        let scaled = self.shifted(Alu::Shl, term);
        let (index, shift) = scaled
            .filter(|&(_, shift)| shift <= MAX_INDEX_SHIFT && is_open(term))
            .unwrap_or((term, 0));
        Offset {
            index: Some(index),
            shift,
            constant,
        }
    }

    /// The base, any index and the constants of a device access.
    fn device_address(
        &mut self,
        args: &[Value],
        width: Width,
    ) -> (Operand, Option<Operand>, Transfer) {
        let base = self.uniform_pair([args[0], args[1]]);
        let base = base.unwrap_or_else(|| self.tuple(&args[..2]));
        let offset = self.split(args[2], width);
        let transfer = Transfer {
            width,
            shift: offset.shift as u8,
            offset_bytes: offset.constant as i16,
        };
        (
            base,
            offset.index.map(|index| self.register(index)),
            transfer,
        )
    }

    fn zero(&mut self) -> Operand {
        self.in_register(Operand::immediate(0))
    }

    /// `offset / 4 + words` in a register of its own, or as an immediate if it is constant.
    fn word_index(&mut self, offset: Value, mut words: u32) -> Operand {
        let split = self.split(offset, Width::Bits32);
        let (index, shift) = match split.index {
            None => return Operand::immediate(words + (split.constant >> WORD_SHIFT)),
            Some(index) if split.shift >= WORD_SHIFT => {
                words += split.constant >> WORD_SHIFT;
                (self.source(index), split.shift - WORD_SHIFT)
            }
            Some(_) => {
                let sources = [self.source(offset), Operand::immediate(WORD_SHIFT)];
                (self.compute(Op::ShiftRight { bits: 0 }, &sources), 0)
            }
        };
        if shift == 0 && words == 0 {
            return self.compute(Op::Copy, &[index]);
        }
        let sources = [index, Operand::immediate(1 << shift), self.literal(words)];
        self.compute(Op::IMad, &sources)
    }

    /// The index operand of one word of shared or private memory.
    fn local_index(&mut self, space: Space, offset: Value, word: u32) -> Operand {
        let is_private = space == Space::Private;
        let start = if is_private {
            self.facts.private_word
        } else {
            0
        };
        let index = self.word_index(offset, start + word);
        match is_private && index.is_immediate() && index.index < SPILL_WORDS {
            true => index,
            false if index.is_immediate() => self.compute(Op::Copy, &[index]),
            false => index,
        }
    }

    /// The components of a result that are wanted, each with its register.
    pub(super) fn result_words(
        &mut self,
        value: Value,
    ) -> impl Iterator<Item = (u32, Operand)> + use<> {
        let components = match self.shader[value].ty {
            Type::Tuple(_) => self.facts.components(value),
            _ => 1,
        };
        let result = self.result(value);
        let held = (0..4).filter(move |component| components >> component & 1 != 0);
        held.zip((0..).map(move |word| result.word(word)))
    }

    pub(super) fn load(&mut self, space: Space, access: Access, value: Value) -> Result<(), Error> {
        let args = &self.shader[value].args;
        if space != Space::Global {
            let op = if space == Space::Shared {
                Op::LoadShared
            } else {
                Op::LoadPrivate
            };
            for (component, dest) in self.result_words(value) {
                let index = self.local_index(space, args[0], component);
                self.emit(op, dest, &[index]);
            }
            return words_only(access);
        }
        let (base, index, mut transfer) = self.device_address(args, access.width);
        let skipped = self.result_words(value).next().map_or(0, |first| first.0);
        transfer.offset_bytes += (skipped << WORD_SHIFT) as i16;
        let read_only = access.read_only;
        let dest = match access.width {
            Width::Bits32 => self.result(value),
            _ => self.low_result(value),
        };
        let mut load = Inst::new(
            Op::LoadDevice {
                transfer,
                read_only,
            },
            Some(dest),
            &[base],
        );
        // Only a base in registers is known to work without an index.
        load.sources
            .extend(index.or_else(|| (!base.is_register()).then(|| self.zero())));
        self.program.insts.push(load);

        Ok(())
    }

    pub(super) fn store(
        &mut self,
        space: Space,
        access: Access,
        args: &[Value],
    ) -> Result<(), Error> {
        if space != Space::Global {
            let op = if space == Space::Shared {
                Op::StoreShared
            } else {
                Op::StorePrivate
            };
            for (component, &data) in (0..).zip(&args[1..]) {
                let sources = [
                    self.local_index(space, args[0], component),
                    self.private_copy(&[data]),
                ];
                self.emit_effect(op, &sources);
            }
            return words_only(access);
        }
        let (base, index, transfer) = self.device_address(args, access.width);
        let sources = [
            base,
            index.unwrap_or_else(|| self.zero()),
            self.tuple(&args[3..]),
        ];
        self.emit_effect(Op::StoreDevice(transfer), &sources);
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        space: Space,
        atomic: Atomic,
        value: Value,
    ) -> Result<(), Error> {
        let args = &self.shader[value].args;
        let inst = match space {
            Space::Global => {
                let base = self.uniform_pair([args[0], args[1]]);
                let base = base.unwrap_or_else(|| self.private_copy(&args[..2]));
                let index = match self.word_index(args[2], 0) {
                    index if index.is_immediate() && index.index != 0 => {
                        self.compute(Op::Copy, &[index])
                    }
                    index => index,
                };
                let sources = [base, index, self.private_copy(&args[3..])];
                let dest = self.is_wanted(value).then(|| self.result(value));
                Inst::new(Op::AtomicDevice(atomic), dest, &sources)
            }
            Space::Shared if atomic != Atomic::FloatAdd => {
                let sources = [
                    self.local_index(space, args[0], 0),
                    self.private_copy(&args[1..]),
                ];
                Inst::new(Op::AtomicShared(atomic), Some(self.result(value)), &sources)
            }
            _ => {
                return Err(Error::Unsupported(format!(
                    "an atomic {atomic:?} on {space:?} memory"
                )));
            }
        };
        self.program.insts.push(inst);
        Ok(())
    }
}

fn words_only(access: Access) -> Result<(), Error> {
    match access.width {
        Width::Bits32 => Ok(()),
        _ => Err(Error::Unsupported(
            "a narrow access to shared or private memory".into(),
        )),
    }
}

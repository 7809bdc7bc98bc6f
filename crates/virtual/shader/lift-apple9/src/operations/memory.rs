//! Loads, stores and atomics on device, threadgroup and private memory.

use russet_isa::apple9::{self, Atomic, Field, Instruction, Op};
use russet_isa::{File, Flags, Operand};
use russet_lanes::{Address, AtomicOp, Binary, Cause, Effect, Element, Space, Value};
use russet_lift::{components, element};

use super::{Lifter, Outcome, named, unknown_value};

const WORD_SHIFT: u8 = 2;

fn element_of(i: &Instruction) -> Result<Element, Cause> {
    Ok(match named(i, Field::Element)? {
        apple9::Element::I8 => Element::Byte,
        apple9::Element::I16 => Element::Half,
        apple9::Element::I32 => Element::Word,
    })
}

impl Lifter {
    fn address(
        &mut self,
        base: Operand,
        index: Operand,
        shift: u8,
        displacement_bytes: i32,
    ) -> Address<Value> {
        let (space, base) = if base.size == russet_isa::Size::Double {
            (Space::Device, self.long(base))
        } else {
            // The upper half of a threadgroup root is a tag.
            (Space::Threadgroup, self.long(base.low()))
        };
        let index_is_signed = index.has(Flags::SIGN_EXTEND);
        Address {
            space,
            base,
            index: self.integer(index),
            index_is_signed,
            shift,
            displacement_bytes,
        }
    }

    /// The address of a load or a store. The hardware drops the bits below an element's size.
    fn element_address(&mut self, i: &Instruction, element: Element) -> Address<Value> {
        let mut address = self.address(
            i.operand(1),
            i.operand(2),
            i.get(Field::Shift) as u8,
            i.get(Field::Offset) as i32,
        );
        let size_bytes = element as u32;
        let index_is_constant = i.operand(2).file == File::Immediate;
        let step_bytes = (if index_is_constant {
            i.operand(2).number
        } else {
            1
        }) << address.shift;
        if !(step_bytes | address.displacement_bytes.cast_unsigned()).is_multiple_of(size_bytes) {
            let index = self.long(i.operand(2));
            let scaled = self.shift_long(index, address.shift.into());
            let displacement = [0, 31].map(|sign| {
                self.b
                    .constant((address.displacement_bytes >> sign).cast_unsigned())
            });
            let offset = self.add_long(scaled, displacement, false);
            address.base = self.add_long(address.base, offset, false);
            address = Address {
                index: self.b.constant(0),
                displacement_bytes: 0,
                ..address
            };
        }
        address.base[0] = self
            .b
            .binary_constant(Binary::AndNot, address.base[0], size_bytes - 1);
        address
    }

    pub(super) fn load(&mut self, i: &Instruction) -> Outcome {
        let (first, mask, size) = (i.operand(0), i.get(Field::Mask), element_of(i)?);
        let Some(last) = mask.checked_ilog2() else {
            return Ok(());
        };
        let address = self.element_address(i, size);
        let loaded = self.b.effect(Effect::Load {
            address,
            element: size,
            count: last as u8 + 1,
        });
        let mut earlier = loaded[0];
        for (place, (component, register)) in components(first, mask).enumerate() {
            let value = loaded[component];
            if size != Element::Byte {
                self.write(register, value);
                continue;
            }
            earlier = if place % 2 == 0 {
                value
            } else {
                self.insert(earlier, value, 8, 8)
            };
            self.write(element(first, place / 2), earlier);
        }
        Ok(())
    }

    pub(super) fn store(&mut self, i: &Instruction) -> Outcome {
        let (first, size, mut data) = (i.operand(0), element_of(i)?, [None; 4]);
        for (place, (component, register)) in components(first, i.get(Field::Mask)).enumerate() {
            data[component] = Some(if size == Element::Byte {
                let pair = self.bits(element(first, place / 2));
                self.extract(pair, place as u32 % 2 * 8, 8)
            } else {
                self.bits(register)
            });
        }
        let address = self.element_address(i, size);
        self.b.effect(Effect::Store {
            address,
            element: size,
            data,
        });
        Ok(())
    }

    pub(super) fn atomic(&mut self, i: &Instruction) -> Outcome {
        if i.flag(Field::Pair) {
            return Err(unknown_value(i, Field::Pair));
        }
        let op = match named(i, Field::Atomic)? {
            Atomic::Add => AtomicOp::Add,
            Atomic::Sub => AtomicOp::Sub,
            Atomic::And => AtomicOp::And,
            Atomic::Or => AtomicOp::Or,
            Atomic::Xor => AtomicOp::Xor,
            Atomic::Imin => AtomicOp::MinS,
            Atomic::Imax => AtomicOp::MaxS,
            Atomic::Umin => AtomicOp::MinU,
            Atomic::Umax => AtomicOp::MaxU,
            Atomic::Fadd => AtomicOp::FAdd,
            Atomic::Exchange => AtomicOp::Exchange,
            Atomic::CompareExchange => AtomicOp::CompareExchange,
        };
        let is_local = i.op() == Op::LocalAtomic;
        let [source, index] = if is_local { [2, 3] } else { [0, 2] }.map(|index| i.operand(index));
        let address = self.address(i.operand(1), index, WORD_SHIFT, 0);
        let data = self.bits(source);
        let comparand = (op == AtomicOp::CompareExchange).then(|| self.bits(element(source, 1)));
        let [old, ..] = self.b.effect(Effect::Atomic {
            address,
            op,
            data,
            comparand,
        });
        if i.flag(Field::Returns) {
            let first_word = self.b.constant(0);
            self.store_frame_word(first_word, old);
        } else if is_local && i.operand(0).file == File::Register {
            self.write(i.operand(0), old);
        }
        Ok(())
    }

    fn frame_address(&mut self, word: Value) -> Address<Value> {
        let base = [self.b.constant(0); 2];
        Address {
            space: Space::Private,
            base,
            index: word,
            index_is_signed: false,
            shift: WORD_SHIFT,
            displacement_bytes: 0,
        }
    }

    pub(super) fn load_frame_word(&mut self, word: Value) -> Value {
        let address = self.frame_address(word);
        self.b.effect(Effect::Load {
            address,
            element: Element::Word,
            count: 1,
        })[0]
    }

    pub(super) fn store_frame_word(&mut self, word: Value, value: Value) {
        let address = self.frame_address(word);
        self.b.effect(Effect::Store {
            address,
            element: Element::Word,
            data: [Some(value), None, None, None],
        });
    }

    pub(super) fn frame_access(&mut self, i: &Instruction) -> Outcome {
        // No source gives the offset's unit.
        if i.flag(Field::Offset) {
            return Err(unknown_value(i, Field::Offset));
        }
        let word = self.bits(i.operand(1));
        if i.op() == Op::FrameStore {
            let value = self.bits(i.operand(0));
            self.store_frame_word(word, value);
        } else {
            let value = self.load_frame_word(word);
            self.write(i.operand(0), value);
        }
        Ok(())
    }
}

//! Loads, stores and atomics on device memory, workgroup memory and the stack; uniforms and outputs.

use russet_isa::g13::{Atomic, Field, Format, Instruction, Op};
use russet_isa::{File, Flags};
use russet_lanes::{Address, AtomicOp, Binary, Cause, Effect, Element, Space, Stage, Value};
use russet_lift::{components, element};

use crate::formats::{element_of, element_size, index_shift};
use crate::lifter::{Lifter, Outcome, named, reserved};

impl Lifter<'_> {
    /// The address whose operands start at `first`.
    fn address(&mut self, i: &Instruction, first: usize, format: Format) -> Address<Value> {
        let (zero, shift) = (self.b.constant(0), i.get(Field::Shift) as u8);
        let (space, base, index, shift) = match i.op() {
            Op::LoadStack | Op::StoreStack => (Space::Private, [zero; 2], i.operand(first), shift),
            op => {
                let space = if matches!(op, Op::Load | Op::Store | Op::Atomic) {
                    Space::Device
                } else {
                    Space::Threadgroup
                };
                (
                    space,
                    self.long(i.operand(first)),
                    i.operand(first + 1),
                    shift + index_shift(format),
                )
            }
        };
        let index_is_signed = index.has(Flags::SIGN_EXTEND) || index.file == File::Immediate;
        Address {
            space,
            base,
            index: self.bits(index),
            index_is_signed,
            shift,
            displacement_bytes: 0,
        }
    }

    pub fn load(&mut self, i: &Instruction) -> Outcome {
        let (format, mask) = (named(i, Field::Format)?, i.get(Field::Mask));
        let Some((last, _)) = components(i.operand(0), mask).last() else {
            return Ok(());
        };
        let address = self.address(i, 1, format);
        let count = element_of(format, last) as u8 + 1;
        let elements = self.b.effect(Effect::Load {
            address,
            element: element_size(format),
            count,
        });
        for (component, register) in components(i.operand(0), mask) {
            self.unpack_to(
                register,
                format,
                component,
                elements[element_of(format, component)],
            );
        }
        Ok(())
    }

    pub fn store(&mut self, i: &Instruction) -> Outcome {
        let format = named(i, Field::Format)?;
        let (address, data) = (
            self.address(i, 1, format),
            self.pack(i.operand(0), format, i.get(Field::Mask)),
        );
        self.b.effect(Effect::Store {
            address,
            element: element_size(format),
            data,
        });
        Ok(())
    }

    pub fn atomic(&mut self, i: &Instruction) -> Outcome {
        let op = match named(i, Field::Atomic)? {
            Atomic::Add => AtomicOp::Add,
            Atomic::Subtract => AtomicOp::Sub,
            Atomic::Exchange => AtomicOp::Exchange,
            Atomic::CompareExchange => AtomicOp::CompareExchange,
            Atomic::UnsignedMin => AtomicOp::MinU,
            Atomic::SignedMin => AtomicOp::MinS,
            Atomic::UnsignedMax => AtomicOp::MaxU,
            Atomic::SignedMax => AtomicOp::MaxS,
            Atomic::And => AtomicOp::And,
            Atomic::Or => AtomicOp::Or,
            Atomic::Xor => AtomicOp::Xor,
        };
        let (address, data) = (self.address(i, 2, Format::Bits32), self.bits(i.operand(1)));
        let comparand =
            (op == AtomicOp::CompareExchange).then(|| self.bits(element(i.operand(1), 1)));
        let [old, ..] = self.b.effect(Effect::Atomic {
            address,
            op,
            data,
            comparand,
        });
        if i.operand(0).file == File::Register {
            self.write(i.operand(0), old);
        }
        Ok(())
    }

    /// The parts of a linked shader use the stack one after another, so they share one frame.
    pub fn adjust_stack(&mut self, i: &Instruction) -> Outcome {
        let words = i.operand(0);
        if words.file != File::Immediate {
            return Err(Cause::rule(
                "sizes the stack at run time, which the model does not do",
            ));
        }
        let growth_words = words.number.cast_signed().max(0).cast_unsigned();
        self.b.reserve_private(growth_words as usize * 4);
        Ok(())
    }

    pub fn store_uniform(&mut self, i: &Instruction) -> Outcome {
        self.require(Stage::Preamble, "stores to uniforms")?;
        if named::<Format>(i, Field::Format)? != Format::Bits16 {
            return Err(reserved(Field::Format));
        }
        let first_half = self.bits(i.operand(1));
        for (component, register) in components(i.operand(0), i.get(Field::Mask)) {
            let half_index = self
                .b
                .binary_constant(Binary::Add, first_half, component as u32);
            let data = self.bits(register);
            self.b.effect(Effect::StoreUniform {
                half_index,
                element: Element::Half,
                data,
            });
        }
        Ok(())
    }

    pub fn store_output(&mut self, i: &Instruction) -> Outcome {
        self.require(Stage::Vertex, "vertex outputs")?;
        let (data, index) = (self.bits(i.operand(0)), self.bits(i.operand(1)));
        self.b.effect(Effect::StoreOutput { index, data });
        Ok(())
    }
}

//! Atomics and barriers.

use russet_ir::{Api, Atomic, Machine, Space, Stage, Value, Values};
use spirv::{MemorySemantics, Op, Scope};

use super::access::address;
use super::{Place, Pointer};
use crate::error::{Result, malformed, unsupported};
use crate::module::{Id, Instruction};
use crate::reader::Reader;

impl Reader<'_> {
    /// Translates an atomic or a barrier; false for any other instruction.
    pub(super) fn synchronisation(&mut self, inst: &Instruction) -> Result<bool> {
        let b = self.b;
        let operand = |index| self.first_word(inst.word(index)?);
        let with_value =
            |atomic| Ok::<_, crate::Error>((atomic, Values::from_slice(&[operand(5)?])));
        let with_constant = |atomic, bits: u32| (atomic, Values::from_slice(&[b.constant(bits)]));
        let (atomic, data) = match inst.op {
            Op::MemoryBarrier => return self.fence(inst.word(1)?).map(|()| true),
            Op::ControlBarrier => {
                self.fence(inst.word(2)?)?;
                // The lanes of a subgroup are always in step.
                if self.literal(inst.word(0)?)? != Scope::Subgroup as u32
                    && self.entry.point.stage == Stage::Compute
                {
                    b.machine(Machine::WorkgroupBarrier, &[]);
                    self.fence(inst.word(2)?)?;
                }
                return Ok(true);
            }
            Op::AtomicStore => {
                self.atomic(
                    &self.pointer(inst.word(0)?)?,
                    inst.word(2)?,
                    Atomic::Exchange,
                    &[operand(3)?],
                )?;
                return Ok(true);
            }
            Op::AtomicLoad => with_constant(Atomic::Or, 0),
            Op::AtomicIIncrement => with_constant(Atomic::Add, 1),
            Op::AtomicIDecrement => with_constant(Atomic::Subtract, 1),
            Op::AtomicCompareExchange => (
                Atomic::CompareExchange,
                Values::from_slice(&[operand(6)?, operand(7)?]),
            ),
            Op::AtomicExchange => with_value(Atomic::Exchange)?,
            Op::AtomicIAdd => with_value(Atomic::Add)?,
            Op::AtomicISub => with_value(Atomic::Subtract)?,
            Op::AtomicFAddEXT => with_value(Atomic::FloatAdd)?,
            Op::AtomicSMin => with_value(Atomic::SignedMin)?,
            Op::AtomicSMax => with_value(Atomic::SignedMax)?,
            Op::AtomicUMin => with_value(Atomic::UnsignedMin)?,
            Op::AtomicUMax => with_value(Atomic::UnsignedMax)?,
            Op::AtomicAnd => with_value(Atomic::And)?,
            Op::AtomicOr => with_value(Atomic::Or)?,
            Op::AtomicXor => with_value(Atomic::Xor)?,
            _ => return Ok(false),
        };
        let old = self.atomic(&self.pointer(inst.word(2)?)?, inst.word(4)?, atomic, &data)?;
        self.define_words(inst, old).map(|()| true)
    }

    fn atomic(
        &self,
        pointer: &Pointer,
        semantics: Id,
        atomic: Atomic,
        data: &[Value],
    ) -> Result<Values> {
        let b = self.b;
        let bits = pointer.pointee.scalar()?.bits;
        if bits != 32 {
            return unsupported("atomic width", bits);
        }
        let mut args = address(&pointer.place, pointer.offset.plus(b, 0));
        args.extend_from_slice(data);
        self.fence(semantics)?;
        let old = match pointer.place {
            Place::Buffer {
                binding,
                element: Some(_),
                ..
            } => b.api(Api::AtomicBuffer(binding, atomic), &args),
            Place::Texel(binding, shape, _) => {
                b.api(Api::AtomicImage(binding, shape, atomic), &args)
            }
            Place::Shared => b.machine(Machine::Atomic(Space::Shared, atomic), &args),
            Place::Physical(_) => b.machine(Machine::Atomic(Space::Global, atomic), &args),
            _ => return malformed("an atomic acts on memory that is not shared"),
        };
        self.fence(semantics)?;
        Ok(old)
    }

    /// Orders accesses to buffers and images if the semantics ask for it. Shared memory needs no
    /// fence: a lane's accesses to it take effect in order.
    fn fence(&self, semantics: Id) -> Result<()> {
        use MemorySemantics as S;
        let semantics = S::from_bits_retain(self.literal(semantics)?);
        if semantics
            .intersects(S::ACQUIRE | S::RELEASE | S::ACQUIRE_RELEASE | S::SEQUENTIALLY_CONSISTENT)
            && semantics.intersects(S::UNIFORM_MEMORY | S::IMAGE_MEMORY)
        {
            self.b.machine(Machine::MemoryBarrier, &[]);
        }
        Ok(())
    }
}

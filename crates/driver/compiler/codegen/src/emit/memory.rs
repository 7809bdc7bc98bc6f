//! Device, shared and private memory, atomics, barriers and special registers.

use russet_ir::{Atomic, SystemValue, Width};
use russet_isa::Operand as IsaOperand;
use russet_isa::apple9::{self, Barrier, Element, Field, Instruction, Op as IsaOp, Special};

use super::operands::{plain, released};
use super::slots::{EXPORT_SLOT, LOCAL_SLOT, Places, mask_of};
use super::{Carry, Completion, Emitted, Emitter, Hazards};
use crate::mir::{File, Inst, Op, Operand, Transfer};

/// The frame word through which a device atomic returns.
const ATOMIC_WORD: Operand = Operand::new(File::Frame, 0);

fn atomic_code(atomic: Atomic) -> apple9::Atomic {
    match atomic {
        Atomic::Add => apple9::Atomic::Add,
        Atomic::Subtract => apple9::Atomic::Sub,
        Atomic::FloatAdd => apple9::Atomic::Fadd,
        Atomic::SignedMin => apple9::Atomic::Imin,
        Atomic::SignedMax => apple9::Atomic::Imax,
        Atomic::UnsignedMin => apple9::Atomic::Umin,
        Atomic::UnsignedMax => apple9::Atomic::Umax,
        Atomic::And => apple9::Atomic::And,
        Atomic::Or => apple9::Atomic::Or,
        Atomic::Xor => apple9::Atomic::Xor,
        Atomic::Exchange => apple9::Atomic::Exchange,
        Atomic::CompareExchange => apple9::Atomic::CompareExchange,
    }
}

/// The special register for a value, and whether it has only 16 bits.
fn special(value: SystemValue) -> (Special, bool) {
    use Special::*;
    let on = |axis: u8, axes: [Special; 3]| axes[usize::from(axis.min(2))];
    match value {
        SystemValue::VertexId => (VertexId, false),
        SystemValue::InstanceId => (InstanceId, false),
        SystemValue::ThreadInGrid(axis) | SystemValue::Pixel(axis) => {
            (on(axis, [GlobalIdX, GlobalIdY, GlobalIdZ]), false)
        }
        SystemValue::GroupInGrid(axis) => (on(axis, [GroupIdX, GroupIdY, GroupIdZ]), false),
        SystemValue::ThreadInGroup(axis) => (on(axis, [LocalIdX, LocalIdY, LocalIdZ]), true),
        SystemValue::GroupSize(axis) => (on(axis, [GroupSizeX, GroupSizeY, GroupSizeZ]), true),
        SystemValue::ThreadIndexInGroup => (LocalIndex, true),
        SystemValue::LaneInSubgroup => (LaneIndex, true),
        SystemValue::SubgroupInGroup => (SimdGroupIndex, true),
        SystemValue::BackFacing => (Backfacing, false),
        SystemValue::Coverage => (Coverage, false),
        SystemValue::Layer => (Layer, false),
    }
}

/// A device load or store. Narrow data is in the low half of its register.
fn transfer(op: IsaOp, transfer: Transfer, data: Operand, address: [IsaOperand; 2]) -> Instruction {
    let (element, register) = match transfer.width {
        Width::Bits8 => (Element::I8, plain(data).low()),
        Width::Bits16 => (Element::I16, plain(data).low()),
        Width::Bits32 => (Element::I32, plain(data)),
    };
    Instruction::new(op, &[register, address[0].pair(), address[1]])
        .with(Field::Element, element)
        .with(Field::Mask, (1u8 << data.words) - 1)
        .with(Field::Shift, transfer.shift)
        .with(Field::Offset, transfer.offset_bytes)
}

impl Emitter<'_> {
    pub(super) fn memory(&mut self, inst: &Inst) -> Emitted {
        let sources = &inst.sources[..];
        let new = Instruction::new;
        let root = IsaOperand::uniform(self.options.shared_root_word.into());
        let hazards = |carry| Hazards::of(inst, carry);
        let local = hazards(Carry::Never).completing(Completion::Fixed(LOCAL_SLOT));
        let barrier = |kind| new(IsaOp::Barrier, &[]).with(Field::Barrier, kind);
        match (inst.op, inst.dest) {
            (Op::System(value), Some(dest)) => self.read_special(value, dest),
            (
                Op::LoadDevice {
                    transfer: shape, ..
                },
                Some(dest),
            ) => {
                let index = sources
                    .get(1)
                    .map_or(IsaOperand::immediate(0), |&index| released(index));
                let load = transfer(
                    IsaOp::DeviceLoad,
                    shape,
                    dest,
                    [released(sources[0]), index],
                );
                self.issue_late(load, hazards(Carry::Always).completing(Completion::Late))
            }
            (Op::StoreDevice(shape), _) => {
                let store = transfer(
                    IsaOp::DeviceStore,
                    shape,
                    sources[2],
                    [plain(sources[0]), released(sources[1])],
                );
                self.issue(store, hazards(Carry::AtLastUse))
            }
            (Op::AtomicDevice(atomic), _) => self.device_atomic(atomic, inst),
            (Op::LoadShared, Some(dest)) => self.issue(
                new(
                    IsaOp::LocalLoad,
                    &[plain(dest), root, released(sources[0]).low()],
                ),
                local,
            ),
            (Op::StoreShared, _) => {
                let store = new(
                    IsaOp::LocalStore,
                    &[plain(sources[1]), root, released(sources[0]).low()],
                );
                self.issue(store, hazards(Carry::Never))
            }
            (Op::AtomicShared(atomic), Some(dest)) => {
                let operands = [plain(dest), root, plain(sources[1]), plain(sources[0])];
                let instruction =
                    new(IsaOp::LocalAtomic, &operands).with(Field::Atomic, atomic_code(atomic));
                self.issue(
                    instruction,
                    local.completing(Completion::Fixed(EXPORT_SLOT)),
                )
            }
            (Op::LoadPrivate, Some(dest)) if sources[0].is_immediate() => self.arithmetic(
                &Inst::copy(dest, Operand::new(File::Frame, sources[0].index)),
            ),
            (Op::StorePrivate, _) if sources[0].is_immediate() => self.arithmetic(&Inst::copy(
                Operand::new(File::Frame, sources[0].index),
                sources[1],
            )),
            (Op::LoadPrivate, Some(dest)) => {
                let reads = local.reads.union(Places::WHOLE_FRAME);
                self.issue(
                    new(IsaOp::FrameLoad, &[plain(dest), plain(sources[0])]),
                    Hazards { reads, ..local },
                )
            }
            (Op::StorePrivate, _) => {
                let hazards = Hazards {
                    writes: Places::WHOLE_FRAME,
                    ..hazards(Carry::Never)
                };
                self.issue(
                    new(IsaOp::FrameStore, &[plain(sources[1]), plain(sources[0])]),
                    hazards,
                )
            }
            (Op::WorkgroupBarrier, _) => self.after_everything(barrier(Barrier::Threadgroup)),
            (Op::MemoryBarrier, _) => self.after_everything(barrier(Barrier::Memory)),
            _ => self.graphics(inst),
        }
    }

    fn read_special(&mut self, value: SystemValue, dest: Operand) -> Emitted {
        let (special, is_narrow) = special(value);
        let register = if is_narrow {
            plain(dest).low()
        } else {
            plain(dest)
        };
        let read = Instruction::new(IsaOp::GetSpecial, &[register]).with(Field::Special, special);
        let hazards = Hazards::new(Some(dest), &[], Carry::Never);
        self.issue(read, hazards.completing(Completion::Fixed(EXPORT_SLOT)))?;
        if is_narrow {
            self.clear_high_half(dest)
        } else {
            Ok(())
        }
    }

    fn device_atomic(&mut self, atomic: Atomic, inst: &Inst) -> Emitted {
        let [base, index, data] = std::array::from_fn(|position| plain(inst.sources[position]));
        let index = if inst.sources[1].is_immediate() {
            IsaOperand::NONE
        } else {
            index
        };
        let instruction = Instruction::new(IsaOp::DeviceAtomic, &[data, base.pair(), index])
            .with(Field::Atomic, atomic_code(atomic))
            .with(Field::Returns, inst.dest.is_some());
        let mut hazards = Hazards::of(inst, Carry::Always);
        let Some(dest) = inst.dest else {
            return self.issue(instruction, hazards);
        };
        hazards.writes = hazards.writes.union(Places::of(&[ATOMIC_WORD]));
        self.issue(instruction, hazards)?;
        let result = Hazards {
            after: mask_of(EXPORT_SLOT),
            ..Hazards::new(Some(dest), &[ATOMIC_WORD], Carry::Always)
        };
        self.issue_late(
            Instruction::new(IsaOp::AtomicResult, &[plain(dest)]),
            result.completing(Completion::Late),
        )
    }
}

//! Loads words of threadgroup memory without leaving generated code. A load that may be out of
//! range is left to Rust, which knows how to fault.

use iced_x86::{Code, Instruction, MemoryOperand, Register};
use russet_lanes::{Effect, Element, Lanes, Space};

use super::abi::{self, field};
use super::assembler::{Assembler, Jump, Reg};
use super::encodings as x86;
use super::resources::uniform;
use crate::HostIsa;
use crate::plan::{PlannedEffect, Source};

/// No register holds a value between phases.
const LIMIT: Reg = Reg(0);
const OFFSETS: Reg = Reg(1);
const DISTANCES: Reg = Reg(2);
const WORDS: Reg = Reg(3);
const WANTED: Reg = Reg(4);

const WORD_BYTES: i32 = 4;

/// Reads `count` words from `base + (index << shift) + start_bytes`. The index, the mask and the
/// results are entries of the frame.
pub struct Load {
    /// Where its word is; `None` is zero.
    base: Option<MemoryOperand>,
    index: u32,
    shift: u8,
    start_bytes: i32,
    count: i32,
    /// `None` if every lane loads.
    mask: Option<u32>,
    results: u32,
}

fn in_frame(source: Source) -> Option<u32> {
    match source {
        Source::Frame(index) | Source::Common(index) => Some(index),
        _ => None,
    }
}

fn first_lane(frame_index: u32) -> MemoryOperand {
    MemoryOperand::with_base_displ(
        abi::FRAME,
        i64::from(frame_index) * size_of::<Lanes>() as i64,
    )
}

impl Load {
    pub fn of(planned: &PlannedEffect) -> Option<Self> {
        let Effect::Load {
            address,
            element: Element::Word,
            ..
        } = &planned.effect
        else {
            return None;
        };
        let (Space::Threadgroup, [base, Source::Constant(0)]) = (address.space, address.base)
        else {
            return None;
        };
        let (base, constant, index, shift) = match (base, address.index) {
            (Source::Constant(word), index) => (None, word, index, address.shift),
            (Source::Uniform(base), index) => (Some(uniform(base)), 0, index, address.shift),
            (Source::Common(base), index) => (Some(first_lane(base)), 0, index, address.shift),
            (base, Source::Constant(0)) => (None, 0, base, 0),
            _ => return None,
        };
        let start_bytes = i64::from(constant) + i64::from(address.displacement_bytes);
        Some(Self {
            base,
            index: in_frame(index)?,
            shift: (u32::from(shift) < u16::BITS).then_some(shift)?,
            start_bytes: u16::try_from(start_bytes).ok()?.into(),
            count: planned.effect.result_count() as i32,
            mask: match planned.mask {
                Source::Constant(u32::MAX) => None,
                mask => Some(in_frame(mask)?),
            },
            results: planned.results,
        })
    }

    /// Gives the jumps that are taken if Rust must do the whole load instead.
    pub fn emit(&self, asm: &mut Assembler) -> [Jump; 2] {
        let (eax, end_bytes) = (Register::EAX, self.start_bytes + self.count * WORD_BYTES);
        asm.emit(Instruction::with2(
            Code::Mov_r32_rm32,
            eax,
            field!(threadgroup_bytes),
        ));
        asm.emit(Instruction::with2(
            Code::Mov_r64_rm64,
            abi::POINTER,
            field!(threadgroup),
        ));
        if let Some(base) = self.base {
            asm.emit(Instruction::with2(Code::Mov_r32_rm32, Register::EDX, base));
            asm.emit(Instruction::with2(
                Code::Add_r64_rm64,
                abi::POINTER,
                Register::RDX,
            ));
            asm.emit(Instruction::with2(
                Code::Sub_r64_rm64,
                Register::RAX,
                Register::RDX,
            ));
        }
        asm.emit(Instruction::with2(
            Code::Sub_rm64_imm32,
            Register::RAX,
            end_bytes,
        ));
        let too_small = asm.jump(Code::Js_rel32_64);
        // From here, `edx` is the greatest offset.
        asm.emit(Instruction::with2(Code::Mov_r32_rm32, Register::EDX, eax));
        asm.emit(Instruction::with2(
            Code::Shr_rm32_imm8,
            eax,
            u32::from(self.shift),
        ));
        asm.emit(Instruction::with2(
            Code::VEX_Vmovd_xmm_rm32,
            lowest(LIMIT),
            eax,
        ));
        broadcast_lowest(asm, LIMIT, LIMIT);

        let top = asm.start_slices();
        asm.binary(x86::MIN_U, OFFSETS, LIMIT, asm.frame(self.index));
        asm.binary(x86::XOR, WORDS, OFFSETS, asm.frame(self.index));
        if let Some(mask) = self.mask {
            asm.copy(WANTED, asm.frame(mask));
            asm.unary_with(x86::SHR_S_BY, WANTED, WANTED, u32::BITS - 1);
            asm.binary(x86::AND, WORDS, WORDS, WANTED);
        }
        let out_of_range = jump_if_any_bit(asm, WORDS, u32::MAX);
        asm.unary_with(x86::SHL_BY, OFFSETS, OFFSETS, self.shift.into());
        let far_apart = self.load_nearby(asm);
        let done = asm.jump(Code::Jmp_rel32_64);
        far_apart.into_iter().for_each(|jump| asm.land(jump));
        self.gather(asm);
        asm.land(done);
        asm.end_slices(top);
        [too_small, out_of_range]
    }

    /// Picks the words out of the vector at the first lane's offset, which is far cheaper than a
    /// gather. Gives the jumps that are taken if they are not all there.
    fn load_nearby(&self, asm: &mut Assembler) -> [Jump; 2] {
        let reach_bytes = (asm.slice_lanes() as i32 - 1) * WORD_BYTES;
        broadcast_lowest(asm, DISTANCES, OFFSETS);
        asm.binary(x86::SUB, DISTANCES, OFFSETS, DISTANCES);
        let far_apart = jump_if_any_bit(asm, DISTANCES, !reach_bytes.cast_unsigned());
        asm.emit(Instruction::with2(
            Code::VEX_Vmovd_rm32_xmm,
            Register::EAX,
            lowest(OFFSETS),
        ));
        asm.emit(Instruction::with2(
            Code::Add_rm32_imm8,
            Register::EAX,
            reach_bytes,
        ));
        asm.emit(Instruction::with2(
            Code::Cmp_r32_rm32,
            Register::EAX,
            Register::EDX,
        ));
        let past_the_end = asm.jump(Code::Ja_rel32_64);
        asm.unary_with(x86::SHR_U_BY, DISTANCES, DISTANCES, WORD_BYTES.ilog2());
        for word in 0..self.count {
            let start = self.start_bytes + word * WORD_BYTES - reach_bytes;
            let vector = MemoryOperand::with_base_index_scale_displ_size(
                abi::POINTER,
                Register::RAX,
                1,
                start.into(),
                1,
            );
            asm.binary(x86::LOOK_UP, WORDS, DISTANCES, vector);
            asm.store(self.results + word.cast_unsigned(), WORDS);
        }
        [far_apart, past_the_end]
    }

    fn gather(&self, asm: &mut Assembler) {
        for word in 0..self.count {
            let start = self.start_bytes + word * WORD_BYTES;
            asm.binary_constant(x86::ADD, DISTANCES, OFFSETS, start.cast_unsigned());
            asm.want(WANTED, None);
            asm.binary(x86::XOR, WORDS, WORDS, WORDS);
            asm.gather(WORDS, DISTANCES, 1, WANTED);
            asm.store(self.results + word.cast_unsigned(), WORDS);
        }
    }
}

fn lowest(reg: Reg) -> Register {
    Register::XMM0 + u32::from(reg.0)
}

fn broadcast_lowest(asm: &mut Assembler, target: Reg, source: Reg) {
    let code = x86::BROADCAST_LOWEST.code(asm.isa);
    asm.emit(Instruction::with2(code, asm.full(target), lowest(source)));
}

fn jump_if_any_bit(asm: &mut Assembler, reg: Reg, bits: u32) -> Jump {
    let (reg, bits, k1) = (asm.full(reg), asm.constant(bits), Register::K1);
    if asm.isa == HostIsa::Avx2 {
        asm.emit(Instruction::with2(Code::VEX_Vptest_ymm_ymmm256, reg, bits));
    } else {
        asm.emit(Instruction::with3(
            Code::EVEX_Vptestmd_kr_k1_zmm_zmmm512b32,
            k1,
            reg,
            bits,
        ));
        asm.emit(Instruction::with2(Code::VEX_Kortestw_kr_kr, k1, k1));
    }
    asm.jump(Code::Jne_rel32_64)
}

//! Encodes instructions at the width of one instruction set, and keeps the constants that they read.

use std::collections::hash_map::Entry;

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};
use russet_lanes::Lanes;
use rustc_hash::FxHashMap;

use super::abi::{self, field};
use super::encodings::{self as x86, Vector};
use crate::HostIsa;

/// A vector register, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u8);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Reg(Reg),
    Memory(MemoryOperand),
}

impl From<Reg> for Source {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<MemoryOperand> for Source {
    fn from(memory: MemoryOperand) -> Self {
        Self::Memory(memory)
    }
}

/// Builds an instruction with one operand that is a register or memory, written `source`.
macro_rules! with_source {
    ($this:expr, $given:expr, |$source:ident| $instruction:expr) => {
        match $given.into() {
            Source::Reg(reg) => {
                let $source = $this.full(reg);
                $instruction
            }
            Source::Memory($source) => $instruction,
        }
    };
}

pub struct Assembler {
    pub isa: HostIsa,
    encoder: Encoder,
    size_bytes: usize,
    /// The first failure, which would be a bug; the caller then falls back to the interpreter.
    error: Option<IcedError>,
    /// The first holds each lane's number, and the second [`SPREAD_NIBBLES`].
    constants: Vec<Lanes>,
    constant_indices: FxHashMap<u32, usize>,
    /// The end of each jump whose 32-bit distance is yet to be written, and its target.
    landed: Vec<(u32, u32)>,
}

/// A jump whose target is yet to come: the offset of its end.
#[must_use]
#[derive(Clone, Copy)]
pub struct Jump(u32);

/// For each nibble, a byte with its bit n at bit 2n.
const SPREAD_NIBBLES: [[u8; 4]; 4] = [
    [0, 1, 4, 5],
    [16, 17, 20, 21],
    [64, 65, 68, 69],
    [80, 81, 84, 85],
];

impl Assembler {
    pub fn new(isa: HostIsa) -> Self {
        let constants = vec![
            Lanes::from_fn(|lane| lane as u32),
            Lanes::from_fn(|lane| u32::from_le_bytes(SPREAD_NIBBLES[lane % 4])),
        ];
        Self {
            isa,
            encoder: Encoder::new(64),
            size_bytes: 0,
            error: None,
            constants,
            constant_indices: FxHashMap::default(),
            landed: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Result<(Vec<u8>, Vec<Lanes>), IcedError> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let mut code = self.encoder.take_buffer();
        for (end, target) in self.landed {
            code[end as usize - 4..end as usize]
                .copy_from_slice(&target.wrapping_sub(end).to_le_bytes());
        }
        Ok((code, self.constants))
    }

    /// `code` must have a 32-bit distance.
    pub fn jump(&mut self, code: Code) -> Jump {
        self.emit(Instruction::with_branch(code, 0));
        Jump(self.offset())
    }

    pub fn aim(&mut self, Jump(end): Jump, target: u32) {
        self.landed.push((end, target));
    }

    /// Makes the jump go to the next instruction.
    pub fn land(&mut self, jump: Jump) {
        self.aim(jump, self.offset());
    }

    pub fn offset(&self) -> u32 {
        self.size_bytes as u32
    }

    pub fn slice_lanes(&self) -> usize {
        if self.isa == HostIsa::Avx512 { 16 } else { 8 }
    }

    /// Starts a loop over the slices that hold a thread, and gives its top.
    pub fn start_slices(&mut self) -> u32 {
        let first_lane = abi::FIRST_LANE_LOW;
        self.emit(Instruction::with2(
            Code::Xor_r32_rm32,
            first_lane,
            first_lane,
        ));
        self.offset()
    }

    pub fn end_slices(&mut self, top: u32) {
        let (first_lane, step) = (abi::FIRST_LANE_LOW, self.slice_lanes() as i32);
        self.emit(Instruction::with2(Code::Add_rm32_imm8, first_lane, step));
        self.emit(Instruction::with2(
            Code::Cmp_r32_rm32,
            first_lane,
            field!(lane_end),
        ));
        self.emit(Instruction::with_branch(Code::Jb_rel32_64, top.into()));
    }

    pub fn register_count(&self) -> u8 {
        if self.isa == HostIsa::Avx512 { 32 } else { 16 }
    }

    pub fn emit(&mut self, instruction: Result<Instruction, IcedError>) {
        match instruction
            .and_then(|instruction| self.encoder.encode(&instruction, self.size_bytes as u64))
        {
            Ok(length) => self.size_bytes += length,
            Err(error) => _ = self.error.get_or_insert(error),
        }
    }

    pub fn full(&self, reg: Reg) -> Register {
        (if self.isa == HostIsa::Avx512 {
            Register::ZMM0
        } else {
            Register::YMM0
        }) + u32::from(reg.0)
    }

    /// The lower half of a register, which holds a slice of 16-bit values.
    pub fn half(&self, reg: Reg) -> Register {
        (if self.isa == HostIsa::Avx512 {
            Register::YMM0
        } else {
            Register::XMM0
        }) + u32::from(reg.0)
    }

    pub fn constant(&mut self, word: u32) -> MemoryOperand {
        let index = match self.constant_indices.entry(word) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(fresh) => {
                self.constants.push(Lanes::splat(word));
                *fresh.insert(self.constants.len() - 1)
            }
        };
        MemoryOperand::with_base_displ(abi::CONSTANTS, (index * size_of::<Lanes>()) as i64)
    }

    pub fn lane_numbers(&self) -> MemoryOperand {
        MemoryOperand::with_base_index_scale(abi::CONSTANTS, abi::FIRST_LANE, 4)
    }

    pub fn spread_nibbles(&self) -> MemoryOperand {
        MemoryOperand::with_base_displ(abi::CONSTANTS, size_of::<Lanes>() as i64)
    }

    /// The current slice of an entry in the frame.
    pub fn frame(&self, index: u32) -> MemoryOperand {
        let displacement = i64::from(index) * size_of::<Lanes>() as i64;
        MemoryOperand::with_base_index_scale_displ_size(
            abi::FRAME,
            abi::FIRST_LANE,
            4,
            displacement,
            1,
        )
    }

    pub fn copy(&mut self, target: Reg, source: impl Into<Source>) {
        let source = source.into();
        if source != Source::Reg(target) {
            self.unary(x86::LOAD, target, source);
        }
    }

    pub fn store(&mut self, frame_index: u32, source: Reg) {
        self.emit(Instruction::with2(
            x86::STORE.code(self.isa),
            self.frame(frame_index),
            self.full(source),
        ));
    }

    pub fn unary(&mut self, op: Vector, target: Reg, a: impl Into<Source>) {
        self.emit(with_source!(self, a, |a| Instruction::with2(
            op.code(self.isa),
            self.full(target),
            a
        )));
    }

    pub fn unary_with(&mut self, op: Vector, target: Reg, a: impl Into<Source>, immediate: u32) {
        self.emit(with_source!(self, a, |a| Instruction::with3(
            op.code(self.isa),
            self.full(target),
            a,
            immediate
        )));
    }

    pub fn binary(&mut self, op: Vector, target: Reg, a: Reg, b: impl Into<Source>) {
        self.emit(with_source!(self, b, |b| Instruction::with3(
            op.code(self.isa),
            self.full(target),
            self.full(a),
            b
        )));
    }

    pub fn binary_constant(&mut self, op: Vector, target: Reg, a: Reg, b: u32) {
        let b = self.constant(b);
        self.binary(op, target, a, b);
    }

    /// Sets each lane to all ones or zero. Only the float comparison has a predicate.
    pub fn compare(
        &mut self,
        op: Vector,
        predicate: Option<x86::Predicate>,
        target: Reg,
        a: Reg,
        b: impl Into<Source>,
    ) {
        self.compare_for_blend(op, predicate, target, a, b);
        if self.isa == HostIsa::Avx512 {
            self.emit(Instruction::with2(
                Code::EVEX_Vpmovm2d_zmm_kr,
                self.full(target),
                Register::K1,
            ));
        }
    }

    /// Leaves the result where [`Self::blend_wanted`] finds it: with AVX-512, only in `k1`.
    pub fn compare_for_blend(
        &mut self,
        op: Vector,
        predicate: Option<x86::Predicate>,
        target: Reg,
        a: Reg,
        b: impl Into<Source>,
    ) {
        let (code, a) = (op.code(self.isa), self.full(a));
        let direct = if self.isa == HostIsa::Avx512 {
            Register::K1
        } else {
            self.full(target)
        };
        self.emit(with_source!(self, b, |b| match predicate {
            Some(predicate) => Instruction::with4(code, direct, a, b, predicate as u32),
            None => Instruction::with3(code, direct, a, b),
        }));
    }

    /// Chooses by the top bit of each lane of `mask`.
    pub fn blend(&mut self, target: Reg, mask: Reg, if_set: impl Into<Source>, if_clear: Reg) {
        if self.isa == HostIsa::Avx512 {
            self.want(mask, Some(mask));
        }
        self.blend_wanted(target, mask, if_set, if_clear);
    }

    /// The same, but with AVX-512 the mask is what `k1` holds.
    pub fn blend_wanted(
        &mut self,
        target: Reg,
        mask: Reg,
        if_set: impl Into<Source>,
        if_clear: Reg,
    ) {
        let (target, mask, if_clear) = (self.full(target), self.full(mask), self.full(if_clear));
        if self.isa == HostIsa::Avx2 {
            let code = Code::VEX_Vblendvps_ymm_ymm_ymmm256_ymm;
            return self.emit(with_source!(self, if_set, |if_set| Instruction::with4(
                code, target, if_clear, if_set, mask
            )));
        }
        let code = Code::EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32;
        let blend = with_source!(self, if_set, |if_set| Instruction::with3(
            code, target, if_clear, if_set
        ));
        self.emit(blend.map(|mut blend| {
            blend.set_op_mask(Register::K1);
            blend
        }));
    }

    /// Gathers the top bit of each lane in `eax`.
    pub fn top_bits(&mut self, source: Reg) {
        if self.isa == HostIsa::Avx2 {
            return self.emit(Instruction::with2(
                Code::VEX_Vmovmskps_r32_ymm,
                Register::EAX,
                self.full(source),
            ));
        }
        self.emit(Instruction::with2(
            Code::EVEX_Vpmovd2m_kr_zmm,
            Register::K1,
            self.full(source),
        ));
        self.emit(Instruction::with2(
            Code::VEX_Kmovw_r32_kr,
            Register::EAX,
            Register::K1,
        ));
    }

    /// Packs the low half of each lane into the lower half of `target`. Overwrites `scratch`.
    pub fn narrow(&mut self, target: Reg, source: Reg, scratch: Reg) {
        if self.isa == HostIsa::Avx512 {
            return self.emit(Instruction::with2(
                Code::EVEX_Vpmovdw_ymmm256_k1z_zmm,
                self.half(target),
                self.full(source),
            ));
        }
        self.binary_constant(x86::AND, target, source, u16::MAX.into());
        self.emit(Instruction::with3(
            Code::VEX_Vextracti128_xmmm128_ymm_imm8,
            self.half(scratch),
            self.full(target),
            1,
        ));
        self.emit(Instruction::with3(
            Code::VEX_Vpackusdw_xmm_xmm_xmmm128,
            self.half(target),
            self.half(target),
            self.half(scratch),
        ));
    }
}

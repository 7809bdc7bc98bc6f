//! Reads of uniforms, parameters and windows.

use iced_x86::{Code, Instruction, MemoryOperand, Register};
use russet_memory::Window;

use super::abi::{self, field};
use super::assembler::{Assembler, Jump, Reg};
use super::encodings as x86;
use super::registers::SCRATCH;
use crate::HostIsa;

/// Two cache lines, which is a slice of pixels of eight bytes.
const PREFETCH_BYTES: [i64; 2] = [2048, 2048 + 64];

pub fn uniform(index: u8) -> MemoryOperand {
    MemoryOperand::with_base_displ(abi::UNIFORMS, 4 * i64::from(index))
}

pub fn parameter(index: u16) -> MemoryOperand {
    MemoryOperand::with_base_displ(abi::PARAMETERS, 4 * i64::from(index))
}

pub fn look_up(asm: &mut Assembler, target: Reg, first: u16, index: Reg) {
    if asm.isa == HostIsa::Avx512 {
        return asm.binary(x86::LOOK_UP, target, index, parameter(first));
    }
    let ([low, high], half) = (SCRATCH, asm.slice_lanes() as u16);
    asm.binary(x86::LOOK_UP, low, index, parameter(first));
    asm.binary(x86::LOOK_UP, high, index, parameter(first + half));
    asm.unary_with(x86::SHL_BY, target, index, u32::BITS - 1 - half.ilog2());
    asm.blend(target, target, high, low);
}

/// With no `mask`, every lane reads.
pub fn gather(asm: &mut Assembler, target: Reg, window: u8, index: Reg, mask: Option<Reg>) {
    let [bounded, wanted] = SCRATCH;
    let of_window = |offset: usize| {
        let at = usize::from(window) * size_of::<Window>() + offset;
        MemoryOperand::with_base_displ(abi::POINTER, at as i64)
    };
    asm.emit(Instruction::with2(
        Code::Mov_r64_rm64,
        abi::POINTER,
        field!(windows),
    ));
    asm.unary(
        x86::BROADCAST,
        bounded,
        of_window(Window::LAST_INDEX_OFFSET),
    );
    asm.binary(x86::MIN_U, bounded, bounded, index);
    asm.emit(Instruction::with2(
        Code::Mov_r64_rm64,
        abi::POINTER,
        of_window(Window::FIRST_OFFSET),
    ));
    asm.want(wanted, mask);
    asm.binary(x86::XOR, target, target, target);
    // A gather takes as long for no lanes as for all.
    let skip = mask.map(|_| asm.jump_if_none_wanted(wanted));
    if mask.is_none() {
        prefetch(asm, bounded);
    }
    asm.gather(target, bounded, 4, wanted);
    if let Some(skip) = skip {
        asm.land(skip);
    }
}

/// Tiles are shaded in the order in which textures lie, so a pass over a whole image reads on from
/// the first lane's word. The host does not foresee that of a gather.
fn prefetch(asm: &mut Assembler, indices: Reg) {
    let [index, low] = abi::INDEX;
    asm.emit(Instruction::with2(
        Code::VEX_Vmovd_rm32_xmm,
        low,
        Register::XMM0 + u32::from(indices.0),
    ));
    for ahead in PREFETCH_BYTES {
        let line =
            MemoryOperand::with_base_index_scale_displ_size(abi::POINTER, index, 4, ahead, 1);
        asm.emit(Instruction::with1(Code::Prefetcht0_m8, line));
    }
}

/// A set of wanted lanes is a vector with AVX2. With AVX-512 it is `k1`, whatever `wanted` names.
impl Assembler {
    /// The lanes whose top bit is set in `mask`, or all.
    pub(super) fn want(&mut self, wanted: Reg, mask: Option<Reg>) {
        let k1 = Register::K1;
        match (self.isa, mask) {
            (HostIsa::Avx2, Some(mask)) => self.copy(wanted, mask),
            (HostIsa::Avx2, None) => self.binary(x86::EQUAL, wanted, wanted, wanted),
            (HostIsa::Avx512, Some(mask)) => self.emit(Instruction::with2(
                Code::EVEX_Vpmovd2m_kr_zmm,
                k1,
                self.full(mask),
            )),
            (HostIsa::Avx512, None) => self.emit(Instruction::with3(
                Code::VEX_Kxnorw_kr_kr_kr,
                k1,
                Register::K0,
                Register::K0,
            )),
        }
    }

    pub(super) fn jump_if_none_wanted(&mut self, wanted: Reg) -> Jump {
        let (code, set) = match self.isa {
            HostIsa::Avx2 => (Code::VEX_Vtestps_ymm_ymmm256, self.full(wanted)),
            HostIsa::Avx512 => (Code::VEX_Kortestw_kr_kr, Register::K1),
        };
        self.emit(Instruction::with2(code, set, set));
        self.jump(Code::Je_rel32_64)
    }

    /// Reads the words at `POINTER + scale * index` into the wanted lanes, and empties the set.
    pub(super) fn gather(&mut self, target: Reg, index: Reg, scale: u32, wanted: Reg) {
        let words = MemoryOperand::with_base_index_scale(abi::POINTER, self.full(index), scale);
        let target = self.full(target);
        self.emit(match self.isa {
            HostIsa::Avx2 => Instruction::with3(
                Code::VEX_Vpgatherdd_ymm_vm32y_ymm,
                target,
                words,
                self.full(wanted),
            ),
            HostIsa::Avx512 => {
                Instruction::with2(Code::EVEX_Vpgatherdd_zmm_k1_vm32z, target, words).map(
                    |mut gather| {
                        gather.set_op_mask(Register::K1);
                        gather
                    },
                )
            }
        });
    }
}

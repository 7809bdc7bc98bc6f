//! What Rust and generated code agree on.

use iced_x86::Register;
use russet_lanes::{LaneMask, Lanes, Uniforms};
use russet_memory::Window;

use crate::{Context, QUADS};

/// The code's arguments, as System V passes them.
pub const FRAME: Register = Register::RDI;
pub const ENVIRONMENT: Register = Register::RSI;
pub const ENTRY: Register = Register::RDX;

/// The rest of what the code uses. It may overwrite all but those in [`SAVED`].
pub const FIRST_LANE: Register = Register::RCX;
pub const FIRST_LANE_LOW: Register = Register::ECX;
pub const UNIFORMS: Register = Register::R10;
pub const CONSTANTS: Register = Register::R11;
pub const PARAMETERS: Register = Register::RBX;
/// Holds a pointer within one step.
pub const POINTER: Register = Register::RBP;
/// Holds an index within one step, in full and as 32 bits.
pub const INDEX: [Register; 2] = [Register::R12, Register::R12D];
pub const SAVED: [Register; 3] = [PARAMETERS, POINTER, INDEX[0]];
/// The coefficients of each quad in the slice.
pub const QUAD_POINTERS: [Register; 4] = [Register::RAX, Register::RDX, Register::R8, Register::R9];

/// MXCSR as Rust requires it: round to nearest, with all exceptions masked.
const RUST_FLOAT_MODE: u32 = 0x1f80;
const DENORMALS_ARE_ZERO: u32 = 1 << 6;
const FLUSH_TO_ZERO: u32 = 1 << 15;

pub type Entry = unsafe extern "sysv64" fn(
    frame: *mut Lanes,
    environment: *mut Environment,
    entry: *const u8,
) -> u32;

#[repr(C)]
pub struct Environment {
    pub quads: [*const [f32; 4]; QUADS],
    pub uniforms: *const Uniforms,
    pub constants: *const Lanes,
    pub parameters: *const u32,
    pub windows: *const Window<'static>,
    pub threadgroup: *const u8,
    /// Below 2^31, since gathers take signed offsets.
    pub threadgroup_bytes: u32,
    pub fuel: i64,
    pub interface_instructions: u64,
    pub threads: LaneMask,
    /// Slices from this lane on hold no thread, and are skipped.
    pub lane_end: u32,
    /// The lanes in which a branch's condition holds.
    pub taken: LaneMask,
    pub shader_float_mode: u32,
    pub rust_float_mode: u32,
}

impl Environment {
    #[inline]
    pub fn new(
        context: &Context,
        constants: &[Lanes],
        quads: [*const [f32; 4]; QUADS],
        threads: LaneMask,
    ) -> Self {
        Self {
            quads,
            uniforms: context.uniforms,
            parameters: context.resources.parameters.as_ptr(),
            windows: context.resources.windows.as_ptr().cast(),
            constants: constants.as_ptr(),
            threadgroup: std::ptr::null(),
            threadgroup_bytes: 0,
            fuel: 0,
            interface_instructions: 0,
            threads,
            lane_end: LaneMask::BITS - threads.leading_zeros(),
            taken: 0,
            shader_float_mode: RUST_FLOAT_MODE | DENORMALS_ARE_ZERO | FLUSH_TO_ZERO,
            rust_float_mode: RUST_FLOAT_MODE,
        }
    }

    /// Effects write this memory, so it is borrowed afresh for each call.
    #[inline]
    pub fn borrow_threadgroup(&mut self, memory: &[u8]) {
        self.threadgroup = memory.as_ptr();
        self.threadgroup_bytes = memory.len().min(i32::MAX as usize) as u32;
    }
}

/// A field of the [`Environment`], as an operand.
macro_rules! field {
    ($name:ident) => {
        iced_x86::MemoryOperand::with_base_displ(
            $crate::jit::abi::ENVIRONMENT,
            std::mem::offset_of!($crate::jit::abi::Environment, $name) as i64,
        )
    };
}

pub(super) use field;

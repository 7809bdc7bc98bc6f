//! The x86-64 JIT.
//!
//! Steps and branches become machine code, which takes each phase one slice of lanes at a time (8
//! with AVX2, 16 with AVX-512) with values in host registers. At nearly all effects it returns to
//! Rust.
//!
//! Invariant: generated code touches the frame, the uniforms, the parameters, the constants and the
//! coefficients at offsets fixed when it is made. It bounds any index from a shader before using it.

mod abi;
mod assembler;
mod code;
mod compile;
mod encodings;
mod registers;
mod resources;
mod select;
mod threadgroup;

use russet_lanes::{BlockId, Host, Lanes, Program, ResourceCounts, Trap};

use crate::effects::perform_all;
use crate::plan::Plan;
use crate::{Context, Group, HostIsa};
use abi::Environment;
use code::Code;
use compile::Pause;

pub struct Jit {
    code: Code,
    constants: Vec<Lanes>,
    /// The offset in the code of each block.
    entries: Vec<u32>,
    /// What the code's return values stand for.
    pauses: Vec<Pause>,
    /// As many coefficient registers as the program reads, all zero.
    no_coefficients: Vec<[f32; 4]>,
    frame_size: usize,
    resource_counts: ResourceCounts,
}

impl Jit {
    /// `None` if the host lacks the instructions or forbids executable memory.
    pub fn new(program: &Program, plan: &Plan, isa: HostIsa) -> Option<Self> {
        let compiled = compile::compile(plan, isa.is_available().then_some(isa)?).ok()?;
        Some(Self {
            code: Code::new(&compiled.code)?,
            constants: compiled.constants,
            entries: compiled.entries,
            pauses: compiled.pauses,
            no_coefficients: vec![[0.0; 4]; program.coefficient_count()],
            frame_size: plan.frame_size,
            resource_counts: program.resource_counts(),
        })
    }

    /// Runs from `first`; gives the block after a barrier, or `None` at the end.
    pub fn run(
        &self,
        plan: &Plan,
        first: BlockId,
        group: &mut Group,
        context: &mut Context,
        host: &mut dyn Host,
    ) -> Result<Option<BlockId>, Trap> {
        assert!(
            group.frame.len() >= self.frame_size,
            "the group was started with another program"
        );
        assert!(
            context.resources.holds(self.resource_counts),
            "the resources are another program's"
        );
        let needed = self.no_coefficients.len();
        let mut padded = Vec::new();
        let mut quads = [self.no_coefficients.as_ptr(); crate::QUADS];
        for (quad, &registers) in quads.iter_mut().zip(&context.coefficients.quads) {
            if registers.len() >= needed {
                *quad = registers.as_ptr();
            } else if !registers.is_empty() {
                padded.push([registers, &self.no_coefficients[registers.len()..]].concat());
                *quad = padded[padded.len() - 1].as_ptr();
            }
        }
        let threads = group.storage.threads;
        let mut environment = Environment::new(context, &self.constants, quads, threads);

        let mut entry = self.entries[first.index()];
        loop {
            environment.fuel = group.watchdog.fuel;
            environment.borrow_threadgroup(context.threadgroup);
            // SAFETY: the entry is one of this code's; the frame, the resources and each quad's
            // coefficients are as large as the plan needs, and the environment's other pointers
            // are borrowed above.
            let pause = unsafe {
                self.code
                    .call(group.frame.as_mut_ptr(), &mut environment, entry)
            };
            group.watchdog.fuel = environment.fuel;
            group.interface_instructions += std::mem::take(&mut environment.interface_instructions);
            entry = match self.pauses[pause as usize] {
                Pause::Stop => return Ok(None),
                Pause::Barrier(next) => return Ok(Some(next)),
                Pause::OutOfFuel { block, resume } => {
                    group
                        .watchdog
                        .check(context.time_limit)
                        .map_err(|cause| Trap {
                            at: plan.blocks[block].at,
                            cause,
                        })?;
                    resume
                }
                Pause::Effects {
                    block,
                    phase,
                    ref effects,
                    resume,
                } => {
                    perform_all(
                        plan.level,
                        &plan.blocks[block].phases[phase].effects[effects.clone()],
                        group,
                        context,
                        host,
                    )?;
                    let Some(resume) = resume else {
                        return Ok(None);
                    };
                    resume
                }
            };
        }
    }
}

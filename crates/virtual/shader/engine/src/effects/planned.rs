//! Performs the effects of a plan, on a group's frame.

use fearless_simd::{Level, Simd, dispatch};
use russet_lanes::{Host, LANES, Lanes, MAX_RESULTS, Operand, Trap, Uniforms};

use super::Effects;
use crate::plan::{PlannedEffect, Source};
use crate::{Context, Group};

/// What an effect can read: the uniforms, and the frame on both sides of its results.
#[derive(Clone, Copy)]
struct Operands<'a> {
    before: &'a [Lanes],
    after: &'a [Lanes],
    uniforms: &'a Uniforms,
    parameters: &'a [u32],
    /// The JIT does not compute lanes that hold no thread.
    first_thread: usize,
}

impl<'a> Operands<'a> {
    #[inline(always)]
    fn lanes(self, index: u32) -> &'a Lanes {
        match (index as usize).checked_sub(self.before.len()) {
            None => &self.before[index as usize],
            Some(beyond) => &self.after[beyond - MAX_RESULTS],
        }
    }

    #[inline(always)]
    fn get(self, source: Source) -> Operand<'a> {
        match source {
            Source::Frame(index) => Operand::Lanes(self.lanes(index)),
            Source::Common(index) => {
                Operand::Scalar(self.lanes(index).0[self.first_thread % LANES])
            }
            Source::Uniform(index) => Operand::Scalar(self.uniforms.word(index)),
            Source::Parameter(index) => Operand::Scalar(self.parameters[usize::from(index)]),
            Source::Constant(word) => Operand::Scalar(word),
        }
    }
}

pub fn perform_all(
    level: Level,
    effects: &[PlannedEffect],
    group: &mut Group,
    context: &mut Context,
    host: &mut dyn Host,
) -> Result<(), Trap> {
    dispatch!(level, simd => perform_each(simd, effects, group, context, host))
}

#[inline(always)]
fn perform_each<S: Simd>(
    simd: S,
    effects: &[PlannedEffect],
    group: &mut Group,
    context: &mut Context,
    host: &mut dyn Host,
) -> Result<(), Trap> {
    let (uniforms, parameters) = (context.uniforms, &*context.resources.parameters);
    let first_thread = group.storage.threads.trailing_zeros() as usize;
    for planned in effects {
        let first = planned.results as usize;
        let (before, rest) = group.frame.split_at_mut(first);
        let (results, after) = rest
            .split_first_chunk_mut()
            .expect("the plan sized the frame");
        let operands = Operands {
            before,
            after,
            uniforms,
            parameters,
            first_thread,
        };
        let mut effects = Effects {
            simd,
            storage: &mut group.storage,
            context,
            host,
            at: planned.at,
        };
        effects.perform(
            &planned.effect,
            planned.mask,
            #[inline(always)]
            |source| operands.get(source),
            results,
        )?;
    }
    Ok(())
}

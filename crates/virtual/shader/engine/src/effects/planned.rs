//! Performs the effects of a plan, on a group's frame.

use fearless_simd::{Level, Simd, dispatch};
use russet_lanes::{Host, MAX_RESULTS, Operand, Trap};

use super::Effects;
use crate::plan::{Place, PlannedEffect};
use crate::{Context, Group};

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
    let uniforms = context.uniforms;
    for planned in effects {
        let first = planned.results as usize;
        let (before, rest) = group.frame.split_at_mut(first);
        let (results, after) = rest
            .split_first_chunk_mut()
            .expect("the plan sized the frame");
        let (before, after) = (&*before, &*after);
        let operand = |place| match place {
            Place::Constant(word) => Operand::Scalar(word),
            Place::Uniform(index) => Operand::Scalar(uniforms.word(index)),
            Place::Frame(index) => Operand::Lanes(
                before
                    .get(index as usize)
                    .unwrap_or_else(|| &after[index as usize - first - MAX_RESULTS]),
            ),
        };
        let mut effects = Effects {
            simd,
            storage: &mut group.storage,
            context,
            host,
            at: planned.at,
        };
        effects.perform(&planned.effect, planned.mask, operand, results)?;
    }
    Ok(())
}

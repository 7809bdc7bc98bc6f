//! The slow, obvious engine that the others are compared with.

use fearless_simd::{Level, dispatch};
use russet_lanes::{
    Block, BlockId, Exit, Host, Lanes, MAX_RESULTS, Op, Operand, Program, Trap, Value, semantics,
};

use crate::effects::Effects;
use crate::{Context, Group};

/// Runs from `next`; gives the block after a barrier, or `None` at the end.
pub fn run(
    program: &Program,
    mut next: BlockId,
    group: &mut Group,
    context: &mut Context,
    host: &mut dyn Host,
) -> Result<Option<BlockId>, Trap> {
    let mut values = Vec::new();
    loop {
        let block = &program.blocks()[next.index()];
        group
            .watchdog
            .check(context.time_limit)
            .map_err(|cause| Trap {
                at: block.at,
                cause,
            })?;
        group.watchdog.fuel -= i64::from(block.instructions);
        group.interface_instructions += u64::from(block.interface_instructions);
        evaluate(block, &mut values, group, context, host)?;
        for &(slot, value) in &block.sets {
            group.frame[slot.index()] = values[value.index()];
        }
        next = match block.exit {
            Exit::Stop => return Ok(None),
            Exit::Barrier(next) => return Ok(Some(next)),
            Exit::Jump(next) => next,
            Exit::Branch {
                condition,
                any,
                none,
            } => {
                if values[condition.index()].to_mask() & group.storage.threads != 0 {
                    any
                } else {
                    none
                }
            }
        };
    }
}

fn evaluate(
    block: &Block,
    values: &mut Vec<Lanes>,
    group: &mut Group,
    context: &mut Context,
    host: &mut dyn Host,
) -> Result<(), Trap> {
    values.clear();
    // An effect's results follow it directly, so only the latest are needed.
    let mut results = [Lanes::ZERO; MAX_RESULTS];
    for &op in &block.ops {
        if let Op::Effect(index) = op {
            let site = &block.effects[index as usize];
            let operand = |value: Value| Operand::Lanes(&values[value.index()]);
            let (storage, at) = (&mut group.storage, site.at);
            dispatch!(Level::baseline(), simd => {
                let mut effects = Effects { simd, storage, context, host, at };
                effects.perform(&site.effect, site.mask, operand, &mut results)
            })?;
        }
        let get = |value: Value, lane: usize| values[value.index()].0[lane];
        let value = Lanes::from_fn(|lane| match op {
            Op::Constant(word) => word,
            Op::Uniform(index) => context.uniforms.word(index),
            Op::LaneIndex => lane as u32,
            Op::Get(slot) => group.frame[slot.index()].0[lane],
            Op::Unary(op, a) => semantics::unary(op, get(a, lane)),
            Op::Binary(op, a, b) => semantics::binary(op, get(a, lane), get(b, lane)),
            Op::Fma(a, b, c) => semantics::fma(get(a, lane), get(b, lane), get(c, lane)),
            Op::Select(a, b, c) => semantics::select(get(a, lane), get(b, lane), get(c, lane)),
            Op::QuadSwizzle(a, lanes) => get(a, lane - lane % 4 + usize::from(lanes[lane % 4])),
            Op::Coefficient { index, part } => {
                context.coefficients.get(lane, index.into())[usize::from(part)].to_bits()
            }
            Op::Interpolate { index, x, y } => semantics::interpolate(
                context.coefficients.get(lane, index.into()),
                get(x, lane),
                get(y, lane),
            ),
            Op::Parameter(index) => context.resources.parameters[usize::from(index)],
            Op::LookUp { first, index } => context.resources.look_up(first, get(index, lane)),
            Op::Gather {
                window,
                index,
                mask,
            } => context
                .resources
                .gather(window, get(index, lane), get(mask, lane)),
            Op::Effect(_) => 0,
            Op::Result { index, .. } => results[usize::from(index)].0[lane],
        });
        values.push(value);
    }
    Ok(())
}

//! The portable interpreter: one dispatch for each operation on all 32 lanes.

use russet_lanes::{Binary, BlockId, Exit, Host, Lanes, Op, Trap, Unary, Value, semantics};

use crate::effects::perform_all;
use crate::plan::{Place, Plan, Step, Work};
use crate::vectorised::vectorised;
use crate::{Context, Group};

/// Runs from `next`; gives the block after a barrier, or `None` at the end.
pub fn run(
    plan: &Plan,
    mut next: BlockId,
    group: &mut Group,
    context: &mut Context,
    host: &mut dyn Host,
) -> Result<Option<BlockId>, Trap> {
    loop {
        let block = &plan.blocks[next.index()];
        group
            .watchdog
            .check(context.time_limit)
            .map_err(|cause| Trap {
                at: block.at,
                cause,
            })?;
        group.watchdog.fuel -= i64::from(block.instructions);
        group.interface_instructions += u64::from(block.interface_instructions);
        for phase in &block.phases {
            run_steps(&phase.steps, &block.places, &mut group.frame, context);
            perform_all(plan.level, &phase.effects, group, context, host)?;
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
                let condition = read(block.places[condition.index()], &group.frame, context);
                if condition.to_mask() & group.storage.threads != 0 {
                    any
                } else {
                    none
                }
            }
        };
    }
}

#[inline(always)]
fn read(place: Place, frame: &[Lanes], context: &Context) -> Lanes {
    match place {
        Place::Constant(word) => Lanes::splat(word),
        Place::Uniform(index) => Lanes::splat(context.uniforms.word(index)),
        Place::Parameter(index) => Lanes::splat(context.resources.parameters[usize::from(index)]),
        Place::Frame(index) => frame[index as usize],
    }
}

/// Gives each operator a loop of its own, in which it is a constant.
macro_rules! specialise {
    ($op:ident: $type:ident { $($variant:ident)* }, $lane:ident => $word:expr) => {
        match $op {
            $($type::$variant => {
                let $op = $type::$variant;
                Lanes::from_fn(|$lane| $word)
            })*
        }
    };
}

vectorised! {
    fn run_steps(steps: &[Step], places: &[Place], frame: &mut [Lanes], context: &Context) {
        for step in steps {
            let get = |value: Value| read(places[value.index()], frame, context).0;
            frame[step.home as usize] = match step.work {
                Work::Copy(value) => Lanes(get(value)),
                Work::Compute(op) => compute(op, get, context),
            };
        }
    }
}

#[inline(always)]
fn compute(op: Op, get: impl Fn(Value) -> [u32; russet_lanes::LANES], context: &Context) -> Lanes {
    let coefficient = |lane, index: u16| context.coefficients.get(lane, index.into());
    match op {
        Op::Uniform(index) => Lanes::splat(context.uniforms.word(index)),
        Op::LaneIndex => Lanes::from_fn(|lane| lane as u32),
        Op::Unary(op, a) => {
            let a = get(a);
            specialise!(op: Unary {
                FNeg FAbs FSqrt FFloor FCeil FTrunc FRoundEven FSaturate F16ToF32 F32ToF16 RoundToF16
                I32ToF32 U32ToF32 F32ToI32 F32ToU32 CanonicalNan SpreadByte
            }, lane => semantics::unary(op, a[lane]))
        }
        Op::Binary(op, a, b) => {
            let (a, b) = (get(a), get(b));
            specialise!(op: Binary {
                Add Sub Mul MulHighU MulHighS And Or Xor AndNot Shl ShrU ShrS MinS MaxS MinU MaxU Eq LtS LtU
                PackHalves FAdd FSub FMul FDiv FAtLeast FAtMost FEq FLt FLe
            }, lane => semantics::binary(op, a[lane], b[lane]))
        }
        Op::Fma(a, b, c) => {
            let (a, b, c) = (get(a), get(b), get(c));
            Lanes::from_fn(|lane| semantics::fma(a[lane], b[lane], c[lane]))
        }
        Op::Select(a, b, c) => {
            let (a, b, c) = (get(a), get(b), get(c));
            Lanes::from_fn(|lane| semantics::select(a[lane], b[lane], c[lane]))
        }
        Op::QuadSwizzle(a, from) => {
            let a = get(a);
            Lanes::from_fn(|lane| a[lane & !3 | usize::from(from[lane % 4] % 4)])
        }
        Op::Coefficient { index, part } => {
            Lanes::from_fn(|lane| coefficient(lane, index)[usize::from(part % 4)].to_bits())
        }
        Op::Interpolate { index, x, y } => {
            let (x, y) = (get(x), get(y));
            Lanes::from_fn(|lane| {
                semantics::interpolate(coefficient(lane, index), x[lane], y[lane])
            })
        }
        Op::LookUp { first, index } => {
            let index = get(index);
            Lanes::from_fn(|lane| context.resources.look_up(first, index[lane]))
        }
        Op::Gather {
            window,
            index,
            mask,
        } => {
            let (index, mask) = (get(index), get(mask));
            Lanes::from_fn(|lane| context.resources.gather(window, index[lane], mask[lane]))
        }
        Op::Constant(_) | Op::Parameter(_) | Op::Get(_) | Op::Effect(_) | Op::Result { .. } => {
            unreachable!("these have places, not steps")
        }
    }
}

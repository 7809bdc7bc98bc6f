//! Sorts a block's operations into phases, with as few switches between steps and effects as the
//! dependencies allow. Effects keep their order.

use russet_lanes::{Block, Effect, EffectSite, Op, Value};

/// Bounds the results that wait in memory for the next phase.
const MAX_EFFECTS_PER_PHASE: usize = 16;

pub struct Schedule {
    /// Steps and effects in running order, each with its phase.
    pub order: Vec<(usize, Value)>,
    pub phase_count: usize,
}

pub fn for_each_effect_operand(site: &EffectSite, mut f: impl FnMut(Value)) {
    f(site.mask);
    site.effect.map(&mut f);
}

/// Whether uniforms change within the block, so that each read must happen in its turn.
pub fn stores_uniforms(block: &Block) -> bool {
    block
        .effects
        .iter()
        .any(|site| matches!(site.effect, Effect::StoreUniform { .. }))
}

pub fn schedule(block: &Block) -> Schedule {
    let mut phases = earliest_phases(block);
    let phase_count = 1 + block
        .ops
        .iter()
        .zip(&phases)
        .map(|(op, phase)| phase + usize::from(matches!(op, Op::Effect(_))))
        .max()
        .unwrap_or(0);
    delay_independent_steps(block, &mut phases, phase_count - 1);

    let pins_uniforms = stores_uniforms(block);
    let runs = |op: Op| match op {
        Op::Constant(_) | Op::Parameter(_) | Op::Get(_) | Op::Result { .. } => false,
        Op::Uniform(_) => pins_uniforms,
        _ => true,
    };
    let mut order: Vec<_> = (0..block.ops.len())
        .filter(|&index| runs(block.ops[index]))
        .map(|index| (phases[index], Value(index as u32)))
        .collect();
    order.sort_by_key(|&(phase, value)| (phase, matches!(block.ops[value.index()], Op::Effect(_))));
    Schedule { order, phase_count }
}

fn earliest_phases(block: &Block) -> Vec<usize> {
    let mut phases: Vec<usize> = Vec::with_capacity(block.ops.len());
    let (mut effect_phase, mut effects_in_phase) = (0, 0);
    let (mut uniforms_settled, mut last_uniform_read) = (0, 0);
    for &op in &block.ops {
        let mut phase = 0;
        op.for_each_operand(|value| phase = phase.max(phases[value.index()]));
        match op {
            Op::Result { .. } => phase += 1,
            Op::Uniform(_) => (phase, last_uniform_read) = (uniforms_settled, uniforms_settled),
            Op::Effect(site) => {
                let site = &block.effects[site as usize];
                let stores_uniform = matches!(site.effect, Effect::StoreUniform { .. });
                phase = effect_phase + usize::from(effects_in_phase == MAX_EFFECTS_PER_PHASE);
                for_each_effect_operand(site, |value| {
                    // An effect can read an earlier one's result with no step between.
                    let is_result = matches!(block.ops[value.index()], Op::Result { .. });
                    phase = phase.max(phases[value.index()] - usize::from(is_result));
                });
                if stores_uniform {
                    phase = phase.max(last_uniform_read);
                    uniforms_settled = phase + 1;
                }
                effects_in_phase = if phase == effect_phase {
                    effects_in_phase + 1
                } else {
                    1
                };
                effect_phase = phase;
            }
            _ => {}
        }
        phases.push(phase);
    }
    phases
}

/// Moves steps that wait for no effect to the phase of their first user, to keep them in registers.
fn delay_independent_steps(block: &Block, phases: &mut [usize], last_phase: usize) {
    let mut first_use = vec![last_phase; block.ops.len()];
    for (index, &op) in block.ops.iter().enumerate().rev() {
        if phases[index] == 0 && !matches!(op, Op::Effect(_) | Op::Uniform(_)) {
            phases[index] = first_use[index];
        }
        let note_use =
            |value: Value| first_use[value.index()] = first_use[value.index()].min(phases[index]);
        match op {
            Op::Effect(site) => for_each_effect_operand(&block.effects[site as usize], note_use),
            _ => op.for_each_operand(note_use),
        }
    }
}

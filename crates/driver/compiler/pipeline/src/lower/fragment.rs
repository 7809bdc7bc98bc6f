//! The frame around a fragment shader: sample shading, discard, the late tests and the colour writes.
//!
//! Invariant: a lane runs to the end even when discarded, and kills its samples only there. So
//! derivatives stay right, and the depth test has one place.

use std::collections::BTreeMap;
use std::mem::offset_of;

use russet_ir::{Builder, Machine, Op, Output, Shader, Slot, TextureMode, Value, Values};

use super::blend::{Sources, Target};
use super::fragment_inputs::Invocation;
use super::{is_side_effect, one, roots, take_outputs, write_if, writes_memory};
use crate::abi::RootTable;
use crate::tile::{TileLayout, color_format};
use crate::{Error, FragmentTraits, GraphicsState, Linkage};

fn needs_derivatives(shader: &Shader) -> bool {
    shader.iter().any(|(_, inst)| match inst.op {
        Op::Machine(Machine::Texture(texture)) => {
            matches!(
                texture.mode,
                TextureMode::Implicit | TextureMode::Bias | TextureMode::QueryLod
            )
        }
        Op::Machine(
            Machine::Derivative { .. } | Machine::Shuffle | Machine::Ballot | Machine::Subgroup(..),
        ) => true,
        _ => false,
    })
}

pub(crate) fn fragment(
    shader: &mut Shader,
    linkage: &Linkage,
    state: &GraphicsState,
) -> Result<FragmentTraits, Error> {
    let multisample = state.multisample;
    let all_samples = (1 << multisample.samples) - 1;
    let per_sample =
        multisample.samples > 1 && (multisample.sample_shading || shader.info.sample_shading);
    let masks_samples = multisample.sample_mask & all_samples != all_samples;
    let early_tests = shader.info.early_fragment_tests;
    let side_effects = writes_memory(shader);
    let needs_derivatives = needs_derivatives(shader);
    // A culled primitive is never tested, so its shader must run first.
    let kills_first = masks_samples || linkage.cull_distances > 0;

    let (invocation, alive, counter) = shader.prepend(|b| {
        let mut invocation = Invocation {
            linkage,
            multisample,
            sample: None,
            samples: b.constant(all_samples),
        };
        let unculled = b.not(invocation.is_culled(b));
        if early_tests && kills_first {
            let live = b.select(unculled, multisample.sample_mask & all_samples, 0);
            b.machine(
                Machine::WriteCoverage { test: true },
                &[invocation.samples, live],
            );
        }
        let counter = per_sample.then(|| b.variable(0));
        if let Some(counter) = counter {
            b.begin_loop();
            let sample = b.get(counter);
            b.break_if(b.uge(sample, multisample.samples));
            (invocation.sample, invocation.samples) = (Some(sample), b.ishl(1, sample));
        }
        (invocation, b.variable(unculled), counter)
    });

    let mut discards = false;
    shader.rewrite(|b, inst| {
        let is_helper = || b.or(b.not(b.get(alive)), b.ieq(invocation.coverage(b), 0));
        match inst.op {
            Op::Api(api) => invocation.input(b, &api, &inst.args).map(one),
            Op::Machine(Machine::Demote) => {
                discards = true;
                b.set(alive, b.and(b.get(alive), b.not(inst.args[0])));
                Some(Values::new())
            }
            Op::Machine(Machine::IsHelper) => Some(one(is_helper())),
            Op::Machine(machine) if is_side_effect(inst) => {
                Some(write_if(b, b.not(is_helper()), machine, &inst.args))
            }
            _ => None,
        }
    });

    let outputs = take_outputs(shader);
    let b = shader.builder();
    let alpha = outputs
        .get(&Output::Location(Slot {
            location: 0,
            component: 3,
        }))
        .filter(|_| multisample.alpha_to_coverage);
    let alpha_mask = alpha.map(|&alpha| {
        b.isub(
            b.ishl(
                1,
                b.f2u(b.ffma(b.fsat(alpha), multisample.samples as f32, 0.5)),
            ),
            1,
        )
    });
    let shader_mask = outputs.get(&Output::SampleMask).copied();
    let kills = discards || kills_first || alpha_mask.is_some() || shader_mask.is_some();
    let live = b.select(
        b.get(alive),
        b.iand(invocation.samples, multisample.sample_mask),
        0,
    );
    let live = alpha_mask
        .into_iter()
        .chain(shader_mask)
        .fold(live, |live, mask| b.iand(live, mask));

    let [depth, stencil] = [Output::Depth, Output::StencilReference]
        .map(|output| outputs.get(&output).copied().filter(|_| !early_tests));
    let writes_depth_or_stencil = depth.is_some() || stencil.is_some();
    if !early_tests && (kills || (side_effects && !writes_depth_or_stencil)) {
        b.machine(
            Machine::WriteCoverage {
                test: !writes_depth_or_stencil,
            },
            &[invocation.samples, live],
        );
    }
    if writes_depth_or_stencil {
        // The hardware bounds a written depth only to 0..=1.
        let bound = |index| roots::table_word(&b, offset_of!(RootTable, depth_range), index);
        let depth = depth.map(|depth| b.fclamp(depth, bound(0), bound(1)));
        let args: Values = [Some(live), depth, stencil].into_iter().flatten().collect();
        b.machine(
            Machine::WriteDepthStencil {
                depth: depth.is_some(),
                stencil: stencil.is_some(),
            },
            &args,
        );
    }
    let keeps_tile = write_colors(&b, &outputs, state, &invocation, live)?;
    if let Some(counter) = counter {
        b.set(counter, b.iadd(b.get(counter), 1));
        b.end_loop();
    }
    Ok(FragmentTraits {
        ordered: keeps_tile || kills || side_effects,
        tests_late: if early_tests {
            kills_first
        } else {
            kills || side_effects || writes_depth_or_stencil
        },
        writes_depth: depth.is_some(),
        needs_derivatives,
    })
}

/// Writes the `live` samples, and says whether anything that the tile held matters afterwards.
fn write_colors(
    b: &Builder,
    outputs: &BTreeMap<Output, Value>,
    state: &GraphicsState,
    invocation: &Invocation,
    live: Value,
) -> Result<bool, Error> {
    let mut layout = TileLayout {
        element_bytes: Default::default(),
        samples: state.multisample.samples,
    };
    let mut keeps_tile = false;
    for (index, color) in state
        .colors
        .iter()
        .enumerate()
        .filter(|(_, color)| color.format != ash::vk::Format::UNDEFINED)
    {
        let format = color_format(color.format)?;
        layout.element_bytes[index] = format.pixel.element_bytes() as u8;
        let target = Target::new(format, color, state.logic_op)?;
        let written = [0, 1, 2, 3].map(|component| {
            outputs.get(&Output::Location(Slot {
                location: index as u8,
                component,
            }))
        });
        if target.writes_nothing() || written.iter().all(Option::is_none) {
            keeps_tile = true;
            continue;
        }
        let complete = |values: [Option<&Value>; 4]| {
            let mut color = values.map(|value| value.copied().unwrap_or(b.constant(0)));
            if values[3].is_none()
                || (state.multisample.alpha_to_one && !format.pixel.number.is_integer())
            {
                color[3] = b.constant(format.pixel.number.one());
            }
            color
        };
        let second = [0, 1, 2, 3].map(|component| outputs.get(&Output::SecondColor(component)));
        let sources = Sources {
            first: complete(written),
            second: complete(second),
        };

        let (offset_words, count) = (layout.offset_words(index), layout.words(index));
        let write = |samples: Value| {
            let old = target.reads_tile().then(|| {
                b.machine(
                    Machine::LoadTile {
                        offset_words,
                        count,
                    },
                    &[samples],
                )
            });
            let mut args = target.combine(b, &sources, old.as_deref());
            args.insert(0, b.iand(samples, live));
            b.machine(
                Machine::StoreTile {
                    offset_words,
                    count,
                },
                &args,
            );
        };
        keeps_tile |= target.reads_tile();
        if target.reads_tile() && invocation.sample.is_none() {
            (0..layout.samples).for_each(|sample| write(b.constant(1u32 << sample)));
        } else {
            write(invocation.samples);
        }
    }
    Ok(keeps_tile)
}

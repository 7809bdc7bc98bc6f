//! Reads that a recipe writes into a program give the bits of the general path, on every engine.

use russet_engine::{Context, Engine, Executable, Group, HostIsa};
use russet_lanes::*;
use russet_layout::Wrap;
use russet_texture::{Options, Recipe};

use crate::bench::*;
use crate::random::*;

/// Refuses textures, so the program must read them by itself.
struct NoUnit;

impl Host for NoUnit {
    fn warn(&mut self, warning: Trap) {
        panic!("{warning:?}");
    }
}

/// A program that outputs the results of `read`, and the words of its inputs, by their number.
fn program(
    recipe: &Recipe,
    mask: LaneMask,
    read: &TextureRead<Operand>,
) -> Option<(Program, Vec<Lanes>)> {
    let (mut b, mut inputs) = (Builder::new(), Vec::new());
    let mut input = |lanes: Lanes| {
        inputs.push(lanes);
        b.input(SystemValue::ThreadInGrid(inputs.len() as u8 - 1))
    };
    let read = read.map(&mut |operand| input(operand.to_lanes()));
    let varying = input(Lanes::from_fn(|lane| (mask >> lane) << 31));
    let mask = if mask == LaneMask::MAX {
        b.constant(mask)
    } else {
        varying
    };
    let texel = b.masked_effect(Effect::Texture(Box::new(read)), mask);
    for (index, data) in (0..).zip(texel) {
        let index = b.constant(index);
        b.effect(Effect::StoreOutput { index, data });
    }
    let program = b.finish().expand(|b, _, site| match &site.effect {
        Effect::Texture(read) => recipe.expand(b, read, site.mask),
        _ => None,
    });
    let is_expanded = program.effects().count() == texel.len();
    is_expanded.then_some((program, inputs))
}

fn run(executable: &Executable, inputs: &[Lanes], context: &mut Context) -> [Lanes; 4] {
    let mut group = Group::default();
    group.start(executable, LaneMask::MAX, 0);
    for &(value, slot) in executable.program().inputs() {
        if let SystemValue::ThreadInGrid(number) = value {
            *group.input_mut(slot) = inputs[usize::from(number)];
        }
    }
    executable.run(&mut group, context, &mut NoUnit).unwrap();
    std::array::from_fn(|index| *group.output(index))
}

#[test]
fn recipes_give_the_bits_of_the_general_path() {
    let jits = HostIsa::ALL.into_iter().filter(|isa| isa.is_available());
    let mut backends = Vec::from_iter(jits.map(|isa| (Engine::Jit, Some(isa))));
    backends.extend([(Engine::Simd, None), (Engine::Reference, None)]);
    let mut compared = 0;
    for seed in 0..1000 {
        let noise = &mut Noise(seed);
        let bench = any_image(noise);
        let [mut unit, mut general] = [false, true].map(|portable| {
            bench.unit(Options {
                portable,
                ..Options::default()
            })
        });
        for _ in 0..20 {
            let mut sampler = any_sampler(noise);
            if !noise.one_in(8) {
                sampler.wrap = [(); 3]
                    .map(|()| noise.pick(&[Wrap::Repeat, Wrap::ClampToEdge, Wrap::ClampToBorder]));
            }
            bench.bind(&sampler);
            bench
                .space
                .write(SAMPLER + 8, &[(); 4].map(|()| noise.word()))
                .unwrap();
            with_any_read(noise, bench.texture.surface.dimension, |mask, read| {
                let mut resources = Resources::default();
                let recipe = unit.recipe(&Tables, &read.texture, &read.sampler, &mut resources);
                let Some((program, inputs)) =
                    recipe.and_then(|recipe| program(&recipe, mask, read))
                else {
                    return;
                };
                let mut expected = [Lanes::ZERO; 4];
                general.read(&Tables, mask, read, &mut expected).unwrap();
                let uniforms = Uniforms::default();
                let mut context = Context {
                    resources: &resources,
                    ..Context::new(&bench.space, &uniforms)
                };
                for &(engine, isa) in &backends {
                    let executable = Executable::new(program.clone(), engine, isa);
                    assert_eq!(executable.engine(), engine);
                    let got = run(&executable, &inputs, &mut context);
                    assert_same(&bench, &sampler, mask, read, &[got, expected]);
                }
                compared += 1;
            });
        }
    }
    assert!(compared > 3000, "recipes served only {compared} reads");
}

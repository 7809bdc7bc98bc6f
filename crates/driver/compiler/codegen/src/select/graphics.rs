//! Selects varyings, tile access, coverage and textures, and brackets a fragment program with the
//! turns that it takes at its pixel.

use russet_ir::{Machine, Op as IrOp, Sample, SamplePoint, Stage, SystemValue, Value};
use russet_isa::apple9::coverage_word::{self, AFFECTED_SHIFT, UNTESTED_SHIFT};

use super::facts::is_depth_test;
use super::{Selector, unsupported};
use crate::Error;
use crate::mir::{Domain, Inst, Op, Operand};

const SAMPLES: u32 = (1 << coverage_word::SAMPLES) - 1;
/// Where a depth and stencil write has its stencil reference, and a block store its tile offset.
const HIGH_HALF_SHIFT: u32 = coverage_word::STENCIL_SHIFT;
/// The word of a coefficient's plane that holds a flat input.
const FLAT_WORD: u32 = 2;
/// How many table entries the constant fields of a texture instruction reach.
const CONSTANT_TEXTURES: u32 = 256;
const CONSTANT_SAMPLERS: u32 = 32;

impl Selector<'_> {
    pub(super) fn graphics(&mut self, machine: Machine, value: Value) -> Result<(), Error> {
        let args = &self.shader[value].args;
        match machine {
            Machine::StoreVertexOutput(slot) => {
                self.with_registers(Op::StoreVertexOutput { slot }, value)
            }
            Machine::Iterate {
                coefficient,
                point: SamplePoint::Center,
            }
            | Machine::IterateAt { coefficient } => {
                self.with_registers(Op::Iterate { coefficient }, value)
            }
            Machine::PerspectiveMultiply { coefficient } => {
                self.with_registers(Op::Project { coefficient }, value)
            }
            Machine::InterpolationPosition { centroid } => {
                self.with_registers(Op::InterpolationPosition { centroid }, value);
            }
            Machine::LoadFlat { coefficient } => {
                let (plane, dest) = (self.program.fresh(3), self.result(value));
                self.emit(Op::LoadCoefficient { coefficient }, plane, &[]);
                self.emit(Op::Copy, dest, &[plane.word(FLAT_WORD)]);
            }
            Machine::System(SystemValue::Coverage) => {
                let (coverage, dest) = (self.coverage(), self.result(value));
                self.emit(Op::And, dest, &[coverage, Operand::immediate(SAMPLES)]);
            }
            Machine::LoadTile { offset_words, .. } => {
                let mask = self.sample_mask(args[0]);
                for (component, dest) in self.result_words(value) {
                    let word = offset_words + component as u8;
                    self.emit(Op::LoadTile { word }, dest, &[mask]);
                }
            }
            Machine::LoadTileAt {
                offset_words: word,
                sample_mask,
            } => {
                self.with_registers(Op::LoadTileAt { word, sample_mask }, value);
            }
            Machine::StoreTile { offset_words, .. } => {
                let mask = self.sample_mask(args[0]);
                for (word, &data) in (offset_words..).zip(&args[1..]) {
                    let data = self.register(data);
                    self.emit_effect(Op::StoreTile { word }, &[mask, data]);
                }
            }
            Machine::WriteCoverage { test } => {
                let control = self.coverage_word(args[0], args[1]);
                self.emit_effect(Op::WriteCoverage { test }, &[control]);
            }
            Machine::WriteDepthStencil { depth, stencil } => {
                self.depth_stencil(depth, stencil, args)
            }
            Machine::Sample(sample) => self.sample(sample, value),
            Machine::StoreImage { float } => self.store_image(float, args),
            Machine::StoreBlock {
                image,
                format,
                layered,
                multisampled,
            } => {
                let offset = self.in_high_half(args[3]);
                let third = match (layered, multisampled) {
                    (true, _) => self.register(args[2]),
                    (false, true) => self.in_register(Operand::immediate(0)),
                    (false, false) => offset,
                };
                let sources = [
                    self.register(args[0]),
                    self.register(args[1]),
                    third,
                    offset,
                ];
                self.emit_effect(
                    Op::StoreBlock {
                        image,
                        format,
                        layered,
                        multisampled,
                    },
                    &sources,
                );
            }
            _ => return Err(unsupported(IrOp::Machine(machine))),
        }
        // Releasing ends the fragment's tests, so those in a loop release once, after it.
        if is_depth_test(machine) && !self.is_in_loop() {
            self.emit_effect(Op::Release(Domain::DepthStencil), &[]);
        }
        Ok(())
    }

    /// The turns that last for the whole of a fragment program.
    fn turns(&self) -> [Option<Domain>; 2] {
        let pixels = self.facts.pixels;
        let outer = [
            (pixels.stores_images, Domain::Images),
            (pixels.reads_neighbours, Domain::Neighbours),
            (
                pixels.samples_or_tests || pixels.reads_tile || pixels.writes_tile,
                Domain::Pixels,
            ),
        ];
        let inner = [
            (pixels.writes_tile, Domain::ColorWrites),
            (pixels.reads_tile, Domain::ColorReads),
        ];
        let is_fragment = self.shader.info.stage == Stage::Fragment;
        let first = |domains: &[(bool, Domain)]| {
            let needed = domains.iter().find(|(needed, _)| *needed && is_fragment);
            needed.map(|&(_, domain)| domain)
        };
        [
            first(&outer),
            first(&inner).filter(|_| !pixels.reads_neighbours),
        ]
    }

    pub(super) fn enter_fragment(&mut self) {
        for domain in self.turns().into_iter().flatten() {
            self.emit_effect(Op::Acquire(domain), &[]);
        }
        if let Some(dest) = self.coverage {
            self.emit(Op::System(SystemValue::Coverage), dest, &[]);
        }
    }

    pub(super) fn leave_fragment(&mut self) {
        let [_, color] = self.turns();
        let neighbours = self.facts.pixels.reads_neighbours;
        if let Some(domain) = neighbours.then_some(Domain::Neighbours).or(color) {
            self.emit_effect(Op::Release(domain), &[]);
        }
    }

    fn coverage(&mut self) -> Operand {
        *self.coverage.get_or_insert_with(|| self.program.fresh(1))
    }

    fn sample_mask(&mut self, mask: Value) -> Operand {
        match self.constant(mask) {
            Some(1) => Operand::immediate(1),
            _ => self.register(mask),
        }
    }

    fn in_high_half(&mut self, value: Value) -> Operand {
        match self.constant(value) {
            Some(bits) => self.in_register(Operand::immediate(bits << HIGH_HALF_SHIFT)),
            None => {
                let sources = [self.source(value), Operand::immediate(HIGH_HALF_SHIFT)];
                self.compute(Op::ShiftLeft, &sources)
            }
        }
    }

    fn coverage_word(&mut self, affected: Value, live: Value) -> Operand {
        let coverage = self.coverage();
        let covered = self.compute(Op::And, &[coverage, Operand::immediate(SAMPLES)]);
        let [affected, live] = [affected, live].map(|mask| match self.constant(mask) {
            Some(bits) if bits & SAMPLES == SAMPLES => covered,
            _ => {
                let mask = self.integer(mask);
                self.compute(Op::And, &[covered, mask])
            }
        });
        let step = Operand::immediate(1 << (AFFECTED_SHIFT - UNTESTED_SHIFT));
        let raised = self.compute(
            Op::ShiftLeft,
            &[affected, Operand::immediate(UNTESTED_SHIFT)],
        );
        let untested = self.compute(Op::And, &[raised, coverage]);
        let upper = self.compute(Op::IMad, &[raised, step, untested]);
        self.compute(Op::Or, &[upper, live])
    }

    fn depth_stencil(&mut self, depth: bool, stencil: bool, args: &[Value]) {
        let mut control = self.coverage_word(args[0], args[0]);
        if stencil {
            let reference = self.in_high_half(args[args.len() - 1]);
            control = self.compute(Op::Or, &[control, reference]);
        }
        let mut inst = Inst::new(Op::WriteDepthStencil { depth, stencil }, None, &[control]);
        inst.sources.extend(depth.then(|| self.register(args[1])));
        self.program.insts.push(inst);
    }

    fn sample(&mut self, sample: Sample, value: Value) {
        let args = &self.shader[value].args;
        let constant = |arg, limit| {
            self.constant(arg)
                .filter(|&index| index < limit)
                .map(Operand::immediate)
        };
        // A sampler in a register needs the texture in one too.
        let sampler = constant(args[1], CONSTANT_SAMPLERS);
        let texture = sampler.and(constant(args[0], CONSTANT_TEXTURES));
        let components = self.facts.components(value);
        let mut inst = Inst::new(
            Op::Sample { sample, components },
            Some(self.result(value)),
            &[],
        );
        for (position, &arg) in args.iter().enumerate() {
            let constant = [texture, sampler].get(position).copied().flatten();
            inst.sources
                .push(constant.unwrap_or_else(|| self.register(arg)));
        }
        self.program.insts.push(inst);
    }

    fn store_image(&mut self, float: bool, args: &[Value]) {
        let (image, index) = (self.program.fresh(2), self.anywhere(args[0]));
        self.emit(Op::Copy, image.word(0), &[index]);
        self.emit(Op::Copy, image.word(1), &[Operand::immediate(0)]);
        let zero = self.in_register(Operand::immediate(0));
        let [x, y, r, g, b, a] = std::array::from_fn(|i| self.register(args[1 + i]));
        self.emit_effect(
            Op::StoreImage { float },
            &[image, x, y, r, g, zero, zero, b, a],
        );
    }
}

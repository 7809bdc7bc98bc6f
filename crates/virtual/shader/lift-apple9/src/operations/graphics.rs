//! Varyings, tile memory, coverage and depth.

use russet_isa::File;
use russet_isa::apple9::{DepthPlanes, Field, Instruction, Op, coverage_word};
use russet_lanes::{Binary, Effect, Stage, TileAccess};
use russet_lift::{CENTRE_POSITION, element};

use super::{Lifter, Outcome, named};

impl Lifter {
    pub(super) fn store_varying(&mut self, i: &Instruction) -> Outcome {
        self.require(Stage::Vertex, "vertex outputs")?;
        let (index, data) = (
            self.b.constant(i.get(Field::Output) as u32),
            self.bits(i.operand(0)),
        );
        self.b.effect(Effect::StoreOutput { index, data });
        Ok(())
    }

    /// No source gives the layout of a position; programs only pass it on, so the model picks one.
    pub(super) fn interpolation(&mut self, i: &Instruction) -> Outcome {
        self.require(Stage::Fragment, "varyings")?;
        let (result, source) = (i.operand(0), self.bits(i.operand(1)));
        let value = match i.op() {
            Op::LoadCoefficient => {
                let [a, b, c] = self.b.coefficients(source);
                self.write(element(result, 1), b);
                self.write(element(result, 2), c);
                a
            }
            Op::Iterate => {
                let position = match i.operand(2).file {
                    File::None => self.b.constant(CENTRE_POSITION),
                    _ => self.bits(i.operand(2)),
                };
                let [x, y] = self.point_in_tile(position);
                self.b.interpolate(source, x, y)
            }
            _ => {
                let low_bits = self.extract(source, 0, coverage_word::SAMPLES);
                if i.flag(Field::Sample) {
                    self.sample_position(low_bits)
                } else {
                    self.centroid(low_bits)
                }
            }
        };
        self.write(result, value);
        Ok(())
    }

    pub(super) fn tile_access(&mut self, i: &Instruction) {
        let place = i.operand(2);
        let access = TileAccess {
            word: i.get(Field::Offset) as u8,
            samples: self.bits(i.operand(1)),
            pixel: (place.file == File::Register)
                .then(|| [self.bits(place.low()), self.bits(place.high())]),
        };
        if i.op() == Op::TileLoad {
            let [word, ..] = self.b.effect(Effect::TileLoad(access));
            self.write(i.operand(0), word);
        } else {
            let data = self.bits(i.operand(0));
            self.b.effect(Effect::TileStore {
                access,
                data,
                bits: u32::MAX,
            });
        }
    }

    pub(super) fn test_samples(&mut self, i: &Instruction) -> Outcome {
        use coverage_word::*;
        self.require(Stage::Fragment, "coverage")?;
        let control = self.bits(i.operand(0));
        let [live, affected] =
            [LIVE_SHIFT, AFFECTED_SHIFT].map(|shift| self.extract(control, shift, SAMPLES));
        let effect = if i.op() == Op::DepthStore {
            let planes: DepthPlanes = named(i, Field::Planes)?;
            Effect::DepthStencil {
                samples: self.b.binary(Binary::And, affected, live),
                depth: (planes != DepthPlanes::Stencil)
                    .then(|| self.bits(element(i.operand(0), 1))),
                stencil: (planes != DepthPlanes::Depth)
                    .then(|| self.extract(control, STENCIL_SHIFT, 8)),
            }
        } else if self.is_testing {
            Effect::Coverage {
                target: affected,
                live,
            }
        } else {
            Effect::Coverage {
                target: self.b.binary(Binary::AndNot, affected, live),
                live: self.b.constant(0),
            }
        };
        self.b.effect(effect);
        Ok(())
    }
}

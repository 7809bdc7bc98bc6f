//! Special registers.

use russet_isa::g13::{Field, Instruction, Special};
use russet_lanes::{Binary, Cause, Stage, SystemValue, Value};

use crate::lifter::{COVERAGE, Lifter, Outcome, named};

/// The input behind a special register, for those that are one.
fn input(special: Special, stage: Stage) -> Option<SystemValue> {
    use Special::*;
    // The three registers of a vector start at a multiple of four.
    let axis = special as u8 % 4;
    Some(match (special, stage) {
        (GlobalX | GlobalY, Stage::Fragment) => SystemValue::Pixel(axis),
        (LocalX | LocalY, Stage::Fragment) => SystemValue::PixelInTile(axis),
        (GlobalZ | GroupZ, Stage::Fragment) => SystemValue::Layer,
        (GlobalX | GlobalY | GlobalZ, _) => SystemValue::ThreadInGrid(axis),
        (LocalX | LocalY | LocalZ, _) => SystemValue::ThreadInGroup(axis),
        (GroupX | GroupY | GroupZ, _) => SystemValue::GroupInGrid(axis),
        (GroupSizeX | GroupSizeY | GroupSizeZ, _) => SystemValue::GroupSize(axis),
        (LaunchGroupSizeX | LaunchGroupSizeY | LaunchGroupSizeZ, _) => SystemValue::GroupSize(axis),
        (LocalIndex, _) => SystemValue::ThreadIndexInGroup,
        (SimdIndex, _) => SystemValue::SimdIndexInGroup,
        (Core, _) => SystemValue::CoreId,
        (BackFacing, _) => SystemValue::BackFacing,
        (InputCoverage, _) => SystemValue::CoverageMask,
        _ => return None,
    })
}

impl Lifter<'_> {
    pub fn read_special(&mut self, i: &Instruction) -> Outcome {
        let value = self.special(named(i, Field::Special)?)?;
        self.write(i.operand(0), value);
        Ok(())
    }

    fn special(&mut self, special: Special) -> Outcome<Value> {
        if let Some(input) = input(special, self.stage) {
            return Ok(self.b.input(input));
        }
        Ok(match special {
            Special::Lane => self.b.lane_index(),
            Special::ActiveBelowInQuad => self.count_active(true, true),
            Special::ActiveInQuad => self.count_active(true, false),
            Special::ActiveBelow => self.count_active(false, true),
            Special::Active => self.count_active(false, false),
            Special::Coverage => self.b.read(COVERAGE),
            Special::IsLive if self.stage == Stage::Fragment => {
                let coverage = self.b.read(COVERAGE);
                self.b.binary_constant(Binary::MinU, coverage, 1)
            }
            Special::IsLive => self.b.constant(1),
            Special::SamplesLog2 => {
                // Half of 1, 2 or 4 is its logarithm.
                let samples = self.b.input(SystemValue::SampleCount);
                self.b.binary_constant(Binary::ShrU, samples, 1)
            }
            _ => {
                return Err(Cause::rule(
                    "reads a special register that the model does not have",
                ));
            }
        })
    }
}

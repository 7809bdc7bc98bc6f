//! Selects shuffles.
//!
//! One instruction is known to work only when the lanes of a quad agree on the quad that they
//! read from. Apple's compiler does any other shuffle in four steps, one for each lane of a quad.

use russet_ir::{Alu, Machine, Op as IrOp, SUBGROUP_SIZE, SystemValue, Value};

use super::Selector;
use crate::mir::{Number, Op, Operand, QUAD_LANES, Relation, Route, Test};

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, value: Value) {
        let args = &self.shader[value].args;
        let (dest, data) = (self.result(value), self.register(args[0]));
        let is_own = |lane: Value| {
            self.shader[lane].op == IrOp::Machine(Machine::System(SystemValue::LaneInSubgroup))
        };
        let operands = |alu, value| {
            self.made_by(alu, value)
                .map(|args| self.constant_last(args[0], args[1]))
        };
        // A constant is kept within the group below, so the mask that does so is not needed.
        let mirrored = match operands(Alu::And, args[1]) {
            Some((lane, mask)) if self.constant(mask) == Some(SUBGROUP_SIZE - 1) => {
                operands(Alu::Xor, lane).filter(|&(_, mask)| self.constant(mask).is_some())
            }
            _ => operands(Alu::Xor, args[1]),
        };
        let (route, lane) = match mirrored {
            Some((own, mask)) if is_own(own) => (Route::Xor, mask),
            _ => (Route::Lane, args[1]),
        };
        let lane = match self.constant(lane) {
            Some(lane) => Operand::immediate(lane % SUBGROUP_SIZE),
            None if self.facts.of(lane).invariant => self.register(lane),
            None => return self.shuffle_in_steps(dest, data, args[1]),
        };
        self.emit(Op::Shuffle(route), dest, &[data, lane]);
    }

    fn shuffle_in_steps(&mut self, dest: Operand, data: Operand, lanes: Value) {
        let lanes = self.register(lanes);
        let own = self.compute(Op::System(SystemValue::LaneInSubgroup), &[]);
        let place = self.compute(
            Op::And,
            &[own, Operand::immediate(u32::from(QUAD_LANES) - 1)],
        );
        let is_turn = Op::Select(Test {
            number: Number::Signed,
            relation: Relation::Equal,
            inverted: false,
        });
        let mut result = None;
        for turn in (0..QUAD_LANES.into()).map(Operand::immediate) {
            let lane = self.compute(Op::Shuffle(Route::InQuad), &[lanes, turn]);
            let read = self.compute(Op::Shuffle(Route::Lane), &[data, lane]);
            result = Some(result.map_or(read, |other| {
                self.compute(is_turn, &[place, turn, read, other])
            }));
        }
        self.emit(Op::Copy, dest, result.as_slice());
    }
}

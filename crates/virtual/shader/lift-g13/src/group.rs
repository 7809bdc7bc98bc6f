//! Operations across the lanes of a group or of a quad.

use russet_isa::g13::{Field, Instruction, Op, Pattern, Reduction};
use russet_lift::{Reduction as Combine, Shuffle};

use crate::lifter::{Lifter, Outcome, named};

impl Lifter<'_> {
    pub fn ballot(&mut self, i: &Instruction) -> Outcome {
        let holds = self.compare(i, 1)?;
        let votes = self.votes(holds, i.flag(Field::Quad));
        self.write(i.operand(0), votes);
        Ok(())
    }

    pub fn reduce(&mut self, i: &Instruction) -> Outcome {
        let combine = match named(i, Field::Reduction)? {
            Reduction::And => Combine::And,
            Reduction::Or => Combine::Or,
            Reduction::Xor => Combine::Xor,
            Reduction::Add => Combine::Add,
            Reduction::SignedMin => Combine::SignedMin,
            Reduction::SignedMax => Combine::SignedMax,
            Reduction::UnsignedMin => Combine::UnsignedMin,
            Reduction::UnsignedMax => Combine::UnsignedMax,
            Reduction::FloatAdd => Combine::FloatAdd,
            Reduction::FloatMultiply => Combine::FloatMultiply,
            Reduction::FloatMin => Combine::FloatMin,
            Reduction::FloatMax => Combine::FloatMax,
        };
        self.reduce_to(
            i.operand(0),
            i.operand(1),
            combine,
            i.flag(Field::Quad),
            i.op() == Op::Prefix,
        );
        Ok(())
    }

    pub fn shuffle(&mut self, i: &Instruction) -> Outcome {
        let pattern = match named(i, Field::Pattern)? {
            Pattern::Index => Shuffle::Index,
            Pattern::Xor => Shuffle::Xor,
            Pattern::Up => Shuffle::Up,
            Pattern::Down => Shuffle::Down,
        };
        let value = self.bits_in_all_lanes(i.operand(1));
        let shuffled = self.shuffled(
            value,
            i.operand(2),
            pattern,
            i.flag(Field::Quad),
            i.flag(Field::Rotate),
        );
        self.write(i.operand(0), shuffled);
        Ok(())
    }
}

//! The text form of a shader, for people and for snapshot tests.

use std::fmt::{self, Display, Formatter};

use crate::{Op, Shader, Type, Value};

impl Display for Shader {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        // Numbering by position keeps the text independent of the arena's history.
        let mut numbers = vec![None; self.value_count()];
        let results = self.iter().filter(|(_, inst)| inst.ty != Type::Void);
        for (number, (value, _)) in results.enumerate() {
            numbers[value.index()] = Some(number);
        }
        let mut depth = 0usize;
        for (value, inst) in self.iter() {
            if matches!(inst.op, Op::Else | Op::EndIf | Op::EndLoop) {
                depth = depth.saturating_sub(1);
            }
            write!(f, "{:1$}", "", 2 * depth)?;
            if let Some(number) = numbers[value.index()] {
                write!(f, "%{number} = ")?;
            }
            write!(f, "{}{}", if inst.exact { "exact " } else { "" }, inst.op)?;
            for (position, &arg) in inst.args.iter().enumerate() {
                f.write_str(if position == 0 { " " } else { ", " })?;
                match numbers[arg.index()] {
                    Some(number) => write!(f, "%{number}")?,
                    None => self.write_leaf(f, arg)?,
                }
            }
            writeln!(f)?;
            depth += usize::from(matches!(inst.op, Op::If | Op::Else | Op::Loop));
        }
        Ok(())
    }
}

impl Shader {
    fn write_leaf(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        match self[value].op {
            Op::Const(bits) if self[value].ty == Type::Bool => write!(f, "{}", bits != 0),
            op if op.is_leaf() => write!(f, "{op}"),
            op => write!(f, "<removed {op}>"),
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            // Words have no type, so a constant is shown in the way that it was most likely meant.
            Self::Const(bits) => match (bits.cast_signed(), f32::from_bits(bits)) {
                (small @ -0xffff..=0xffff, _) => write!(f, "{small}"),
                (_, float) if (1e-6..1e7).contains(&float.abs()) => write!(f, "{float:?}"),
                _ => write!(f, "{bits:#x}"),
            },
            Self::Undefined => f.write_str("undefined"),
            Self::Alu(alu) => f.write_str(alu.name()),
            Self::Api(api) => write!(f, "{api:?}"),
            Self::Machine(machine) => write!(f, "{machine:?}"),
            Self::Extract(component) => write!(f, "extract.{component}"),
            Self::LoadVariable(variable) => write!(f, "get v{}", variable.index()),
            Self::StoreVariable(variable) => write!(f, "set v{}", variable.index()),
            Self::If => f.write_str("if"),
            Self::Else => f.write_str("else"),
            Self::EndIf => f.write_str("end_if"),
            Self::Loop => f.write_str("loop"),
            Self::BreakIf => f.write_str("break_if"),
            Self::EndLoop => f.write_str("end_loop"),
            Self::Phi => f.write_str("phi"),
        }
    }
}

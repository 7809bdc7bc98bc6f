//! The operations, their result types and what the optimiser may assume about them.

use crate::{Alu, Api, Machine, Variable};

/// The type of an instruction's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Bool,
    /// 32 bits, read as a float or an integer by each operation.
    Word,
    /// Two or more words. Only [`Op::Extract`] reads a tuple.
    Tuple(u8),
}

impl Type {
    /// The type that holds `count` words.
    pub fn words(count: u8) -> Self {
        match count {
            0 => Self::Void,
            1 => Self::Word,
            _ => Self::Tuple(count),
        }
    }
}

/// What an instruction depends on and changes, from the most to the least freedom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// A cheap function of its arguments, safe to run for lanes that did not ask for it.
    Pure,
    /// Gives the same result each time, but may fault or is costly: shared, never speculated.
    Stable,
    /// Reads something that changes, such as memory or the set of active lanes.
    Volatile,
    /// Changes something: never removed or reordered.
    Write,
}

/// An operation. Brackets list the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A word, or a Boolean as 0 or 1. Never in the body.
    Const(u32),
    /// Any value will do. Never in the body.
    Undefined,
    Alu(Alu),
    Api(Api),
    Machine(Machine),
    /// `[tuple]`: one word of it. Lies in the same block as the tuple, directly after it.
    Extract(u8),
    /// `[index]`. Gone after optimisation.
    LoadVariable(Variable),
    /// `[index, value]`. Gone after optimisation.
    StoreVariable(Variable),
    /// `[condition]`. Always matched by one `Else` and one `EndIf`; either arm may be empty.
    If,
    Else,
    EndIf,
    /// Repeats until every lane has left through a `BreakIf`.
    Loop,
    /// `[condition]`: lanes for which it holds leave the innermost loop, from any depth of `If`.
    BreakIf,
    EndLoop,
    /// Joins values. Phis directly follow a marker and are assigned all at once:
    /// after `EndIf` `[then, else]`; after `Loop` `[on entry, at the end of the body]`;
    /// after `EndLoop` one argument for each of the loop's `BreakIf`s, in program order.
    Phi,
}

impl Op {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Const(_) | Self::Undefined | Self::Alu(_) | Self::Extract(_) => Effect::Pure,
            Self::Api(api) => api.effect(),
            Self::Machine(machine) => machine.effect(),
            Self::LoadVariable(_) | Self::Phi => Effect::Volatile,
            _ => Effect::Write,
        }
    }

    /// Whether this is a constant or an undefined value, which need no place in the body.
    pub fn is_leaf(&self) -> bool {
        matches!(self, Self::Const(_) | Self::Undefined)
    }

    /// Whether this is a control-flow marker.
    pub fn is_control(&self) -> bool {
        matches!(
            self,
            Self::If | Self::Else | Self::EndIf | Self::Loop | Self::BreakIf | Self::EndLoop
        )
    }
}

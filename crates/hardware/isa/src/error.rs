//! Why bytes are no instruction, or an instruction has no bytes.

use crate::Operand;

/// Bytes that do not decode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("unknown instruction starting {:02x} {:02x} {:02x} {:02x}", .0[0], .0[1], .0[2], .0[3])]
    Unknown([u8; 4]),
}

/// An instruction that no form can hold. The cause is that of the form that came closest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("`{op}` has no form with enough evidence")]
    NoForm { op: &'static str },
    #[error("`{op}` takes {expected} operands, not {found}")]
    OperandCount {
        op: &'static str,
        expected: usize,
        found: usize,
    },
    #[error("`{op}` cannot take `{operand}` as operand {}", index + 1)]
    Operand {
        op: &'static str,
        index: usize,
        operand: Operand,
    },
    #[error("`{op}` cannot hold {field}={value} with these operands")]
    Field {
        op: &'static str,
        field: &'static str,
        value: i64,
    },
    #[error("`{op}` has more operands or fields than any instruction")]
    Overfull { op: &'static str },
}

impl EncodeError {
    /// How far encoding got, to pick the most telling error among forms.
    pub(crate) fn progress(&self) -> usize {
        match *self {
            Self::NoForm { .. } => 0,
            Self::OperandCount { .. } => 1,
            Self::Operand { index, .. } => 2 + index,
            Self::Field { .. } | Self::Overfull { .. } => usize::MAX,
        }
    }
}

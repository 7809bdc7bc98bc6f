//! Why a module cannot be read.

use std::fmt::{self, Debug, Display, Formatter};

use crate::EntryPoint;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("malformed SPIR-V: {0}")]
    Malformed(&'static str),
    #[error("malformed SPIR-V: %{id} is not {expected}")]
    WrongId { id: u32, expected: &'static str },
    #[error("unsupported SPIR-V: {0}")]
    Unsupported(String),
    #[error("the SPIR-V exceeds the limit of {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("the SPIR-V has no {:?} entry point named {:?}", .0.stage, .0.name)]
    NoEntryPoint(EntryPoint),
}

/// A problem, and where in the module it is.
#[derive(Debug)]
pub struct Error(Box<(Problem, Option<(spirv::Op, usize)>)>);

impl Error {
    pub fn problem(&self) -> &Problem {
        &self.0.0
    }

    /// Blames an instruction, unless one within it is blamed already.
    pub(crate) fn at(mut self, op: spirv::Op, word_offset: usize) -> Self {
        self.0.1.get_or_insert((op, word_offset));
        self
    }
}

impl From<Problem> for Error {
    #[cold]
    fn from(problem: Problem) -> Self {
        Self(Box::new((problem, None)))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.problem())?;
        match self.0.1 {
            Some((op, word_offset)) => write!(f, " (Op{op:?} at word {word_offset})"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

pub(crate) fn malformed<T>(what: &'static str) -> Result<T> {
    Err(Problem::Malformed(what).into())
}

pub(crate) fn wrong_id<T>(id: u32, expected: &'static str) -> Result<T> {
    Err(Problem::WrongId { id, expected }.into())
}

pub(crate) fn unsupported<T>(what: &str, which: impl Debug) -> Result<T> {
    Err(Problem::Unsupported(format!("{what} {which:?}")).into())
}

pub(crate) fn within(amount: usize, limit: usize, what: &'static str) -> Result<()> {
    if amount <= limit {
        Ok(())
    } else {
        Err(Problem::TooLarge { what, limit }.into())
    }
}

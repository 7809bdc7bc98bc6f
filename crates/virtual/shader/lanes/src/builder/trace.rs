//! Makes a program tell its host of each instruction and each write, for a debugger.

use super::{Builder, Word};
use crate::{Effect, Register};

impl Builder {
    /// As [`Self::new`], for a program that reports what it does.
    pub fn traced() -> Self {
        Self {
            is_traced: true,
            ..Self::new()
        }
    }

    pub(super) fn trace_step(&mut self) {
        if self.is_traced {
            self.effect(Effect::TraceStep);
        }
    }

    /// Reports what `word` now holds, under the name of `register`.
    pub fn trace_write(&mut self, register: Register, word: Word) {
        if self.is_traced {
            let value = self.read(word);
            self.effect(Effect::TraceWrite { register, value });
        }
    }
}

//! The optimiser: a flat list of passes, each one walk over the body.

mod arrays;
mod dead_code;
mod division;
mod escapes;
mod flatten;
mod promote;
mod simplify;
mod unroll;

use crate::{Form, Shader, validate};

/// A transformation that keeps a shader's meaning and leaves it in strict form.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    /// Returns whether it left work for the other passes.
    run: fn(&mut Shader) -> bool,
}

impl Pass {
    pub const REPAIR_ESCAPES: Self = Self {
        name: "repair escapes",
        run: escapes::run,
    };
    pub const PROMOTE_VARIABLES: Self = Self {
        name: "promote variables",
        run: promote::run,
    };
    pub const SIMPLIFY: Self = Self {
        name: "simplify",
        run: simplify::run,
    };
    pub const DEAD_CODE: Self = Self {
        name: "dead code",
        run: dead_code::run,
    };
    pub const FLATTEN: Self = Self {
        name: "flatten",
        run: flatten::run,
    };
    pub const UNROLL: Self = Self {
        name: "unroll",
        run: unroll::run,
    };
    pub const LOWER_ARRAYS: Self = Self {
        name: "lower arrays",
        run: arrays::run,
    };
    pub const LOWER_DIVISION: Self = Self {
        name: "lower division",
        run: division::run,
    };

    /// Runs the pass, and returns whether it left work for the others.
    ///
    /// # Panics
    /// With debug assertions, if the pass breaks the IR.
    pub fn run(self, shader: &mut Shader) -> bool {
        let progress = (self.run)(shader);
        check(shader, Form::Strict, self.name);
        progress
    }
}

/// Each round can unroll one more level of nested loops.
const MAX_ROUNDS: usize = 6;

/// Takes a shader in any form to strict form, optimised, with no variables and no division.
pub fn optimize(shader: &mut Shader) {
    check(shader, Form::Relaxed, "building");
    run_all(shader, &[Pass::REPAIR_ESCAPES, Pass::PROMOTE_VARIABLES]);
    let clean = |shader: &mut Shader| run_all(shader, &[Pass::SIMPLIFY, Pass::DEAD_CODE]);
    let mut unsettled = clean(shader);
    for _ in 0..MAX_ROUNDS {
        if !run_all(
            shader,
            &[Pass::FLATTEN, Pass::UNROLL, Pass::PROMOTE_VARIABLES],
        ) && !unsettled
        {
            break;
        }
        unsettled = clean(shader);
    }
    if run_all(
        shader,
        &[
            Pass::LOWER_ARRAYS,
            Pass::LOWER_DIVISION,
            Pass::PROMOTE_VARIABLES,
        ],
    ) {
        clean(shader);
    }
}

fn run_all(shader: &mut Shader, passes: &[Pass]) -> bool {
    passes
        .iter()
        .fold(false, |progress, pass| pass.run(shader) | progress)
}

fn check(shader: &Shader, form: Form, after: &str) {
    if cfg!(debug_assertions)
        && let Err(invalid) = validate(shader, form)
    {
        panic!("invalid IR after {after}: {invalid}\n{shader}");
    }
}

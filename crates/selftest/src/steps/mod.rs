//! The steps, easiest first. Each gives the same memory on any correct GPU, up to its tolerance.

mod arithmetic;
mod assembly;
mod control;
mod draws;
mod kernel;
mod lanes;
mod memory;
mod textures;

use crate::Result;
use crate::bench::Bench;
use crate::compare::Tolerance;
use kernel::{Inputs, kernel};

type Record = dyn Fn(&mut Bench) -> Result<()>;

pub struct Step {
    pub name: String,
    pub tolerance: Tolerance,
    pub record: Box<Record>,
}

impl Step {
    fn new(name: impl Into<String>, record: impl Fn(&mut Bench) -> Result<()> + 'static) -> Self {
        Self {
            name: name.into(),
            tolerance: Tolerance::Exact,
            record: Box::new(record),
        }
    }

    fn within(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }
}

pub fn easiest() -> Step {
    kernel("first/store", Inputs::Integers, |k| k.result(k.thread))
}

pub fn all() -> Vec<Step> {
    let first = vec![
        easiest(),
        kernel("first/load", Inputs::Integers, |k| k.results(&k.inputs)),
        kernel("first/preamble", Inputs::Integers, |k| {
            k.results(&k.uniforms)
        }),
    ];
    let groups = [
        first,
        arithmetic::steps(),
        control::steps(),
        memory::steps(),
        lanes::steps(),
        textures::steps(),
        draws::steps(),
        assembly::steps(),
    ];
    groups.into_iter().flatten().collect()
}

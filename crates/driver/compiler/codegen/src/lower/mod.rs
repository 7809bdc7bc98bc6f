//! Rewrites the machine-level intrinsics that are more than one instruction, before the optimiser
//! runs, so that their arithmetic is folded, shared and hoisted like any other.

mod descriptor;
mod emulate;
mod lanes;
mod narrow;
mod sample;

use russet_ir::{Machine, Op, Shader, Space, Stage, Width};

use crate::{Error, Options};

pub fn lower(shader: &mut Shader, options: &Options) -> Result<(), Error> {
    let has_derivatives = shader.info.stage == Stage::Fragment;
    shader.try_rewrite(|b, inst| {
        let Op::Machine(machine) = inst.op else {
            return Ok(None);
        };
        let args = &inst.args[..];
        Ok(match machine {
            Machine::Texture(texture) => {
                let read = sample::Read::new(b, texture, args, has_derivatives)?;
                Some(emulate::read(b, read, options))
            }
            Machine::Iterate { coefficient, point } => lanes::iterate(b, coefficient, point, args),
            Machine::Subgroup(alu, scan) => lanes::reduce(b, alu, scan, args[0])?,
            Machine::Load(space @ (Space::Shared | Space::Private), access)
                if access.width != Width::Bits32 =>
            {
                Some(narrow::load(b, space, access.width, args[0]))
            }
            Machine::Store(space @ (Space::Shared | Space::Private), access)
                if access.width != Width::Bits32 =>
            {
                Some(narrow::store(b, space, access.width, args[0], args[1]))
            }
            _ => None,
        })
    })
}

//! The built-ins of compute shaders.

use std::mem::offset_of;

use russet_ir::{Api, Builtin, Op, Shader, SystemValue};

use super::{one, roots};
use crate::abi::RootTable;

pub(crate) fn compute_builtins(shader: &mut Shader) {
    let (size, has_base) = (shader.info.workgroup_size, shader.info.has_base_workgroup);
    shader.rewrite(|b, inst| {
        let Op::Api(Api::LoadBuiltin(builtin)) = inst.op else {
            return None;
        };
        let base = |axis: u8| match has_base {
            true => roots::table_word(b, offset_of!(RootTable, base_workgroup), axis.into()),
            false => b.constant(0),
        };
        Some(one(match builtin {
            Builtin::LocalInvocationId(axis) if size[usize::from(axis)] == 1 => b.constant(0),
            Builtin::LocalInvocationId(axis) => b.system(SystemValue::ThreadInGroup(axis)),
            Builtin::LocalInvocationIndex => b.system(SystemValue::ThreadIndexInGroup),
            Builtin::GlobalInvocationId(axis) => b.imad(
                base(axis),
                size[usize::from(axis)],
                b.system(SystemValue::ThreadInGrid(axis)),
            ),
            Builtin::WorkgroupId(axis) => {
                b.iadd(base(axis), b.system(SystemValue::GroupInGrid(axis)))
            }
            Builtin::WorkgroupCount(axis) => roots::parameter(b, axis),
            Builtin::SubgroupId => b.system(SystemValue::SubgroupInGroup),
            _ => return None,
        }))
    });
}

//! Moves the variables that promotion left to private memory.

use smallvec::smallvec;

use crate::{Access, Builder, Machine, Op, Shader, Space, Type, Value, Values};

pub fn run(shader: &mut Shader) -> bool {
    if !shader
        .iter()
        .any(|(_, inst)| matches!(inst.op, Op::LoadVariable(_) | Op::StoreVariable(_)))
    {
        return false;
    }
    let mut offsets_bytes = vec![None; shader.variables.len()];
    shader.rewrite(|b, inst| {
        let (Op::LoadVariable(variable) | Op::StoreVariable(variable)) = inst.op else {
            return None;
        };
        let (index, stored) = (inst.args[0], inst.args.get(1).copied());
        let length = b.shader().variables[variable.index()].length;
        let base = *offsets_bytes[variable.index()].get_or_insert_with(|| {
            let info = &mut b.shader_mut().info;
            let base = info.private_bytes.next_multiple_of(4);
            info.private_bytes = base.saturating_add(length.saturating_mul(4));
            base
        });
        // The clamp keeps a wild index off spilled registers and other lanes' frames.
        let offset = b.imad(b.umin(index, length.saturating_sub(1)), 4, base);
        Some(access_private(b, offset, inst.ty, stored))
    });
    true
}

fn access_private(b: &Builder, offset: Value, ty: Type, stored: Option<Value>) -> Values {
    let access = Access::words(1);
    if let Some(stored) = stored {
        let word = if b.type_of(stored) == Type::Bool {
            b.bool_to_word(stored)
        } else {
            stored
        };
        return b.machine(Machine::Store(Space::Private, access), &[offset, word]);
    }
    let word = b.machine(Machine::Load(Space::Private, access), &[offset])[0];
    smallvec![if ty == Type::Bool {
        b.ine(word, 0)
    } else {
        word
    }]
}

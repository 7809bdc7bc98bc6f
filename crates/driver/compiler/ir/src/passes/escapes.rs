//! Routes each value that is used outside its scope through a variable, which promotion then
//! turns into the phis that strict form needs.

use rustc_hash::FxHashMap;

use crate::scopes::for_each_use;
use crate::{Op, Shader, Structure};

pub fn run(shader: &mut Shader) -> bool {
    if !shader.iter().any(|(_, inst)| inst.op.is_control()) {
        return false;
    }
    let mut escapes = Vec::new();
    for_each_use(shader, &Structure::of(shader), |usage, visible| {
        if !visible {
            escapes.push(usage);
        }
    });
    if escapes.is_empty() {
        return false;
    }
    let mut variables = FxHashMap::default();
    for usage in &escapes {
        let value = shader[usage.user].args[usage.argument];
        let ty = shader[value].ty;
        variables
            .entry(value)
            .or_insert_with(|| shader.add_variable(ty, 1));
    }

    let mut escapes = escapes.into_iter().peekable();
    let mut unstored = Vec::new();
    for (position, value) in std::mem::take(&mut shader.body).into_iter().enumerate() {
        // Nothing may come between a marker and its phis, or a tuple and its words.
        if !matches!(shader[value].op, Op::Phi | Op::Extract(_)) {
            for (variable, value) in unstored.drain(..) {
                shader.builder().set(variable, value);
            }
        }
        while let Some(usage) = escapes.next_if(|usage| usage.position == position) {
            let variable = variables[&shader[usage.user].args[usage.argument]];
            let loaded = shader.builder().get(variable);
            shader[usage.user].args[usage.argument] = loaded;
        }
        shader.body.push(value);
        unstored.extend(variables.get(&value).map(|&variable| (variable, value)));
    }
    true
}

//! Tracks which values are visible, during a walk over a body.

use crate::{Op, Shader, Structure, Value};

/// A scope is an `if` arm or a loop body. A value is visible until the scope that defines it ends.
pub(crate) struct Scopes {
    of_value: Vec<u32>,
    is_open: Vec<bool>,
    stack: Vec<u32>,
}

impl Scopes {
    /// Values that were never defined count as visible: constants are among them.
    pub fn new(shader: &Shader) -> Self {
        Self {
            of_value: vec![0; shader.value_count()],
            is_open: vec![true],
            stack: Vec::new(),
        }
    }

    pub fn enter(&mut self) {
        self.stack.push(self.is_open.len() as u32);
        self.is_open.push(true);
    }

    pub fn leave(&mut self) {
        if let Some(scope) = self.stack.pop() {
            self.is_open[scope as usize] = false;
        }
    }

    pub fn define(&mut self, value: Value) {
        if value.index() >= self.of_value.len() {
            self.of_value.resize(value.index() + 64, 0);
        }
        self.of_value[value.index()] = self.stack.last().copied().unwrap_or(0);
    }

    pub fn is_visible(&self, value: Value) -> bool {
        self.of_value
            .get(value.index())
            .is_none_or(|&scope| self.is_open[scope as usize])
    }
}

/// One argument of one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    /// Where in the body it is read: for a phi, at the marker that feeds it.
    pub position: usize,
    pub user: Value,
    pub argument: usize,
}

/// Visits every use in the order of execution, and says whether its value's scope is still open.
pub(crate) fn for_each_use(
    shader: &Shader,
    structure: &Structure,
    mut visit: impl FnMut(Use, bool),
) {
    let mut scopes = Scopes::new(shader);
    for (position, (value, inst)) in shader.iter().enumerate() {
        if inst.op != Op::Phi {
            for (argument, &arg) in inst.args.iter().enumerate() {
                visit(
                    Use {
                        position,
                        user: value,
                        argument,
                    },
                    scopes.is_visible(arg),
                );
            }
        }
        if !inst.op.is_control() {
            scopes.define(value);
            continue;
        }
        if let Some(edge) = structure.edge(shader, position) {
            for &user in &shader.body[edge.phis] {
                let visible = scopes.is_visible(shader[user].args[edge.argument]);
                visit(
                    Use {
                        position,
                        user,
                        argument: edge.argument,
                    },
                    visible,
                );
            }
        }
        if matches!(inst.op, Op::Else | Op::EndIf | Op::EndLoop) {
            scopes.leave();
        }
        if matches!(inst.op, Op::If | Op::Else | Op::Loop) {
            scopes.enter();
        }
    }
}

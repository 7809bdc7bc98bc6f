//! Replaces instructions by built sequences, in one walk.

use std::convert::Infallible;

use rustc_hash::FxHashMap;

use crate::{Builder, Inst, Op, Shader, Type, Value, Values};

impl Shader {
    /// Offers `lower` each arithmetic instruction, intrinsic and variable access in turn, with a
    /// builder placed just before it and its arguments already replaced.
    ///
    /// `None` keeps the instruction, after whatever was built. `Some` removes it and gives the
    /// components of its result: none for a store, one for a scalar, all for a tuple. What is built
    /// may hold variables and whole `if`s and loops, and is not offered in turn.
    pub fn rewrite(&mut self, mut lower: impl FnMut(&Builder, &Inst) -> Option<Values>) {
        let Ok(()) = self.try_rewrite::<Infallible>(|b, inst| Ok(lower(b, inst)));
    }

    /// [`Self::rewrite`] with a lowering that can fail, which leaves the shader unusable.
    pub fn try_rewrite<E>(
        &mut self,
        mut lower: impl FnMut(&Builder, &Inst) -> Result<Option<Values>, E>,
    ) -> Result<(), E> {
        let mut replaced: Vec<Option<Value>> = vec![None; self.value_count()];
        let mut tuples = FxHashMap::<Value, Values>::default();
        let mut phis = Vec::new();
        let capacity = self.body.len();
        for value in std::mem::replace(&mut self.body, Vec::with_capacity(capacity)) {
            match self[value].op {
                // A loop's phis name values that have not been visited yet.
                Op::Phi => phis.push(value),
                Op::Extract(component) => {
                    if let Some(components) = tuples.get(&self[value].args[0]) {
                        replaced[value.index()] = Some(components[usize::from(component)]);
                        continue;
                    }
                }
                op if op.is_control() => self.replace_args(value, &replaced),
                _ => {
                    self.replace_args(value, &replaced);
                    let inst = self[value].clone();
                    let b = self.builder();
                    b.set_exact(inst.exact);
                    if let Some(results) = lower(&b, &inst)? {
                        match inst.ty {
                            Type::Void => {}
                            Type::Tuple(_) => drop(tuples.insert(value, results)),
                            Type::Bool | Type::Word => replaced[value.index()] = Some(results[0]),
                        }
                        continue;
                    }
                }
            }
            self.body.push(value);
        }
        for phi in phis {
            self.replace_args(phi, &replaced);
        }
        Ok(())
    }

    pub(crate) fn replace_args(&mut self, value: Value, replaced: &[Option<Value>]) {
        for arg in &mut self[value].args {
            *arg = replaced[arg.index()].unwrap_or(*arg);
        }
    }
}

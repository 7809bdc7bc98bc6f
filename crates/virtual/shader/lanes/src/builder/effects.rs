//! The builder's operations with effects.

use super::Builder;
use crate::{Binary, Effect, EffectSite, GroupFunction, MAX_RESULTS, Op, Value};

impl Builder {
    /// Performs an effect in the active lanes. Results that it does not have are zero.
    pub fn effect(&mut self, effect: Effect<Value>) -> [Value; MAX_RESULTS] {
        let exec = self.exec();
        self.masked_effect(effect, exec)
    }

    /// Performs an effect in the active lanes where `condition` holds.
    pub fn effect_if(&mut self, condition: Value, effect: Effect<Value>) -> [Value; MAX_RESULTS] {
        let exec = self.exec();
        let mask = self.binary(Binary::And, exec, condition);
        self.masked_effect(effect, mask)
    }

    /// Applies a plain function in each active lane. Slow, so for rare operations.
    pub fn map(&mut self, function: fn([u32; 3]) -> u32, arguments: &[Value]) -> Value {
        let zero = self.constant(0);
        let arguments = [0, 1, 2].map(|index| arguments.get(index).copied().unwrap_or(zero));
        match arguments.map(|value| self.as_constant(value)) {
            [Some(a), Some(b), Some(c)] => self.constant(function([a, b, c])),
            _ => self.effect(Effect::Map {
                function,
                arguments,
            })[0],
        }
    }

    /// Applies a function across the lanes of the group, and gives its one result.
    pub fn across_lanes(&mut self, function: GroupFunction, arguments: &[Value]) -> Value {
        self.effect(Effect::Group {
            function,
            arguments: arguments.into(),
            results: 1,
        })[0]
    }

    /// Performs an effect in the lanes of `mask`, active or not.
    pub fn masked_effect(&mut self, effect: Effect<Value>, mask: Value) -> [Value; MAX_RESULTS] {
        let mut results = [self.constant(0); MAX_RESULTS];
        if self.as_constant(mask) == Some(0) {
            return results;
        }
        let mask = self.exact(mask);
        let effect = effect.map(&mut |value| self.exact(value));
        if matches!(effect, Effect::StoreUniform { .. }) {
            self.numbering.retain(|op, _| !matches!(op, Op::Uniform(_)));
        }
        let count = effect.result_count();
        let performed = self.push(Op::Effect(self.current.effects.len() as u32));
        self.current.effects.push(EffectSite {
            effect,
            mask,
            at: self.current.at,
        });
        for (index, result) in results[..count].iter_mut().enumerate() {
            *result = self.push(Op::Result {
                effect: performed,
                index: index as u8,
            });
        }
        results
    }
}

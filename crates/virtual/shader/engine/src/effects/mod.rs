//! Performs effects, for every engine.
//!
//! Invariant: an effect writes every lane of its results, so nothing stale reaches a program.

mod access;
mod atomic;
mod planned;
mod private;
mod words;

use fearless_simd::Simd;
use russet_lanes::{
    Cause, Effect, Element, Host, LaneMask, Lanes, MAX_RESULTS, Operand, Space, Trap, active_lanes,
};
use russet_memory::GpuVa;

pub use planned::perform_all;
pub use words::merge;
use words::{Words, common};

use crate::Context;
use crate::group::Storage;

/// The most arguments of a function across lanes.
const MAX_GROUP_ARGUMENTS: usize = 8;

pub type Results = [Lanes; MAX_RESULTS];

pub struct Effects<'run, 'context, S> {
    pub simd: S,
    pub storage: &'run mut Storage,
    pub context: &'run mut Context<'context>,
    pub host: &'run mut dyn Host,
    /// The instruction being performed.
    pub at: GpuVa,
}

impl<S: Simd> Effects<'_, '_, S> {
    #[inline(always)]
    pub fn perform<'v, V: Copy>(
        &mut self,
        effect: &Effect<V>,
        mask: V,
        mut operand: impl FnMut(V) -> Operand<'v>,
        results: &mut Results,
    ) -> Result<(), Trap> {
        let mask = self.storage.threads
            & match operand(mask) {
                Operand::Scalar(word) => (word.cast_signed() >> 31).cast_unsigned(),
                lanes => Words::new(self.simd, lanes).to_mask(),
            };
        if mask == 0 {
            results[..effect.result_count()].fill(Lanes::ZERO);
            return Ok(());
        }
        self.perform_in(effect, mask, &mut operand, results)
            .map_err(|cause| Trap { at: self.at, cause })
    }

    #[inline(always)]
    fn perform_in<'v, V: Copy>(
        &mut self,
        effect: &Effect<V>,
        mask: LaneMask,
        get: &mut impl FnMut(V) -> Operand<'v>,
        results: &mut Results,
    ) -> Result<(), Cause> {
        match *effect {
            Effect::Load {
                ref address,
                element,
                ..
            } => self.load(
                mask,
                &address.map(get),
                element,
                &mut results[..effect.result_count()],
            ),
            Effect::Store {
                ref address,
                element,
                data: [a, b, c, d],
            } => {
                let data = [
                    a.map(&mut *get),
                    b.map(&mut *get),
                    c.map(&mut *get),
                    d.map(&mut *get),
                ];
                self.store(
                    self.storing(address.space, mask),
                    &address.map(get),
                    element,
                    &data,
                )
            }
            Effect::Atomic {
                ref address,
                op,
                data,
                comparand,
            } => {
                let operands = [get(data), comparand.map_or(Operand::Scalar(0), &mut *get)];
                self.atomic(
                    self.storing(address.space, mask),
                    &address.map(get),
                    op,
                    operands,
                    &mut results[0],
                )
            }
            Effect::StoreUniform {
                half_index,
                element,
                data,
            } => {
                let (index, word) = (get(half_index).first(mask) as u16, get(data).first(mask));
                if element == Element::Word && index.is_multiple_of(2) {
                    self.context.uniforms.set_word((index / 2) as u8, word);
                    return Ok(());
                }
                self.context.uniforms.set_half(index, word as u16);
                if element == Element::Word {
                    self.context
                        .uniforms
                        .set_half(index.wrapping_add(1), (word >> 16) as u16);
                }
                Ok(())
            }
            Effect::StoreOutput { index, data } => self.store_output(mask, get(index), get(data)),
            Effect::Coefficients { index } => {
                let (index, coefficients) = (get(index), &self.context.coefficients);
                for (part, result) in results[..3].iter_mut().enumerate() {
                    *result = Lanes::from_fn(|lane| {
                        coefficients.get(lane, index.lane(lane) as usize)[part].to_bits()
                    });
                }
                Ok(())
            }
            Effect::Texture(ref read) => self.host.texture(mask, &read.map(get), results),
            Effect::ImageStore(ref store) => match self.storing(Space::Device, mask) {
                0 => Ok(()),
                mask => self.host.image_store(mask, &store.map(get)),
            },
            Effect::BlockStore(ref store) => self.host.block_store(mask, &store.map(get)),
            Effect::TileLoad(ref access) => {
                self.host.tile_load(mask, &access.map(get), &mut results[0])
            }
            Effect::TileStore {
                ref access,
                data,
                bits,
            } => self
                .host
                .tile_store(mask, &access.map(get), get(data), bits),
            Effect::BindDescriptor {
                kind,
                index,
                address,
            } => {
                let [low, high] = address.map(|word| u64::from(get(word).first(mask)));
                self.host
                    .bind_descriptor(kind, index, russet_memory::GpuVa(high << 32 | low))
            }
            Effect::Coverage { target, live } => self.host.coverage(mask, get(target), get(live)),
            Effect::DepthStencil {
                samples,
                depth,
                stencil,
            } => self.host.depth_stencil(
                mask,
                get(samples),
                depth.map(&mut *get),
                stencil.map(&mut *get),
            ),
            Effect::Map {
                function,
                arguments,
            } => {
                let arguments = arguments.map(get);
                results[0] = Lanes::ZERO;
                active_lanes(mask).for_each(|lane| {
                    results[0].0[lane] = function(arguments.map(|a| a.lane(lane)))
                });
                Ok(())
            }
            Effect::Group {
                function,
                ref arguments,
                ..
            } => {
                let mut lanes = [Lanes::ZERO; MAX_GROUP_ARGUMENTS];
                for (lanes, &argument) in lanes.iter_mut().zip(arguments) {
                    merge(self.simd, self.storage.threads, get(argument), lanes);
                }
                let results = &mut results[..effect.result_count()];
                results.fill(Lanes::ZERO);
                function(
                    mask,
                    &lanes[..arguments.len().min(MAX_GROUP_ARGUMENTS)],
                    results,
                );
                Ok(())
            }
            Effect::TraceStep => {
                self.host.trace_step(mask, self.at);
                Ok(())
            }
            Effect::TraceWrite { register, value } => {
                self.host.trace_write(mask, register, get(value));
                Ok(())
            }
            Effect::Hazard(ref cause) if !self.context.lenient => Err(cause.clone()),
            Effect::Fault(ref cause) => Err(cause.clone()),
            Effect::Warning(ref cause) | Effect::Hazard(ref cause) => {
                self.host.warn(Trap {
                    at: self.at,
                    cause: cause.clone(),
                });
                Ok(())
            }
        }
    }

    /// A helper lane keeps its own frame, but leaves no trace elsewhere.
    #[inline(always)]
    fn storing(&self, space: Space, mask: LaneMask) -> LaneMask {
        if space == Space::Device {
            mask & self.host.storing_lanes()
        } else {
            mask
        }
    }

    #[inline(always)]
    fn store_output(&mut self, mask: LaneMask, index: Operand, data: Operand) -> Result<(), Cause> {
        let mut left = mask;
        while left != 0 {
            let (lanes, index) = match common(self.simd, index, left) {
                Some(index) => (left, index),
                None => (1 << left.trailing_zeros(), index.first(left)),
            };
            let missing = || Cause::rule(format!("writes output {index}, which does not exist"));
            self.storage
                .store_output(self.simd, index as usize, lanes, data)
                .ok_or_else(missing)?;
            left &= !lanes;
        }
        Ok(())
    }

    /// Lets a failed memory access pass where silicon would.
    #[inline(always)]
    fn forgive<T: Default>(&self, result: Result<T, Cause>) -> Result<T, Cause> {
        result.or_else(|cause| {
            if self.context.lenient {
                Ok(T::default())
            } else {
                Err(cause)
            }
        })
    }
}

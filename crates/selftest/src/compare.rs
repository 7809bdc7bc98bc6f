//! Compares all the memory that the GPU may write with the model's.

use std::fmt;

use russet_memory::{Access, AddressSpace, GpuVa, PAGE_BYTES};
use zerocopy::IntoBytes;

use crate::Outcome;
use crate::bench::Bench;

/// A report gives this many of a step's words, and counts the rest.
pub const MOST_LISTED: usize = 32;

/// How far the model may be from the hardware, where the hardware's arithmetic is not public.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Exact,
    /// A share of the model's value, or of 1 if that is less.
    Floats(f32),
    /// In each byte.
    Bytes(u8),
}

impl Tolerance {
    fn allows(self, gpu: u32, model: u32) -> bool {
        match self {
            Self::Exact => false,
            Self::Floats(share) => {
                let [gpu, model] = [gpu, model].map(f32::from_bits);
                model.is_finite() && (gpu - model).abs() <= share * model.abs().max(1.0)
            }
            Self::Bytes(most) => (gpu.to_le_bytes().into_iter().zip(model.to_le_bytes()))
                .all(|(gpu, model)| gpu.abs_diff(model) <= most),
        }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact => f.write_str("nothing"),
            Self::Floats(share) => write!(f, "{share:e}"),
            Self::Bytes(most) => write!(f, "{most} in a byte"),
        }
    }
}

pub fn memory(bench: &Bench, model: &AddressSpace, tolerance: Tolerance, outcome: &mut Outcome) {
    let mut pages = [[0u32; PAGE_BYTES as usize / size_of::<u32>()]; 2];
    let (mut different, mut close) = (Vec::new(), Vec::new());
    let writable = model
        .bindings()
        .filter(|(_, binding)| binding.access == Access::ReadWrite);
    for start in writable.flat_map(|(range, _)| range.step_by(PAGE_BYTES as usize)) {
        let [of_gpu, of_model] = &mut pages;
        bench
            .machine
            .device
            .mapped
            .read(russet_drm::GpuVa(start), of_gpu.as_mut_bytes());
        model.read_available(GpuVa(start), of_model.as_mut_bytes());
        if of_gpu == of_model {
            continue;
        }
        let words = (start..)
            .step_by(size_of::<u32>())
            .zip(of_gpu.iter().zip(&*of_model));
        for (va, (&gpu, &model)) in words.filter(|(_, (gpu, model))| gpu != model) {
            let list = if tolerance.allows(gpu, model) {
                &mut close
            } else {
                &mut different
            };
            list.push((va, gpu, model));
        }
    }
    (outcome.different_words, outcome.close_words) = (different.len(), close.len());
    let line = |&(va, gpu, model): &(u64, u32, u32)| {
        let remark = tolerance
            .allows(gpu, model)
            .then(|| format!(" (within {tolerance})"));
        let (remark, place) = (remark.unwrap_or_default(), bench.place_of(va));
        format!("GPU {gpu:08x}, model {model:08x}{remark}: {place}")
    };
    outcome.listed = different
        .iter()
        .chain(&close)
        .take(MOST_LISTED)
        .map(line)
        .collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_tolerance_hides_a_special_value() {
        let allows =
            |gpu: f32, model: f32| Tolerance::Floats(0.01).allows(gpu.to_bits(), model.to_bits());
        assert!(allows(100.5, 100.0) && allows(0.005, 0.0));
        assert!(!allows(102.0, 100.0) && !allows(f32::NAN, 1.0) && !allows(1.0, f32::NAN));
        assert!(!allows(f32::MAX, f32::INFINITY) && !allows(f32::INFINITY, f32::MAX));
        assert!(
            Tolerance::Bytes(1).allows(0x0100, 0x0201)
                && !Tolerance::Bytes(1).allows(0x00ff, 0x0100)
        );
    }
}

//! Gives each bundle the lowest registers that are free wherever it is live.
//!
//! The registers in use at each point are one machine word, so bundles can be placed in any order,
//! at a cost of their length.

use super::bundles::Bundles;
use crate::mir::LOW_REGISTERS;

const EVEN_REGISTERS: u128 = u128::MAX / 3;

#[derive(Clone, Copy)]
pub enum Order {
    /// Constrained bundles first, each kind by where it starts. This packs tightly.
    Position,
    /// The spiller's temporaries first, then by uses for each point of life, so that the bundles
    /// left without registers are the cheapest to spill.
    Density { first_temporary: u32 },
}

/// The real register of each virtual one, or the bundles that found none.
pub fn colour(bundles: &Bundles, budget: u32, order: Order) -> Result<Vec<u8>, Vec<usize>> {
    let mut queue: Vec<(u64, usize)> = bundles
        .iter()
        .map(|bundle| (rank(bundles, bundle, order), bundle))
        .collect();
    queue.sort_unstable();

    let mut in_use = vec![0u128; bundles.points];
    let mut registers = vec![0u8; bundles.register_count()];
    let mut losers = Vec::new();
    for (_, bundle) in queue {
        let Some(first) = first_free(bundles, bundle, budget, &in_use) else {
            losers.push(bundle);
            match order {
                Order::Position => break,
                Order::Density { .. } => continue,
            }
        };
        for (cell, register) in bundles.cells(bundle).zip(first..) {
            registers[cell] = register;
            for span in &bundles.ranges[cell] {
                let points = &mut in_use[span.start as usize..span.end as usize];
                points.iter_mut().for_each(|used| *used |= 1 << register);
            }
        }
    }
    if !losers.is_empty() {
        return Err(losers);
    }
    let of_cell = |register| registers[bundles.cell(register)];
    Ok((0..bundles.register_count()).map(of_cell).collect())
}

fn first_free(bundles: &Bundles, bundle: usize, budget: u32, in_use: &[u128]) -> Option<u8> {
    let needs = bundles.needs(bundle);
    let limit = if needs.low { LOW_REGISTERS } else { budget };
    let allowed = (1u128 << limit.min(budget)) - 1;
    let mut candidates = if needs.even { EVEN_REGISTERS } else { allowed };
    for (word, cell) in bundles.cells(bundle).enumerate() {
        let mut taken = 0;
        for span in &bundles.ranges[cell] {
            let points = &in_use[span.start as usize..span.end as usize];
            taken = points.iter().fold(taken, |taken, used| taken | used);
        }
        candidates &= (allowed & !taken) >> word;
    }
    (candidates != 0).then(|| candidates.trailing_zeros() as u8)
}

/// Lower ranks are placed first.
fn rank(bundles: &Bundles, bundle: usize, order: Order) -> u64 {
    let needs = bundles.needs(bundle);
    let spans = bundles.cells(bundle).flat_map(|cell| &bundles.ranges[cell]);
    let (class, place) = match order {
        Order::Density { first_temporary } if needs.oldest < first_temporary => {
            let length: u32 = spans.map(|span| span.end - span.start).sum();
            (3, (length as f32 / needs.uses).to_bits())
        }
        _ => {
            let start = spans.map(|span| span.start).min().unwrap_or(0);
            let class = match (needs.words, needs.low) {
                (2.., _) => 0,
                (_, true) => 1,
                (_, false) => 2,
            };
            (class, start)
        }
    };
    class << 32 | u64::from(place)
}

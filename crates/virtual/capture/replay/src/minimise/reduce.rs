//! Delta debugging: drops all items, then halves, then quarters, and so on down to single ones.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use crate::Result;

/// Gives `attempt` sets of items to drop, with the share of the search that is done. It says
/// whether the problem stays without them, or breaks to end the search. Each set contains the last
/// one that it accepted. Keeping k of n items takes about 2 k log n attempts.
pub fn reduce<T: Ord + Copy>(
    items: BTreeSet<T>,
    mut attempt: impl FnMut(&BTreeSet<T>, f64) -> Result<ControlFlow<(), bool>>,
) -> Result<()> {
    let (mut kept, mut dropped) = (Vec::from_iter(items), BTreeSet::new());
    let rounds = kept.len().next_power_of_two().ilog2() + 1;
    for round in 0..rounds {
        let (chunk, count) = (1 << (rounds - 1 - round), kept.len());
        // From the back, since later items may need earlier ones.
        for start in (0..count).step_by(chunk).rev() {
            let range = start..count.min(start + chunk);
            let mut more = dropped.clone();
            more.extend(&kept[range.clone()]);
            let done =
                (f64::from(round) + (count - range.end) as f64 / count as f64) / f64::from(rounds);
            match attempt(&more, done)? {
                ControlFlow::Break(()) => return Ok(()),
                ControlFlow::Continue(false) => {}
                ControlFlow::Continue(true) => {
                    kept.drain(range);
                    dropped = more;
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_needed_items_stay() {
        for (count, needed) in [
            (0, &[][..]),
            (1, &[0]),
            (7, &[]),
            (1000, &[999]),
            (1000, &[0, 1, 500, 777]),
        ] {
            let (mut left, mut attempts) = (count, 0);
            reduce((0..count).collect(), |dropped, _| {
                attempts += 1;
                let stays = needed.iter().all(|item| !dropped.contains(item));
                left = if stays { count - dropped.len() } else { left };
                Ok(ControlFlow::Continue(stays))
            })
            .unwrap();
            assert_eq!(left, needed.len());
            assert!(attempts <= 1 + 2 * 10 * needed.len(), "{attempts} attempts");
        }
    }
}

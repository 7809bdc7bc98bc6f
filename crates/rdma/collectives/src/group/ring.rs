//! Collectives with cables between neighbours only. Half of each part travels each way round, so
//! both directions of every cable are busy.

use std::ops::Range;

use super::round::{BLOCK_BYTES, Reducer, Round, block, block_count};
use crate::{Buffer, Result};

/// A multiple of every element's size.
const HALF_ALIGNMENT_BYTES: usize = 64;
const WAYS: [usize; 2] = [0, 1];

/// The rank `steps` behind this one, for data that goes up the ranks (way 0) or down (way 1).
fn behind(round: &Round, way: usize, steps: usize) -> usize {
    (round.rank
        + if way == 0 {
            round.size() - steps
        } else {
            steps
        })
        % round.size()
}

fn ahead(round: &Round, way: usize) -> usize {
    behind(round, 1 - way, 1)
}

fn half(range: Range<usize>, way: usize) -> Range<usize> {
    let middle = range
        .end
        .min(range.start + (range.len() / 2).next_multiple_of(HALF_ALIGNMENT_BYTES));
    if way == 0 {
        range.start..middle
    } else {
        middle..range.end
    }
}

/// Each rank passes a block on while the next one arrives.
pub fn broadcast(round: &mut Round, data: &mut [u8], root: usize) -> Result<()> {
    let (from, to) = (behind(round, 0, 1), ahead(round, 0));
    // Ranks that name different roots would otherwise all send, or all wait.
    round.exchange(
        [(to, &[][..]), (from, &[])],
        [(from, &mut [][..]), (to, &mut [])],
        || {},
    )?;
    let (is_root, is_last) = (round.rank == root, to == root);
    let mut held: Option<&[u8]> = None;
    for mut next in data.chunks_mut(BLOCK_BYTES).map(Some).chain([None]) {
        let receive = next
            .as_deref_mut()
            .filter(|_| !is_root)
            .map(|block| (from, block));
        round.exchange(
            held.filter(|_| !is_last).map(|block| (to, block)),
            receive,
            || {},
        )?;
        held = next.map(|block| &*block);
    }
    Ok(())
}

pub fn all_gather(round: &mut Round, parts: Vec<&mut [u8]>) -> Result<()> {
    let mut halves: Vec<[&mut [u8]; 2]> = parts
        .into_iter()
        .map(|part| part.split_at_mut(half(0..part.len(), 0).end).into())
        .collect();
    let mut newest = std::mem::take(&mut halves[round.rank]);
    for step in 1..round.size() {
        let mut arriving =
            WAYS.map(|way| std::mem::take(&mut halves[behind(round, way, step)][way]));
        let sends = WAYS.map(|way| (ahead(round, way), &*newest[way]));
        let sources = WAYS.map(|way| behind(round, way, 1));
        round.exchange(
            sends,
            sources
                .into_iter()
                .zip(arriving.iter_mut().map(|half| &mut **half)),
            || {},
        )?;
        newest = arriving;
    }
    Ok(())
}

/// The sum for a rank starts just past it and goes once round, gaining a share at every rank.
pub fn reduce_scatter(
    round: &mut Round,
    parts: &[&[u8]],
    total: &mut [u8],
    reducer: Reducer,
) -> Result<()> {
    let (own, total_bytes) = (round.rank, total.len());
    let longest = parts
        .iter()
        .map(|part| part.len())
        .fold(total_bytes, usize::max);
    let span = |rank: usize, index, way| {
        half(
            block(
                if rank == own {
                    total_bytes
                } else {
                    parts[rank].len()
                },
                index,
            ),
            way,
        )
    };
    let scratch = || Buffer::scratch(block(longest, 0).len());
    let (mut arriving, mut partial) = ([scratch()?, scratch()?], [scratch()?, scratch()?]);
    for index in 0..block_count(longest) {
        for step in 1..round.size() {
            let sends = WAYS.map(|way| {
                let owner = behind(round, way, step);
                let span = span(owner, index, way);
                (
                    ahead(round, way),
                    if step == 1 {
                        &parts[owner][span]
                    } else {
                        &partial[way][..span.len()]
                    },
                )
            });
            let owners = WAYS.map(|way| behind(round, way, step + 1));
            let places = arriving.iter_mut().zip(WAYS).map(|(place, way)| {
                (
                    behind(round, way, 1),
                    &mut place[..span(owners[way], index, way).len()],
                )
            });
            let receives: Vec<_> = places.collect();
            round.exchange(sends, receives, || {})?;
            for (way, owner) in WAYS.into_iter().zip(owners) {
                let span = span(owner, index, way);
                let sum = &mut arriving[way][..span.len()];
                if owner == own {
                    reducer.apply(&mut total[span], sum)
                } else {
                    reducer.apply(sum, &parts[owner][span])
                }
            }
            std::mem::swap(&mut arriving, &mut partial);
        }
    }
    Ok(())
}

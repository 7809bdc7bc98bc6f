//! Collectives with a cable between every two ranks. In its first step each rank hears from all.

use super::round::{Reducer, Round, block, block_count};
use crate::{Buffer, Result};

/// Up to this length an all-reduce sends everything to everyone. For two ranks that moves no more
/// data than two steps do, and only doubles the arithmetic.
pub fn one_step_bytes(size: usize) -> usize {
    if size == 2 { 256 << 10 } else { 32 << 10 }
}

/// Cuts `scratch` into `count` slots of `bytes`, which may be zero.
fn slots(mut scratch: &mut [u8], count: usize, bytes: usize) -> Vec<&mut [u8]> {
    (0..count)
        .filter_map(|_| scratch.split_off_mut(..bytes))
        .collect()
}

pub fn broadcast(round: &mut Round, data: &mut [u8], root: usize) -> Result<()> {
    let (outgoing, mut incoming): (&[u8], _) = if round.rank == root {
        (data, None)
    } else {
        (&[], Some(data))
    };
    let receives = round
        .others()
        .map(|rank| (rank, incoming.take_if(|_| rank == root).unwrap_or_default()));
    round.exchange(round.others().map(|rank| (rank, outgoing)), receives, || {})
}

pub fn all_gather(round: &mut Round, mut parts: Vec<&mut [u8]>) -> Result<()> {
    let own = &*parts.remove(round.rank);
    round.exchange(
        round.others().map(|rank| (rank, own)),
        round.others().zip(parts),
        || {},
    )
}

/// Reduces each block while the next one travels.
pub fn reduce_scatter(
    round: &mut Round,
    parts: &[&[u8]],
    total: &mut [u8],
    reducer: Reducer,
) -> Result<()> {
    let (peers, bytes) = (round.size() - 1, total.len());
    let blocks = block_count(parts.iter().map(|part| part.len()).fold(bytes, usize::max));
    let scratch_for = |index| Buffer::scratch(peers * block(bytes, index).len());
    let (mut arriving, mut arrived) = (scratch_for(0)?, scratch_for(1)?);
    let mut reduce = |scratch: &mut [u8], index| {
        let total = &mut total[block(bytes, index)];
        slots(scratch, peers, total.len())
            .into_iter()
            .for_each(|share| reducer.apply(total, share));
    };
    for index in 0..blocks {
        let sends = round
            .others()
            .map(|rank| (rank, &parts[rank][block(parts[rank].len(), index)]));
        let receives = round
            .others()
            .zip(slots(&mut arriving, peers, block(bytes, index).len()));
        round.exchange(sends, receives, || {
            index
                .checked_sub(1)
                .into_iter()
                .for_each(|last| reduce(&mut arrived, last))
        })?;
        std::mem::swap(&mut arriving, &mut arrived);
    }
    reduce(&mut arrived, blocks - 1);
    Ok(())
}

/// In one step. Every rank reduces all the data, in the order of the ranks.
pub fn all_reduce(round: &mut Round, data: &mut [u8], reducer: Reducer) -> Result<()> {
    let mut scratch = Buffer::scratch(round.size() * data.len())?;
    let mut shares = slots(&mut scratch, round.size(), data.len());
    shares[round.rank].copy_from_slice(data);
    all_gather(round, shares.iter_mut().map(|share| &mut **share).collect())?;
    data.copy_from_slice(shares[0]);
    shares[1..]
        .iter()
        .for_each(|share| reducer.apply(data, share));
    Ok(())
}

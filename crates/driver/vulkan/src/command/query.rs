//! Commands that run, reset and copy queries.

use ash::vk;
use russet_commands::{OcclusionQuery, Recorder};

use super::CommandBuffer;
use crate::abi::Ref;
use crate::error::{Error, Result};
use crate::query::QueryPool;
use crate::resource::buffer::Buffer;

/// Makes draws count in a query of the pool, or with `None` stops them.
fn select(recorder: &mut Recorder, pool: &QueryPool, query: Option<u32>, precise: bool) {
    let values = query.map(|query| pool.values(query));
    match pool.kind {
        vk::QueryType::OCCLUSION => {
            recorder.set_occlusion_query(query.map(|index| OcclusionQuery {
                pool: pool.values(0),
                index,
                precise,
            }));
        }
        vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => recorder.set_feedback_query(values),
        _ => recorder.set_primitives_generated_query(values),
    }
}

/// With multiview a query takes a place for each view. The first has the result; the rest stay zero.
fn make_available(recorder: &mut Recorder, pool: &QueryPool, first: u32) -> Result {
    let views = recorder
        .rendering()
        .map_or(1, |rendering| rendering.view_mask.count_ones().max(1));
    pool.queries(first, views)?
        .for_each(|query| recorder.write_words(pool.availability(query), &[1]));
    Ok(())
}

pub fn begin_query(
    commands: &CommandBuffer,
    pool: Ref<QueryPool>,
    query: u32,
    flags: vk::QueryControlFlags,
) -> Result {
    pool.queries(query, 1)?;
    let (pool, precise) = (pool.share(), flags.contains(vk::QueryControlFlags::PRECISE));
    commands.record(move |recorder| select(recorder, &pool, Some(query), precise));
    Ok(())
}

pub fn end_query(commands: &CommandBuffer, pool: Ref<QueryPool>, query: u32) {
    let pool = pool.share();
    commands.encode(move |encoder| {
        select(&mut encoder.recorder, &pool, None, false);
        make_available(&mut encoder.recorder, &pool, query)
    });
}

pub fn begin_query_indexed(
    commands: &CommandBuffer,
    pool: Ref<QueryPool>,
    query: u32,
    flags: vk::QueryControlFlags,
    _stream: u32,
) -> Result {
    begin_query(commands, pool, query, flags)
}

pub fn end_query_indexed(commands: &CommandBuffer, pool: Ref<QueryPool>, query: u32, _stream: u32) {
    end_query(commands, pool, query);
}

pub fn write_timestamp<Stage>(
    commands: &CommandBuffer,
    _: Stage,
    pool: Ref<QueryPool>,
    query: u32,
) {
    let pool = pool.share();
    commands.encode(move |encoder| {
        let timestamps = pool
            .timestamps
            .as_ref()
            .ok_or(Error::Invalid("the query pool is not for timestamps"))?;
        encoder
            .recorder
            .write_timestamp(timestamps.at(pool.values_offset_bytes(query) as u32));
        make_available(&mut encoder.recorder, &pool, query)
    });
}

pub fn reset_query_pool(
    commands: &CommandBuffer,
    pool: &QueryPool,
    first: u32,
    count: u32,
) -> Result {
    for range in pool.reset_ranges(&pool.queries(first, count)?) {
        commands.fill(range.start, range.end.0 - range.start.0, 0);
    }
    Ok(())
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn copy_query_pool_results(
    commands: &CommandBuffer,
    pool: Ref<QueryPool>,
    first: u32,
    count: u32,
    buffer: &Buffer,
    offset_bytes: u64,
    stride_bytes: u64,
    flags: vk::QueryResultFlags,
) -> Result {
    let (queries, destination, pool) = (
        pool.queries(first, count)?,
        buffer.va(offset_bytes)?,
        pool.share(),
    );
    commands.encode(move |encoder| {
        encoder.programs.query_copy.record(
            &mut encoder.recorder,
            &pool,
            queries.clone(),
            (destination, stride_bytes),
            flags,
        )
    });
    Ok(())
}

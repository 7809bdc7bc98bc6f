//! Query pools.
//!
//! A pool is one buffer of 64-bit words: every query's values with no gaps, as the hardware's
//! occlusion counters need, and then a word for each query that says whether it is available.

use std::ffi::c_void;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ash::vk::{self, QueryResultFlags as Flags};
use russet_commands::{BindPoint, ComputePipeline, Recorder};
use russet_drm::{BufferInfo, Deadline, GpuVa, MappedBuffer, TimestampObject, Window};
use russet_ir::{Access, Builtin, Shader, Stage};
use russet_pipeline::Robustness;
use zerocopy::{Immutable, IntoBytes};

use crate::abi::{Allocator, In, Out, OutList, objects, publish};
use crate::device::Device;
use crate::error::{Error, Result};

const WORD_BYTES: u64 = size_of::<u64>() as u64;
const POLL_INTERVAL: Duration = Duration::from_micros(200);
/// How long a wait goes on while the queue is idle, in case another thread is about to submit.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct QueryPool {
    pub kind: vk::QueryType,
    count: u32,
    values_per_query: u32,
    pub timestamps: Option<TimestampObject>,
    memory: MappedBuffer,
}
objects!(QueryPool = vk::QueryPool);

impl QueryPool {
    /// The queries from `first`, if the pool has them all.
    pub fn queries(&self, first: u32, count: u32) -> Result<Range<u32>> {
        let end = first.checked_add(count).filter(|&end| end <= self.count);
        Ok(first..end.ok_or(Error::Invalid("a query is not in its pool"))?)
    }

    pub fn values_offset_bytes(&self, query: u32) -> u64 {
        u64::from(query) * u64::from(self.values_per_query) * WORD_BYTES
    }

    fn availability_offset_bytes(&self, query: u32) -> u64 {
        self.values_offset_bytes(self.count) + u64::from(query) * WORD_BYTES
    }

    pub fn values(&self, query: u32) -> GpuVa {
        self.memory.va() + self.values_offset_bytes(query)
    }

    pub fn availability(&self, query: u32) -> GpuVa {
        self.memory.va() + self.availability_offset_bytes(query)
    }

    /// The addresses that resetting `queries` clears, availability first.
    pub fn reset_ranges(&self, queries: &Range<u32>) -> [Range<GpuVa>; 2] {
        [Self::availability, Self::values]
            .map(|address| address(self, queries.start)..address(self, queries.end))
    }

    fn is_available(&self, query: u32) -> bool {
        self.memory.read_u64(self.availability_offset_bytes(query)) != 0
    }

    fn wait(&self, device: &Device, query: u32) -> Result {
        let mut last_busy = Instant::now();
        while !self.is_available(query) {
            if !device
                .queue
                .wait_idle_until(Deadline::after_ns(POLL_INTERVAL.as_nanos() as u64))?
            {
                last_busy = Instant::now();
            } else if last_busy.elapsed() > PATIENCE {
                return Err(Error::Invalid(
                    "waiting for a query that nothing has submitted",
                ));
            } else if !self.is_available(query) {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        Ok(())
    }
}

pub fn create_query_pool(
    device: &Device,
    info: In<vk::QueryPoolCreateInfo>,
    _: Allocator,
    out: Out<vk::QueryPool>,
) -> Result {
    let (kind, count) = (info.query_type, info.query_count);
    let values_per_query = match kind {
        vk::QueryType::OCCLUSION
        | vk::QueryType::TIMESTAMP
        | vk::QueryType::PRIMITIVES_GENERATED_EXT => 1,
        vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => 2,
        _ => return Err(Error::Unsupported(format!("{kind:?} queries"))),
    };
    let size_bytes = u64::from(count) * u64::from(values_per_query + 1) * WORD_BYTES;
    let shareable = kind == vk::QueryType::TIMESTAMP;
    let memory = MappedBuffer::new(
        &device.kernel,
        BufferInfo {
            shareable,
            ..BufferInfo::new(size_bytes, Window::General)
        },
    )?;
    let timestamps = shareable.then(|| memory.bind_timestamps()).transpose()?;
    out.write(publish(QueryPool {
        kind,
        count,
        values_per_query,
        timestamps,
        memory,
    }));
    Ok(())
}

pub fn reset_query_pool(_: &Device, pool: &QueryPool, first: u32, count: u32) -> Result {
    for range in pool.reset_ranges(&pool.queries(first, count)?) {
        pool.memory.write(
            range.start.0 - pool.memory.va().0,
            &vec![0; (range.end.0 - range.start.0) as usize],
        );
    }
    Ok(())
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn get_query_pool_results(
    device: &Device,
    pool: &QueryPool,
    first: u32,
    count: u32,
    size_bytes: usize,
    out: OutList<c_void>,
    stride_bytes: u64,
    flags: Flags,
) -> Result<vk::Result> {
    device.queue.check()?;
    let out = out.bytes(size_bytes).unwrap_or_default();
    let width_bytes = if flags.contains(Flags::TYPE_64) {
        size_of::<u64>()
    } else {
        size_of::<u32>()
    };
    let mut status = vk::Result::SUCCESS;
    for (record, query) in pool.queries(first, count)?.enumerate() {
        if flags.contains(Flags::WAIT) {
            pool.wait(device, query)?;
        }
        let mut write = |place: u32, value: u64| {
            let start = record
                .saturating_mul(stride_bytes as usize)
                .saturating_add(place as usize * width_bytes);
            let room = out
                .get_mut(start..)
                .and_then(|rest| rest.get_mut(..width_bytes));
            room.map(|room| room.copy_from_slice(&value.to_le_bytes()[..width_bytes]))
                .ok_or(Error::Invalid("query results do not fit in their buffer"))
        };
        let available = pool.is_available(query);
        if available || flags.contains(Flags::PARTIAL) {
            for place in 0..pool.values_per_query {
                write(
                    place,
                    pool.memory
                        .read_u64(pool.values_offset_bytes(query) + u64::from(place) * WORD_BYTES),
                )?;
            }
        }
        if flags.contains(Flags::WITH_AVAILABILITY) {
            write(pool.values_per_query, available.into())?;
        }
        if !available {
            status = vk::Result::NOT_READY;
        }
    }
    Ok(status)
}

/// The push constants of [`CopyKernel`].
#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct CopyArguments {
    values: u64,
    availability: u64,
    destination: u64,
    stride_bytes: u32,
    count: u32,
    values_per_query: u32,
    flags: u32,
}

/// Does on the GPU what [`get_query_pool_results`] does, with a thread for each query.
#[derive(Default)]
pub struct CopyKernel(OnceLock<Arc<ComputePipeline>>);

impl CopyKernel {
    const THREADS: u32 = 32;

    fn shader() -> Shader {
        let mut shader = Shader::new(Stage::Compute);
        shader.info.workgroup_size = [Self::THREADS, 1, 1];
        let b = shader.builder();
        let word = |offset: usize| b.push_constants(offset as u32, 1)[0];
        let address = |offset: usize| b.wide(word(offset), word(offset + 4));
        let has = |flag: Flags| {
            b.ine(
                b.iand(word(offset_of!(CopyArguments, flags)), flag.as_raw()),
                0,
            )
        };
        let load = |array: usize, index| {
            b.load_global(
                Access::words(2),
                address(array),
                b.imul(index, WORD_BYTES as u32),
            )
        };

        let query = b.builtin(Builtin::GlobalInvocationId(0));
        b.if_then(b.ult(query, word(offset_of!(CopyArguments, count))), || {
            let record = b.widening_mul(query, word(offset_of!(CopyArguments, stride_bytes)));
            let record = b.wide_add(address(offset_of!(CopyArguments, destination)), record);
            let store = |place, value: &[_]| {
                b.if_else(
                    has(Flags::TYPE_64),
                    || b.store_global(record, b.imul(place, 8), value),
                    || b.store_global(record, b.imul(place, 4), &value[..1]),
                );
            };
            let values = word(offset_of!(CopyArguments, values_per_query));
            let available = load(offset_of!(CopyArguments, availability), query);
            b.if_then(b.or(b.ine(available[0], 0), has(Flags::PARTIAL)), || {
                b.for_range(0, values, |place| {
                    store(
                        place,
                        &load(
                            offset_of!(CopyArguments, values),
                            b.imad(query, values, place),
                        ),
                    )
                });
            });
            b.if_then(has(Flags::WITH_AVAILABILITY), || store(values, &available));
        });
        shader
    }

    pub fn record(
        &self,
        recorder: &mut Recorder,
        pool: &QueryPool,
        queries: Range<u32>,
        (destination, stride_bytes): (GpuVa, u64),
        flags: Flags,
    ) -> Result {
        let pipeline = match self.0.get() {
            Some(pipeline) => pipeline,
            None => {
                let program = russet_pipeline::compile_compute(
                    Self::shader(),
                    &Default::default(),
                    Robustness::Trusted,
                )?;
                let pipeline = ComputePipeline::new(recorder.heaps(), &program)?;
                self.0.get_or_init(|| pipeline)
            }
        };
        let arguments = CopyArguments {
            values: pool.values(queries.start).0,
            availability: pool.availability(queries.start).0,
            destination: destination.0,
            stride_bytes: stride_bytes as u32,
            count: queries.len() as u32,
            values_per_query: pool.values_per_query,
            flags: flags.as_raw(),
        };
        recorder.internal(false, |recorder| {
            recorder.bind_compute_pipeline(pipeline);
            recorder.push_constants(BindPoint::Compute, 0, arguments.as_bytes());
            recorder.dispatch([0; 3], [arguments.count.div_ceil(Self::THREADS), 1, 1]);
        });
        Ok(())
    }
}

//! Dispatches, and the small writes and timestamps that go between them.

use russet_drm::{Command, GpuVa};
use russet_pipeline::abi::Roots;
use russet_pipeline::kernels::{CopyRecords, Kernel, WORKGROUP_THREADS};
use russet_streams::apple9::cdm::{Block, FULL_BARRIER, Grid};
use russet_streams::apple9::launch::Memory;
use russet_uapi::asahi::{CmdCompute, Timestamp};
use zerocopy::IntoBytes;

use super::{BindPoint, Recorder};
use crate::memory::{Stream, StreamKind};
use crate::{ComputePipeline, Error, Result};

/// Work that waits for everything recorded before it, the current render included.
#[derive(Clone, Copy, Debug)]
pub(super) enum Epilogue {
    Copy {
        source: GpuVa,
        destination: GpuVa,
        words: u32,
    },
    Timestamp(Timestamp),
}

/// The size of a dispatch in workgroups.
#[derive(Clone, Copy, Debug)]
pub(super) enum Groups {
    Direct([u32; 3]),
    Indirect(GpuVa),
}

impl Recorder {
    pub fn dispatch(&mut self, base_group: [u32; 3], groups: [u32; 3]) {
        if !groups.contains(&0) {
            self.attempt(|recorder| {
                let counts = recorder.arenas.data(groups.as_bytes())?;
                recorder.dispatch_bound(base_group, counts, Groups::Direct(groups))
            });
        }
    }

    /// `groups` is the address of a `VkDispatchIndirectCommand`.
    pub fn dispatch_indirect(&mut self, groups: GpuVa) {
        self.attempt(|recorder| recorder.dispatch_bound([0; 3], groups, Groups::Indirect(groups)));
    }

    /// Writes words once all earlier work has finished. In a render pass, that is after the render.
    pub fn write_words(&mut self, destination: GpuVa, words: &[u32]) {
        let source = self.upload(words.as_bytes());
        self.attempt(|recorder| {
            recorder.after_all_work(Epilogue::Copy {
                source,
                destination,
                words: words.len() as u32,
            })
        });
    }

    /// Writes the time at which all earlier work has finished. In a render pass, that is after the render.
    pub fn write_timestamp(&mut self, destination: Timestamp) {
        self.attempt(|recorder| recorder.after_all_work(Epilogue::Timestamp(destination)));
    }

    /// Makes sure that the recording has a command, which the kernel needs to order fences.
    pub fn nothing(&mut self) {
        self.attempt(|recorder| recorder.push_dispatch_words(&[]));
    }

    fn after_all_work(&mut self, epilogue: Epilogue) -> Result<()> {
        if self.render.is_some() {
            self.after_render.push(epilogue);
            return Ok(());
        }
        self.run_epilogue(epilogue)
    }

    pub(super) fn run_epilogue(&mut self, epilogue: Epilogue) -> Result<()> {
        match epilogue {
            Epilogue::Copy {
                source,
                destination,
                words,
            } => self.copy_words(source, destination, words),
            Epilogue::Timestamp(destination) => loop {
                self.close_dispatches();
                let end = self.commands.last_mut().map(|command| match command {
                    Command::Render(render) => &mut render.ts_frag.end,
                    Command::Compute(compute) => &mut compute.ts.end,
                });
                match end {
                    Some(end) if end.handle == 0 => {
                        *end = destination;
                        return Ok(());
                    }
                    // Only a command's end can be timed, so make an empty one.
                    _ => self.push_dispatch_words(&[])?,
                }
            },
        }
    }

    fn dispatch_bound(
        &mut self,
        base_group: [u32; 3],
        counts: GpuVa,
        mut groups: Groups,
    ) -> Result<()> {
        let pipeline = self
            .bindings
            .compute
            .clone()
            .ok_or(Error::Usage("a dispatch needs a compute pipeline"))?;
        self.split_render()?;
        if self.bindings.condition.is_some() {
            groups = Groups::Indirect(self.filter_records(counts, 1, 3, 0, None)?);
        }
        let root = &mut self.bindings.roots[BindPoint::Compute as usize];
        root.set(|table| &mut table.base_workgroup, base_group);
        let roots = Roots::for_dispatch(root.address(&mut self.arenas)?.0, counts.0);
        self.launch_compute(&pipeline, roots, groups)
    }

    pub(super) fn launch_compute(
        &mut self,
        pipeline: &ComputePipeline,
        roots: Roots,
        groups: Groups,
    ) -> Result<()> {
        let group = pipeline.workgroup_size;
        let grid = match groups {
            Groups::Direct(counts) => {
                let threads = |axis: usize| {
                    counts[axis]
                        .checked_mul(group[axis])
                        .ok_or(Error::Usage("a dispatch has 2^32 threads on one axis"))
                };
                Grid::Direct {
                    threads: [threads(0)?, threads(1)?, threads(2)?],
                    group,
                }
            }
            Groups::Indirect(address) => Grid::IndirectGroups {
                address: address.0,
                group,
            },
        };
        let memory = Memory::Threadgroup {
            bytes: pipeline.shared_bytes,
        };
        let program = self
            .arenas
            .launch(&pipeline.shader, roots, memory)?
            .address();
        self.push_dispatch_words(&Block::Launch { program, grid }.encode())?;
        self.push_dispatch_words(
            &Block::Barrier {
                flags: FULL_BARRIER,
            }
            .encode(),
        )
    }

    fn push_dispatch_words(&mut self, words: &[u32]) -> Result<()> {
        let arena = &mut self.arenas.general;
        let stream = match &mut self.dispatches {
            Some(stream) => stream,
            none => none.insert(Stream::new(StreamKind::Compute, arena)?),
        };
        stream.push(arena, words)
    }

    /// Dispatches one of the driver's kernels, and gives the address of its arguments.
    pub(super) fn run_kernel(
        &mut self,
        kernel: Kernel,
        arguments: &[u8],
        threads: u32,
    ) -> Result<GpuVa> {
        let arguments = self.arenas.data(arguments)?;
        let groups = Groups::Direct([threads.div_ceil(WORKGROUP_THREADS).max(1), 1, 1]);
        self.launch_compute(
            &*self.heaps.kernel(kernel)?,
            Roots::for_dispatch(arguments.0, 0),
            groups,
        )?;
        Ok(arguments)
    }

    pub(super) fn copy_words(
        &mut self,
        source: GpuVa,
        destination: GpuVa,
        words: u32,
    ) -> Result<()> {
        let copy = CopyRecords {
            source: source.0,
            destination: destination.0,
            records: words,
            record_words: 1,
            source_stride_bytes: 4,
            ..Default::default()
        };
        self.run_kernel(Kernel::CopyRecords, copy.as_bytes(), words)
            .map(drop)
    }

    /// Copies the arguments of draws or a dispatch, with zeros for those that `count` or the
    /// current condition rules out. The copies have no gaps.
    pub(super) fn filter_records(
        &mut self,
        source: GpuVa,
        records: u32,
        record_words: u32,
        source_stride_bytes: u32,
        count: Option<GpuVa>,
    ) -> Result<GpuVa> {
        let words = records
            .checked_mul(record_words)
            .ok_or(Error::Usage("too many indirect draws"))?;
        let destination = self
            .arenas
            .general
            .allocate(4 * u64::from(words), super::DATA_ALIGNMENT_BYTES)?
            .va;
        let condition = self.bindings.condition;
        let copy = CopyRecords {
            source: source.0,
            destination: destination.0,
            count: count.unwrap_or_default().0,
            condition: condition.map_or(0, |condition| condition.address.0),
            invert: condition.is_some_and(|condition| condition.inverted).into(),
            records,
            record_words,
            source_stride_bytes,
        };
        self.run_kernel(Kernel::CopyRecords, copy.as_bytes(), words)?;
        Ok(destination)
    }

    pub(super) fn close_dispatches(&mut self) {
        if let Some(stream) = self.dispatches.take() {
            let first_segment = stream.finish(&mut self.arenas.general);
            self.commands.push(Command::Compute(CmdCompute {
                cdm_ctrl_stream_base: first_segment.start.0,
                cdm_ctrl_stream_end: first_segment.end.0,
                ..Default::default()
            }));
        }
    }
}

//! A client with one shader, which scrambles words at any address.

use std::sync::{Arc, OnceLock};

use russet_commands::{BindPoint, ComputePipeline, Heaps, Recorder};
use russet_drm::{
    Buffer, BufferInfo, Command, Deadline, Device, FenceStatus, GpuVa, Queue, RenderNode, Result,
    SyncPoint, Syncobj, WaitFor, Window,
};
use russet_ir::{Access, Builtin, Shader, Stage};
use russet_pipeline::abi::PipelineLayout;
use russet_pipeline::{ComputeProgram, Robustness};
use russet_uapi::asahi::Timestamps;
use zerocopy::IntoBytes;

const GROUP: u32 = 64;
/// As many as a job touches.
pub const WORDS: usize = 16 * GROUP as usize;
const FACTOR: u32 = 1_664_525;

pub struct Worker {
    pub device: Arc<Device>,
    heaps: Arc<Heaps>,
    pipeline: Arc<ComputePipeline>,
}

pub struct Job {
    pub done: Syncobj,
    device: Arc<Device>,
    _commands: Recorder,
}

/// What a job makes of a word.
pub fn scrambled(word: u32, rounds: u32) -> u32 {
    (0..rounds).fold(word, |word, round| {
        word.wrapping_mul(FACTOR).wrapping_add(round)
    })
}

fn program() -> ComputeProgram {
    let mut shader = Shader::new(Stage::Compute);
    shader.info.workgroup_size = [GROUP as _, 1, 1];
    let b = shader.builder();
    let arguments = b.push_constants(0, 3);
    let base = b.wide(arguments[0], arguments[1]);
    let offset = b.imul(b.builtin(Builtin::GlobalInvocationId(0)), 4);
    let word = b.variable(b.load_global(Access::words(1), base, offset)[0]);
    b.for_range(0, arguments[2], |round| {
        b.set(word, b.imad(b.get(word), FACTOR, round))
    });
    b.store_global(base, offset, &[b.get(word)]);
    russet_pipeline::compile_compute(shader, &PipelineLayout::default(), Robustness::Checked)
        .unwrap()
}

impl Worker {
    pub fn new() -> Result<Self> {
        static PROGRAM: OnceLock<ComputeProgram> = OnceLock::new();
        let device = Device::new(RenderNode::open(128)?)?;
        let heaps = Heaps::new(&device).map_err(kernel_error)?;
        let pipeline = ComputePipeline::new(&heaps, PROGRAM.get_or_init(program));
        Ok(Self {
            device,
            heaps,
            pipeline: pipeline.map_err(kernel_error)?,
        })
    }

    /// A shareable buffer whose words count up from `first`.
    pub fn buffer(&self, size_bytes: u64, first: u32) -> Result<Buffer> {
        let info = BufferInfo {
            shareable: true,
            ..BufferInfo::new(size_bytes, Window::General)
        };
        let buffer = Buffer::new(&self.device, info)?;
        let start = buffer.map()?.cast::<u32>();
        for index in 0..size_bytes as usize / 4 {
            // SAFETY: the word is inside the mapping.
            unsafe {
                assert_eq!(start.add(index).read(), 0, "a new buffer holds zeros");
                start.add(index).write(first + index as u32);
            }
        }
        Ok(buffer)
    }

    pub fn submit(
        &self,
        queue: &mut Queue,
        at: GpuVa,
        rounds: u32,
        waits: &[SyncPoint],
    ) -> Result<Job> {
        self.submit_timed(queue, at, rounds, waits, Timestamps::default())
    }

    pub fn run(&self, at: GpuVa, rounds: u32) -> Result<FenceStatus> {
        self.submit(&mut Queue::new(&self.device)?, at, rounds, &[])?
            .finish()
    }

    /// Runs a job, and gives the clock before it, its two timestamps, and the clock after it.
    pub fn timestamps(&self) -> Result<[u64; 4]> {
        let (data, times) = (self.buffer(4 * WORDS as u64, 0)?, self.buffer(0, 0)?);
        let (object, mut queue) = (times.bind_timestamps()?, Queue::new(&self.device)?);
        let (start, end) = (object.at(0), object.at(8));
        let before = self.device.node().gpu_time_ns()?;
        let job = self.submit_timed(&mut queue, data.va(), 1, &[], Timestamps { start, end })?;
        assert_eq!(job.finish()?, FenceStatus::Signalled);
        // SAFETY: the words are inside the mapping.
        let [start, end] = unsafe { times.map()?.cast::<[u64; 2]>().read() };
        Ok([before, start, end, self.device.node().gpu_time_ns()?])
    }

    fn submit_timed(
        &self,
        queue: &mut Queue,
        at: GpuVa,
        rounds: u32,
        waits: &[SyncPoint],
        ts: Timestamps,
    ) -> Result<Job> {
        let mut recorder = Recorder::new(&self.heaps);
        recorder.bind_compute_pipeline(&self.pipeline);
        recorder.push_constants(BindPoint::Compute, 0, [at.0, rounds.into()].as_bytes());
        recorder.dispatch([0; 3], [WORDS as u32 / GROUP, 1, 1]);
        recorder.finish().map_err(kernel_error)?;
        let mut commands = recorder.commands().to_vec();
        if let Some(Command::Compute(compute)) = commands.last_mut() {
            compute.ts = ts;
        }
        let done = Syncobj::new(&self.device, false)?;
        let timeline = Syncobj::new(&self.device, false)?;
        queue.submit(&commands, waits, &[done.point(0), timeline.point(1)])?;
        Ok(Job {
            done,
            device: self.device.clone(),
            _commands: recorder,
        })
    }
}

impl Job {
    pub fn finish(&self) -> Result<FenceStatus> {
        let deadline = Deadline::after_ns(120_000_000_000);
        self.device
            .wait(&[self.done.point(0)], WaitFor::All, deadline)?;
        self.done.status()
    }
}

/// The words that a job at this offset touches.
pub fn words(buffer: &Buffer, offset_bytes: u64) -> Vec<u32> {
    assert!(offset_bytes + 4 * WORDS as u64 <= buffer.size_bytes());
    // SAFETY: the words are inside the mapping.
    let start = unsafe { buffer.map().unwrap().add(offset_bytes as usize) };
    // SAFETY: as above, and the jobs that write them have ended.
    unsafe { start.cast::<[u32; WORDS]>().read() }.to_vec()
}

/// What those words hold after jobs of so many rounds, if they counted up from `first`.
pub fn expected(first: u32, jobs: &[u32]) -> Vec<u32> {
    let result = |word| {
        jobs.iter()
            .fold(word, |word, &rounds| scrambled(word, rounds))
    };
    (first..).take(WORDS).map(result).collect()
}

fn kernel_error(error: russet_commands::Error) -> russet_drm::Error {
    match error {
        russet_commands::Error::Kernel(error) => error,
        other => panic!("{other}"),
    }
}

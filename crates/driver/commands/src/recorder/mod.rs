//! Records commands.
//!
//! Invariants:
//! - Work runs in the order of recording: a full barrier follows each dispatch, and each kernel
//!   command waits for those before it. Only the kernels that prepare a draw run early, ahead of
//!   its whole render.
//! - Memory that a recording has written is never written again, so it can be submitted many times.
//! - The first error sticks, and [`Recorder::finish`] reports it.

mod bindings;
mod compute;
mod draw;
mod emulation;
mod raster;
mod render;

use std::sync::Arc;

use russet_drm::{Command, GpuVa};
use russet_pipeline::abi::Roots;
use russet_streams::apple9::UscOffset;
use russet_streams::apple9::launch::{
    Memory, PROGRAM_ALIGNMENT_BYTES, RECORD_BYTES, RECORD_PROGRAM_OFFSET,
};

pub use bindings::BindPoint;
use bindings::Bindings;
pub use draw::{Draw, IndirectDraws};

use crate::memory::{Arena, Shader, Stream, usc_offset};
use crate::{Error, Heaps, Result};

/// The alignment of what is uploaded for shaders to read.
const DATA_ALIGNMENT_BYTES: u64 = 16;

/// The memory of one recording, by window.
#[derive(Debug)]
struct Arenas {
    general: Arena,
    usc: Arena,
    context: Arena,
}

impl Arenas {
    #[inline]
    fn data(&mut self, bytes: &[u8]) -> Result<GpuVa> {
        self.general.upload(bytes, DATA_ALIGNMENT_BYTES)
    }

    /// Writes a launch record, and gives the offset of its program.
    #[inline]
    fn launch(&mut self, shader: &Shader, roots: Roots, memory: Memory) -> Result<UscOffset> {
        let place = self
            .usc
            .allocate(RECORD_BYTES as u64, PROGRAM_ALIGNMENT_BYTES.into())?;
        let at = usc_offset(place.va);
        self.usc
            .write(place, &shader.launch.record(at, &roots.words(), memory));
        Ok(UscOffset(at.0 + RECORD_PROGRAM_OFFSET))
    }
}

/// Turns draws and dispatches into commands for the kernel.
#[derive(Debug)]
pub struct Recorder {
    heaps: Arc<Heaps>,
    arenas: Arenas,
    commands: Vec<Command>,
    error: Option<Error>,
    bindings: Bindings,
    uploaded: draw::Uploaded,
    /// The dispatches since the last command.
    dispatches: Option<Stream>,
    render: Option<render::Render>,
    tables: render::Tables,
    /// What was recorded in the current render, and must follow it.
    after_render: Vec<compute::Epilogue>,
}

impl Recorder {
    pub fn new(heaps: &Arc<Heaps>) -> Self {
        Self {
            heaps: heaps.clone(),
            arenas: Arenas {
                general: Arena::new(&heaps.general),
                usc: Arena::new(&heaps.usc),
                context: Arena::new(&heaps.context),
            },
            commands: Vec::new(),
            error: None,
            bindings: Bindings::default(),
            uploaded: draw::Uploaded::default(),
            dispatches: None,
            render: None,
            tables: render::Tables::default(),
            after_render: Vec::new(),
        }
    }

    pub fn heaps(&self) -> &Arc<Heaps> {
        &self.heaps
    }

    /// Forgets everything and recycles its memory. The GPU must have finished with it.
    pub fn reset(&mut self) {
        let Arenas {
            general,
            usc,
            context,
        } = &mut self.arenas;
        [general, usc, context].into_iter().for_each(Arena::reset);
        self.commands.clear();
        self.after_render.clear();
        self.tables.clear();
        self.bindings = Bindings::default();
        self.uploaded = draw::Uploaded::default();
        (self.error, self.dispatches, self.render) = (None, None, None);
    }

    /// Ends the recording, and any render that is still open.
    pub fn finish(&mut self) -> Result<()> {
        self.end_rendering();
        self.close_dispatches();
        match self.error.take() {
            Some(error) => {
                self.commands.clear();
                Err(error)
            }
            None => Ok(()),
        }
    }

    /// What to submit, after [`Self::finish`].
    pub fn commands(&self) -> &[Command] {
        &self.commands
    }

    /// Makes the recording fail, unless it has failed already.
    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// Copies bytes to GPU memory that lives as long as the recording, aligned to 16 bytes.
    pub fn upload(&mut self, bytes: &[u8]) -> GpuVa {
        self.attempt(|recorder| recorder.arenas.data(bytes))
    }

    /// Memory of undefined contents that lives as long as the recording, aligned to 16 KiB.
    pub fn scratch(&mut self, size_bytes: u64) -> GpuVa {
        self.attempt(|recorder| {
            Ok(recorder
                .arenas
                .general
                .allocate(size_bytes, russet_drm::PAGE_BYTES)?
                .va)
        })
    }

    /// Orders what follows after what came before. Only a render pass has work to do for that.
    pub fn barrier(&mut self) {
        self.attempt(Self::split_render);
    }

    /// Runs a step unless the recording has failed, and keeps its error.
    #[inline]
    fn attempt<T: Default>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> T {
        if self.error.is_some() {
            return T::default();
        }
        step(self).unwrap_or_else(|error| {
            self.fail(error);
            T::default()
        })
    }
}

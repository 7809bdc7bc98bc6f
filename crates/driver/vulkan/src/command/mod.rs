//! Command buffers.
//!
//! Every command is a step: a closure over owned values that drives an [`Encoder`]. A primary
//! buffer runs it at once, with no allocation. A secondary buffer keeps it, and a primary replays
//! it later, when the render pass and the queries around it are known.

pub mod bind;
pub mod draw;
pub mod dynamic;
pub mod order;
pub mod pass;
pub mod pool;
pub mod query;
pub mod rendering;
pub mod transfer;

use std::sync::{Arc, Mutex};

use ash::vk;
use russet_commands::Recorder;
use russet_drm::Command;

use crate::abi::{In, List, LoaderSlot, Object};
use crate::device::Programs;
use crate::error::{Error, Result};
use crate::lock;

/// The state of a primary buffer that is being recorded.
pub struct Encoder {
    recorder: Recorder,
    programs: Arc<Programs>,
    /// By bind point.
    bound: [bind::Bound; 2],
    /// What to resolve when the current rendering ends.
    resolves: Vec<rendering::Resolve>,
    pass: Option<pass::ActivePass>,
}

type Step = Box<dyn Fn(&mut Encoder) -> Result + Send + Sync>;

enum Contents {
    Primary(Box<Encoder>),
    Secondary(Vec<Step>),
}

struct State {
    contents: Contents,
    /// The first failure since recording began.
    error: Option<Error>,
    executable: bool,
}

#[repr(C)]
pub struct CommandBuffer {
    loader: LoaderSlot,
    state: Mutex<State>,
}

impl Object for CommandBuffer {
    type Handle = vk::CommandBuffer;

    fn note_failure(&self, code: vk::Result) {
        lock(&self.state).error.get_or_insert(Error::Refused(code));
    }
}

impl CommandBuffer {
    fn new(programs: &Arc<Programs>, level: vk::CommandBufferLevel) -> Self {
        let contents = match level {
            vk::CommandBufferLevel::PRIMARY => Contents::Primary(Box::new(Encoder {
                recorder: Recorder::new(&programs.heaps),
                programs: programs.clone(),
                bound: Default::default(),
                resolves: Vec::new(),
                pass: None,
            })),
            _ => Contents::Secondary(Vec::new()),
        };
        Self {
            loader: LoaderSlot::default(),
            state: Mutex::new(State {
                contents,
                error: None,
                executable: false,
            }),
        }
    }

    fn reset(&self) {
        let mut state = lock(&self.state);
        (state.error, state.executable) = (None, false);
        match &mut state.contents {
            Contents::Primary(encoder) => {
                encoder.recorder.reset();
                encoder.bound = Default::default();
                encoder.resolves.clear();
                encoder.pass = None;
            }
            Contents::Secondary(steps) => steps.clear(),
        }
    }

    /// Records a step that can fail. `vkEndCommandBuffer` reports the first failure.
    fn encode(&self, step: impl Fn(&mut Encoder) -> Result + Send + Sync + 'static) {
        self.encode_with((), move |encoder, ()| step(encoder));
    }

    /// The same for a step that keeps something, which a primary buffer need not clone.
    fn encode_with<T: Clone + Send + Sync + 'static>(
        &self,
        kept: T,
        step: impl Fn(&mut Encoder, T) -> Result + Send + Sync + 'static,
    ) {
        let state = &mut *lock(&self.state);
        match &mut state.contents {
            Contents::Primary(encoder) if state.error.is_none() => {
                if let Err(error) = step(encoder, kept) {
                    state.error = Some(error);
                }
            }
            Contents::Primary(_) => {}
            Contents::Secondary(steps) => {
                steps.push(Box::new(move |encoder| step(encoder, kept.clone())))
            }
        }
    }

    /// Records a step that needs only the recorder.
    fn record(&self, step: impl Fn(&mut Recorder) + Send + Sync + 'static) {
        self.encode(move |encoder| {
            step(&mut encoder.recorder);
            Ok(())
        });
    }

    /// Adds what a submission of this buffer runs.
    pub fn append_commands(&self, commands: &mut Vec<Command>) -> Result {
        match &*lock(&self.state) {
            State {
                contents: Contents::Primary(encoder),
                executable: true,
                ..
            } => {
                commands.extend_from_slice(encoder.recorder.commands());
                Ok(())
            }
            _ => Err(Error::Invalid(
                "only a primary command buffer that ended well can be submitted",
            )),
        }
    }
}

pub fn begin_command_buffer(commands: &CommandBuffer, _: In<vk::CommandBufferBeginInfo>) {
    commands.reset();
}

pub fn reset_command_buffer(commands: &CommandBuffer, _: vk::CommandBufferResetFlags) {
    commands.reset();
}

pub fn end_command_buffer(commands: &CommandBuffer) -> Result {
    let mut state = lock(&commands.state);
    state.error.take().map_or(Ok(()), Err)?;
    if let Contents::Primary(encoder) = &mut state.contents {
        encoder.recorder.finish()?;
    }
    state.executable = true;
    Ok(())
}

pub fn execute_commands(
    commands: &CommandBuffer,
    count: u32,
    secondaries: List<vk::CommandBuffer>,
) -> Result {
    for secondary in secondaries.with(count).iter() {
        let secondary = secondary.object::<CommandBuffer>()?.share();
        if std::ptr::eq(&*secondary, commands) {
            return Err(Error::Invalid("a command buffer cannot execute itself"));
        }
        commands.encode(move |encoder| match &lock(&secondary.state).contents {
            Contents::Secondary(steps) => steps.iter().try_for_each(|step| step(encoder)),
            Contents::Primary(_) => Err(Error::Invalid(
                "only a secondary command buffer can be executed by another",
            )),
        });
    }
    Ok(())
}

/// A device group has one device.
pub fn set_device_mask(_: &CommandBuffer, _mask: u32) {}

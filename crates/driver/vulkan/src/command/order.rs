//! Barriers and events. Work already runs in order, so no stage, access or layout matters: a
//! barrier only has to split a render that reads what it has drawn.

use ash::vk;
use russet_commands::Recorder;

use super::CommandBuffer;
use crate::abi::{In, List};
use crate::sync::event::Event;

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn pipeline_barrier(
    commands: &CommandBuffer,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    _: u32,
    _: List<vk::MemoryBarrier>,
    _: u32,
    _: List<vk::BufferMemoryBarrier>,
    _: u32,
    _: List<vk::ImageMemoryBarrier>,
) {
    commands.record(Recorder::barrier);
}

pub fn pipeline_barrier2(commands: &CommandBuffer, _: In<vk::DependencyInfo>) {
    commands.record(Recorder::barrier);
}

fn write_event(commands: &CommandBuffer, event: &Event, set: bool) {
    let word = event.va();
    commands.record(move |recorder| recorder.write_words(word, &[set.into()]));
}

pub fn set_event<Scope>(commands: &CommandBuffer, event: &Event, _: Scope) {
    write_event(commands, event, true);
}

pub fn reset_event<Scope>(commands: &CommandBuffer, event: &Event, _: Scope) {
    write_event(commands, event, false);
}

/// The host must set an event before the submission that waits for it, and the GPU sets one in order.
#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn wait_events(
    commands: &CommandBuffer,
    _: u32,
    _: List<vk::Event>,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: u32,
    _: List<vk::MemoryBarrier>,
    _: u32,
    _: List<vk::BufferMemoryBarrier>,
    _: u32,
    _: List<vk::ImageMemoryBarrier>,
) {
    commands.record(Recorder::barrier);
}

pub fn wait_events2(
    commands: &CommandBuffer,
    _: u32,
    _: List<vk::Event>,
    _: List<vk::DependencyInfo>,
) {
    commands.record(Recorder::barrier);
}

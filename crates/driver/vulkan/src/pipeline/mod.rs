//! Pipelines. Each is compiled in full when it is created, so that nothing compiles during a draw.

pub mod cache;
mod graphics;
pub mod setting;
pub mod shader;

use std::sync::Arc;
use std::time::Instant;

use ash::vk;
use russet_commands::{ComputePipeline, GraphicsPipeline};

use self::cache::PipelineCache;
use self::setting::Setting;
use crate::abi::{Allocator, In, List, OutList, object, objects, publish};
use crate::descriptor::layout::PipelineLayout;
use crate::device::Device;
use crate::error::Result;

pub enum Pipeline {
    Compute(Arc<ComputePipeline>),
    /// The programs, and the state that is not dynamic.
    Graphics(Arc<GraphicsPipeline>, Vec<Setting>),
}
objects!(Pipeline = vk::Pipeline);

fn compute(device: &Device, info: In<vk::ComputePipelineCreateInfo>) -> Result<Pipeline> {
    let shader = shader::read_stage(info.part(|info| &info.stage))?;
    let program = russet_pipeline::compile_compute(
        shader,
        &object!(info, layout as PipelineLayout)?.0,
        device.robustness,
    )?;
    Ok(Pipeline::Compute(ComputePipeline::new(
        &device.programs.heaps,
        &program,
    )?))
}

fn write_feedback(feedback: In<vk::PipelineCreationFeedbackCreateInfo>, started: Instant) {
    let whole = vk::PipelineCreationFeedback {
        flags: vk::PipelineCreationFeedbackFlags::VALID,
        duration: started.elapsed().as_nanos() as u64,
    };
    // SAFETY: the contract makes the pointer writable.
    unsafe { feedback.p_pipeline_creation_feedback.write(whole) };
    for stage in 0..feedback.pipeline_stage_creation_feedback_count as usize {
        // SAFETY: the contract makes the array writable, with that length.
        unsafe {
            feedback
                .p_pipeline_stage_creation_feedbacks
                .add(stage)
                .write(Default::default())
        };
    }
}

/// Creates as many pipelines as possible, and gives the first failure.
fn create_all<'a, T: vk::TaggedStructure + 'a>(
    infos: impl Iterator<Item = In<'a, T>>,
    out: &mut [vk::Pipeline],
    flags: fn(&T) -> vk::PipelineCreateFlags,
    create: impl Fn(In<'a, T>) -> Result<Pipeline>,
) -> vk::Result {
    type Flags = vk::PipelineCreateFlags;
    out.fill(vk::Pipeline::null());
    let mut status = vk::Result::SUCCESS;
    for (info, out) in infos.zip(out) {
        let wide_flags = info.next::<vk::PipelineCreateFlags2CreateInfoKHR>();
        let flags = wide_flags.map_or(flags(&info), |wide| {
            Flags::from_raw(wide.flags.as_raw() as u32)
        });
        let started = Instant::now();
        let created = match flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED) {
            true => Err(vk::Result::PIPELINE_COMPILE_REQUIRED),
            false => create(info).map_err(|error| error.report("creating a pipeline")),
        };
        match created {
            Ok(pipeline) => {
                *out = publish(pipeline);
                info.next()
                    .into_iter()
                    .for_each(|feedback| write_feedback(feedback, started));
            }
            Err(code) => {
                status = if status.as_raw() < 0 { status } else { code };
                if flags.contains(Flags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
    }
    status
}

pub fn create_compute_pipelines(
    device: &Device,
    _: Option<&PipelineCache>,
    count: u32,
    infos: List<vk::ComputePipelineCreateInfo>,
    _: Allocator,
    out: OutList<vk::Pipeline>,
) -> Result<vk::Result> {
    Ok(create_all(
        infos.with(count).iter(),
        out.with(count),
        |info| info.flags,
        |info| compute(device, info),
    ))
}

pub fn create_graphics_pipelines(
    device: &Device,
    _: Option<&PipelineCache>,
    count: u32,
    infos: List<vk::GraphicsPipelineCreateInfo>,
    _: Allocator,
    out: OutList<vk::Pipeline>,
) -> Result<vk::Result> {
    Ok(create_all(
        infos.with(count).iter(),
        out.with(count),
        |info| info.flags,
        |info| graphics::create(device, info),
    ))
}

//! Pipelines. Each is compiled in full when it is created, with two exceptions.
//!
//! Custom border colours slow every texture read, so a pipeline gets other programs when it first
//! meets a descriptor set that has one. Vertex fetch is part of the shader, so a pipeline with
//! dynamic vertex input gets programs for each list of attributes that it is drawn with.

pub mod cache;
mod graphics;
mod recipe;
pub mod setting;
pub mod shader;

use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use ash::vk;
use russet_commands::Recorder;
use russet_pipeline::VertexAttribute;

use self::cache::PipelineCache;
use self::recipe::{Programs, Recipe, Supply};
use self::setting::Setting;
use self::shader::StageSource;
use crate::abi::{Allocator, In, List, OutList, Ref, object, objects, publish};
use crate::descriptor::layout::PipelineLayout;
use crate::device::Device;
use crate::error::Result;
use crate::lock;

/// Programs that were compiled for what a command buffer had bound.
struct Variant {
    custom_borders: bool,
    dynamic_attributes: Vec<VertexAttribute>,
    programs: Programs,
}

pub struct Pipeline {
    recipe: Recipe,
    layout: Arc<PipelineLayout>,
    /// The state that is not dynamic.
    pub settings: Vec<Setting>,
    plain: Option<Programs>,
    variants: Mutex<Vec<Variant>>,
    /// Serves the variants too, for as long as the application keeps it.
    cache: Weak<PipelineCache>,
}
objects!(Pipeline = vk::Pipeline);

impl Pipeline {
    fn new(
        device: &Device,
        supply: &Supply,
        recipe: Recipe,
        layout: Arc<PipelineLayout>,
        settings: Vec<Setting>,
    ) -> Result<Self> {
        let compile = || recipe.programs(&device.programs.heaps, supply, &layout.0, &[]);
        let plain = (!recipe.has_dynamic_vertex_input())
            .then(compile)
            .transpose()?;
        Ok(Self {
            recipe,
            layout,
            settings,
            plain,
            variants: Mutex::default(),
            cache: supply.cache.as_ref().map_or(Weak::new(), Arc::downgrade),
        })
    }

    pub fn bind_programs(
        &self,
        recorder: &mut Recorder,
        custom_borders: bool,
        attributes: &[VertexAttribute],
    ) -> Result {
        if let Some(plain) = self.plain.as_ref().filter(|_| !custom_borders) {
            plain.bind(recorder);
            return Ok(());
        }
        let attributes = if self.recipe.has_dynamic_vertex_input() {
            attributes
        } else {
            &[]
        };
        let mut variants = lock(&self.variants);
        let fits = |variant: &&Variant| {
            variant.custom_borders == custom_borders && variant.dynamic_attributes == attributes
        };
        if let Some(variant) = variants.iter().find(fits) {
            variant.programs.bind(recorder);
            return Ok(());
        }
        let bordered = custom_borders.then(|| self.layout.0.with_custom_borders());
        let programs = self.recipe.programs(
            recorder.heaps(),
            &Supply::new(self.cache.upgrade(), true),
            bordered.as_ref().unwrap_or(&self.layout.0),
            attributes,
        )?;
        programs.bind(recorder);
        variants.push(Variant {
            custom_borders,
            dynamic_attributes: attributes.to_vec(),
            programs,
        });
        Ok(())
    }
}

/// The wide flags, if there are any, replace the structure's own.
fn all_flags<T: vk::TaggedStructure>(
    info: &In<T>,
    own: vk::PipelineCreateFlags,
) -> vk::PipelineCreateFlags {
    let wide = info.next::<vk::PipelineCreateFlags2CreateInfoKHR>();
    wide.map_or(own, |wide| {
        vk::PipelineCreateFlags::from_raw(wide.flags.as_raw() as u32)
    })
}

fn compute(
    device: &Device,
    supply: &Supply,
    info: In<vk::ComputePipelineCreateInfo>,
) -> Result<Pipeline> {
    let recipe = Recipe::Compute {
        source: StageSource::new(info.part(|info| &info.stage))?,
        robustness: device.robustness,
        has_base_workgroup: all_flags(&info, info.flags)
            .contains(vk::PipelineCreateFlags::DISPATCH_BASE),
    };
    Pipeline::new(
        device,
        supply,
        recipe,
        object!(info, layout as PipelineLayout)?.share(),
        Vec::new(),
    )
}

fn write_feedback(
    feedback: In<vk::PipelineCreationFeedbackCreateInfo>,
    started: Instant,
    hit: bool,
) {
    type Flags = vk::PipelineCreationFeedbackFlags;
    let whole = vk::PipelineCreationFeedback {
        flags: match hit {
            true => Flags::VALID | Flags::APPLICATION_PIPELINE_CACHE_HIT,
            false => Flags::VALID,
        },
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
    cache: Option<Ref<PipelineCache>>,
    infos: impl Iterator<Item = In<'a, T>>,
    out: &mut [vk::Pipeline],
    flags: fn(&T) -> vk::PipelineCreateFlags,
    create: impl Fn(&Supply, In<'a, T>) -> Result<Pipeline>,
) -> vk::Result {
    type Flags = vk::PipelineCreateFlags;
    out.fill(vk::Pipeline::null());
    let mut status = vk::Result::SUCCESS;
    for (info, out) in infos.zip(out) {
        let flags = all_flags(&info, flags(&info));
        let started = Instant::now();
        let may_compile = !flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
        let supply = Supply::new(cache.map(Ref::share), may_compile);
        match create(&supply, info).map_err(|error| error.report("creating a pipeline")) {
            Ok(pipeline) => {
                *out = publish(pipeline);
                info.next()
                    .into_iter()
                    .for_each(|feedback| write_feedback(feedback, started, supply.hit.get()));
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
    cache: Option<Ref<PipelineCache>>,
    count: u32,
    infos: List<vk::ComputePipelineCreateInfo>,
    _: Allocator,
    out: OutList<vk::Pipeline>,
) -> Result<vk::Result> {
    Ok(create_all(
        cache,
        infos.with(count).iter(),
        out.with(count),
        |info| info.flags,
        |supply, info| compute(device, supply, info),
    ))
}

pub fn create_graphics_pipelines(
    device: &Device,
    cache: Option<Ref<PipelineCache>>,
    count: u32,
    infos: List<vk::GraphicsPipelineCreateInfo>,
    _: Allocator,
    out: OutList<vk::Pipeline>,
) -> Result<vk::Result> {
    Ok(create_all(
        cache,
        infos.with(count).iter(),
        out.with(count),
        |info| info.flags,
        |supply, info| graphics::create(device, supply, info),
    ))
}

//! Pipeline caches, and what is left once pipelines are gone.

use ash::prelude::VkResult;
use ash::vk::{self, DescriptorType as Kind, PipelineCreateFlags as Flags};
use zerocopy::IntoBytes;

use crate::harness::{BLACK, Binding, Buffer, Gpu, Inputs, Quad, RED, Scene, alone};
use crate::shader;

const CACHED_ONLY: Flags = Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
const MISS: VkResult<bool> = Err(vk::Result::PIPELINE_COMPILE_REQUIRED);

/// Pipelines of `scale.comp`, which multiplies by a specialisation constant.
struct Scaler<'a> {
    gpu: &'a Gpu,
    stage: vk::PipelineShaderStageCreateInfo<'static>,
    layout: vk::PipelineLayout,
    words: Buffer,
    inputs: Inputs,
}

impl<'a> Scaler<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        let words = gpu.zeroed(4 * 32);
        Self {
            gpu,
            stage: gpu.stage(vk::ShaderStageFlags::COMPUTE, shader!("scale.comp")),
            layout: gpu
                .bindings(&[Kind::UNIFORM_BUFFER, Kind::STORAGE_BUFFER])
                .0,
            inputs: Inputs {
                push_constants: vec![0; 4],
                ..[Binding::uniform(&gpu.zeroed(4)), Binding::storage(&words)].into()
            },
            words,
        }
    }

    /// A pipeline, and whether it came from the cache.
    fn create(&self, factor: u32, flags: Flags) -> VkResult<(vk::Pipeline, bool)> {
        let entries = [vk::SpecializationMapEntry::default().constant_id(7).size(4)];
        let constants = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(factor.as_bytes());
        let mut whole = vk::PipelineCreationFeedback::default();
        let mut feedback = vk::PipelineCreationFeedbackCreateInfo::default()
            .pipeline_creation_feedback(&mut whole);
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(flags)
            .stage(self.stage.specialization_info(&constants))
            .layout(self.layout)
            .push_next(&mut feedback);
        let gpu = self.gpu;
        let pipelines = unsafe { gpu.create_compute_pipelines(gpu.cache.get(), &[info], None) };
        let hit = vk::PipelineCreationFeedbackFlags::APPLICATION_PIPELINE_CACHE_HIT;
        Ok((
            pipelines.map_err(|(_, code)| code)?[0],
            whole.flags.contains(hit),
        ))
    }

    /// Creates, runs, checks and destroys a pipeline, and tells whether it came from the cache.
    fn check(&self, factor: u32, flags: Flags) -> VkResult<bool> {
        let (gpu, point) = (self.gpu, vk::PipelineBindPoint::COMPUTE);
        let (pipeline, hit) = self.create(factor, flags)?;
        self.words.write(0, &[3u32; 32]);
        gpu.scoped(|| {
            gpu.own(Ok(pipeline), ash::Device::destroy_pipeline);
            gpu.run(|commands| unsafe {
                gpu.bind_inputs(commands, point, &self.inputs);
                gpu.cmd_bind_pipeline(commands, point, pipeline);
                gpu.cmd_dispatch(commands, 1, 1, 1);
            });
        });
        assert_eq!(self.words.read::<u32>(), [3 * factor; 32]);
        Ok(hit)
    }
}

fn saved(gpu: &Gpu) -> Vec<u8> {
    unsafe { gpu.get_pipeline_cache_data(gpu.cache.get()) }.unwrap()
}

/// The data of a cache with these pipelines, from a device that is gone.
fn cache_of(factors: &[u32]) -> Vec<u8> {
    let gpu = Gpu::new();
    let scaler = Scaler::new(&gpu);
    for &factor in factors {
        assert_eq!(scaler.check(factor, Flags::empty()), Ok(false));
    }
    saved(&gpu)
}

#[test]
pub fn saved_and_merged_caches_spare_another_device_the_compiler() {
    let gpu = Gpu::new();
    let scaler = Scaler::new(&gpu);
    let [other, merged] = [[5, 6], [6, 7]].map(|factors| gpu.use_cache(&cache_of(&factors)));
    assert_eq!(scaler.check(5, CACHED_ONLY), MISS);
    unsafe { gpu.merge_pipeline_caches(merged, &[other]) }.unwrap();
    assert_eq!(
        [5, 6, 7, 8].map(|factor| scaler.check(factor, CACHED_ONLY)),
        [Ok(true), Ok(true), Ok(true), MISS]
    );
    assert_eq!(saved(&gpu), cache_of(&[7, 5, 6]));
}

#[test]
fn damaged_data_and_that_of_another_build_are_ignored() {
    let (gpu, good) = (Gpu::lawless(), cache_of(&[5]));
    let scaler = Scaler::new(&gpu);
    for place in (0..good.len()).step_by(3) {
        let mut flipped = good.clone();
        flipped[place] ^= 0x10;
        for data in [&flipped, &good[..place]] {
            gpu.use_cache(data);
            assert_eq!(scaler.check(5, CACHED_ONLY), MISS, "at byte {place}");
        }
    }
    assert_eq!(scaler.check(5, Flags::empty()), Ok(false));
    assert_eq!(saved(&gpu), good);
}

#[test]
fn too_little_room_gets_whole_entries() {
    let gpu = Gpu::new();
    let mut data = cache_of(&[5, 6]);
    let (cache, mut size) = (gpu.use_cache(&data), data.len() - 1);
    let get = gpu.fp_v1_0().get_pipeline_cache_data;
    let status = unsafe { get(gpu.handle(), cache, &mut size, data.as_mut_ptr().cast()) };
    assert_eq!(status, vk::Result::INCOMPLETE);
    assert!([cache_of(&[5]), cache_of(&[6])].contains(&data[..size].to_vec()));
}

#[test]
fn a_graphics_pipeline_comes_back_from_saved_data() {
    let draw = |data: &[u8]| {
        let gpu = Gpu::new();
        gpu.use_cache(data);
        let flat = gpu.flat_pipeline(vk::SampleCountFlags::TYPE_1, Default::default());
        let target = gpu.target();
        gpu.run(|commands| {
            let quad = || gpu.draw_quad(commands, flat, Quad::whole(RED));
            gpu.rendering(commands, target.cleared_to(BLACK), Default::default(), quad);
        });
        gpu.expect(&target, |_, _, _| RED);
        saved(&gpu)
    };
    let data = draw(&[]);
    assert!(data.len() > cache_of(&[]).len());
    assert_eq!(draw(&data), data);
}

/// Resident KiB, mappings and descriptors.
fn resources_in_use() -> [usize; 3] {
    let read = |name| std::fs::read_to_string(format!("/proc/self/{name}")).unwrap();
    let resident_pages: usize = read("statm").split(' ').nth(1).unwrap().parse().unwrap();
    [
        resident_pages * rustix::param::page_size() / 1024,
        read("maps").lines().count(),
        std::fs::read_dir("/proc/self/fd").unwrap().count(),
    ]
}

/// The device has entries for 43,343 shaders. Half of the pipelines are graphics ones, one in a
/// hundred is new to the compiler, and one in a thousand runs.
#[test]
fn a_hundred_thousand_pipelines_exhaust_nothing() {
    alone(churn_pipelines);
}

fn churn_pipelines() {
    // The model may map the code of each of the 90 shaders that run.
    const MOST_GROWTH: [usize; 3] = [4096, 90, 0];
    let gpu = Gpu::with_validation(false);
    let (scaler, scene) = (Scaler::new(&gpu), Scene::default());
    let stages = [
        gpu.stage(vk::ShaderStageFlags::VERTEX, shader!("quad.vert")),
        gpu.stage(vk::ShaderStageFlags::FRAGMENT, shader!("flat.frag")),
    ];
    let churn = |pairs: std::ops::Range<u32>| {
        for pair in pairs {
            if pair % 500 == 0 {
                scaler.check(pair / 50, Flags::empty()).unwrap();
            } else {
                let (pipeline, _) = scaler.create(pair / 50, Flags::empty()).unwrap();
                unsafe { gpu.destroy_pipeline(pipeline, None) };
            }
            gpu.scoped(|| _ = scene.pipeline_of(&gpu, &stages, scaler.layout));
        }
        resources_in_use()
    };
    let (early, late) = (churn(0..5_000), churn(5_000..50_000));
    let is_flat = (0..3).all(|kind| late[kind] <= early[kind] + MOST_GROWTH[kind]);
    assert!(is_flat, "{early:?} became {late:?}");
}

//! Bad input ends in an error code, and harms nothing else.

use std::time::Duration;

use ash::vk::{self, ShaderStageFlags as Stage};
use zerocopy::IntoBytes;

use crate::harness::{Gpu, alone, limit_gpu_time};
use crate::shader;

/// Runs a shader that waits until the word at `address` is not zero, and then writes 2 there.
fn spin_on(gpu: &Gpu, address: u64) -> ash::prelude::VkResult<()> {
    let (layout, _) = gpu.bindings(&[]);
    let pipeline = gpu
        .compute_pipeline(gpu.stage(Stage::COMPUTE, shader!("spin.comp")), layout)
        .unwrap();
    gpu.submit(gpu.record(|commands| unsafe {
        gpu.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
        gpu.cmd_push_constants(commands, layout, Stage::ALL, 0, address.as_bytes());
        gpu.cmd_dispatch(commands, 1, 1, 1);
    }))
}

#[test]
fn a_bad_address_loses_its_device_for_good_and_no_other() {
    let (lost, healthy) = (Gpu::lawless(), Gpu::lawless());
    assert_eq!(
        spin_on(&lost, 0xdead_0000),
        Err(vk::Result::ERROR_DEVICE_LOST)
    );
    assert_eq!(
        lost.submit(lost.record(|_| {})),
        Err(vk::Result::ERROR_DEVICE_LOST)
    );
    assert_eq!(
        unsafe { lost.device_wait_idle() },
        Err(vk::Result::ERROR_DEVICE_LOST)
    );
    let flag = healthy.buffer(&[1u32]);
    assert_eq!(spin_on(&healthy, healthy.address(&flag)), Ok(()));
    assert_eq!(flag.read::<u32>(), [2]);
}

#[test]
fn an_endless_shader_loses_the_device() {
    alone(|| {
        limit_gpu_time(Duration::from_millis(200));
        let gpu = Gpu::lawless();
        let never_raised = gpu.address(&gpu.zeroed(4));
        assert_eq!(
            spin_on(&gpu, never_raised),
            Err(vk::Result::ERROR_DEVICE_LOST)
        );
    });
}

#[test]
fn malformed_spirv_fails_its_pipeline() {
    let gpu = Gpu::lawless();
    let (layout, _) = gpu.bindings(&[]);
    let compile = |code: &[u32]| {
        gpu.compute_pipeline(gpu.stage(Stage::COMPUTE, code), layout)
            .err()
    };
    let good: &[u32] = shader!("spin.comp");
    let scrambled = Vec::from_iter(good.iter().enumerate().map(|(index, word)| {
        if index < 5 {
            *word
        } else {
            word.rotate_left(7)
        }
    }));
    for code in [
        &[],
        &good[..3],
        &good[..good.len() / 2],
        &good[1..],
        &scrambled,
        shader!("flat.frag"),
        shader!("scale.comp"),
    ] {
        assert_eq!(compile(code), Some(vk::Result::ERROR_UNKNOWN));
    }
    assert_eq!(compile(good), None);
}

#[test]
fn a_command_that_cannot_be_recorded_fails_its_buffer() {
    let gpu = Gpu::lawless();
    let commands = gpu.record(|_| {});
    unsafe {
        let unbound = gpu.own(
            gpu.create_buffer(&vk::BufferCreateInfo::default().size(4), None),
            ash::Device::destroy_buffer,
        );
        let mistakes: [&dyn Fn(); 3] = [
            &|| gpu.cmd_dispatch(commands, 1, 1, 1),
            &|| gpu.cmd_fill_buffer(commands, unbound, 0, 4, 0),
            &|| {
                gpu.cmd_bind_pipeline(
                    commands,
                    vk::PipelineBindPoint::COMPUTE,
                    vk::Pipeline::null(),
                )
            },
        ];
        for mistake in mistakes {
            gpu.begin_command_buffer(commands, &Default::default())
                .unwrap();
            mistake();
            assert_eq!(
                gpu.end_command_buffer(commands),
                Err(vk::Result::ERROR_UNKNOWN)
            );
            assert_eq!(gpu.submit(commands), Err(vk::Result::ERROR_UNKNOWN));
        }
        let huge = vk::MemoryAllocateInfo::default().allocation_size(u64::MAX);
        assert_eq!(
            gpu.allocate_memory(&huge, None),
            Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
        );
    }
}

#[test]
#[ignore = "needs the validation layer; `cargo xtask test vulkan` runs it"]
#[should_panic = "the validation layer complained"]
fn the_validation_layer_is_heard() {
    let gpu = Gpu::with_validation(true);
    gpu.record(|commands| unsafe { gpu.cmd_fill_buffer(commands, gpu.zeroed(8).handle, 0, 3, 0) });
}

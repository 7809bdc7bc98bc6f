//! Queries, read on the host and copied on the GPU.

use ash::vk::{self, QueryResultFlags as Flags};

use crate::harness::{BLACK, Gpu, Quad, RED};

#[test]
pub fn occlusion_queries_count_samples_each_time_they_run() {
    let gpu = Gpu::new();
    let (pool, target, copied) = (
        gpu.queries(vk::QueryType::OCCLUSION, 3),
        gpu.target(),
        gpu.buffer(&[7u32; 6]),
    );
    let flat = gpu.flat_pipeline(vk::SampleCountFlags::TYPE_1, Default::default());
    let commands = gpu.record(|commands| unsafe {
        gpu.cmd_reset_query_pool(commands, pool, 0, 3);
        gpu.rendering(
            commands,
            target.cleared_to(BLACK),
            Default::default(),
            || {
                for (query, right_px) in [(0, 35.0), (2, 4.0)] {
                    gpu.cmd_begin_query(commands, pool, query, vk::QueryControlFlags::PRECISE);
                    gpu.draw_quad(
                        commands,
                        flat,
                        Quad::new(RED, [0.0, 0.0, right_px, 10.0], 0.0),
                    );
                    gpu.cmd_end_query(commands, pool, query);
                }
            },
        );
        gpu.cmd_copy_query_pool_results(
            commands,
            pool,
            0,
            3,
            copied.handle,
            0,
            8,
            Flags::WITH_AVAILABILITY,
        );
    });
    for _ in 0..2 {
        gpu.submit(commands).unwrap();
        let mut results = [[7u64; 2]; 3];
        let status = unsafe {
            gpu.get_query_pool_results(
                pool,
                0,
                &mut results,
                Flags::TYPE_64 | Flags::WITH_AVAILABILITY,
            )
        };
        assert_eq!(
            (status, results),
            (Err(vk::Result::NOT_READY), [[350, 1], [7, 0], [40, 1]])
        );
        assert_eq!(copied.read::<u32>(), [350, 1, 7, 0, 40, 1]);
    }
    unsafe { gpu.reset_query_pool(pool, 0, 1) };
    assert_eq!(
        unsafe { gpu.get_query_pool_results(pool, 0, &mut [0u32], Flags::empty()) },
        Err(vk::Result::NOT_READY)
    );
}

#[test]
pub fn timestamps_lie_in_order_between_readings_of_the_clock() {
    let gpu = Gpu::new();
    let (pool, buffer) = (
        gpu.queries(vk::QueryType::TIMESTAMP, 2),
        gpu.buffer(&[0u32; 64]),
    );
    let clock = ash::ext::calibrated_timestamps::Device::new(&gpu.instance, &gpu);
    let now = || {
        unsafe { clock.get_calibrated_timestamps(&[Default::default()]) }
            .unwrap()
            .0[0]
    };
    let (before, mut stamps) = (now(), [0u64; 2]);
    gpu.run(|commands| unsafe {
        gpu.cmd_reset_query_pool(commands, pool, 0, 2);
        gpu.cmd_write_timestamp(commands, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0);
        gpu.cmd_fill_buffer(commands, buffer.handle, 0, vk::WHOLE_SIZE, 1);
        gpu.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, pool, 1);
    });
    unsafe { gpu.get_query_pool_results(pool, 0, &mut stamps, Flags::TYPE_64 | Flags::WAIT) }
        .unwrap();
    assert!(
        [before, stamps[0], stamps[1], now()].is_sorted(),
        "{stamps:?}"
    );
}

#[test]
pub fn transform_feedback_captures_what_fits_and_counts_the_rest() {
    let gpu = Gpu::new();
    let (pool, target) = (
        gpu.queries(vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT, 1),
        gpu.target(),
    );
    let (captured, counter) = (gpu.buffer(&[9f32; 8]), gpu.buffer(&[0u32]));
    let flat = gpu.flat_pipeline(vk::SampleCountFlags::TYPE_1, Default::default());
    let feedback = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu)
        .fp()
        .clone();
    gpu.run(|commands| unsafe {
        gpu.cmd_reset_query_pool(commands, pool, 0, 1);
        gpu.rendering(
            commands,
            target.cleared_to(BLACK),
            Default::default(),
            || {
                gpu.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, flat.0);
                (feedback.cmd_bind_transform_feedback_buffers_ext)(
                    commands,
                    0,
                    1,
                    &captured.handle,
                    &0,
                    std::ptr::null(),
                );
                gpu.cmd_begin_query(commands, pool, 0, Default::default());
                (feedback.cmd_begin_transform_feedback_ext)(
                    commands,
                    0,
                    0,
                    std::ptr::null(),
                    std::ptr::null(),
                );
                gpu.draw_bound_quad(commands, flat.1, Quad::whole(RED));
                (feedback.cmd_end_transform_feedback_ext)(
                    commands,
                    0,
                    1,
                    &counter.handle,
                    std::ptr::null(),
                );
                gpu.cmd_end_query(commands, pool, 0);
            },
        );
    });
    let mut counts = [[0u32; 2]];
    unsafe { gpu.get_query_pool_results(pool, 0, &mut counts, Flags::WAIT) }.unwrap();
    assert_eq!((counts, counter.read::<u32>()), ([[1, 2]], vec![24]));
    assert_eq!(
        captured.read::<f32>(),
        [0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 9.0, 9.0]
    );
    gpu.expect(&target, |_, _, _| RED);
}

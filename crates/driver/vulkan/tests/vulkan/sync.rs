//! Fences, semaphores and events, within a device and between two.

use ash::vk;

use crate::harness::{Gpu, buffer_info};

pub fn semaphore(gpu: &Gpu, kind: vk::SemaphoreType) -> vk::Semaphore {
    type Handle = vk::ExternalSemaphoreHandleTypeFlags;
    let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(match kind {
        vk::SemaphoreType::BINARY => Handle::OPAQUE_FD | Handle::SYNC_FD,
        _ => Handle::empty(),
    });
    let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
    gpu.own(
        unsafe {
            gpu.create_semaphore(
                &vk::SemaphoreCreateInfo::default()
                    .push_next(&mut kind)
                    .push_next(&mut export),
                None,
            )
        },
        ash::Device::destroy_semaphore,
    )
}

/// Submits a fill of `buffer` between a wait and a signal.
pub fn fill_between(
    gpu: &Gpu,
    wait: Option<(vk::Semaphore, u64)>,
    (buffer, word): (vk::Buffer, u32),
    signal: Option<(vk::Semaphore, u64)>,
) -> vk::Fence {
    let [wait, signal] = [wait, signal].map(|point| {
        point.map(|(semaphore, value)| {
            vk::SemaphoreSubmitInfo::default()
                .semaphore(semaphore)
                .value(value)
        })
    });
    let fill = gpu.record(|commands| unsafe { gpu.cmd_fill_buffer(commands, buffer, 0, 4, word) });
    let (fill, fence) = (
        [vk::CommandBufferSubmitInfo::default().command_buffer(fill)],
        gpu.fence(),
    );
    let batch = vk::SubmitInfo2::default()
        .wait_semaphore_infos(wait.as_slice())
        .command_buffer_infos(&fill)
        .signal_semaphore_infos(signal.as_slice());
    unsafe { gpu.queue_submit2(gpu.queue, &[batch], fence) }.unwrap();
    fence
}

#[test]
fn a_fence_follows_even_an_empty_submission() {
    let gpu = Gpu::new();
    let (fence, idle) = (gpu.fence(), gpu.fence());
    unsafe {
        assert_eq!(
            gpu.wait_for_fences(&[fence], true, 1000),
            Err(vk::Result::TIMEOUT)
        );
        gpu.queue_submit(gpu.queue, &[], fence).unwrap();
        gpu.wait_for_fences(&[idle, fence], false, u64::MAX)
            .unwrap();
        assert_eq!(
            gpu.wait_for_fences(&[idle, fence], true, 0),
            Err(vk::Result::TIMEOUT)
        );
        assert_eq!(gpu.get_fence_status(fence), Ok(true));
        gpu.reset_fences(&[fence]).unwrap();
        assert_eq!(gpu.get_fence_status(fence), Ok(false));
    }
}

#[test]
pub fn submissions_wait_in_order_for_a_value_that_the_host_signals_later() {
    let gpu = Gpu::new();
    let (timeline, buffer) = (
        semaphore(&gpu, vk::SemaphoreType::TIMELINE),
        gpu.buffer(&[0u32]),
    );
    for base in [0, 10] {
        let first = fill_between(&gpu, Some((timeline, base + 5)), (buffer.handle, 1), None);
        fill_between(&gpu, None, (buffer.handle, 2), Some((timeline, base + 10)));
        unsafe {
            assert_eq!(
                gpu.wait_for_fences(&[first], true, 10_000_000),
                Err(vk::Result::TIMEOUT)
            );
            assert_eq!(gpu.get_semaphore_counter_value(timeline), Ok(base));
            gpu.signal_semaphore(
                &vk::SemaphoreSignalInfo::default()
                    .semaphore(timeline)
                    .value(base + 5),
            )
            .unwrap();
            gpu.wait_semaphores(
                &vk::SemaphoreWaitInfo::default()
                    .semaphores(&[timeline])
                    .values(&[base + 10]),
                u64::MAX,
            )
            .unwrap();
        }
        assert_eq!(buffer.read::<u32>(), [2]);
    }
}

#[test]
pub fn two_devices_share_memory_and_semaphores() {
    use vk::ExternalSemaphoreHandleTypeFlags as Handle;
    let (producer, consumer) = (Gpu::new(), Gpu::new());
    let (dma_buf, size) = (
        vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT,
        vk::MemoryAllocateInfo::default().allocation_size(256),
    );
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(dma_buf);
    let shared = buffer_info(4).push_next(&mut external);
    let exported = producer.buffer_in(
        producer.memory(
            size.push_next(&mut vk::ExportMemoryAllocateInfo::default().handle_types(dma_buf)),
        ),
        shared,
    );
    let memory_fds = ash::khr::external_memory_fd::Device::new(&producer.instance, &producer);
    let fd = unsafe {
        memory_fds.get_memory_fd(
            &vk::MemoryGetFdInfoKHR::default()
                .memory(exported.memory)
                .handle_type(dma_buf),
        )
    }
    .unwrap();
    let size = vk::MemoryAllocateInfo::default().allocation_size(256);
    let imported = consumer.buffer_in(
        consumer.memory(
            size.push_next(
                &mut vk::ImportMemoryFdInfoKHR::default()
                    .handle_type(dma_buf)
                    .fd(fd),
            ),
        ),
        shared,
    );

    let fds = |gpu: &Gpu| ash::khr::external_semaphore_fd::Device::new(&gpu.instance, gpu);
    for (handle, word) in [(Handle::OPAQUE_FD, 10), (Handle::SYNC_FD, 20)] {
        let [ours, theirs] =
            [&producer, &consumer].map(|gpu| semaphore(gpu, vk::SemaphoreType::BINARY));
        fill_between(&producer, None, (exported.handle, word), Some((ours, 0)));
        unsafe {
            let fd = fds(&producer)
                .get_semaphore_fd(
                    &vk::SemaphoreGetFdInfoKHR::default()
                        .semaphore(ours)
                        .handle_type(handle),
                )
                .unwrap();
            let import = vk::ImportSemaphoreFdInfoKHR::default()
                .semaphore(theirs)
                .flags(vk::SemaphoreImportFlags::TEMPORARY);
            fds(&consumer)
                .import_semaphore_fd(&import.handle_type(handle).fd(fd))
                .unwrap();
            let done = fill_between(
                &consumer,
                Some((theirs, 0)),
                (imported.handle, word + 1),
                None,
            );
            consumer.wait_for_fences(&[done], true, u64::MAX).unwrap();
        }
        assert_eq!(exported.read::<u32>(), [word + 1]);
    }
}

#[test]
fn the_gpu_sets_and_resets_events() {
    let gpu = Gpu::new();
    unsafe {
        let [rising, falling] = [(); 2].map(|()| {
            gpu.own(
                gpu.create_event(&Default::default(), None),
                ash::Device::destroy_event,
            )
        });
        gpu.set_event(falling).unwrap();
        assert_eq!(
            [rising, falling].map(|event| gpu.get_event_status(event)),
            [Ok(false), Ok(true)]
        );
        gpu.run(|commands| {
            let after =
                [vk::MemoryBarrier2::default()
                    .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)];
            gpu.cmd_set_event2(
                commands,
                rising,
                &vk::DependencyInfo::default().memory_barriers(&after),
            );
            gpu.cmd_reset_event(commands, falling, vk::PipelineStageFlags::ALL_COMMANDS);
        });
        assert_eq!(
            [rising, falling].map(|event| gpu.get_event_status(event)),
            [Ok(true), Ok(false)]
        );
    }
}

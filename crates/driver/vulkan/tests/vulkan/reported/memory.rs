//! Allocations, and the ways to bind, copy and share them.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use ash::vk;

use crate::harness::{BLUE, GENERAL, GREEN, Gpu, LAYER, RED, RGBA, buffer_info, image_info};

pub fn the_largest_buffer_is_written_at_its_end(gpu: &Gpu) {
    let size = gpu.properties.v13.max_buffer_size;
    assert_eq!(size, gpu.properties.v11.max_memory_allocation_size);
    let buffer = gpu.zeroed(size as usize);
    gpu.run(|commands| unsafe { gpu.cmd_fill_buffer(commands, buffer.handle, size - 4, 4, 9) });
    let words = [0, size - 8, size - 4].map(|offset| buffer.word(offset as usize));
    assert_eq!(words, [0, 0, 9]);
}

pub fn the_most_allocations_are_mapped_at_once(gpu: &Gpu) {
    let count = gpu.limits.max_memory_allocation_count;
    let buffers = Vec::from_iter((0..count).map(|number| gpu.buffer(&[number, 0])));
    let (first, last) = (&buffers[0], &buffers[buffers.len() - 1]);
    let word = [vk::BufferCopy::default().dst_offset(4).size(4)];
    gpu.run(|commands| unsafe { gpu.cmd_copy_buffer(commands, last.handle, first.handle, &word) });
    assert_eq!(first.read::<u32>(), [0, count - 1]);
    let (whole, flags) = (vk::WHOLE_SIZE, Default::default());
    unsafe {
        gpu.unmap_memory(last.memory);
        let start = gpu.map_memory(last.memory, 0, whole, flags).unwrap();
        assert_eq!(start.addr() % gpu.limits.min_memory_map_alignment, 0);
        let atom = vk::MappedMemoryRange::default()
            .memory(last.memory)
            .size(gpu.limits.non_coherent_atom_size);
        gpu.invalidate_mapped_memory_ranges(&[atom]).unwrap();
        assert_eq!(start.cast::<u32>().read(), count - 1);
    }
}

pub fn a_buffer_lies_right_after_an_image(gpu: &Gpu) {
    let info = image_info(RGBA, 9, 9);
    let (mut dedicated, mut predicted) = (
        vk::MemoryDedicatedRequirements::default(),
        Default::default(),
    );
    let mut needs = vk::MemoryRequirements2::default().push_next(&mut dedicated);
    unsafe {
        let image = gpu.own(gpu.create_image(&info, None), ash::Device::destroy_image);
        let buffer = gpu.own(
            gpu.create_buffer(&buffer_info(4), None),
            ash::Device::destroy_buffer,
        );
        let question = vk::ImageMemoryRequirementsInfo2::default().image(image);
        gpu.get_image_memory_requirements2(&question, &mut needs);
        let question = vk::DeviceImageMemoryRequirements::default().create_info(&info);
        gpu.get_device_image_memory_requirements(&question, &mut predicted);
        let (size, next) = (
            needs.memory_requirements.size,
            gpu.get_buffer_memory_requirements(buffer),
        );
        assert_eq!(predicted.memory_requirements.size, size);
        assert_eq!(dedicated.requires_dedicated_allocation, vk::FALSE);

        let offset = size.next_multiple_of(next.alignment.max(gpu.limits.buffer_image_granularity));
        let memory =
            gpu.memory(vk::MemoryAllocateInfo::default().allocation_size(offset + next.size));
        let bind = vk::BindImageMemoryInfo::default()
            .image(image)
            .memory(memory);
        gpu.bind_image_memory2(&[bind]).unwrap();
        let bind = vk::BindBufferMemoryInfo::default()
            .buffer(buffer)
            .memory(memory);
        gpu.bind_buffer_memory2(&[bind.memory_offset(offset)])
            .unwrap();
        let image = gpu.view(image, &info);
        gpu.run(|commands| gpu.cmd_fill_buffer(commands, buffer, 0, 4, 5));
        gpu.upload(&image, &[RED; 81]);
        gpu.expect(&image, |_, _, _| RED);
        let all = gpu.buffer_in(memory, buffer_info(offset as usize + 4));
        assert_eq!(all.word(offset as usize), 5);
    }
}

pub fn pixels_pass_through_every_second_copy_command(gpu: &Gpu) {
    let [first, second, third] = [(); 3].map(|()| gpu.image(image_info(RGBA, 3, 1)));
    let (source, staged, result) = (
        gpu.buffer(&[RED, GREEN, BLUE]),
        gpu.zeroed(12),
        gpu.zeroed(12),
    );
    let at = |x, y, z| vk::Offset3D { x, y, z };
    let bytes = [vk::BufferCopy2::default().size(12)];
    let texels = [vk::BufferImageCopy2::default()
        .image_subresource(LAYER)
        .image_extent(first.extent)];
    let copy = [vk::ImageCopy2::default()
        .src_subresource(LAYER)
        .dst_subresource(LAYER)
        .extent(first.extent)];
    let mirror = [vk::ImageBlit2::default()
        .src_subresource(LAYER)
        .src_offsets([at(3, 0, 0), at(0, 1, 1)])
        .dst_subresource(LAYER)
        .dst_offsets([at(0, 0, 0), at(3, 1, 1)])];
    gpu.run(|commands| unsafe {
        let info = vk::CopyBufferInfo2::default().src_buffer(source.handle);
        gpu.cmd_copy_buffer2(commands, &info.dst_buffer(staged.handle).regions(&bytes));
        let info = vk::CopyBufferToImageInfo2::default().dst_image_layout(GENERAL);
        let info = info.src_buffer(staged.handle).dst_image(first.handle);
        gpu.cmd_copy_buffer_to_image2(commands, &info.regions(&texels));
        let info = vk::CopyImageInfo2::default()
            .src_image_layout(GENERAL)
            .dst_image_layout(GENERAL);
        let info = info.src_image(first.handle).dst_image(second.handle);
        gpu.cmd_copy_image2(commands, &info.regions(&copy));
        let info = vk::BlitImageInfo2::default()
            .src_image_layout(GENERAL)
            .dst_image_layout(GENERAL);
        let info = info.src_image(second.handle).dst_image(third.handle);
        gpu.cmd_blit_image2(commands, &info.regions(&mirror));
        let info = vk::CopyImageToBufferInfo2::default().src_image_layout(GENERAL);
        let info = info.src_image(third.handle).dst_buffer(result.handle);
        gpu.cmd_copy_image_to_buffer2(commands, &info.regions(&texels));
    });
    assert_eq!(result.read::<[u8; 4]>(), [BLUE, GREEN, RED]);
}

pub fn an_image_and_its_fence_pass_to_another_device(producer: &Gpu) {
    let consumer = &Gpu::new();
    let dma_buf = vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT;
    let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(dma_buf);
    let info = image_info(RGBA, 5, 3).push_next(&mut external);
    let dedicated_image = |gpu: &Gpu, memory: vk::MemoryAllocateInfo| unsafe {
        let image = gpu.own(gpu.create_image(&info, None), ash::Device::destroy_image);
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().image(image);
        let memory = memory.allocation_size(gpu.get_image_memory_requirements(image).size);
        let memory = gpu.memory(memory.push_next(&mut dedicated));
        gpu.bind_image_memory(image, memory, 0).unwrap();
        (gpu.view(image, &info), memory)
    };
    let allocation = vk::MemoryAllocateInfo::default;
    let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(dma_buf);
    let (ours, memory) = dedicated_image(producer, allocation().push_next(&mut export));
    let request = vk::MemoryGetFdInfoKHR::default()
        .memory(memory)
        .handle_type(dma_buf);
    let fds = ash::khr::external_memory_fd::Device::new(&producer.instance, producer);
    let mut import = vk::ImportMemoryFdInfoKHR::default()
        .handle_type(dma_buf)
        .fd(unsafe { fds.get_memory_fd(&request) }.unwrap());
    let (theirs, _) = dedicated_image(consumer, allocation().push_next(&mut import));

    producer.upload(&ours, &[GREEN; 15]);
    let foreign = vk::QUEUE_FAMILY_FOREIGN_EXT;
    producer.transition(
        ours.barrier(GENERAL, GENERAL)
            .dst_queue_family_index(foreign),
    );
    let sync_file = vk::ExternalFenceHandleTypeFlags::SYNC_FD;
    let mut export = vk::ExportFenceCreateInfo::default().handle_types(sync_file);
    let fds = |gpu: &Gpu| ash::khr::external_fence_fd::Device::new(&gpu.instance, gpu);
    unsafe {
        let fence =
            producer.create_fence(&vk::FenceCreateInfo::default().push_next(&mut export), None);
        let (done, seen) = (
            producer.own(fence, ash::Device::destroy_fence),
            consumer.fence(),
        );
        producer.queue_submit(producer.queue, &[], done).unwrap();
        let request = vk::FenceGetFdInfoKHR::default()
            .fence(done)
            .handle_type(sync_file);
        let import = vk::ImportFenceFdInfoKHR::default()
            .fence(seen)
            .flags(vk::FenceImportFlags::TEMPORARY)
            .handle_type(sync_file)
            .fd(fds(producer).get_fence_fd(&request).unwrap());
        fds(consumer).import_fence_fd(&import).unwrap();
        consumer.wait_for_fences(&[seen], true, u64::MAX).unwrap();
    }
    consumer.transition(
        theirs
            .barrier(GENERAL, GENERAL)
            .src_queue_family_index(foreign),
    );
    consumer.expect(&theirs, |_, _, _| GREEN);
}

pub fn the_device_names_its_render_node(gpu: &Gpu) {
    let drm = &gpu.properties.drm;
    let path = std::ffi::CString::new(format!("/dev/dri/renderD{}", drm.render_minor)).unwrap();
    let numbers = unsafe {
        let descriptor = libc::open(path.as_ptr(), libc::O_RDWR);
        assert!(descriptor >= 0);
        let (node, mut status) = (OwnedFd::from_raw_fd(descriptor), std::mem::zeroed());
        assert_eq!(libc::fstat(node.as_raw_fd(), &mut status), 0);
        [libc::major(status.st_rdev), libc::minor(status.st_rdev)]
    };
    assert_eq!(numbers.map(i64::from), [drm.render_major, drm.render_minor]);
}

pub fn a_timeline_leaps_as_far_as_it_may(gpu: &Gpu) {
    let leap = gpu.properties.v12.max_timeline_semaphore_value_difference;
    let timeline = crate::sync::semaphore(gpu, vk::SemaphoreType::TIMELINE);
    let buffer = gpu.zeroed(4);
    let fence = crate::sync::fill_between(gpu, None, (buffer.handle, 1), Some((timeline, leap)));
    unsafe { gpu.wait_for_fences(&[fence], true, u64::MAX) }.unwrap();
    assert_eq!(
        unsafe { gpu.get_semaphore_counter_value(timeline) },
        Ok(leap)
    );
}

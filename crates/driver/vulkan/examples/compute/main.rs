//! Hashes a buffer on the machine's own render node, and checks every word.
//! `cargo xtask vm` runs it in a guest; `russet run` can give it a node too.

use std::error::Error;
use std::io::Cursor;

use ash::vk;

/// More than the kernel gives in one piece.
const WORDS: u32 = 3 << 18;
const GROUP_SIZE: u32 = 64;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    // SAFETY: a run of valid Vulkan calls. The objects last until the process ends.
    unsafe {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = russet_vulkan::entry().create_instance(&info, None)?;
        let physical = *instance
            .enumerate_physical_devices()?
            .first()
            .ok_or("there is no GPU")?;
        let mut features =
            vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .push_next(&mut features);
        let device = instance.create_device(physical, &info, None)?;

        let (address, words) = buffer(
            &device,
            &instance.get_physical_device_memory_properties(physical),
        )?;
        (0..WORDS).for_each(|index| words.add(index as usize).write(!index));
        dispatch(&device, address)?;
        for index in 0..WORDS {
            let word = (!index).wrapping_mul(0x9e37_79b1);
            if words.add(index as usize).read() != (word ^ word >> 15).wrapping_add(index) {
                return Err(format!("word {index} is wrong").into());
            }
        }
        let properties = instance.get_physical_device_properties(physical);
        println!(
            "{} computed {WORDS} words rightly",
            properties.device_name_as_c_str()?.to_str()?
        );
    }
    Ok(())
}

/// Its address on the GPU, and here.
fn buffer(
    device: &ash::Device,
    kinds: &vk::PhysicalDeviceMemoryProperties,
) -> Result<(u64, *mut u32)> {
    let is_coherent = |kind: &vk::MemoryType| {
        kind.property_flags
            .contains(vk::MemoryPropertyFlags::HOST_COHERENT)
    };
    let kind = kinds
        .memory_types_as_slice()
        .iter()
        .position(is_coherent)
        .ok_or("no memory is coherent")?;
    let info = vk::BufferCreateInfo::default()
        .size(u64::from(WORDS) * 4)
        .usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
    // SAFETY: a run of valid Vulkan calls.
    unsafe {
        let buffer = device.create_buffer(&info, None)?;
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(device.get_buffer_memory_requirements(buffer).size)
            .memory_type_index(kind as u32)
            .push_next(&mut flags);
        let memory = device.allocate_memory(&info, None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        let address = device
            .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer));
        Ok((
            address,
            device
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?
                .cast(),
        ))
    }
}

fn dispatch(device: &ash::Device, address: u64) -> Result<()> {
    let code = ash::util::read_spv(&mut Cursor::new(include_bytes!("hash.comp.spv")))?;
    let compute = vk::ShaderStageFlags::COMPUTE;
    let ranges = [vk::PushConstantRange::default()
        .stage_flags(compute)
        .size(8)];
    let to_host = [vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::SHADER_WRITE)
        .dst_access_mask(vk::AccessFlags::HOST_READ)];
    // SAFETY: a run of valid Vulkan calls.
    unsafe {
        let module = device
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?;
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        let layout = device.create_pipeline_layout(&info, None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(compute)
            .module(module)
            .name(c"main");
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(layout);
        let pipelines = device.create_compute_pipelines(Default::default(), &[info], None);
        let pipeline = pipelines.map_err(|(_, error)| error)?[0];

        let pool = device.create_command_pool(&Default::default(), None)?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(1);
        let buffers = device.allocate_command_buffers(&info)?;
        let commands = buffers[0];
        device.begin_command_buffer(commands, &Default::default())?;
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
        device.cmd_push_constants(commands, layout, compute, 0, &address.to_ne_bytes());
        device.cmd_dispatch(commands, WORDS / GROUP_SIZE, 1, 1);
        let (from, to) = (
            vk::PipelineStageFlags::COMPUTE_SHADER,
            vk::PipelineStageFlags::HOST,
        );
        device.cmd_pipeline_barrier(commands, from, to, Default::default(), &to_host, &[], &[]);
        device.end_command_buffer(commands)?;

        let queue = device.get_device_queue(0, 0);
        let submit = vk::SubmitInfo::default().command_buffers(&buffers);
        device.queue_submit(queue, &[submit], Default::default())?;
        Ok(device.queue_wait_idle(queue)?)
    }
}

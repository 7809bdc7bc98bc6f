//! The instance: the extensions that it offers and the GPUs that it finds.

use std::ffi::{CStr, c_char};
use std::sync::{Arc, OnceLock};

use ash::vk;
use russet_drm::RenderNode;

use crate::abi::{
    Allocator, Count, In, Items, LoaderSlot, Out, OutList, Owned, Text, array, fixed_string,
    handle_of, objects, pointee, publish,
};
use crate::error::{Error, Result, warn};
use crate::physical::{API_VERSION, PhysicalDevice, extensions};

/// What an instance or device was created with, which decides the entry points that it has.
#[derive(Clone, Default)]
pub struct Enabled {
    pub api_version: u32,
    pub extensions: Vec<&'static CStr>,
}

impl Enabled {
    /// Adds the `requested` extensions, all of which must be `offered`.
    pub fn enable(
        &mut self,
        offered: &[extensions::Extension],
        requested: Items<*const c_char>,
    ) -> Result {
        for name in requested.iter().map(In::string) {
            let extension = offered.iter().find(|extension| extension.name == name);
            let missing = || Error::MissingExtension(name.to_string_lossy().into_owned());
            self.extensions.push(extension.ok_or_else(missing)?.name);
        }
        Ok(())
    }
}

#[repr(C)]
pub struct Instance {
    loader: LoaderSlot,
    pub enabled: Enabled,
    gpus: OnceLock<Vec<Arc<PhysicalDevice>>>,
}
objects!(Instance = vk::Instance);

impl Instance {
    fn gpus(&self) -> impl Iterator<Item = vk::PhysicalDevice> {
        let found = self.gpus.get_or_init(|| {
            RenderNode::probe()
                .filter_map(|node| match node {
                    Ok(node) => Some(Arc::new(PhysicalDevice::new(node, self.enabled.clone()))),
                    Err(russet_drm::Error::ForeignDriver(_)) => None,
                    Err(error) => {
                        warn(format_args!("skipping a render node: {error}"));
                        None
                    }
                })
                .collect()
        });
        found.iter().map(handle_of)
    }
}

pub fn create_instance(
    info: In<vk::InstanceCreateInfo>,
    _: Allocator,
    out: Out<vk::Instance>,
) -> Result {
    if info.enabled_layer_count > 0
        && info
            .chain()
            .all(|link| link.s_type != vk::StructureType::LOADER_INSTANCE_CREATE_INFO)
    {
        return Err(Error::Refused(vk::Result::ERROR_LAYER_NOT_PRESENT));
    }
    let requested =
        pointee!(info, p_application_info).map_or(0, |application| application.api_version);
    let mut enabled = Enabled {
        api_version: requested.max(vk::API_VERSION_1_0),
        extensions: Vec::new(),
    };
    enabled.enable(
        extensions::INSTANCE,
        array!(info, pp_enabled_extension_names, enabled_extension_count),
    )?;
    out.write(publish(Instance {
        loader: LoaderSlot::default(),
        enabled,
        gpus: OnceLock::new(),
    }));
    Ok(())
}

pub fn destroy_instance(Owned(instance): Owned<Instance>, _: Allocator) {
    drop(instance);
}

pub fn enumerate_instance_version(out: Out<u32>) {
    out.write(API_VERSION);
}

/// Answers a query for the extensions of the driver, or of a layer: the driver has none.
pub fn enumerate_extensions(
    offered: &[extensions::Extension],
    layer: Text,
    count: Count,
    out: OutList<vk::ExtensionProperties>,
) -> Result<vk::Result> {
    if layer.0.is_some() {
        return Err(Error::Refused(vk::Result::ERROR_LAYER_NOT_PRESENT));
    }
    out.enumerate(
        count,
        offered.iter().map(|extension| vk::ExtensionProperties {
            extension_name: fixed_string(extension.name.to_bytes()),
            spec_version: extension.revision,
        }),
    )
}

pub fn enumerate_instance_extension_properties(
    layer: Text,
    count: Count,
    out: OutList<vk::ExtensionProperties>,
) -> Result<vk::Result> {
    enumerate_extensions(extensions::INSTANCE, layer, count, out)
}

pub fn enumerate_instance_layer_properties(
    count: Count,
    out: OutList<vk::LayerProperties>,
) -> Result<vk::Result> {
    out.enumerate(count, [])
}

pub fn enumerate_physical_devices(
    instance: &Instance,
    count: Count,
    out: OutList<vk::PhysicalDevice>,
) -> Result<vk::Result> {
    out.enumerate(count, instance.gpus())
}

pub fn enumerate_physical_device_groups(
    instance: &Instance,
    count: Count,
    out: OutList<vk::PhysicalDeviceGroupProperties>,
) -> Result<vk::Result> {
    out.enumerate_with(count, instance.gpus(), |group, gpu| {
        group.physical_device_count = 1;
        group.physical_devices = Default::default();
        group.physical_devices[0] = gpu;
        group.subset_allocation = vk::FALSE;
    })
}

//! How the loader, or a program that links the driver, finds entry points.

mod table;

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

use ash::vk;

use crate::abi::shim::{Erased, wrap};
use crate::abi::{Count, Text};
use crate::device::Device;
use crate::instance::{Enabled, Instance};
use crate::physical::extensions;

/// The first parameter of an entry point.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Global,
    Instance,
    PhysicalDevice,
    Device,
}

/// Entry points that come together: with a version, under their own names, and with each of some
/// extensions, under names that end in the extension's vendor.
struct Group {
    level: Level,
    version: Option<u32>,
    extensions: &'static [&'static CStr],
    /// The name of Khronos's pointer type, and the function.
    functions: Vec<(&'static str, Erased)>,
}

#[derive(Clone, Copy)]
enum Condition {
    Version(u32),
    Extension(&'static CStr),
}

struct EntryPoint {
    level: Level,
    function: Erased,
    /// Any one of these makes it available.
    conditions: Vec<Condition>,
}

impl EntryPoint {
    /// Device extensions count as enabled for an instance, which cannot know them yet.
    fn is_available(&self, enabled: &Enabled, for_instance: bool) -> bool {
        self.conditions.iter().any(|condition| match *condition {
            Condition::Version(version) => for_instance || version <= enabled.api_version,
            Condition::Extension(name) => {
                enabled.extensions.contains(&name)
                    || for_instance
                        && extensions::DEVICE
                            .iter()
                            .any(|extension| extension.name == name)
            }
        })
    }
}

static ENTRY_POINTS: LazyLock<HashMap<String, EntryPoint>> = LazyLock::new(|| {
    let mut by_name = HashMap::new();
    for group in table::groups() {
        for (pointer_type, function) in group.functions {
            let name = pointer_type.trim_start_matches("PFN_");
            let stem = name.trim_end_matches("KHR").trim_end_matches("EXT");
            let core = group
                .version
                .map(|version| (name.to_owned(), Condition::Version(version)));
            let extended = group.extensions.iter().map(|&extension| {
                let vendor = extension
                    .to_str()
                    .ok()
                    .and_then(|name| name.split('_').nth(1));
                (
                    format!("{stem}{}", vendor.unwrap_or_default()),
                    Condition::Extension(extension),
                )
            });
            for (name, condition) in core.into_iter().chain(extended) {
                let new = || EntryPoint {
                    level: group.level,
                    function,
                    conditions: Vec::new(),
                };
                by_name
                    .entry(name)
                    .or_insert_with(new)
                    .conditions
                    .push(condition);
            }
        }
    }
    by_name
});

fn find(name: Text) -> Option<&'static EntryPoint> {
    ENTRY_POINTS.get(name.0?.to_str().ok()?)
}

fn instance_proc_addr(instance: Option<&Instance>, name: Text) -> Option<Erased> {
    let entry = find(name)?;
    let available = entry.level == Level::Global || entry.is_available(&instance?.enabled, true);
    available.then_some(entry.function)
}

fn physical_device_proc_addr(instance: &Instance, name: Text) -> Option<Erased> {
    let entry = find(name).filter(|entry| entry.level == Level::PhysicalDevice)?;
    entry
        .is_available(&instance.enabled, true)
        .then_some(entry.function)
}

fn device_proc_addr(device: &Device, name: Text) -> Option<Erased> {
    let entry = find(name).filter(|entry| entry.level == Level::Device)?;
    entry
        .is_available(&device.enabled, false)
        .then_some(entry.function)
}

/// Agrees on a version of the loader's interface. From 3 on, surfaces are the driver's own.
fn negotiate(mut version: Count) -> crate::error::Result {
    const VERSIONS: std::ops::RangeInclusive<u32> = 3..=7;
    if *version < *VERSIONS.start() {
        return Err(crate::error::Error::Refused(
            vk::Result::ERROR_INCOMPATIBLE_DRIVER,
        ));
    }
    *version = (*version).min(*VERSIONS.end());
    Ok(())
}

type Negotiate = unsafe extern "system" fn(*mut u32) -> vk::Result;

/// Exports a wrapped entry point as a symbol of the library.
macro_rules! export {
    ($(#[$doc:meta])* $symbol:ident($($name:ident: $type:ty),*) -> $result:ty = $function:ident) => {
        $(#[$doc])*
        ///
        /// # Safety
        /// The arguments must obey Vulkan's valid usage rules.
        #[unsafe(no_mangle)]
        pub unsafe extern "system" fn $symbol($($name: $type),*) -> $result {
            type Pointer = unsafe extern "system" fn($($type),*) -> $result;
            // SAFETY: `wrap` checked that this is the function's signature.
            let function = unsafe { std::mem::transmute::<Erased, Pointer>(wrap($function, None::<Pointer>)) };
            // SAFETY: the caller's promise.
            unsafe { function($($name),*) }
        }
    };
}

export! {
    /// The driver's `vkGetInstanceProcAddr`. Every other entry point is found through it.
    vk_icdGetInstanceProcAddr(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction = instance_proc_addr
}

export! {
    /// Tells the loader which entry points take a physical device.
    vk_icdGetPhysicalDeviceProcAddr(instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction = physical_device_proc_addr
}

export! {
    /// The loader's first call.
    vk_icdNegotiateLoaderICDInterfaceVersion(version: *mut u32) -> vk::Result = negotiate
}

/// The loader's own entry points, which it may also look up by name.
fn loader_group() -> Group {
    let functions = vec![
        (
            "vk_icdNegotiateLoaderICDInterfaceVersion",
            wrap(negotiate, None::<Negotiate>),
        ),
        (
            "vk_icdGetPhysicalDeviceProcAddr",
            wrap(
                physical_device_proc_addr,
                None::<vk::PFN_vkGetInstanceProcAddr>,
            ),
        ),
    ];
    Group {
        level: Level::Global,
        version: Some(vk::API_VERSION_1_0),
        extensions: &[],
        functions,
    }
}

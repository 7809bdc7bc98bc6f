//! Puts the Khronos loader and its validation layer in front of the driver that is linked in.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::{Arc, LazyLock, Mutex};

use ash::vk;

/// Set this to run every test that keeps Vulkan's rules under the layer.
const SWITCH: &str = "RUSSET_TEST_VALIDATION";

type Complaints = Mutex<BTreeSet<String>>;

pub struct Validation {
    functions: ash::ext::debug_utils::Instance,
    messenger: vk::DebugUtilsMessengerEXT,
    complaints: Arc<Complaints>,
}

pub fn is_wanted() -> bool {
    std::env::var_os(SWITCH).is_some()
}

fn loader() -> ash::Entry {
    static LIBRARY: LazyLock<libloading::Library> = LazyLock::new(|| {
        unsafe { libloading::Library::new("libvulkan.so.1") }.expect("the loader is installed")
    });
    unsafe {
        ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr: *LIBRARY.get("vkGetInstanceProcAddr").unwrap(),
        })
    }
}

unsafe extern "system" fn note(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    complaints: *mut c_void,
) -> vk::Bool32 {
    let (text, complaints) = unsafe {
        (
            (*data).message_as_c_str(),
            &*complaints.cast::<Complaints>(),
        )
    };
    let text = text.unwrap_or_default().to_string_lossy();
    complaints.lock().unwrap().insert(text.into_owned());
    vk::FALSE
}

impl Validation {
    pub fn create_instance(info: vk::InstanceCreateInfo) -> (ash::Entry, ash::Instance, Self) {
        type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
        let (entry, complaints) = (loader(), Arc::<Complaints>::default());
        let drivers = [vk::DirectDriverLoadingInfoLUNARG::default()
            .pfn_get_instance_proc_addr(Some(russet_vulkan::vk_icdGetInstanceProcAddr))];
        let mut drivers = vk::DirectDriverLoadingListLUNARG::default()
            .mode(vk::DirectDriverLoadingModeLUNARG::EXCLUSIVE)
            .drivers(&drivers);
        let layers = [c"VK_LAYER_KHRONOS_validation".as_ptr()];
        let mut extensions = vec![
            ash::ext::debug_utils::NAME.as_ptr(),
            ash::lunarg::direct_driver_loading::NAME.as_ptr(),
        ];
        extensions.extend(super::INSTANCE_EXTENSIONS.map(|name| name.as_ptr()));
        let info = info
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions)
            .push_next(&mut drivers);
        let listener = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(note))
            .user_data(Arc::as_ptr(&complaints).cast_mut().cast());
        let instance = unsafe { entry.create_instance(&info, None) };
        let instance = instance.expect("the validation layer is installed");
        let functions = ash::ext::debug_utils::Instance::new(&entry, &instance);
        let validation = Self {
            messenger: unsafe { functions.create_debug_utils_messenger(&listener, None) }.unwrap(),
            functions,
            complaints,
        };
        (entry, instance, validation)
    }

    /// Stops listening, and gives every error and warning.
    pub fn finish(self) -> Vec<String> {
        unsafe {
            self.functions
                .destroy_debug_utils_messenger(self.messenger, None)
        };
        self.complaints.lock().unwrap().iter().cloned().collect()
    }
}

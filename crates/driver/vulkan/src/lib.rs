//! The Vulkan driver for the M4 and A18 Pro.

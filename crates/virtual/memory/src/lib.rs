//! The address space of the virtual GPU.

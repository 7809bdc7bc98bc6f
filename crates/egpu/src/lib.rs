//! Passes a PCI device to a virtual machine within the limits of Apple's IOMMU (DART), and
//! diagnoses external GPUs that do not start.
//!
//! [`server`] speaks vfio-user to QEMU and calls [`passthrough`], which holds all policy and knows no
//! transport. That maps memory through [`dma`] and drives one of the back ends in [`host`].

pub mod dma;
pub mod doctor;
mod error;
pub mod host;
pub mod launch;
pub mod memory;
pub mod passthrough;
pub mod pci;
pub mod server;

pub use error::{Error, Result};

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_bytes!(concat!("../../../linux/egpu/", $name)))),*] };
}

/// The name and contents of each source file of the guest's module.
pub const GUEST_MODULE: &[(&str, &[u8])] = sources![
    "Kbuild",
    "dkms.conf",
    "modprobe.conf",
    "mailbox.h",
    "russet_dma.h",
    "main.c",
    "dma.c",
    "nvidia.c"
];

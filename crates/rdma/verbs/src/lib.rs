//! The verbs interface of Apple's RDMA library and of rdma-core, loaded at run time.
//!
//! [`abi`] holds the C layouts. The other types own one object each, and keep alive whatever that
//! object depends on, so that teardown cannot happen in the wrong order.

pub mod abi;
mod device;
mod library;
mod queue_pair;

pub use device::{Access, Device, Domain, MemoryRegion, Port};
pub use library::Library;
pub use queue_pair::{Address, Completion, QueuePair, Transport};

/// The unit in which Thunderbolt moves data, and in which Apple counts the depth of a queue.
pub const FRAME_BYTES: usize = 4096;

/// Apple's provider keeps 32 bits of an address, so no region may cross a multiple of this.
pub const ADDRESS_WINDOW_BYTES: usize = 1 << 32;

/// The frames that a message takes in a queue.
pub fn frames(bytes: usize) -> usize {
    bytes.div_ceil(FRAME_BYTES).max(1)
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot load the verbs library {path}: {cause}. The system's comes with macOS 26.2, or with \
         rdma-core on Linux; the link `tcp` needs none"
    )]
    Load { path: String, cause: String },
    #[error(
        "no RDMA device. A Mac needs macOS 26.2, Thunderbolt 5 ports and cables (Thunderbolt 4 \
         gives no device), and `rdma_ctl enable` run in Recovery. Linux needs an RDMA NIC or soft-RoCE"
    )]
    NoDevice,
    #[error("no RDMA device is named {name}; this machine has {}", present.join(", "))]
    UnknownDevice { name: String, present: Vec<String> },
    #[error(
        "the port of {device} is down. Check the cable, and that the machine at its other end is awake with RDMA enabled"
    )]
    PortDown { device: String },
    #[error(
        "{device} has no IPv4-mapped GID, because the interface {interface} has no IPv4 address. Take it \
         out of Thunderbolt Bridge and give it one, such as `sudo ifconfig {interface} inet 192.168.7.1/30`"
    )]
    NoAddress { device: String, interface: String },
    #[error("{call} failed on {device} with errno {errno}{}", advice(call, *errno))]
    Call {
        device: String,
        call: &'static str,
        errno: i32,
    },
}

/// What public reports found behind a failure. The numbers are Darwin's.
fn advice(call: &str, errno: i32) -> &'static str {
    match (call, errno) {
        ("ibv_alloc_pd", _) => {
            ". macOS leaks protection domains; plug the cable in again, or restart"
        }
        ("ibv_create_qp" | "ibv_create_cq", 16) => {
            ". The device has no queue left, and trying again will not help; close another group, or use subgroups"
        }
        ("ibv_reg_mr", 12) => {
            ". The limit on regions (100 on a Mac) or on locked memory (`ulimit -l`) is reached"
        }
        (queue_pair::TO_RECEIVING, 22) => ". The peer's address is not valid for this port",
        (queue_pair::TO_RECEIVING, 60) => {
            ". The peer is not at the other end of this cable; check the device file"
        }
        _ => "",
    }
}

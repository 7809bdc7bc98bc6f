//! A verbs library that behaves as RDMA over Thunderbolt is documented and reported to.
//!
//! Each process is one Mac, and queue pairs reach each other through Unix sockets. Where reports
//! disagree, the stricter behaviour is the default and [`settings`] selects the other. Where a Mac
//! would crash, so does this. Data moves only inside calls, so a stopped process is a silent peer.

mod cable;
mod exports;
mod machine;
mod queue_pair;
mod settings;

/// Darwin's error numbers, which a Mac returns whatever the host.
mod errno {
    use std::ffi::c_int;

    pub const ENOMEM: c_int = 12;
    pub const EFAULT: c_int = 14;
    pub const EBUSY: c_int = 16;
    pub const EINVAL: c_int = 22;
    pub const ETIMEDOUT: c_int = 60;
    pub const EOPNOTSUPP: c_int = 102;
}

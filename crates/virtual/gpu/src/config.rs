//! What can be chosen about a virtual GPU.

use std::sync::Arc;
use std::time::Duration;

use russet_engine::{Engine, HostIsa};
use russet_uapi::Chip;

use crate::inspect::Inspector;

#[derive(Clone, Debug)]
pub struct Config {
    pub chip: Chip,
    /// With none, commands complete without running.
    pub engine: Option<Engine>,
    /// Does as silicon does where that hides a mistake, in place of faulting.
    pub lenient: bool,
    /// Zero means one for each core.
    pub threads: usize,
    /// With none, the widest that the host has.
    pub host_isa: Option<HostIsa>,
    /// Fixes the size of the tiled vertex buffer, which otherwise grows.
    pub vertex_buffer_bytes: Option<u64>,
    /// How long one command may run before it counts as hung.
    pub time_limit: Duration,
    /// A planted defect, for testing the tools that look for defects.
    pub floor_rounds_up: bool,
    /// Is told what each command held and did. With one, the GPU uses a single thread.
    pub inspector: Option<Arc<dyn Inspector>>,
}

impl Config {
    pub fn new(chip: Chip) -> Self {
        Self {
            chip,
            engine: Some(Engine::default()),
            lenient: false,
            threads: 0,
            host_isa: None,
            vertex_buffer_bytes: None,
            time_limit: Duration::from_secs(60),
            floor_rounds_up: false,
            inspector: None,
        }
    }
}

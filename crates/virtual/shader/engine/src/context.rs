//! What a group can see besides its own state.

use std::time::Duration;

use russet_lanes::{LANES, Resources, Uniforms};
use russet_memory::AddressSpace;

pub const QUADS: usize = LANES / 4;

/// The coefficient registers of a fragment group, whose quads may come from different primitives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coefficients<'a> {
    /// For each quad, its primitive's registers: A, B, C and a word of padding. Quads that hold no
    /// thread may be empty.
    pub quads: [&'a [[f32; 4]]; QUADS],
}

impl Coefficients<'_> {
    /// A register of a lane's primitive; zeros if it has no such register.
    #[inline]
    pub(crate) fn get(&self, lane: usize, index: usize) -> &[f32; 4] {
        self.quads[lane / 4].get(index).unwrap_or(&[0.0; 4])
    }
}

pub struct Context<'a> {
    pub memory: &'a AddressSpace,
    pub uniforms: &'a Uniforms,
    pub resources: &'a Resources<'a>,
    pub threadgroup: &'a mut [u8],
    pub coefficients: Coefficients<'a>,
    /// As on silicon: bad loads give zero, bad stores vanish, and hazards only warn.
    pub lenient: bool,
    /// How long one group may run before it counts as endless.
    pub time_limit: Duration,
}

impl<'a> Context<'a> {
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

    /// A strict context with no resources, threadgroup memory or coefficients.
    pub fn new(memory: &'a AddressSpace, uniforms: &'a Uniforms) -> Self {
        Self {
            memory,
            uniforms,
            resources: Resources::NONE,
            threadgroup: &mut [],
            coefficients: Coefficients::default(),
            lenient: false,
            time_limit: Self::DEFAULT_TIME_LIMIT,
        }
    }
}

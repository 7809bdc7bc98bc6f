//! The largest module that the reader accepts.

/// Words in a module: 16 MiB.
pub const MODULE_WORDS: usize = 1 << 22;
/// The bound on IDs that the SPIR-V specification sets.
pub const ID_BOUND: u32 = (1 << 22) - 1;
/// Selections, loops and calls within each other.
pub const CONTROL_DEPTH: usize = 256;
/// Composite types within each other.
pub const TYPE_DEPTH: u32 = 64;
/// Words in one value, or in one private variable.
pub const VALUE_WORDS: u32 = 1 << 16;
/// Input or output locations.
pub const LOCATIONS: u32 = 64;
/// Instructions and words of values that are translated, with every call inlined.
pub const WORK: usize = 1 << 20;

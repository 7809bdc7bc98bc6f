//! Says why an external GPU does not start, from logs, device listings and raw firmware messages.
//!
//! Input becomes clean lines, lines become signs and an inventory of devices, and the judge orders
//! those into findings. Invariants: whatever a report quotes is redacted, and only `machine` does I/O.
#![forbid(unsafe_code)]

mod cause;
mod codes;
mod gsp;
mod inventory;
mod judge;
pub mod machine;
mod report;
mod signs;
mod text;

pub use cause::Cause;
pub use report::{Confidence, Evidence, Finding, Report};

/// The most that is read of one input.
pub const MAX_INPUT_BYTES: usize = 64 << 20;

/// A file, a paste, or the output of a program.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Reads all the inputs as one account of one machine.
pub fn diagnose(inputs: &[Input]) -> Report {
    let mut lines = Vec::new();
    let mut inventory = inventory::Inventory::default();
    for input in inputs {
        let text = text::decode(&input.bytes);
        let mut own = text::lines(&input.name, &text);
        inventory.read(&own);
        let decoded = gsp::describe(input, &own);
        lines.append(&mut own);
        lines.extend(decoded);
    }
    judge::judge(&lines, &inventory)
}

/// A regular expression that is compiled at its first use.
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*COMPILED
    }};
}
use pattern;

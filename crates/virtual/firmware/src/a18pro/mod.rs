//! What only the A18 Pro's firmware does.

mod items;
mod kicks;

use russet_firmware_abi::a18pro::initdata::{POOL_GATE, Tuning};

pub use self::kicks::Kicks;
use crate::mistake::{Result, Symptom, place};
use crate::translation::{Pointer, View};

pub fn check_pool_gate(view: &View, tuning: Pointer) -> Result<()> {
    place(Tuning::pool_gate, tuning.va).require_value(
        view.get(tuning, Tuning::pool_gate)?,
        POOL_GATE,
        Symptom::Crash,
        "registering a pool takes an SError without",
    )
}

//! The core against recorded bytes, and against the firmware model.

mod builders;
mod records;

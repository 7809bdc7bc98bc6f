//! Round trips through bytes, typed instructions and text.

mod apple9;
mod assembly;
mod g13;
mod round_trip;

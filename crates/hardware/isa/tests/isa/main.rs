//! Round trips through bytes, typed instructions and text.

mod apple9;
mod assembly;
mod round_trip;

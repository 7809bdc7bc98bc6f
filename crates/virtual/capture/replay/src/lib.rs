//! Replays captures with no application and no driver, and cuts them down.
//!
//! Invariant: each command starts from the memory that was recorded for it, whatever the commands
//! before it did in the replay. So a difference shows in the command that causes it, and only there.

mod error;
mod inspecting;
mod memory;
mod minimise;
mod outcome;
mod pictures;
mod play;
mod target;
mod words;

pub use error::{Error, Result};
pub use memory::Loader;
pub use minimise::{Minimised, Minimiser, Progress, Size};
pub use outcome::{Difference, Failure, Outcome, is_same_fault};
pub use pictures::{Photographer, png};
pub use play::{Place, Played, play};
pub use target::{Replayer, Target, recorded_config};
pub use words::counted;

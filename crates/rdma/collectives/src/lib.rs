//! Collectives over RDMA that copy nothing and never hang.
//!
//! ```no_run
//! use russet_rdma::{Buffer, Config, Group, Reduction};
//!
//! let group = Group::join(&Config::from_environment()?)?;
//! let mut gradients = Buffer::new(4 << 20)?;
//! gradients.elements_mut::<f32>().fill(1.0);
//! group.all_reduce(gradients.elements_mut::<f32>(), Reduction::Sum)?;
//! # Ok::<(), russet_rdma::Error>(())
//! ```
//!
//! A [`Group`] turns each collective into exchanges. The endpoint below it stripes an exchange over
//! lanes, one for each cable, and waits with a deadline. A side channel tells it who is to blame.

mod config;
mod control;
mod endpoint;
mod error;
mod group;
mod link;
pub mod memory;

pub use config::{Cabling, Config, Link, MAX_CABLES, MAX_RANKS, Topology};
pub use endpoint::Traffic;
pub use error::{Error, Result};
pub use group::{Group, Message, View, ViewMut};
pub use link::verbs::domain;
pub use memory::{Buffer, Registration};
pub use russet_reduce::{Element, ElementType, Reduction, bf16, f16};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Our critical sections leave their data whole at every step, so poison means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! Tests of the optimiser: snapshots of what it does, and checks that meaning survives it.

mod meaning;
mod snapshots;

//! Small assembled programs, lifted and run on the reference engine.

mod arithmetic;
mod control;
mod harness;
mod hazards;
mod launch;

//! The engines against each other, and the builder against the meaning of what it is given.

mod agreement;
mod faults;
mod operations;
mod random;
mod rig;
mod special_functions;
mod threadgroup;

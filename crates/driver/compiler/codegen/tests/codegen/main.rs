//! Generated code is run on the strict model of the GPU, which faults on any hazard.

mod generator;
mod lanes;
mod listings;
mod machine;
mod random;

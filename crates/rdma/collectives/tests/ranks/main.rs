//! Tests in which every rank is a process. `report_N` tests follow the table in `docs/rdma.md`.

mod collectives;
mod failures;
mod job;
mod rendezvous;
mod resources;
mod settings;
mod simulator;

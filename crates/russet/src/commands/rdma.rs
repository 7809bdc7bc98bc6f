//! `russet rdma`.

use std::process::ExitCode;

use anyhow::Result;
pub use russet_rdma_tools::Args;

use crate::libraries::Library;

pub fn run(args: Args) -> Result<ExitCode> {
    args.run(|| Library::SimulatedApple.path().map(Some))
}

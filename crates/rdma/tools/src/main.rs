//! `russet rdma` as a program of its own, for macOS, where the rest of `russet` does not run.

use std::process::ExitCode;

use clap::Parser;
use russet_rdma_tools::Args;

#[derive(Parser)]
#[command(name = "russet-rdma", version)]
struct Arguments {
    #[command(flatten)]
    rdma: Args,
}

fn main() -> ExitCode {
    Arguments::parse()
        .rdma
        .run(|| Ok(None))
        .unwrap_or_else(|error| {
            eprintln!("russet-rdma: {error:#}");
            ExitCode::FAILURE
        })
}

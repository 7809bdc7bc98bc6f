//! The `russet` command: arguments, progress and reports.

mod code_files;
mod commands;
mod files;
mod options;
mod session;

use std::process::ExitCode;

use clap::Parser;

/// An open GPU stack for Apple Silicon, with a virtual Apple GPU.
#[derive(Parser)]
#[command(name = "russet", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    Arguments::parse().command.run().unwrap_or_else(|error| {
        eprintln!("russet: {error:#}");
        ExitCode::FAILURE
    })
}

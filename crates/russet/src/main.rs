//! The `russet` command: arguments, progress and reports.

#[cfg(target_os = "linux")]
mod captures;
mod code_files;
mod commands;
mod files;
mod libraries;
mod options;
#[cfg(target_os = "linux")]
mod session;
mod signals;

use std::process::ExitCode;

use clap::Parser;

const EXAMPLES: &str = "\
Examples:
  russet demo -o apples.png
  russet run -- glmark2-es2
  russet doctor

`russet help COMMAND` has the options and examples of each command.";

/// An open GPU stack for Apple Silicon, with a virtual Apple GPU.
#[derive(Parser)]
#[command(name = "russet", version, after_help = EXAMPLES)]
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

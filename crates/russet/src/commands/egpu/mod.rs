//! `russet egpu`: passthrough and diagnosis of external GPUs.

mod device;
mod doctor;
mod module;
mod run;
mod serve;

use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  sudo dmesg | russet egpu doctor
  russet egpu serve --socket /tmp/card.sock";

/// Passes an external GPU to a virtual machine, or says why it does not start
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Serve(serve::Args),
    Run(run::Args),
    Module(module::Args),
    Doctor(doctor::Args),
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.action {
        Action::Serve(args) => serve::run(&args),
        Action::Run(args) => run::run(args),
        Action::Module(args) => module::run(&args),
        Action::Doctor(args) => doctor::run(args),
    }
}

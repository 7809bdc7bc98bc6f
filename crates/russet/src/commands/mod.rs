//! The subcommands. Each has `Args`, whose doc comment is its help, and `run`.
//! Those that need a DRM render node exist only on Linux.

use std::process::ExitCode;

mod asm;
mod compile;
mod completions;
#[cfg(target_os = "linux")]
mod demo;
mod disasm;
mod doctor;
#[cfg(target_os = "linux")]
mod dump;
mod egpu;
mod exec;
mod man;
#[cfg(target_os = "linux")]
mod minimise;
mod rdma;
#[cfg(target_os = "linux")]
mod replay;
#[cfg(target_os = "linux")]
mod run;
#[cfg(target_os = "linux")]
mod selftest;
#[cfg(target_os = "linux")]
mod vm;

macro_rules! commands {
    ($($variant:ident => $module:ident $(on $system:literal)?,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[cfg(target_os = $system)])? $variant($module::Args),)*
        }

        impl Command {
            pub fn run(self) -> anyhow::Result<ExitCode> {
                match self {
                    $($(#[cfg(target_os = $system)])? Self::$variant(args) => $module::run(args),)*
                }
            }
        }
    };
}

commands! {
    Demo => demo on "linux",
    Run => run on "linux",
    Replay => replay on "linux",
    Minimise => minimise on "linux",
    Dump => dump on "linux",
    Vm => vm on "linux",
    Selftest => selftest on "linux",
    Compile => compile,
    Asm => asm,
    Disasm => disasm,
    Exec => exec,
    Rdma => rdma,
    Egpu => egpu,
    Doctor => doctor,
    Completions => completions,
    Man => man,
}

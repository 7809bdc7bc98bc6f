//! The subcommands. Each has `Args`, whose doc comment is its help, and `run`.

use std::process::ExitCode;

mod asm;
mod compile;
mod demo;
mod disasm;
mod doctor;
mod egpu;
mod exec;
mod rdma;
mod run;

macro_rules! commands {
    ($($variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant($module::Args),)*
        }

        impl Command {
            pub fn run(self) -> anyhow::Result<ExitCode> {
                match self {
                    $(Self::$variant(args) => $module::run(args),)*
                }
            }
        }
    };
}

commands! {
    Demo => demo,
    Run => run,
    Compile => compile,
    Asm => asm,
    Disasm => disasm,
    Exec => exec,
    Rdma => rdma,
    Egpu => egpu,
    Doctor => doctor,
}

//! Development commands: `cargo xtask --help`.

mod bench;
mod build;
mod captures;
mod clients;
mod conda;
mod conformance;
mod contender;
mod cross;
mod egpu;
mod lint;
mod package;
mod piglit;
mod python;
mod quality;
mod rdma;
mod root;
mod shell;
mod test;
mod validation;
mod vm;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Builds the command and its libraries
    Build(build::Args),
    /// Runs everything that CI runs, installing what it needs
    Test(test::Args),
    /// Runs benchmarks, browsers, a desktop and other real programs, and checks their pictures
    Clients(clients::Args),
    /// Records real programs, and replays and minimises their captures
    Captures(captures::Args),
    /// Runs piglit's shader tests
    Piglit(piglit::Args),
    /// Runs Khronos's OpenGL ES tests from your own build of them
    Conformance(conformance::Args),
    /// Tests passthrough in virtual machines
    Egpu { parts: Vec<egpu::Part> },
    /// Tests the Linux module and the Vulkan driver on it, in virtual machines
    Vm(vm::Args),
    /// Measures speeds as ratios to a peer's
    Bench(bench::Args),
    /// Counts the instructions of our compiler's code, against Honeykrisp's and Apple's
    Quality(quality::Args),
    /// Checks and measures the RDMA transport
    #[command(subcommand)]
    Rdma(rdma::Task),
    /// Installs a copy that needs no checkout
    Install {
        /// The command goes in DIR/bin
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
    },
    /// Builds the .deb and the wheel into target/package
    Package,
    /// Installs by these routes into clean prefixes, and runs the demo and an OpenGL program from each
    TryInstall {
        #[arg(default_values = ["prefix", "deb", "wheel", "git"])]
        routes: Vec<package::routes::Route>,
    },
    /// Runs a shell script in a Linux guest of QEMU
    InVm { script: String },
    /// Runs a program in the Debian 13 test root
    InRoot {
        #[arg(required = true, trailing_var_arg = true)]
        program: Vec<OsString>,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Build(args) => args.build().map(drop),
        Task::Test(args) => test::run(&args),
        Task::Clients(args) => clients::run(&args),
        Task::Captures(args) => captures::run(&args),
        Task::Piglit(args) => piglit::run(&args),
        Task::Conformance(args) => conformance::run(&args),
        Task::Egpu { parts } => egpu::run(&parts),
        Task::Vm(args) => vm::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Quality(args) => quality::run(&args),
        Task::Rdma(task) => rdma::run(&task),
        Task::Install { prefix } => package::install(&prefix),
        Task::Package => package::build_all(),
        Task::TryInstall { routes } => package::routes::check(&routes),
        Task::InVm { script } => root::guest()?.run(&script).map(|output| print!("{output}")),
        Task::InRoot { program } => shell::run(root::graphics()?.command().args(program)),
    }
}

//! `russet vm`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io};

use anyhow::{Context, Result, bail, ensure};
use russet_egpu::dma::Limits;
use russet_gpu::Config;
use russet_machine::{Ending, Flavour, Job, Outcome, Streams};
use russet_vm::device::{Injection, VirtualGpu};
use russet_vm::{Attachment, Guest, KernelLog};

use crate::files::{check_folder, write_atomically};
use crate::libraries::Library;
use crate::options::{Apple9Name, ModelOptions, name_of, parse_size};
use crate::session::{Driver, Session};
use crate::signals;

const EXAMPLES: &str = "\
Examples:
  russet vm -- vulkaninfo --summary
  russet vm --gpu a18pro -- russet demo --gpu hardware
  russet vm --stats stats.json -- xvfb-run -a glmark2-es2 --validate -b texture";

/// The statuses of `timeout`, and of a shell's program after Ctrl-C.
const TIMED_OUT: u8 = 124;
const INTERRUPTED: u8 = 130;

/// What the host's environment says of things that the guest does not have.
const HOST_ONLY: [&str; 5] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "LD_PRELOAD",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
];
/// Folders that must be writable, and so are in the guest's RAM.
const IN_RAM: [&str; 3] = ["TMPDIR", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"];

/// Runs a program in a Linux guest whose GPU driver is Russet's kernel module
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(long, default_value = "m4", ignore_case = true)]
    gpu: Apple9Name,
    /// Take the GPU from the `russet egpu serve --gpu` at this socket, behind its DART
    #[arg(long, value_name = "SOCKET", conflicts_with_all = ["gpu", "inject", "stats", "ModelOptions"])]
    egpu: Option<PathBuf>,
    /// Make the device fail
    #[arg(long, value_name = "FAILURE")]
    inject: Option<Failure>,
    #[command(flatten)]
    model: ModelOptions,
    /// Boot an arm64 kernel with pages of 16 KiB; the program must be built for it
    #[arg(long)]
    arm64: bool,
    /// What the guest sees as /, read-only [default: /; with --arm64, a shell and the C library]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Let the guest write to this folder, as it can to the working folder
    #[arg(long, value_name = "FOLDER")]
    share: Vec<PathBuf>,
    /// The guest's RAM, from 512M to 8G
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "2G")]
    memory: u64,
    /// End the guest after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Add to the kernel's command line, such as russet_gpu.watchdog_ms=5000
    #[arg(long, value_name = "OPTION")]
    kernel_option: Vec<String>,
    /// Write the guest kernel's log
    #[arg(long, value_name = "FILE")]
    kernel_log: Option<PathBuf>,
    /// Write what the GPU did as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Failure {
    /// The firmware crashes at the first job.
    Crash,
    /// The first job finishes, and the kernel is not told.
    LostEvent,
    /// No job ever finishes.
    Stall,
    /// Shaders round up where they should round down.
    WrongResult,
}

pub fn run(args: Args) -> Result<ExitCode> {
    check(&args)?;
    let mut session = Session::new(None)?;
    session.use_driver(Driver::Russet)?;
    let job = Job {
        program: args.program.clone(),
        variables: variables(&session),
        working_folder: env::current_dir().context("cannot find the working folder")?,
    };
    let gpu = virtual_gpu(&args)?;
    let mut guest = prepare(&args, &gpu)?;
    guest
        .machine
        .folders
        .extend([job.working_folder.clone(), session.folder().into()]);

    signals::catch();
    let streams = Streams {
        input: Box::new(io::stdin()),
        output: &mut io::stdout(),
        errors: &mut io::stderr(),
    };
    let outcome = guest.run(&job, streams, &|| !signals::is_interrupted())?;

    if let Some(path) = &args.stats {
        let mut stats = serde_json::json!({ "version": 1, "gpu": name_of(args.gpu) });
        for (name, count) in gpu.totals().named() {
            stats[name] = count.into();
        }
        write_atomically(path, format!("{stats:#}\n").as_bytes())?;
    }
    report(&args, &outcome)
}

/// Refuses before anything slow is built.
fn check(args: &Args) -> Result<()> {
    ensure!(
        (512 << 20..=8 << 30).contains(&args.memory),
        "--memory must be from 512M to 8G"
    );
    args.stats
        .iter()
        .chain(&args.kernel_log)
        .try_for_each(|path| check_folder(path))?;
    for folder in &args.share {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    }
    if let Some(root) = &args.root {
        ensure!(
            root.join("bin/sh").symlink_metadata().is_ok(),
            "{} has no bin/sh, so it cannot be a root",
            root.display()
        );
    }
    Ok(())
}

fn variables(session: &Session) -> Vec<(OsString, OsString)> {
    let mut all: BTreeMap<_, _> = env::vars_os()
        .map(|(name, value)| (name, Some(value)))
        .collect();
    all.extend(HOST_ONLY.map(|name| (name.into(), None)));
    all.extend(IN_RAM.map(|name| (name.into(), Some("/run".into()))));
    all.extend(
        session
            .variables()
            .iter()
            .map(|(name, value)| (name.into(), value.clone())),
    );
    all.into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

fn virtual_gpu(args: &Args) -> Result<VirtualGpu> {
    let config = args.model.change(Config {
        floor_rounds_up: args.inject == Some(Failure::WrongResult),
        ..Config::new(args.gpu.chip())
    })?;
    let gpu = VirtualGpu::new(config, Limits::DART, |line| eprintln!("russet: {line}"));
    match args.inject {
        Some(Failure::Crash) => gpu.inject(Injection::Crash),
        Some(Failure::LostEvent) => gpu.inject(Injection::LostEvent),
        Some(Failure::Stall) => gpu.inject(Injection::Stall),
        Some(Failure::WrongResult) | None => {}
    }
    Ok(gpu)
}

fn prepare(args: &Args, gpu: &VirtualGpu) -> Result<Guest> {
    let attachment = args
        .egpu
        .clone()
        .map_or_else(|| Attachment::Direct(gpu.clone()), Attachment::Egpu);
    let flavour = if args.arm64 {
        Flavour::Arm64Pages16K
    } else {
        Flavour::X86
    };
    let mut guest = Guest::prepare(flavour, attachment)?;
    let machine = &mut guest.machine;
    machine.folders = args.share.clone();
    match &args.root {
        None if args.arm64 => {}
        None => {
            machine.system = "/".into();
            machine.folders.push("/tmp".into());
        }
        Some(root) => {
            machine.system = root.clone();
            machine
                .folders
                .extend(Library::Vulkan.path()?.parent().map(PathBuf::from));
        }
    }
    machine.memory_mib = (args.memory >> 20) as u32;
    machine.seconds = args.timeout;
    machine.kernel_options = args.kernel_option.join(" ");
    Ok(guest)
}

fn report(args: &Args, outcome: &Outcome) -> Result<ExitCode> {
    if let Some(path) = &args.kernel_log {
        write_atomically(path, outcome.kernel_log.as_bytes())?;
    }
    let log = KernelLog(&outcome.kernel_log);
    log.complaints()
        .for_each(|line| eprintln!("russet: the guest's kernel says: {line}"));
    if let Some(bug) = log.bug() {
        bail!("the guest's kernel reported a bug:\n{bug}");
    }
    Ok(ExitCode::from(match outcome.ending {
        Ending::Status(status) => status,
        Ending::Stopped => INTERRUPTED,
        Ending::TimedOut => {
            eprintln!(
                "russet: the guest was ended after {} s; --timeout allows more",
                args.timeout
            );
            TIMED_OUT
        }
    }))
}

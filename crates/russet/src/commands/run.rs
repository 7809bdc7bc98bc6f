//! `russet run`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, bail, ensure};
use russet_gpu::Config;
use russet_node::{Settings, Totals};

use crate::files::{check_folder, write_atomically};
use crate::options::{EngineName, GpuName, IsaName, name_of};
use crate::session::{Driver, NOT_EXECUTABLE, NOT_FOUND, Session};

const EXAMPLES: &str = "\
Examples:
  russet run -- vkcube
  russet run --stats stats.json -- glmark2-es2 --validate
  EGL_PLATFORM=surfaceless russet run --gpu m1 -- eglinfo";

/// Runs an unmodified program, children included, on a virtual GPU
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(long, default_value = "m4", ignore_case = true)]
    gpu: GpuName,
    /// [default: russet; on the M1, whichever of Mesa's can reach the display]
    #[arg(long, ignore_case = true)]
    driver: Option<Driver>,
    /// What runs the shaders
    #[arg(long, default_value = "jit", ignore_case = true)]
    engine: EngineName,
    /// Do as silicon does: bad loads give zero, bad stores vanish, and hazards only warn
    #[arg(long)]
    lenient: bool,
    /// Abort the process whose work causes a fault or a warning
    #[arg(long)]
    abort_on_fault: bool,
    /// Hand submissions straight to the GPU, with no kernel driver or firmware between (only the A18 Pro has them)
    #[arg(long)]
    direct: bool,
    /// Host threads for the GPU [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    cpu_threads: Option<u16>,
    /// The widest host instructions to use [default: all that the host has]
    #[arg(long, ignore_case = true)]
    isa: Option<IsaName>,
    /// Fix the size of the tiled vertex buffer; a partial render runs when it is full
    #[arg(long, value_name = "BYTES")]
    vertex_buffer: Option<u64>,
    /// Write what the GPU did, summed over all processes, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let driver = choose_driver(&args)?;
    if let Some(isa) = args.isa {
        ensure!(
            isa.isa().is_available(),
            "this processor does not have {}",
            name_of(isa)
        );
    }
    let config = args.gpu.chip().map(|chip| Config {
        engine: args.engine.engine(),
        lenient: args.lenient,
        threads: args.cpu_threads.map_or(0, usize::from),
        host_isa: args.isa.map(IsaName::isa),
        vertex_buffer_bytes: args.vertex_buffer,
        ..Config::new(chip)
    });
    let mut session = Session::new(config.map(|gpu| Settings {
        gpu,
        direct: args.direct,
        abort_on_fault: args.abort_on_fault,
        ..Settings::default()
    }))?;
    session.use_driver(driver)?;
    if let Some(path) = &args.stats {
        check_folder(path)?;
    }

    let status = session.run(Command::new(&args.program[0]).args(&args.program[1..]))?;

    let totals = session.totals();
    let started = ![NOT_EXECUTABLE, NOT_FOUND]
        .map(ExitCode::from)
        .contains(&status);
    if started && status != ExitCode::SUCCESS && totals.submissions == 0 {
        for need in driver.needs().iter().filter(|need| !need.is_met()) {
            eprintln!("russet: {}", need.complaint());
        }
    }
    if let Some(path) = &args.stats {
        write_stats(path, args.gpu, driver, args.engine, totals)?;
    }
    Ok(status)
}

fn choose_driver(args: &Args) -> Result<Driver> {
    Ok(match (args.gpu, args.driver) {
        (GpuName::Hardware, _) if args.stats.is_some() => {
            bail!("--stats counts the work of a virtual GPU, not of hardware")
        }
        (GpuName::M1, None) => Driver::stock(),
        (GpuName::M1, Some(Driver::Russet)) => {
            bail!("Russet's driver is for the M4 and A18 Pro; on the M1 use mesa-gl or mesa-vulkan")
        }
        (GpuName::M4 | GpuName::A18Pro, Some(Driver::MesaGl | Driver::MesaVulkan)) => {
            bail!("Mesa's drivers need --gpu m1")
        }
        (_, driver) => driver.unwrap_or(Driver::Russet),
    })
}

fn write_stats(
    path: &Path,
    gpu: GpuName,
    driver: Driver,
    engine: EngineName,
    totals: Totals,
) -> Result<()> {
    let mut stats = serde_json::json!({ "version": 1, "gpu": name_of(gpu), "driver": name_of(driver), "engine": name_of(engine) });
    for (name, count) in totals.named() {
        stats[name] = count.into();
    }
    write_atomically(path, format!("{stats:#}\n").as_bytes())
}

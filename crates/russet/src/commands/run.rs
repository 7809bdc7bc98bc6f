//! `russet run`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};
use russet_gpu::{Chip, Config};
use russet_node::{Settings, Totals};

use crate::files::{check_folder, write_atomically};
use crate::options::{EngineName, GpuName, ModelOptions, name_of};
use crate::session::{CaptureOptions, Driver, NOT_EXECUTABLE, NOT_FOUND, Recording, Session};

const EXAMPLES: &str = "\
Examples:
  russet run -- vkcube
  russet run --stats stats.json -- glmark2-es2 --validate
  russet run --capture cube.capture --capture-frames 1-3 -- vkcube --c 10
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
    #[command(flatten)]
    model: ModelOptions,
    /// Abort the process whose work causes a fault or a warning
    #[arg(long)]
    abort_on_fault: bool,
    /// Hand submissions straight to the GPU, with no kernel driver or firmware between (the M1 never has them)
    #[arg(long)]
    direct: bool,
    /// Write what the GPU did, summed over all processes, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    capture: CaptureOptions,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let driver = choose_driver(&args)?;
    let settings = args
        .gpu
        .chip()
        .map(|chip| settings(&args, chip))
        .transpose()?;
    let mut session = Session::new(settings.clone())?;
    session.use_driver(driver)?;
    if let Some(path) = &args.stats {
        check_folder(path)?;
    }
    let recording = settings.map_or(Ok(None), |settings| {
        Recording::start(&settings, driver, &args.program)
    })?;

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
        write_stats(path, args.gpu, driver, args.model.engine, totals)?;
    }
    recording.map_or(Ok(()), |recording| recording.finish(totals))?;
    Ok(status)
}

fn settings(args: &Args, chip: Chip) -> Result<Settings> {
    Ok(Settings {
        gpu: args.model.change(Config::new(chip))?,
        direct: args.direct,
        abort_on_fault: args.abort_on_fault,
        capture: args.capture.settings(chip, args.direct)?,
        ..Settings::default()
    })
}

fn choose_driver(args: &Args) -> Result<Driver> {
    Ok(match (args.gpu, args.driver) {
        (GpuName::Hardware, _) if args.stats.is_some() => {
            bail!("--stats counts the work of a virtual GPU, not of hardware")
        }
        (GpuName::Hardware, _) if args.capture.capture.is_some() => {
            bail!("--capture records the work of a virtual GPU, not of hardware")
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

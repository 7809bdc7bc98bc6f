//! `russet demo`. The command runs itself again under the preload library, which gives it the node.

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use russet_gpu::Config;
use russet_node::Settings;

use crate::files::{check_folder, write_atomically};
use crate::libraries::Library;
use crate::options::{EngineName, GpuName};
use crate::session::Session;

const MAX_SIDE_PX: u32 = 4096;

const EXAMPLES: &str = "\
Examples:
  russet demo
  russet demo --size 1920x1080 -o apples.png";

/// Draws a still life through Russet's Vulkan driver on a virtual M4
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write the picture, as PNG
    #[arg(short, long, value_name = "FILE", default_value = "russet.png")]
    output: PathBuf,
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "1280x640", value_parser = parse_size)]
    size: [u32; 2],
    #[arg(long, default_value = "m4", ignore_case = true)]
    gpu: GpuName,
    /// What runs the shaders
    #[arg(long, default_value = "jit", ignore_case = true)]
    engine: EngineName,
    /// Draw on the node that this process already has
    #[arg(long, hide = true)]
    in_session: bool,
}

fn parse_size(text: &str) -> Result<[u32; 2], String> {
    let side = |text: &str| {
        text.trim()
            .parse()
            .ok()
            .filter(|side| (1..=MAX_SIDE_PX).contains(side))
    };
    let sides = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or_else(|| format!("give a size such as 800x400, with sides from 1 to {MAX_SIDE_PX}"))
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.in_session {
        return draw(&args).map(|()| ExitCode::SUCCESS);
    }
    ensure!(
        args.gpu != GpuName::M1,
        "Russet's driver is for the M4 and A18 Pro"
    );
    ensure!(
        args.engine != EngineName::None,
        "--engine none runs no shaders, so it draws nothing"
    );
    check_folder(&args.output)?;
    let config = args.gpu.chip().map(|chip| Config {
        engine: args.engine.engine(),
        ..Config::new(chip)
    });
    let mut again = Command::new(std::env::current_exe()?);
    again.args(std::env::args_os().skip(1)).arg("--in-session");
    let settings = config.map(|gpu| Settings {
        gpu,
        ..Settings::default()
    });
    Session::new(settings)?.run(&mut again)
}

fn draw(args: &Args) -> Result<()> {
    let start = Instant::now();
    // SAFETY: the library is Russet's own driver, and is never unloaded.
    let driver = Box::leak(Box::new(unsafe {
        libloading::Library::new(Library::Vulkan.path()?)
    }?));
    // SAFETY: the symbol is the driver's `vkGetInstanceProcAddr`, and the size has been checked.
    let picture =
        unsafe { russet_demo::draw(*driver.get(c"vk_icdGetInstanceProcAddr")?, args.size) };
    let picture = picture.context("cannot draw the scene")?;
    write_atomically(&args.output, &picture.to_png()?)?;
    let [width, height] = picture.size_px;
    eprintln!(
        "{} drew {} triangles at {width}x{height} in {:.1} s: {}",
        picture.device,
        picture.triangles,
        start.elapsed().as_secs_f32(),
        args.output.display()
    );
    Ok(())
}

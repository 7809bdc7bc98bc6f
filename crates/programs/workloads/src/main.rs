//! Vulkan programs for `cargo xtask bench`, which run on whatever driver the loader finds.
//!
//! `russet-workloads NAME[:SIDE] SHADERS SECONDS [unchecked]` repeats one for that long, with the
//! SPIR-V in the folder SHADERS. It prints the device's name and the time of one run, and fails if
//! the results are wrong. A GPU that executes nothing needs `unchecked`.

mod compute;
mod draws;
mod pipelines;
mod reflection;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use russet_vulkan_client::{Commands, Features, Gpu, Image};

use self::draws::Draws;

pub struct Rig {
    gpu: Gpu,
    shaders: PathBuf,
    duration: Duration,
    is_checked: bool,
}

impl Rig {
    fn shader(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.shaders.join(format!("{name}.spv"));
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Times recording, submitting and waiting. Gives the number of runs, of which the first is not
    /// timed, since drivers compile in it.
    fn time(&self, images: &[&Image], record: impl Fn(&Commands)) -> Result<u32> {
        self.gpu.run(images, &record)?;
        let (started, mut runs) = (Instant::now(), 0);
        while runs == 0 || started.elapsed() < self.duration {
            self.gpu.run(&[], &record)?;
            runs += 1;
        }
        let milliseconds = started.elapsed().as_secs_f64() * 1000.0;
        println!("FrameTime: {:.4} ms", milliseconds / f64::from(runs));
        Ok(runs + 1)
    }

    fn check(&self, is_right: bool, what: &str) -> Result<()> {
        if self.is_checked && !is_right {
            bail!("{what} is wrong");
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [name, shaders, seconds, rest @ ..] = &arguments[..] else {
        bail!("usage: russet-workloads NAME SHADERS SECONDS [unchecked]");
    };
    let (name, side) = name.split_once(':').unwrap_or((name, "100"));
    let features = if name == "pipelines" {
        Features::All
    } else {
        Features::Few
    };
    // SAFETY: the Vulkan loader's initialisers are harmless.
    let loader = unsafe { libloading::Library::new("libvulkan.so.1") }?;
    // SAFETY: that is the symbol's type, and the loader outlives the device.
    let gpu = unsafe { Gpu::open_with(*loader.get(c"vkGetInstanceProcAddr")?, features) }?;
    println!("Device: {}", gpu.name);
    let rig = &Rig {
        gpu,
        shaders: shaders.into(),
        duration: Duration::try_from_secs_f32(seconds.parse()?)?,
        is_checked: rest != ["unchecked"],
    };
    match name {
        "matrix" => compute::matrix(rig),
        "reduction" => compute::reduction(rig),
        "mandelbrot" => compute::mandelbrot(rig),
        "draws" => draws::grid(rig, side.parse()?, Draws::OneForEach),
        "triangles" => draws::grid(rig, side.parse()?, Draws::OneForAll),
        "pipelines" => pipelines::create_all(rig),
        _ => bail!("there is no workload {name}"),
    }
}

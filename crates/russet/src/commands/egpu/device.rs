//! What `serve` and `run` share: the device's options, and the reports while it is served.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use russet_egpu::dma::Limits;
use russet_egpu::host::simulated::Simulated;
use russet_egpu::host::{self, Device, PciAddress};
use russet_egpu::passthrough::Passthrough;
use russet_egpu::server::{self, Socket};
use russet_gpu::Config;
use russet_vm::device::VirtualGpu;
use serde_json::json;

use crate::options::{Apple9Name, parse_size};
use crate::{files, signals};

const REPORT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    /// A real PCI function, such as 0000:05:00.0 [default: a simulated NVMe disk behind a simulated DART]
    #[arg(long, value_name = "ADDRESS")]
    device: Option<PciAddress>,
    /// The virtual GPU behind the simulated DART, for `russet vm --egpu`
    #[arg(long, ignore_case = true, conflicts_with = "device")]
    gpu: Option<Apple9Name>,
    /// The most to map for the device at once, guard pages included
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "1536M")]
    dma_bytes: u64,
    /// The most mappings at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), default_value_t = Limits::DART.mappings)]
    dma_mappings: u64,
    /// Show the device only the pages in use, at the cost of more host calls
    #[arg(long)]
    strict: bool,
    /// Write the totals as JSON at the end
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
}

pub struct Served<'a> {
    options: &'a Options,
    pub device: Passthrough,
    disk: Option<Simulated>,
    gpu: Option<VirtualGpu>,
}

impl Options {
    pub fn open(&self) -> Result<Served<'_>> {
        self.stats.as_deref().map(files::check_folder).transpose()?;
        // The device must be stopped before this process ends.
        signals::catch();
        let limits = Limits {
            bytes: self.dma_bytes,
            mappings: self.dma_mappings,
            ..Limits::DART
        };
        let (mut disk, mut gpu) = (None, None);
        let host: Box<dyn Device> = match (self.device, self.gpu) {
            (Some(address), _) => host::open(address)?,
            (None, Some(name)) => Box::new(
                gpu.insert(VirtualGpu::new(Config::new(name.chip()), limits, say))
                    .clone(),
            ),
            (None, None) => Box::new(disk.insert(Simulated::new(limits)).clone()),
        };
        Ok(Served {
            options: self,
            device: Passthrough::new(host, limits, self.strict)?,
            disk,
            gpu,
        })
    }
}

impl Served<'_> {
    /// Serves until a signal comes or `goes_on` says no, then releases the device.
    pub fn serve(mut self, socket: &Socket, mut goes_on: impl FnMut() -> bool) -> Result<()> {
        let (mut last_report, mut last_line) = (Instant::now(), String::new());
        let outcome = server::serve(socket, &mut self.device, &mut |device| {
            if last_report.elapsed() >= REPORT_INTERVAL {
                last_report = Instant::now();
                say_notices(device);
                let line = gauge(device);
                if line != last_line {
                    say(&line);
                    last_line = line;
                }
            }
            !signals::is_interrupted() && goes_on()
        });
        say_notices(&mut self.device);
        let (usage, refusals) = (self.device.usage(), self.device.refusals());
        drop(self.device);
        say(&format!(
            "served {:.1} MiB with {} host mappings, at most {:.1} MiB at once; refused {refusals} requests",
            mib(usage.served_bytes),
            usage.host_maps,
            mib(usage.peak_bytes)
        ));
        let mut stats = json!({"served_bytes": usage.served_bytes, "peak_bytes": usage.peak_bytes, "host_maps": usage.host_maps, "refusals": refusals});
        for (name, count) in self.gpu.iter().flat_map(|gpu| gpu.totals().named()) {
            stats[name] = count.into();
        }
        if let Some(record) = self
            .disk
            .map(|disk| disk.record())
            .or(self.gpu.map(|gpu| gpu.record()))
        {
            stats["simulated"] = json!({
                "transferred_bytes": record.transferred_bytes,
                "blocked_accesses": record.blocked_accesses,
                "host_panics": record.host_panics,
                "mappings_left": record.mappings,
            });
            if record.host_panics > 0 {
                say(&format!(
                    "the simulated DART saw {} stray accesses; a Mac would have panicked",
                    record.host_panics
                ));
            }
        }
        if let Some(path) = &self.options.stats {
            files::write_atomically(path, format!("{stats:#}\n").as_bytes())?;
        }
        Ok(outcome?)
    }
}

fn mib(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

fn gauge(device: &Passthrough) -> String {
    const WIDTH: u64 = 20;
    let (usage, limits) = (device.usage(), device.limits());
    let cells = |bytes: u64| (bytes * WIDTH).div_ceil(limits.bytes) as usize;
    let bar = format!(
        "{:-<1$}",
        "#".repeat(cells(usage.bytes - usage.idle_bytes)),
        cells(usage.bytes)
    );
    format!(
        "DMA [{bar:<0$}] {1:.0} of {2:.0} MiB ({3:.0} idle), {4} of {5} mappings",
        WIDTH as usize,
        mib(usage.bytes),
        mib(limits.bytes),
        mib(usage.idle_bytes),
        usage.mappings,
        limits.mappings
    )
}

fn say_notices(device: &mut Passthrough) {
    let mut notices = device.take_notices();
    notices.dedup();
    notices.iter().for_each(|notice| say(notice));
}

pub fn say(line: &str) {
    // QEMU may have put the terminal in raw mode.
    let end = if io::stderr().is_terminal() {
        "\r\n"
    } else {
        "\n"
    };
    _ = io::stderr().write_all(format!("russet: {line}{end}").as_bytes());
}

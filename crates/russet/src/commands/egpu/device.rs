//! What `serve` and `run` share: the device's options, and the reports while it is served.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use russet_egpu::dma::Limits;
use russet_egpu::host::simulated::Simulated;
use russet_egpu::host::{self, Device, PciAddress};
use russet_egpu::passthrough::Passthrough;
use russet_egpu::server::{self, Socket};
use serde_json::json;

use crate::files;

const REPORT_INTERVAL: Duration = Duration::from_secs(1);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Options {
    /// A real PCI function, such as 0000:05:00.0 [default: a simulated NVMe disk behind a simulated DART]
    #[arg(long, value_name = "ADDRESS")]
    device: Option<PciAddress>,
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

pub fn parse_size(text: &str) -> Result<u64> {
    let text = text.trim().to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.trim_end_matches('B').trim_end_matches('I') {
        "" => 0,
        "K" => 10,
        "M" => 20,
        "G" => 30,
        _ => bail!("the unit must be K, M or G"),
    };
    let bytes = number
        .trim()
        .parse::<f64>()
        .context("write a size such as 512M or 1.5G")?
        * f64::from(1 << shift);
    if !(f64::from(1 << 16)..=2f64.powi(48)).contains(&bytes) {
        bail!("the size must be from 64K to 262144G");
    }
    Ok(bytes as u64)
}

pub struct Served<'a> {
    options: &'a Options,
    pub device: Passthrough,
    simulated: Option<Simulated>,
}

impl Options {
    pub fn open(&self) -> Result<Served<'_>> {
        self.stats.as_deref().map(files::check_folder).transpose()?;
        catch_signals();
        let limits = Limits {
            bytes: self.dma_bytes,
            mappings: self.dma_mappings,
            ..Limits::DART
        };
        let mut simulated = None;
        let host: Box<dyn Device> = match self.device {
            Some(address) => host::open(address)?,
            None => Box::new(simulated.insert(Simulated::new(limits)).clone()),
        };
        Ok(Served {
            options: self,
            device: Passthrough::new(host, limits, self.strict)?,
            simulated,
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
            !IS_INTERRUPTED.load(Ordering::Relaxed) && goes_on()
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
        if let Some(record) = self.simulated.map(|simulated| simulated.record()) {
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

/// The device must be stopped before this process ends, so a signal only asks for that.
fn catch_signals() {
    extern "C" fn interrupt(_: libc::c_int) {
        IS_INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, interrupt as *const () as libc::sighandler_t) };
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

//! `RUSSET_SIMULATED_APPLE`: a comma-separated list that chooses the Mac and its faults.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

const VARIABLE: &str = "RUSSET_SIMULATED_APPLE";

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let mut settings = Settings {
        devices: 16,
        idle_limit: Duration::from_secs(23 * 60),
        ..Settings::default()
    };
    let list = std::env::var(VARIABLE).unwrap_or_default();
    for item in list
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
    {
        if settings.apply(item).is_none() {
            eprintln!(
                "simulated-apple: cannot use \"{item}\" in {VARIABLE}, so there are no devices"
            );
            return Settings::default();
        }
    }
    settings
});

/// Faults that hold a number strike that message of each queue pair, counted from 1.
#[derive(Default)]
pub struct Settings {
    pub devices: u8,
    pub macos_27: bool,
    pub port_down: bool,
    pub no_ipv4: bool,
    pub unreachable: bool,
    pub leaked_domains: usize,
    pub driver_hangs: bool,
    pub needs_remote_access: bool,
    pub needs_alignment: bool,
    pub accepts_overflow: bool,
    pub late_receives: bool,
    pub fail_receive: Option<u64>,
    pub lose_message: Option<u64>,
    pub unplug: Option<u64>,
    pub idle_limit: Duration,
    trace: Option<File>,
}

impl Settings {
    fn apply(&mut self, item: &str) -> Option<()> {
        match item.split_once('=').unwrap_or((item, "")) {
            ("devices", count) => self.devices = count.parse().ok()?,
            ("macos", version @ ("26" | "27")) => self.macos_27 = version == "27",
            ("port-down", "") => self.port_down = true,
            ("no-ipv4", "") => self.no_ipv4 = true,
            ("unreachable", "") => self.unreachable = true,
            ("leaked-domains", count) => self.leaked_domains = count.parse().ok()?,
            ("driver-hangs", "") => self.driver_hangs = true,
            ("needs-remote-access", "") => self.needs_remote_access = true,
            ("needs-alignment", "") => self.needs_alignment = true,
            ("accepts-overflow", "") => self.accepts_overflow = true,
            ("late-receives", "") => self.late_receives = true,
            ("fail-receive", number) => self.fail_receive = Some(number.parse().ok()?),
            ("lose-message", number) => self.lose_message = Some(number.parse().ok()?),
            ("unplug", number) => self.unplug = Some(number.parse().ok()?),
            ("idle-ms", time) => self.idle_limit = Duration::from_millis(time.parse().ok()?),
            ("trace", path) => {
                self.trace = Some(File::options().create(true).append(true).open(path).ok()?)
            }
            _ => return None,
        }
        Some(())
    }

    /// `max_qp`, of which one is never available.
    pub fn queue_pair_limit(&self) -> usize {
        if self.macos_27 { 3 } else { 11 }
    }

    /// `max_pd` and `max_cq`.
    pub fn domain_limit(&self) -> usize {
        if self.macos_27 { 6 } else { 11 }
    }

    /// Records what a device sees, as a line of `EVENT DEVICE ADDRESS BYTES`.
    pub fn trace(&self, event: &str, device: u8, address: u64, bytes: u64) {
        if let Some(mut file) = self.trace.as_ref() {
            _ = file.write_all(format!("{event} {device} {address} {bytes}\n").as_bytes());
        }
    }
}

//! Resets the device without losing what the host set up in it.

use std::time::{Duration, Instant};

use super::config::ConfigFilter;
use crate::host::{Device, Space};
use crate::{Error, Result, pci};

/// QEMU waits five seconds for a reply.
const READY_TIMEOUT: Duration = Duration::from_secs(3);
const READY_POLL: Duration = Duration::from_millis(10);

/// Fails unless the device answers with its id.
pub fn check_presence(device: &mut dyn Device) -> Result<()> {
    match device.register(Space::Config, pci::ID as u64, 4)? {
        pci::ID_ABSENT => Err(Error::Gone),
        pci::ID_NOT_READY => Err(Error::StuckAfterReset),
        _ => Ok(()),
    }
}

/// The host's registers as they were when the device was opened.
///
/// They are not read just before a reset, because sleep may already have wiped them by then.
pub struct HostState(Vec<(Space, u64, usize, u32)>);

impl HostState {
    pub fn save(device: &mut dyn Device, config: &ConfigFilter) -> Result<Self> {
        let mut places: Vec<_> = config
            .host_registers
            .iter()
            .map(|&(at, width)| (Space::Config, at as u64, width))
            .collect();
        places.push((Space::Config, pci::COMMAND as u64, 2));
        if let Some((bar, table)) = config.msix_table.clone()
            && bar < pci::BAR_COUNT
            && device.bar(bar).is_some_and(|bar| table.end <= bar.bytes)
        {
            places.extend(table.step_by(4).map(|at| (Space::Bar(bar), at, 4)));
        }
        let save = |(space, at, width)| Ok((space, at, width, device.register(space, at, width)?));
        places
            .into_iter()
            .map(save)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn reset(&self, device: &mut dyn Device) -> Result<()> {
        device.reset()?;
        let deadline = Instant::now() + READY_TIMEOUT;
        while let Err(error) = check_presence(device) {
            if Instant::now() > deadline {
                return Err(error);
            }
            std::thread::sleep(READY_POLL);
        }
        for &(space, at, width, value) in &self.0 {
            if device.register(space, at, width)? != value {
                device.set_register(space, at, width, value)?;
            }
        }
        Ok(())
    }
}

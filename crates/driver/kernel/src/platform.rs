//! What the core must be told about the machine, and how a Mac's device tree tells it.
//!
//! The loader copies each property of Apple's `/arm-io/sgx` as `apple,sgx-<name>`, little-endian as
//! it was. The properties that it makes itself are big-endian.

use core::ffi::CStr;

use russet_firmware_abi::hardware_data::{Performance, STEPS};
use russet_firmware_abi::m4::hardware_data::Board;
use russet_firmware_abi::m4::power::{self, TICKS_PER_MS};
use russet_firmware_abi::uat::{
    ADDRESS_MASK, FIRMWARE_BASE, HALF_BIT, PAGE_BYTES, Physical, Reserved, SECONDARY_ROOT_OFFSET,
};
use russet_firmware_abi::{Chip, Wire};

use crate::error::require;
use crate::{Error, Result};

/// A performance state is a frequency in hertz and a voltage in millivolts.
type State = [u32; 2];

/// The interrupt's address starts the last entry of its property.
const INTERRUPT_ENTRY_BYTES: usize = 20;

/// The GPU's node.
pub trait DeviceTree {
    fn property(&self, name: &CStr) -> Option<&[u8]>;
    /// The start and size of the reserved memory that the node knows by this name.
    fn region(&self, name: &CStr) -> Option<(Physical, u64)>;
}

#[derive(Clone, Copy, Debug)]
pub struct Platform {
    pub chip: Chip,
    pub reserved: Reserved,
    pub performance: Performance,
    /// Only the M4's firmware is told of these.
    pub board: Board,
    /// Growth of a queue's vertex buffer past this is refused, and partial renders run.
    pub vertex_buffer_limit_bytes: u64,
}

impl Platform {
    /// For a virtual chip, which has no device tree.
    pub const fn nominal(chip: Chip, reserved: Reserved) -> Self {
        Self {
            chip,
            reserved,
            performance: Performance::NOMINAL,
            board: Board::NOMINAL,
            vertex_buffer_limit_bytes: u64::MAX,
        }
    }

    pub fn from_device_tree(chip: Chip, tree: &dyn DeviceTree) -> Result<Self> {
        let build = tree
            .property(c"apple,firmware-build")
            .and_then(|text| text.strip_suffix(b"\0"));
        require(
            build == Some(chip.firmware_build().as_bytes()),
            "apple,firmware-build is not the one build that the driver knows for this chip",
        )?;
        let private_start = !0 << HALF_BIT;
        let private = [private_start, FIRMWARE_BASE - private_start].map(u64::to_be_bytes);
        require(
            tree.property(c"apple,rtkit-private-vm-region") == Some(private.as_flattened()),
            "apple,rtkit-private-vm-region must be the first 128 GiB of the high half",
        )?;
        Ok(Self {
            performance: performance(tree).ok_or(Error::Invalid(
                "apple,sgx-perf-states and its SRAM twin must agree, and have 11 rising voltages",
            ))?,
            board: match chip {
                Chip::M4 => board(tree)?,
                Chip::A18Pro => Board::NOMINAL,
            },
            ..Self::nominal(chip, reserved(chip, tree)?)
        })
    }
}

fn reserved(chip: Chip, tree: &dyn DeviceTree) -> Result<Reserved> {
    let region = |name, least_bytes, rule| {
        let is_usable = |(start, size_bytes): &(Physical, u64)| {
            (start.0 | size_bytes) & !ADDRESS_MASK == 0 && *size_bytes >= least_bytes
        };
        tree.region(name)
            .filter(is_usable)
            .ok_or(Error::Invalid(rule))
    };
    let tables_bytes = PAGE_BYTES + (chip.instances().len() as u64 - 1) * SECONDARY_ROOT_OFFSET;
    let (firmware_data, firmware_data_bytes) = region(
        c"firmware",
        PAGE_BYTES,
        "the region firmware must be whole pages",
    )?;
    Ok(Reserved {
        context_table: region(c"ttbs", PAGE_BYTES, "the region ttbs must be whole pages")?.0,
        firmware_root: region(
            c"pagetables",
            tables_bytes,
            "the region pagetables must be whole pages, with a top table for each instance",
        )?
        .0,
        handoff: region(
            c"handoff",
            PAGE_BYTES,
            "the region handoff must be whole pages",
        )?
        .0,
        firmware_data,
        firmware_data_bytes,
    })
}

/// Collapses the states that share a voltage into one step.
fn performance(tree: &dyn DeviceTree) -> Option<Performance> {
    let (core, memory) = (
        tree.property(c"apple,sgx-perf-states")?,
        tree.property(c"apple,sgx-perf-states-sram")?,
    );
    if core.len() != memory.len() || core.len() % State::SIZE != 0 {
        return None;
    }
    /// States are a frequency and an index.
    #[derive(Clone, Copy, Default)]
    struct Step {
        fastest: (u32, u32),
        slowest: (u32, u32),
        millivolts: [u32; 2],
    }
    let (mut steps, mut count) = ([Step::default(); STEPS], 0usize);
    for (offset, index) in (0..core.len()).step_by(State::SIZE).zip(0..) {
        let [[hertz, core], [memory_hertz, memory]] =
            [core, memory].map(|table| State::get_at(table, offset));
        let (state, latest) = (
            (hertz / 1_000_000, index),
            steps.get_mut(count.wrapping_sub(1)),
        );
        match latest {
            _ if hertz != memory_hertz => return None,
            Some(step) if step.millivolts == [core, memory] => {
                (step.fastest, step.slowest) = (step.fastest.max(state), step.slowest.min(state));
            }
            Some(Step {
                millivolts: [earlier, _],
                ..
            }) if *earlier >= core => return None,
            _ => {
                *steps.get_mut(count)? = Step {
                    fastest: state,
                    slowest: state,
                    millivolts: [core, memory],
                };
                count += 1;
            }
        }
    }
    (count == STEPS).then(|| Performance {
        highest_mhz: steps.map(|step| step.fastest.0),
        lowest_mhz: steps.map(|step| step.slowest.0),
        highest_state: steps.map(|step| step.fastest.1),
        lowest_state: steps.map(|step| step.slowest.1),
        core_millivolts: steps.map(
            |Step {
                 millivolts: [core, _],
                 ..
             }| core,
        ),
        memory_millivolts: steps.map(
            |Step {
                 millivolts: [_, memory],
                 ..
             }| memory,
        ),
    })
}

fn board(tree: &dyn DeviceTree) -> Result<Board> {
    let word = |name: &CStr| {
        let bytes = tree.property(name).map(<[u8; 4]>::try_from).transpose();
        bytes
            .map(|bytes| bytes.map(u32::from_le_bytes))
            .map_err(|_| Error::Invalid("a number in the GPU's node does not have four bytes"))
    };
    let period_ms = word(c"apple,sgx-gpu-power-sample-period")?;
    let period_ticks = word(c"apple,sgx-gpu-pwr-sample-period-aic-clks")?
        .or(period_ms.and_then(|ms| ms.checked_mul(TICKS_PER_MS)));
    let power = power::Settings::read(period_ticks.unwrap_or(0), word)?;
    require(
        power.is_sound(),
        "the sample period is missing, or a setting of the power loops is out of range",
    )?;
    require(
        power::UNSUPPORTED
            .iter()
            .all(|name| tree.property(name).is_none()),
        "the GPU's node asks for a form of the turbo or average power loop that the driver lacks",
    )?;
    let interrupt = tree
        .property(c"apple,sgx-meta-sw-interrupt")
        .and_then(<[u8]>::last_chunk::<INTERRUPT_ENTRY_BYTES>);
    let interrupt = interrupt
        .map(|entry| u64::get_at(entry, 0))
        .filter(|at| (PAGE_BYTES..1 << HALF_BIT).contains(at));
    require(
        interrupt.is_some(),
        "apple,sgx-meta-sw-interrupt must name a register",
    )?;
    Ok(Board {
        revision: word(c"apple,chip-revision")?
            .ok_or(Error::Invalid("apple,chip-revision is missing"))?
            .swap_bytes(),
        has_gpc: word(c"apple,sgx-no-gpc")?.unwrap_or(0) == 0,
        interrupt,
        memory_controllers: word(c"apple,sgx-active-mcc-bit-vector")?
            .unwrap_or(Board::NOMINAL.memory_controllers),
        power,
    })
}

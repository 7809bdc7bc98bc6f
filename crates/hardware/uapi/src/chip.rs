//! The chips that Russet knows, and what their kernel drivers report.

use crate::asahi::{MAX_CLUSTERS, ParamsGlobal};

/// A system on a chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Chip {
    /// T8103, with a G13G.
    M1,
    /// T8132, with a G16G.
    M4,
    /// T8140, with a G17P.
    A18Pro,
}

struct Facts {
    name: &'static str,
    chip_id: u32,
    generation: u32,
    variant: u8,
    cores: u32,
    address_bits: u32,
}

impl Chip {
    /// Every chip.
    pub const ALL: [Self; 3] = [Self::M1, Self::M4, Self::A18Pro];

    /// Evidence: Asahi Linux's driver for the M1, GravityLinux's for the others.
    #[rustfmt::skip]
    const fn facts(self) -> Facts {
        match self {
            Self::M1 =>     Facts { name: "Apple M1",      chip_id: 0x8103, generation: 13, variant: b'G', cores: 8,  address_bits: 39 },
            Self::M4 =>     Facts { name: "Apple M4",      chip_id: 0x8132, generation: 16, variant: b'G', cores: 10, address_bits: 42 },
            Self::A18Pro => Facts { name: "Apple A18 Pro", chip_id: 0x8140, generation: 17, variant: b'P', cores: 6,  address_bits: 42 },
        }
    }

    /// The chip whose GPU these parameters describe.
    pub fn identify(params: &ParamsGlobal) -> Option<Self> {
        Self::ALL.into_iter().find(|chip| {
            let facts = chip.facts();
            params.gpu_generation == facts.generation
                && params.gpu_variant == u32::from(facts.variant)
        })
    }

    /// The name that it is sold under.
    pub const fn name(self) -> &'static str {
        self.facts().name
    }

    /// Whether its GPU has the Apple9 instruction set and streams.
    pub const fn is_apple9(self) -> bool {
        matches!(self, Self::M4 | Self::A18Pro)
    }

    /// What a kernel reports for a part with every core enabled and no optional feature.
    ///
    /// The revision and the clock differ between parts; these are nominal. The A18 Pro's address
    /// window is taken to be the M4's, since their page tables have the same reach.
    pub const fn params(self) -> ParamsGlobal {
        let facts = self.facts();
        let mut core_masks = [0; MAX_CLUSTERS];
        core_masks[0] = (1 << facts.cores) - 1;
        ParamsGlobal {
            features: 0,
            gpu_generation: facts.generation,
            gpu_variant: facts.variant as u32,
            gpu_revision: 0,
            chip_id: facts.chip_id,
            num_dies: 1,
            num_clusters_total: 1,
            num_cores_per_cluster: facts.cores,
            max_frequency_khz: 1_278_000,
            core_masks,
            vm_start: 0x4000,
            vm_end: (1 << facts.address_bits) - 0x8000,
            vm_kernel_min_size: 0x2000_0000,
            max_commands_per_submission: 64,
            max_attachments: 16,
            command_timestamp_frequency_hz: 1_000_000_000,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_identify_their_chip() {
        for chip in Chip::ALL {
            assert_eq!(Chip::identify(&chip.params()), Some(chip));
        }
        let m2 = ParamsGlobal {
            gpu_generation: 14,
            ..Chip::M1.params()
        };
        assert_eq!(Chip::identify(&m2), None);
    }
}

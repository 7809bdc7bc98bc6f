//! Tests passthrough in virtual machines.

mod guest;

use anyhow::{Result, ensure};
use russet_machine::Flavour;

use crate::{build, root, shell};
use guest::{Boot, Guest};

const BUDGET_BYTES: u64 = 8 << 20;
const BUDGET: [&str; 2] = ["--dma-bytes", "8M"];
const AMPLE_S: u32 = 120;

/// Binds QEMU's `edu` device to vfio-pci, as a user would a card.
const BIND_EDU: &str = "modprobe -a vfio-pci vfio_iommu_type1
echo vfio-pci > /sys/bus/pci/devices/0000:00:10.0/driver_override
echo 0000:00:10.0 > /sys/bus/pci/drivers_probe
export RUSSET_EDU_DEVICE=0000:00:10.0";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Part {
    X86,
    Arm64,
    Vfio,
}

/// Runs the parts that are named, or all of them.
pub fn run(parts: &[Part]) -> Result<()> {
    let wanted = |part| parts.is_empty() || parts.contains(&part);
    for (part, flavour) in [(Part::X86, Flavour::X86), (Part::Arm64, Flavour::Arm64)] {
        if wanted(part) {
            nvme_through_simulated_dart(flavour)?;
        }
    }
    if wanted(Part::Vfio) {
        edu_through_vfio()?;
    }
    Ok(())
}

fn nvme_through_simulated_dart(flavour: Flavour) -> Result<()> {
    let russet = build::executable(
        shell::cargo().args(["build", "--package", "russet"]),
        "russet",
    )?;
    let guest = Guest::build(&russet, flavour)?;
    let check =
        |name: &str, boot: Boot, expected: &[&str], holds: fn(u64, u64) -> bool| -> Result<()> {
            let guest::Outcome { log, stats } = guest.boot(&boot)?;
            let count = |name: &str| stats["simulated"][name].as_u64().unwrap_or(u64::MAX);
            let is_clean =
                count("host_panics") == 0 && count("mappings_left") == 0 && !log.contains("BUG:");
            let has_said_all = expected.iter().all(|words| log.contains(words));
            ensure!(
                is_clean
                    && has_said_all
                    && holds(count("transferred_bytes"), count("blocked_accesses")),
                "{flavour:?}, {name}: expected {expected:?}, with {stats}:\n{log}"
            );
            eprintln!("{flavour:?}, {name}: {stats}");
            Ok(())
        };
    let moves_many_budgets = |transferred, _| transferred >= 5 * BUDGET_BYTES;

    let boot = Boot {
        options: &BUDGET,
        steps: "module,driver,probe,rebind,probe,verify",
        patience_s: AMPLE_S,
    };
    check(
        "with the module",
        boot,
        &["guest: verified"],
        moves_many_budgets,
    )?;

    let boot = Boot {
        options: &BUDGET,
        steps: "driver,probe",
        patience_s: 2,
    };
    let refusal = [
        "guest: no disk",
        "DMA refused: the guest enabled bus mastering",
    ];
    check(
        "without the module",
        boot,
        &refusal,
        |transferred, blocked| transferred == 0 && blocked > 0,
    )?;

    if flavour == Flavour::Arm64 {
        let boot = Boot {
            options: &BUDGET,
            steps: "driver,probe,forgive,module,probe,verify",
            patience_s: 2,
        };
        check(
            "with the module loaded late",
            boot,
            &["guest: no disk", "guest: verified"],
            moves_many_budgets,
        )?;

        let boot = Boot {
            options: &["--window", "256M"],
            steps: "driver,probe,verify",
            patience_s: AMPLE_S,
        };
        check(
            "through a window",
            boot,
            &["guest: verified"],
            moves_many_budgets,
        )?;

        let options = ["--", "sh", "-c", include_str!("kill-when-busy.sh"), "sh"];
        let boot = Boot {
            options: &options,
            steps: "module,driver,probe,busy",
            patience_s: AMPLE_S,
        };
        check("killed", boot, &["guest: busy"], |transferred, _| {
            transferred > 0
        })?;
    }
    Ok(())
}

fn edu_through_vfio() -> Result<()> {
    let tests = build::beside_tests("--test", "egpu")?;
    let mut machine = root::guest()?;
    machine.kernel_options = "intel_iommu=on iommu.strict=1".into();
    let devices = [
        "-device",
        "intel-iommu,intremap=on",
        "-device",
        "edu,addr=10,dma_mask=0xffffffffff",
    ];
    machine.qemu_options = devices.map(String::from).into();
    let output = machine.run(&format!(
        "{BIND_EDU}\n'{}' --ignored vfio::",
        tests.display()
    ))?;
    ensure!(
        output.contains("1 passed"),
        "the test of VFIO did not run:\n{output}"
    );
    eprintln!("Linux VFIO: BAR access, DMA and interrupts work");
    Ok(())
}

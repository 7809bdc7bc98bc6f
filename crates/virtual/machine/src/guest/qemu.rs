//! QEMU's command line. It runs in the machines' root, and finds all that is the host's under /tmp.

use std::path::Path;
use std::process::Command;

use super::Machine;
use crate::Flavour;

const JOB: &str = "/tmp/job";
const DEVICE: &str = "/tmp/device";
/// KVM may open and yet fail to boot a kernel, so nothing counts on it.
const COMMON: &str = "-accel tcg,thread=multi -nodefaults -nic none -display none -no-reboot -serial stdio \
    -machine memory-backend=ram -device virtio-serial-pci -device virtserialport,chardev=input,nr=1 \
    -virtfs local,path=/tmp/system,mount_tag=system,security_model=none,multidevs=remap,readonly=on \
    -virtfs local,path=/tmp/job,mount_tag=job,security_model=none \
    -virtfs local,path=/tmp/shares,mount_tag=shares,security_model=none,multidevs=remap";

/// `folders` appear under the names 0, 1 and so on.
pub fn command(machine: &Machine, job: &Path, folders: &[&Path]) -> Command {
    let mut qemu = machine.root.command();
    qemu.arg("--ro-bind")
        .arg(&machine.system)
        .arg("/tmp/system");
    qemu.arg("--bind")
        .arg(job)
        .args([JOB, "--dir", "/tmp/shares"]);
    for (index, folder) in folders.iter().enumerate() {
        qemu.arg("--bind")
            .arg(folder)
            .arg(format!("/tmp/shares/{index}"));
    }
    if let Some(socket) = &machine.device {
        qemu.arg("--bind").arg(socket).arg(DEVICE);
    }
    let (board, console) = match machine.kernel.flavour {
        Flavour::X86 => ("qemu-system-x86_64 -M q35 -cpu max,la57=off", "ttyS0"),
        _ => ("qemu-system-aarch64 -M virt -cpu neoverse-n1", "ttyAMA0"),
    };
    let (cores, mib) = (machine.cores, machine.memory_mib);
    let options = format!(
        "{board} {COMMON} -smp {cores} -m {mib} -object memory-backend-memfd,id=ram,size={mib}M,share=on \
        -chardev socket,id=input,path={JOB}/input -kernel {JOB}/kernel -initrd {JOB}/initramfs"
    );
    qemu.args(options.split(' ')).arg("-append");
    // On a busy host an emulated processor can stand still for long, which is no fault of the guest's.
    // Without the TSC, every look at the clock goes to an emulated timer.
    qemu.arg(format!(
        "console={console} quiet panic=-1 no_timer_check nowatchdog rcupdate.rcu_cpu_stall_suppress=1 mitigations=off tsc=reliable {}",
        machine.kernel_options
    ));
    if machine.device.is_some() {
        qemu.arg("-device").arg(format!(
            r#"{{"driver":"vfio-user-pci","x-msg-timeout":600000,"socket":{{"type":"unix","path":"{DEVICE}"}}}}"#
        ));
    }
    qemu.args(&machine.qemu_options);
    qemu
}

//! Real rdma-core, on the kernel's software RoCE device in a virtual machine.

use anyhow::{Result, ensure};

use crate::root;

/// As on a Mac, GID 1 is then IPv4-mapped and frames are 4096 bytes.
const SET_UP: &str = "set -e
modprobe -a ib_uverbs rdma_rxe dummy
modprobe -q udmabuf || true
ulimit -l unlimited
ip link set lo up
ip link add d0 type dummy
ip link set d0 mtu 9000 up
ip addr add 192.0.2.1/24 dev d0
rdma link add rxe0 type rxe netdev d0
export TMPDIR=/tmp RUSSET_RDMA_TIMEOUT=400
";

/// Runs a script in a guest that has the device `rxe0`.
pub fn run_in_guest(script: &str) -> Result<String> {
    root::guest()?.run(&format!("{SET_UP}{script}"))
}

pub fn collectives() -> Result<()> {
    let build = [
        "test",
        "--no-run",
        "--package",
        "russet-rdma",
        "--test",
        "ranks",
    ];
    let tests = super::executable(&build, "ranks")?;
    let script = format!("'{}' --ignored --test-threads 1 soft_roce", tests.display());
    expect(&script, "2 passed")
}

/// Takes minutes, since the probe moves half a gibibyte through the emulated machine.
pub fn commands() -> Result<()> {
    let tools = super::tools("dev")?;
    let script = format!(
        "'{0}' doctor --connect\n'{0}' probe --sizes 1M",
        tools.display()
    );
    expect(&script, "RDMA, CPU, memfd, dma-buf see each other's writes")
}

fn expect(script: &str, evidence: &str) -> Result<()> {
    let output = run_in_guest(script)?;
    print!("{output}");
    ensure!(
        output.contains(evidence),
        "the guest did not report \"{evidence}\""
    );
    Ok(())
}

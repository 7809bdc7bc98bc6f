//! Finds out what registers, and whether the views of one buffer really show the same pages.

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod platform;
mod sharing;
mod sources;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use russet_rdma::Cabling;
use russet_verbs::{Access, Domain, Library};

use self::sources::Source;
use crate::Setup;
use crate::checklist::{self, Checklist, Plan};
use crate::units::{parse_bytes, show_bytes};

/// Measures which kinds of memory register, and proves that one buffer serves CPU, GPU and network
#[derive(clap::Args)]
#[group(id = "probe")]
pub struct Args {
    /// The sizes to register
    #[arg(long, value_delimiter = ',', value_parser = parse_bytes, default_value = "16K,1M,64M")]
    sizes: Vec<usize>,
}

pub fn run(args: &Args, setup: &Setup) -> Result<bool> {
    let library = setup
        .config
        .library()
        .context("TCP registers no memory; probe --link verbs or simulated-apple")?;
    ensure!(
        args.sizes.iter().all(|bytes| (1..=4 << 30).contains(bytes)),
        "the sizes must lie between 1 byte and 4 GiB"
    );
    // A kind of memory that does not register is a measurement, not a failure.
    let verdict = |findings: &[checklist::Finding]| {
        findings.iter().all(|finding| {
            finding.ok || !["device", "sharing", "worker"].contains(&&*finding.check)
        })
    };
    checklist::run(
        setup,
        &Plan {
            resumes: true,
            verdict,
        },
        |list| checks(list, args, setup, &library),
    )
}

/// The first device that this rank would use, or else the first that is up.
fn choose_device(setup: &Setup, path: &Path) -> Result<String> {
    let config = &setup.config;
    if config.size > 1 {
        return config
            .devices_towards((config.rank + 1) % config.size)?
            .into_iter()
            .next()
            .context("this rank has no cable");
    }
    if let Cabling::Shared(names) = &config.cabling {
        return names.first().cloned().context("no device is named");
    }
    let library = Library::load(path)?;
    let names = library.device_names()?;
    Ok(names
        .iter()
        .find(|name| library.open(name).and_then(|device| device.port()).is_ok())
        .unwrap_or(&names[0])
        .clone())
}

fn checks(list: &mut Checklist, args: &Args, setup: &Setup, library: &Path) {
    let domain = || {
        anyhow::Ok(russet_rdma::domain(
            library,
            &choose_device(setup, library)?,
        )?)
    };
    if !list.check("device", &setup.config.link.to_string(), || {
        Ok(domain()?.device().name().into())
    }) {
        return;
    }
    for source in sources::PORTABLE.iter().chain(platform::SOURCES) {
        for &bytes in &args.sizes {
            list.check(
                "register",
                &format!("{}, {}", source.name, show_bytes(bytes)),
                || register(&domain()?, source, bytes),
            );
        }
    }
    let is_exported = list.check("symbol found", "ibv_reg_dmabuf_mr", || {
        ensure!(Library::load(library)?.exports_dma_buf(), "not exported");
        Ok("exported, which alone proves nothing".into())
    });
    list.check("call works", "ibv_reg_dmabuf_mr", || {
        ensure!(is_exported, "there is nothing to call");
        platform::register_dma_buf(&domain()?).map(|()| "a dma-buf registers".into())
    });
    list.check("sharing", &show_bytes(sharing::BYTES), || {
        sharing::prove(setup, &choose_device(setup, library)?)
    });
}

fn register(domain: &Arc<Domain>, source: &Source, bytes: usize) -> Result<String> {
    let memory =
        (source.allocate)(bytes).map_err(|error| anyhow!("cannot be allocated: {error}"))?;
    // SAFETY: each region is dropped at once, before the memory.
    let attempt =
        |access| unsafe { domain.register(memory.start..memory.start + bytes, access) }.map(drop);
    match (attempt(Access::Local), attempt(Access::LocalAndRemote)) {
        (Ok(()), Ok(())) => Ok("with and without remote access".into()),
        (Ok(()), Err(_)) => Ok("only without remote access".into()),
        (Err(_), Ok(())) => Ok("only with remote access".into()),
        (Err(error), Err(_)) => bail!(error),
    }
}

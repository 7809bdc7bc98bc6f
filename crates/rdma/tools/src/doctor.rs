//! Walks the steps by which a link comes up, and stops each path at its first fault.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use russet_rdma::{Group, Reduction};
use russet_verbs::{Library, QueuePair, Transport};

use crate::Setup;
use crate::checklist::{self, Checklist, Finding, Plan};

/// Names the reason why a link will not come up
#[derive(clap::Args)]
#[group(id = "doctor")]
pub struct Args {
    /// Also make a queue pair, and join the job that the environment names. This takes a protection
    /// domain, which macOS may not give back
    #[arg(long)]
    connect: bool,
}

pub fn run(args: &Args, setup: &Setup) -> Result<bool> {
    // Outside a job nobody says which ports have cables, so one that works is enough.
    let any_port: fn(&[Finding]) -> bool = |findings| {
        let (ports, others): (Vec<_>, Vec<_>) =
            findings.iter().partition(|finding| finding.check == "port");
        others.iter().all(|finding| finding.ok)
            && (ports.is_empty() || ports.iter().any(|port| port.ok))
    };
    let verdict = if setup.is_launched {
        |findings: &[Finding]| findings.iter().all(|finding| finding.ok)
    } else {
        any_port
    };
    checklist::run(
        setup,
        &Plan {
            resumes: false,
            verdict,
        },
        |list| {
            let config = &setup.config;
            let job = format!("rank {} of {}", config.rank, config.size);
            let is_ready = match config.library() {
                Some(library) => check_devices(list, args, setup, &library),
                None => list.check("link", "tcp", || Ok("needs no device".into())),
            };
            if setup.is_launched {
                list.check("settings", &job, || {
                    Ok(format!(
                        "a {} that meets at {}",
                        config.topology()?,
                        config.coordinator
                    ))
                });
            }
            if setup.is_launched && is_ready && args.connect {
                list.check("group", &job, || {
                    let mut present = [1u32];
                    Group::join(config)?.all_reduce(&mut present[..], Reduction::Sum)?;
                    Ok(format!("{} ranks answer", present[0]))
                });
            }
        },
    )
}

fn check_devices(list: &mut Checklist, args: &Args, setup: &Setup, path: &Path) -> bool {
    let (config, mut names) = (&setup.config, BTreeSet::new());
    let has_devices = list.check("library", &config.link.to_string(), || {
        Ok(Library::load(path).map(|_| path.display().to_string())?)
    }) && list.check("devices", &config.link.to_string(), || {
        let present = Library::load(path)?.device_names()?;
        for peer in 0..config.size {
            names.extend(config.devices_towards(peer)?);
        }
        if !setup.is_launched {
            names.extend(
                config
                    .cabling
                    .devices(0, 0)
                    .unwrap_or(&present)
                    .iter()
                    .cloned(),
            );
        }
        Ok(present.join(", "))
    });
    let mut is_ready = has_devices;
    for name in &names {
        let is_up = list.check("port", name, || {
            let device = Library::load(path)?.open(name)?;
            let (port, limits) = (device.port()?, device.limits()?);
            let kind = if port.is_thunderbolt {
                "Thunderbolt"
            } else {
                "a NIC"
            };
            Ok(format!(
                "{kind} at {}; up to {} queue pairs, {} regions, {} domains",
                port.address, limits.max_qp, limits.max_mr, limits.max_pd
            ))
        });
        is_ready &= is_up
            && (!args.connect
                || list.check("queue pair", name, || {
                    let pair = QueuePair::new(
                        &russet_rdma::domain(path, name)?,
                        Transport::Unreliable,
                        256,
                    )?;
                    Ok(format!("granted a depth of {}", pair.depth()?))
                }));
    }
    is_ready
}

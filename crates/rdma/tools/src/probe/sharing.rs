//! Writes through each view of one buffer and reads through all the others. Equal keys or addresses
//! would not show that the pages are the same.

use std::sync::mpsc::channel;

use anyhow::{Context, Result, anyhow, ensure};
use russet_rdma::{Buffer, Cabling, Config, Group, Message};

use super::platform;
use crate::{Setup, checklist};

pub const BYTES: usize = 64 << 20;

/// One way to the pages of `buffer`. `other` is a second buffer of the same size.
pub struct View<'a> {
    pub name: &'static str,
    pub write: Box<Copy<'a>>,
    pub read: Box<Copy<'a>>,
}

/// Called with `buffer` and `other`.
type Copy<'a> = dyn Fn(&mut Buffer, &mut Buffer) -> Result<()> + 'a;

/// With a launcher's other ranks, or else with a second thread through the same device.
pub fn prove(setup: &Setup, device: &str) -> Result<String> {
    if setup.config.size > 1 {
        return cross_check(&Group::join(&setup.config)?);
    }
    let cabling = Cabling::Shared(vec![device.into()]);
    let first = Config {
        size: 2,
        coordinator: "127.0.0.1:0".into(),
        cabling,
        token: crate::bench::local_token(),
        ..setup.config.clone()
    };
    let mut second = Config {
        rank: 1,
        ..first.clone()
    };
    let (announce, address) = channel::<String>();
    let helper = std::thread::spawn(move || {
        second.coordinator = address.recv()?;
        cross_check(&Group::join(&second)?)
    });
    let group = Group::join_announcing(&first, move |address| {
        _ = announce.send(address.to_string())
    });
    let summary = cross_check(
        &group.context("the device cannot reach itself; run the probe as a job on two machines")?,
    )?;
    helper
        .join()
        .map_err(|_| anyhow!("the second rank panicked"))?
        .map(|_| summary)
}

/// All ranks hold the same pattern, so what comes from the one before is what goes to the next.
fn through_network(group: &Group, from: &Buffer, to: &mut Buffer) -> Result<()> {
    let peer = |step| (group.rank() + step) % group.size();
    let receive = Message {
        peer: peer(group.size() - 1),
        tag: 0,
        data: (&mut to[..]).into(),
    };
    Ok(group.exchange(
        &[Message {
            peer: peer(1),
            tag: 0,
            data: from[..].into(),
        }],
        &mut [receive],
    )?)
}

fn cross_check(group: &Group) -> Result<String> {
    let (mut buffer, mut other) = (Buffer::new(BYTES)?, Buffer::new(BYTES)?);
    let copy = |from: &Buffer, to: &mut Buffer| {
        to.copy_from_slice(from);
        Ok(())
    };
    let mut views = vec![
        View {
            name: "RDMA",
            write: Box::new(|buffer, other| through_network(group, other, buffer)),
            read: Box::new(|buffer, other| through_network(group, buffer, other)),
        },
        View {
            name: "CPU",
            write: Box::new(|buffer, other| copy(other, buffer)),
            read: Box::new(|buffer, other| copy(buffer, other)),
        },
    ];
    let (more, absent) = platform::views(&buffer);
    views.extend(more);
    let mut pattern = Buffer::new(BYTES)?;
    for (turn, writer) in (1u64..).zip(&views) {
        pattern
            .elements_mut::<u64>()
            .iter_mut()
            .zip(turn << 56..)
            .for_each(|(word, value)| *word = value);
        (writer.write)(&mut buffer, &mut pattern)
            .with_context(|| format!("writing through {}", writer.name))?;
        for reader in views.iter().filter(|reader| reader.name != writer.name) {
            checklist::report_progress();
            other.fill(0);
            (reader.read)(&mut buffer, &mut other)
                .with_context(|| format!("reading through {}", reader.name))?;
            ensure!(
                *other == *pattern,
                "what was written through {} reads differently through {}",
                writer.name,
                reader.name
            );
        }
    }
    ensure!(
        group.traffic().staged_bytes == 0,
        "the network did not use the buffer in place"
    );
    let names: Vec<_> = views.iter().map(|view| view.name).collect();
    Ok(format!(
        "{} see each other's writes{}",
        names.join(", "),
        absent
            .map(|why| format!("; not tried: {why}"))
            .unwrap_or_default()
    ))
}

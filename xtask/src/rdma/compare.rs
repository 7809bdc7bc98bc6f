//! Our speed beside Gloo's and `ib_send_bw`'s, taken in turns within one run.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::soft_roce;
use crate::root;
use crate::shell;

const SCRIPT: &str = include_str!("compare.sh");
const GLOO_SOURCE: &str = include_str!("gloo_all_reduce.cc");

#[derive(clap::Args)]
#[group(id = "compare")]
pub struct Args {
    /// TCP on this machine, or verbs on soft-RoCE in a virtual machine
    #[arg(long, value_delimiter = ',', value_parser = ["tcp", "verbs"], default_value = "tcp,verbs")]
    links: Vec<String>,
    #[arg(long, default_value_t = 5)]
    rounds: u32,
    #[arg(long, default_value = "fast")]
    profile: String,
}

pub fn run(args: &Args) -> Result<()> {
    let (root, tools) = (root::machines()?, super::tools(&args.profile)?);
    let gloo = shell::target_folder().join(format!(
        "gloo-all-reduce-{:016x}",
        shell::fingerprint(GLOO_SOURCE)
    ));
    if !gloo.exists() {
        let source = shell::workspace().join("xtask/src/rdma/gloo_all_reduce.cc");
        shell::run(
            root.command()
                .args(["g++", "-std=c++17", "-O3", "-o"])
                .args([&gloo, &source])
                .arg("-lgloo"),
        )?;
    }
    println!(
        "{:<6} {:<11} {:>9} {:>11} {:>11} {:>6}  against",
        "link", "operation", "bytes", "ours, us", "theirs, us", "speed"
    );
    for link in &args.links {
        let sizes = if link == "tcp" {
            "4096 1048576 67108864"
        } else {
            "4096 65536 1048576"
        };
        let (tools, gloo, rounds) = (tools.display(), gloo.display(), args.rounds);
        let script = format!(
            "TOOLS='{tools}' GLOO='{gloo}' LINK={link} SIZES='{sizes}' MILLISECONDS=500 ROUNDS={rounds}\n{SCRIPT}"
        );
        if link == "tcp" {
            let (succeeded, output) =
                shell::capture(root.limited(600).args(["sh", "-c", &script]))?;
            ensure!(succeeded, "the comparison failed:\n{output}");
            print_medians(link, &output)?;
        } else {
            print_medians(link, &soft_roce::run_in_guest(&script)?)?;
        }
    }
    Ok(())
}

fn print_medians(link: &str, output: &str) -> Result<()> {
    let mut rows = BTreeMap::<(&str, usize), [Vec<f64>; 2]>::new();
    for line in output.lines() {
        if let [side @ ("ours" | "theirs"), operation, bytes, time] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        {
            rows.entry((operation, bytes.parse()?)).or_default()[usize::from(side == "theirs")]
                .push(time.parse()?);
        }
    }
    for ((operation, bytes), times) in rows {
        ensure!(
            times.iter().all(|times| !times.is_empty()),
            "a contender gave no figure:\n{output}"
        );
        let [ours, theirs] = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        });
        let rival = if operation == "bandwidth" {
            "ib_send_bw"
        } else {
            "Gloo"
        };
        println!(
            "{link:<6} {operation:<11} {bytes:>9} {ours:>11.1} {theirs:>11.1} {:>6.2}  {rival}",
            theirs / ours
        );
    }
    Ok(())
}

//! Kernels whose machine code was recorded from Apple's compiler, written again in GLSL.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::statistic;
use crate::bench::workloads::glslang;
use crate::root::Root;
use crate::shell;

const KERNELS: &str = include_str!("kernels.txt");

const START: &str = "#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 32) in;
#define t gl_GlobalInvocationID.x
#define local gl_LocalInvocationID.x
shared int scratch[32];";

fn source(buffers: &str, body: &str) -> String {
    let declare = |(binding, buffer)| {
        format!("layout(binding = {binding}) restrict buffer B{binding} {{ {buffer}[]; }};\n")
    };
    let buffers: String = buffers.split(',').enumerate().map(declare).collect();
    format!("{START}\n{buffers}void main() {{ {body} }}")
}

pub fn compare(root: &Root, russet: &Path, vectors: &Path) -> Result<()> {
    let text = fs::read_to_string(vectors)
        .with_context(|| format!("the recorded kernels are absent: {}", vectors.display()))?;
    let records = serde_json::Deserializer::from_str(&text).into_iter::<serde_json::Value>();
    let records = records.collect::<Result<Vec<_>, _>>()?;
    let code: HashMap<_, _> = records
        .iter()
        .filter_map(|record| record["id"].as_str().zip(record["hex"].as_str()))
        .collect();

    let folder = tempfile::tempdir_in(shell::target_folder())?;
    let [glsl, module, hex] =
        ["kernel.comp", "kernel.spv", "kernel.hex"].map(|name| folder.path().join(name));
    println!("{:<28} {:>5} {:>5}", "kernel", "apple", "ours");
    let mut totals = [0; 2];
    for line in KERNELS
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let [id, buffers, body] = Vec::from_iter(line.splitn(3, ':').map(str::trim))[..] else {
            anyhow::bail!("a kernel lacks a part: {line}");
        };
        fs::write(&glsl, source(buffers, body))?;
        glslang(root, &glsl, &module)?;
        let ours = statistic(russet, &module, " instructions,")?;
        fs::write(
            &hex,
            code.get(id)
                .with_context(|| format!("{id} is not recorded"))?,
        )?;
        let apple = count_instructions(russet, &hex)?;
        println!("{id:<28} {apple:>5} {ours:>5}");
        totals = [totals[0] + apple, totals[1] + ours];
    }
    let [apple, ours] = totals;
    println!(
        "{:<28} {apple:>5} {ours:>5}  ratio {:.2}",
        "total",
        ours as f64 / apple as f64
    );
    Ok(())
}

fn count_instructions(russet: &Path, hex: &Path) -> Result<u64> {
    let (listed, listing) = shell::capture(Command::new(russet).arg("disasm").arg(hex))?;
    ensure!(listed, "{listing}");
    Ok(listing
        .lines()
        .filter(|line| !line.trim_end().ends_with(':'))
        .count() as u64)
}

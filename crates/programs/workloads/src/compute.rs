//! Compute kernels, each checked against the CPU.

use anyhow::Result;
use ash::vk;
use russet_vulkan_client::{Buffer, Resource};
use zerocopy::{Immutable, IntoBytes};

use crate::Rig;

fn storage<T: IntoBytes + Immutable>(rig: &Rig, values: &[T]) -> Result<Buffer> {
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
    Ok(rig.gpu.buffer(usage, values.as_bytes())?)
}

/// Gives the number of runs, and the words of the last buffer.
fn run(
    rig: &Rig,
    shader: &str,
    buffers: &[Buffer],
    constants: &[u32],
    groups: [u32; 2],
) -> Result<(u32, Vec<u32>)> {
    let resources: Vec<_> = buffers.iter().map(Resource::Storage).collect();
    let bindings = rig.gpu.bindings(&resources, size_of_val(constants))?;
    let pipeline = rig.gpu.compute_pipeline(&bindings, &rig.shader(shader)?)?;
    let runs = rig.time(&[], |commands| {
        commands.dispatch(pipeline, &bindings, constants.as_bytes(), groups)
    })?;
    let bytes = rig.gpu.read(&buffers[buffers.len() - 1]);
    let words = bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes);
    Ok((runs, words.collect()))
}

fn scramble(index: usize) -> u32 {
    (index as u32).wrapping_mul(0x9e37_79b1) >> 8
}

pub fn matrix(rig: &Rig) -> Result<()> {
    const SIDE: usize = 256;
    const TILE: usize = 16;
    // Small whole numbers, so that sums are exact in any order.
    let [left, right] = [7, 11].map(|limit| {
        Vec::from_iter((0..SIDE * SIDE).map(|index| (scramble(index) % limit) as f32))
    });
    let buffers = [
        storage(rig, &left)?,
        storage(rig, &right)?,
        storage(rig, &vec![0f32; SIDE * SIDE])?,
    ];
    let groups = [(SIDE / TILE) as u32; 2];
    let (_, product) = run(rig, "matrix.comp", &buffers, &[SIDE as u32], groups)?;
    let element = |index: usize| {
        let (row, column) = (index / SIDE, index % SIDE);
        let terms = (0..SIDE).map(|k| left[row * SIDE + k] * right[k * SIDE + column]);
        terms.sum::<f32>().to_bits()
    };
    rig.check((0..SIDE * SIDE).map(element).eq(product), "the product")
}

pub fn reduction(rig: &Rig) -> Result<()> {
    const COUNT: usize = 1 << 22;
    const GROUPS: u32 = 2048;
    let words = Vec::from_iter((0..COUNT).map(scramble));
    let buffers = [storage(rig, &words)?, storage(rig, &[0u32])?];
    let (runs, total) = run(
        rig,
        "reduction.comp",
        &buffers,
        &[COUNT as u32],
        [GROUPS, 1],
    )?;
    let sum = words.into_iter().fold(0, u32::wrapping_add);
    rig.check(total == [sum.wrapping_mul(runs)], "the sum")
}

pub fn mandelbrot(rig: &Rig) -> Result<()> {
    const SIDE: u32 = 512;
    const MOST_STEPS: u32 = 256;
    const GROUP_SIDE: u32 = 8;
    let buffers = [storage(rig, &vec![0u32; (SIDE * SIDE) as usize])?];
    let (constants, groups) = ([SIDE, MOST_STEPS], [SIDE / GROUP_SIDE; 2]);
    let (_, counts) = run(rig, "mandelbrot.comp", &buffers, &constants, groups)?;
    let steps = |index: u32| {
        let [x, y] = [index % SIDE, index / SIDE].map(|place| place as f32 * (3.0 / SIDE as f32));
        let next =
            |&(a, b): &(f32, f32)| Some((a * a - b * b + (x - 2.0), 2.0 * a * b + (y - 1.5)));
        std::iter::successors(Some((0.0, 0.0)), next)
            .take(MOST_STEPS as usize)
            .take_while(|(a, b)| a * a + b * b <= 4.0)
            .count() as u32
    };
    let differing = (0..)
        .zip(&counts)
        .filter(|&(index, &count)| steps(index) != count);
    // Fused multiplications change the counts of points on the set's edge.
    rig.check(differing.count() < counts.len() / 200, "the picture")
}

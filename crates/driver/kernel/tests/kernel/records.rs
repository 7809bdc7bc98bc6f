//! Reads the records of a driver that runs on hardware, which are kept outside the repository.

use std::ops::Index;

use serde_json::Value;

const PATH: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../../shared/reference/firmware-vectors.jsonl"
);

/// Prints that they are absent if they are.
pub fn load() -> Option<Vec<Value>> {
    let text = std::fs::read_to_string(PATH)
        .inspect_err(|_| println!("{PATH} is absent"))
        .ok()?;
    Some(
        text.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect(),
    )
}

pub fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

/// Null counts as zero.
pub fn number(value: &Value) -> u64 {
    match value {
        Value::String(text) => hex(text),
        Value::Bool(flag) => (*flag).into(),
        Value::Null => 0,
        other => other.as_u64().unwrap(),
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn numbers<const N: usize>(value: &Value) -> [u64; N] {
    std::array::from_fn(|index| number(value.index(index)))
}

pub fn writes(value: &Value) -> Vec<(u32, u64)> {
    list(value)
        .iter()
        .map(numbers)
        .map(|[register, value]| (register as u32, value))
        .collect()
}

/// Runs of bytes over zeros.
pub fn bytes(runs: &Value, size: u64) -> Vec<u8> {
    let mut bytes = vec![0; size as usize];
    for run in list(runs) {
        let text = run[1].as_str().unwrap();
        for (index, byte) in bytes[number(&run[0]) as usize..][..text.len() / 2]
            .iter_mut()
            .enumerate()
        {
            *byte = hex(&text[2 * index..][..2]) as u8;
        }
    }
    bytes
}

#[track_caller]
pub fn assert_same(name: &str, ours: &[u8], recorded: &[u8]) {
    let differences = ours
        .iter()
        .zip(recorded)
        .enumerate()
        .filter(|(_, (ours, theirs))| ours != theirs);
    let differences: Vec<_> = differences
        .map(|(at, (ours, theirs))| format!("{at:#x}: {ours:02x} for {theirs:02x}"))
        .take(24)
        .collect();
    assert!(
        differences.is_empty() && ours.len() == recorded.len(),
        "{name} differs: {differences:?}"
    );
}

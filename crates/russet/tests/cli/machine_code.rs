//! `asm`, `disasm` and `exec`, and the kernels recorded on real chips.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

const VECTORS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../shared/reference/apple9-vectors.jsonl"
);
const DOUBLE: &str = "get_special r1 special=global_id_x
device_load r0, u0d, r1 element=i32 shift=2 slot=6 wait=1
iadd r0, r0, r0 wait=6
device_store r0, u2d, r1 element=i32 shift=2
stop
";

fn russet(folder: &Path, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_russet"))
        .args(arguments.split(' '))
        .current_dir(folder)
        .output()
        .unwrap()
}

fn succeed(folder: &Path, arguments: &str) -> Vec<u8> {
    let output = russet(folder, arguments);
    assert!(
        output.status.success(),
        "{arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

fn fail(folder: &Path, arguments: &str) -> String {
    let output = russet(folder, arguments);
    assert_eq!(output.status.code(), Some(1), "{arguments}");
    String::from_utf8(output.stderr).unwrap()
}

fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files
        .iter()
        .for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

fn bytes_of(buffer: &Value) -> Vec<u8> {
    let element = |value: &Value| {
        let bits =
            || u64::from_str_radix(value.as_str().unwrap().trim_start_matches("0x"), 16).unwrap();
        match buffer["type"].as_str().unwrap() {
            "u64" => bits().to_le_bytes().to_vec(),
            "f32bits" => (bits() as u32).to_le_bytes().to_vec(),
            "f32" => (value.as_f64().unwrap() as f32).to_le_bytes().to_vec(),
            "f16" => half::f16::from_f64(value.as_f64().unwrap())
                .to_le_bytes()
                .to_vec(),
            _ => (value.as_i64().unwrap() as u32).to_le_bytes().to_vec(),
        }
    };
    buffer["values"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(element)
        .collect()
}

/// The buffers of a recorded kernel that come back wrong, on each engine.
fn mismatches(vector: &Value) -> Vec<String> {
    let folder = folder_with(&[("kernel.hex", vector["hex"].as_str().unwrap().as_bytes())]);
    let [inputs, outputs] = ["inputs", "outputs"].map(|key| vector[key].as_array().unwrap());
    let number = |buffer: &Value| buffer["buffer"].as_u64().unwrap();
    let mut files = String::new();
    for index in 0..=inputs.iter().chain(outputs).map(number).max().unwrap() {
        let bytes = inputs
            .iter()
            .find(|buffer| number(buffer) == index)
            .map(bytes_of);
        std::fs::write(
            folder.path().join(index.to_string()),
            bytes.unwrap_or_default(),
        )
        .unwrap();
        files += &format!(" {index}");
    }
    let group = vector["threadgroup"]
        .as_u64()
        .map_or(String::new(), |size| format!(" --group {size}"));
    let gpu = if vector["chip"] == "G17P" {
        "a18pro"
    } else {
        "m4"
    };
    let mut wrong = Vec::new();
    for engine in ["reference", "simd", "jit"] {
        let threads = &vector["threads"];
        succeed(
            folder.path(),
            &format!(
                "exec --gpu {gpu} --engine {engine} --threads {threads}{group} --out out kernel.hex{files}"
            ),
        );
        for buffer in outputs {
            let found =
                std::fs::read(folder.path().join(format!("out/{}.bin", number(buffer)))).unwrap();
            if let Some(byte) = bytes_of(buffer)
                .iter()
                .zip(&found)
                .position(|(expected, found)| expected != found)
            {
                wrong.push(format!(
                    "{} on {engine}: byte {byte} of buffer {}",
                    vector["id"],
                    number(buffer)
                ));
            }
        }
    }
    wrong
}

#[test]
fn recorded_kernels_give_their_outputs() {
    let Ok(vectors) = std::fs::read_to_string(VECTORS) else {
        eprintln!("the recorded vectors are absent");
        return;
    };
    let vectors = vectors
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let is_complete = |vector: &Value| {
        vector["kind"] == "executed"
            && vector["scope"] == "kernel"
            && vector["needs_uniforms"] != true
    };
    let kernels: Vec<_> = vectors.filter(is_complete).collect();
    assert!(kernels.len() >= 80);
    assert_eq!(
        kernels.iter().flat_map(mismatches).collect::<Vec<_>>(),
        Vec::<String>::new()
    );
}

#[test]
fn text_becomes_bytes_and_the_same_bytes_again() {
    let wide: Vec<u8> = format!("\u{feff}{}", DOUBLE.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let folder = folder_with(&[("m4.s", &wide), ("m1.s", b"stop\n")]);
    let folder = folder.path();
    for gpu in ["m4", "m1"] {
        succeed(folder, &format!("asm --gpu {gpu} {gpu}.s -o code.bin"));
        succeed(
            folder,
            &format!("asm --gpu {gpu} {gpu}.s --emit hex -o code.hex"),
        );
        succeed(folder, &format!("disasm --gpu {gpu} code.hex -o listing.s"));
        assert_eq!(
            succeed(folder, &format!("disasm --gpu {gpu} code.bin")),
            std::fs::read(folder.join("listing.s")).unwrap()
        );
        assert_eq!(
            succeed(folder, &format!("asm --gpu {gpu} listing.s --emit raw")),
            std::fs::read(folder.join("code.bin")).unwrap()
        );
    }
}

#[test]
fn a_missing_wait_faults_unless_lenient() {
    let hasty = DOUBLE.replace(" wait=6", "");
    let folder = folder_with(&[
        ("good.s", DOUBLE.as_bytes()),
        ("hasty.s", hasty.as_bytes()),
        ("a", &[21]),
    ]);
    let folder = folder.path();
    succeed(folder, "asm good.s -o good");
    succeed(folder, "asm hasty.s -o hasty");
    succeed(folder, "exec --threads 1 --out out good a /dev/null");
    let result = std::fs::read(folder.join("out/1.bin")).unwrap();
    assert_eq!((result[0], result.len()), (42, 16 << 10));
    let report = fail(folder, "exec --threads 1 --out out hasty a /dev/null");
    assert!(
        report.contains("(iadd r0, r0, r0) reads r0 without waiting for slot 6"),
        "{report}"
    );
    succeed(
        folder,
        "exec --lenient --threads 1 --out out hasty a /dev/null",
    );
    assert_eq!(std::fs::read(folder.join("out/1.bin")).unwrap()[0], 0);
}

#[test]
fn bad_files_get_errors_that_name_the_cause() {
    let folder = folder_with(&[
        ("typo.s", b"stop\nstpo\n"),
        ("odd.hex", b"0e 00 0"),
        ("cut.bin", &[0x0e, 0]),
        ("empty", b""),
    ]);
    for (arguments, cause) in [
        ("asm typo.s", "line 2: unknown instruction `stpo`"),
        ("asm cut.bin", "is not text"),
        ("asm absent.s", "cannot read absent.s"),
        ("disasm odd.hex", "line 1: `0` is not whole bytes"),
        ("disasm cut.bin", "the code ends inside an instruction"),
        ("disasm /dev/zero", "larger than the limit"),
        ("exec --threads 1 --out out empty", "holds no code"),
        (
            "exec --gpu hardware --threads 1 --out out cut.bin",
            "use --gpu m4",
        ),
    ] {
        let report = fail(folder.path(), arguments);
        assert!(report.contains(cause), "{arguments}: {report}");
    }
}

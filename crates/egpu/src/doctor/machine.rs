//! Gathers the doctor's input from the machine that it runs on. It changes nothing.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::Input;

const PANIC_REPORTS: &str = "/Library/Logs/DiagnosticReports";
/// An older panic says little about the card as it is now.
const PANIC_MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);

/// What could be read, and a sentence for each source that could not.
pub fn inspect() -> (Vec<Input>, Vec<String>) {
    let sources = if cfg!(target_os = "macos") {
        vec![
            output(
                "system_profiler",
                &["SPPCIDataType", "SPThunderboltDataType", "-json"],
            ),
            output("systemextensionsctl", &["list"]),
            recent_panics(),
        ]
    } else {
        vec![
            pci_functions(Path::new("/sys/bus/pci/devices")),
            output("dmesg", &[]),
        ]
    };
    let (mut inputs, mut missing) = (Vec::new(), Vec::new());
    for source in sources {
        match source {
            Ok(input) => inputs.push(input),
            Err(reason) => missing.push(reason),
        }
    }
    (inputs, missing)
}

fn output(program: &str, arguments: &[&str]) -> Result<Input, String> {
    match Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
    {
        Ok(output) if output.status.success() => Ok(Input {
            name: program.into(),
            bytes: output.stdout,
        }),
        Ok(_) => Err(format!(
            "`{program}` failed, so its output was not read. It may need sudo."
        )),
        Err(error) => Err(format!("`{program}` cannot be run: {error}.")),
    }
}

fn recent_panics() -> Result<Input, String> {
    let entries = fs::read_dir(PANIC_REPORTS)
        .map_err(|error| format!("{PANIC_REPORTS} cannot be read: {error}."))?;
    let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    let bytes = (entries.flatten())
        .filter(|entry| entry.file_name().to_string_lossy().contains("panic"))
        .filter(|entry| age(entry).is_some_and(|age| age < PANIC_MAX_AGE))
        .flat_map(|entry| fs::read(entry.path()).unwrap_or_default())
        .collect();
    Ok(Input {
        name: "panic reports".into(),
        bytes,
    })
}

/// Lists the functions in a sysfs folder as `system_profiler` would.
pub fn pci_functions(folder: &Path) -> Result<Input, String> {
    let entries = fs::read_dir(folder)
        .map_err(|error| format!("{} cannot be read: {error}.", folder.display()))?;
    let mut text = String::from("PCI:\n");
    for function in entries.flatten().map(|entry| entry.path()) {
        let read = |name| fs::read_to_string(function.join(name)).unwrap_or_default();
        let kind = if read("class").starts_with("0x03") {
            "Display"
        } else {
            "Other"
        };
        let bound = if function.join("driver").exists() {
            "Yes"
        } else {
            "No"
        };
        let (vendor, device) = (read("vendor"), read("device"));
        text += &format!(
            "Function:\nType: {kind}\nDriver Installed: {bound}\nVendor ID: {vendor}Device ID: {device}"
        );
    }
    Ok(Input {
        name: folder.display().to_string(),
        bytes: text.into(),
    })
}

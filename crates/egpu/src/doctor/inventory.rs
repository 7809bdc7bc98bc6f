//! What the input says about the machine: its PCI functions and the firmware's release.
//!
//! Understands `system_profiler` as text and JSON, `lspci`, the kernel's enumeration, and ids in prose.

use serde_json::Value;

use super::codes::Release;
use super::text::Line;
use super::{Evidence, pattern};

pub const NVIDIA: u16 = 0x10de;
pub const AMD: u16 = 0x1002;

/// Embedded JSON is looked for at no more places than this.
const MAX_JSON_STARTS: usize = 16;

#[derive(Default)]
pub struct Function {
    pub vendor: Option<u16>,
    pub device: Option<u16>,
    /// `None` where the input gives no class.
    pub is_display: Option<bool>,
    /// The line that says that no driver is installed.
    pub unbound: Option<Evidence>,
    pub link_down: Option<Evidence>,
}

impl Function {
    fn is_gpu(&self) -> bool {
        // NVIDIA numbers the audio functions of its recent cards from 0x2280 to 0x22ff.
        let is_audio = self.vendor == Some(NVIDIA)
            && matches!(self.device, Some(0x2280..=0x22ff | 0x1aef | 0x2f80));
        match self.vendor {
            Some(NVIDIA | AMD) => self.is_display.unwrap_or(!is_audio),
            Some(_) => false,
            None => {
                self.is_display == Some(true) || self.device.is_some() && self.is_display.is_none()
            }
        }
    }

    fn set(&mut self, key: &str, value: &str, line: &Line) {
        let id = || {
            u16::from_str_radix(
                &pattern!(r"\b(?:0x)?([0-9a-f]{4})\b").captures(value)?[1],
                16,
            )
            .ok()
        };
        match key {
            "vendor id" | "vendor" => self.vendor = id(),
            "device id" => self.device = id(),
            "type" | "device type" => {
                self.is_display = Some(pattern!("vga|display|3d|gpu").is_match(value))
            }
            "driver installed" if value.starts_with("no") || value.starts_with("negative") => {
                self.unbound = Some(line.quote(None));
            }
            "link status" if value.contains("down") => self.link_down = Some(line.quote(None)),
            _ => {}
        }
    }
}

#[derive(Default)]
pub struct Inventory {
    functions: Vec<Function>,
    /// The start of a list of all PCI functions, if the input has one.
    pub full_list: Option<Evidence>,
    pub firmware: Option<Release>,
}

impl Inventory {
    pub fn gpus(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.is_gpu())
    }

    pub fn read(&mut self, lines: &[Line]) {
        self.read_blocks(lines);
        self.read_json(lines);
        lines.iter().for_each(|line| self.read_line(line));
    }

    /// `Key: value` blocks. Pasting ruins indentation, so a heading or a repeated key ends a block.
    fn read_blocks(&mut self, lines: &[Line]) {
        const KEYS: [&str; 6] = [
            "type",
            "driver installed",
            "vendor",
            "vendor id",
            "device id",
            "link status",
        ];
        let mut function = Function::default();
        let mut seen = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let Some((key, value)) = line.folded.split_once(':') else {
                continue;
            };
            let (key, value) = (key.trim(), value.trim());
            if !seen.is_empty() && (value.is_empty() || seen.contains(&key)) {
                self.functions.push(std::mem::take(&mut function));
                seen.clear();
            }
            // A person's own heading is followed by prose, and the tool's by the name of a function.
            let heads_a_list = || {
                lines
                    .get(index + 1)
                    .is_none_or(|next| next.text.ends_with(':'))
            };
            if key == "pci" && value.is_empty() && heads_a_list() {
                self.full_list = Some(line.quote(None));
            } else if KEYS.contains(&key) {
                seen.push(key);
                function.set(key, value, line);
            }
        }
        self.functions.push(function);
    }

    fn read_json(&mut self, lines: &[Line]) {
        if !lines.iter().any(|line| line.folded.contains("sppci")) {
            return;
        }
        let text = lines
            .iter()
            .map(|line| line.folded.as_str())
            .collect::<Vec<_>>()
            .join("\n");
        let mut end = 0;
        let starts = pattern!(r#"\{\s*"(?:sp|_name)"#).find_iter(&text);
        for start in starts.map(|found| found.start()).take(MAX_JSON_STARTS) {
            let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
            if start >= end
                && let Some(Ok(value)) = values.next()
            {
                end = start + values.byte_offset();
                self.read_value(lines[0].source, &value);
            }
        }
    }

    fn read_value(&mut self, source: &str, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.read_value(source, item)),
            Value::Object(fields) => {
                let mut function = Function::default();
                for (key, value) in fields {
                    if key == "sppcidatatype" {
                        self.full_list =
                            Some(Line::new(source, 0, "SPPCIDataType".into()).quote(None));
                    }
                    if let (Some(name), Some(text)) = (key.strip_prefix("sppci_"), value.as_str()) {
                        let line = Line::new(source, 0, format!("{key}: {text}"));
                        function.set(&name.replace(['_', '-'], " "), text, &line);
                    }
                    self.read_value(source, value);
                }
                self.functions.push(function);
            }
            _ => {}
        }
    }

    fn read_line(&mut self, line: &Line) {
        let text = line.folded.as_str();
        let release = pattern!(
            r"(?:gsp-|nvidia/|firmware:? |kernel module (?:for \S+ )?)([5-9][0-9][0-9])\.([0-9]{2,3})"
        );
        if let Some((_, [major, minor])) = release.captures(text).map(|found| found.extract()) {
            self.firmware = major
                .parse()
                .ok()
                .zip(minor.parse().ok())
                .map(|(major, minor)| Release(major, minor));
        }
        if pattern!(r"^(?:0000:)?00:00\.0 host bridge").is_match(text) {
            self.full_list = Some(line.quote(None));
        }
        let is_display =
            if pattern!("(?:vga compatible|3d|display) controller|class 0x03").is_match(text) {
                Some(true)
            } else {
                pattern!("audio|bridge|subsystem|class 0x")
                    .is_match(text)
                    .then_some(false)
            };
        let hex = |digits: &str| u16::from_str_radix(digits, 16).ok();
        let (vendor, device) =
            if let Some(ids) = pattern!("(10de|1002):(?:0x)?([0-9a-f]{4})").captures(text) {
                (hex(&ids[1]), hex(&ids[2]))
            } else if let Some(id) =
                pattern!("(?:rtx|nvidia).*device id:? (?:0x)?([0-9a-f]{4})").captures(text)
            {
                (Some(NVIDIA), hex(&id[1]))
            } else if is_display == Some(true) && text.contains("nvidia") {
                (Some(NVIDIA), None)
            } else if is_display == Some(true) && text.contains("amd") {
                (Some(AMD), None)
            } else {
                return;
            };
        self.functions.push(Function {
            vendor,
            device,
            is_display,
            ..Function::default()
        });
    }
}

//! How the virtual GPU is set up. Settings travel in the environment, so children inherit them.

use std::path::PathBuf;
use std::sync::OnceLock;

use russet_capture::Frames;
use russet_gpu::{Chip, Config, Engine, HostIsa};

use crate::{CaptureSettings, Errno, Result};

const GPU: &str = "RUSSET_GPU";
const ENGINE: &str = "RUSSET_ENGINE";
const LENIENT: &str = "RUSSET_LENIENT";
const THREADS: &str = "RUSSET_CPU_THREADS";
const ISA: &str = "RUSSET_ISA";
const VERTEX_BUFFER: &str = "RUSSET_VERTEX_BUFFER";
const DIRECT: &str = "RUSSET_DIRECT";
const ABORT_ON_FAULT: &str = "RUSSET_ABORT_ON_FAULT";
const CAPTURE: &str = "RUSSET_CAPTURE";
const CAPTURE_FRAMES: &str = "RUSSET_CAPTURE_FRAMES";
const CAPTURE_FIRMWARE: &str = "RUSSET_CAPTURE_FIRMWARE";
const COUNTERS: &str = "RUSSET_COUNTERS";

type Names<T> = &'static [(&'static str, T)];

#[derive(Clone, Debug)]
pub struct Settings {
    pub gpu: Config,
    /// Skips the kernel core and the firmware model, on a chip that has them.
    pub direct: bool,
    /// Aborts the process at the first fault or warning.
    pub abort_on_fault: bool,
    pub capture: Option<CaptureSettings>,
    /// A file made by [`crate::Counters::create`].
    pub counters: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("{variable} is {value:?}, but must be {wanted}")]
pub struct SettingError {
    variable: &'static str,
    value: String,
    wanted: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gpu: Config::new(Chip::M4),
            direct: false,
            abort_on_fault: false,
            capture: None,
            counters: None,
        }
    }
}

static CURRENT: OnceLock<Option<Settings>> = OnceLock::new();

/// Sets up this process's GPU in place of the environment. Only the first call counts.
pub fn configure(settings: Settings) {
    CURRENT.get_or_init(|| Some(settings));
}

pub fn current() -> Result<&'static Settings> {
    let read = || {
        Settings::read(|name| std::env::var(name).ok())
            .inspect_err(|error| crate::report(error))
            .ok()
    };
    CURRENT.get_or_init(read).as_ref().ok_or(Errno::NODEV)
}

impl Settings {
    const CHIPS: Names<Chip> = &[("m4", Chip::M4), ("a18pro", Chip::A18Pro), ("m1", Chip::M1)];
    const ENGINES: Names<Option<Engine>> = &[
        ("jit", Some(Engine::Jit)),
        ("simd", Some(Engine::Simd)),
        ("reference", Some(Engine::Reference)),
        ("none", None),
    ];
    const ISAS: Names<HostIsa> = &[("avx2", HostIsa::Avx2), ("avx512", HostIsa::Avx512)];
    const SWITCH: Names<bool> = &[("0", false), ("1", true)];

    /// Each variable with its value, or `None` if it must be unset.
    pub fn variables(&self) -> [(&'static str, Option<std::ffi::OsString>); 12] {
        let (gpu, capture) = (&self.gpu, self.capture.as_ref());
        [
            (GPU, name_of(Self::CHIPS, gpu.chip)),
            (ENGINE, name_of(Self::ENGINES, gpu.engine)),
            (LENIENT, name_of(Self::SWITCH, gpu.lenient)),
            (ISA, gpu.host_isa.and_then(|isa| name_of(Self::ISAS, isa))),
            (THREADS, Some(gpu.threads.to_string().into())),
            (
                VERTEX_BUFFER,
                gpu.vertex_buffer_bytes
                    .map(|bytes| bytes.to_string().into()),
            ),
            (DIRECT, name_of(Self::SWITCH, self.direct)),
            (ABORT_ON_FAULT, name_of(Self::SWITCH, self.abort_on_fault)),
            (CAPTURE, capture.map(|capture| capture.path.clone().into())),
            (
                CAPTURE_FRAMES,
                capture.map(|capture| capture.frames.to_string().into()),
            ),
            (
                CAPTURE_FIRMWARE,
                capture.and_then(|capture| name_of(Self::SWITCH, capture.firmware)),
            ),
            (COUNTERS, self.counters.clone().map(Into::into)),
        ]
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> std::result::Result<Self, SettingError> {
        let defaults = Self::default().gpu;
        let gpu = Config {
            chip: choice(&variable, GPU, Self::CHIPS)?.unwrap_or(defaults.chip),
            engine: choice(&variable, ENGINE, Self::ENGINES)?.unwrap_or(defaults.engine),
            lenient: choice(&variable, LENIENT, Self::SWITCH)?.unwrap_or(defaults.lenient),
            host_isa: choice(&variable, ISA, Self::ISAS)?,
            threads: parse(&variable, THREADS, "a whole number", |text| {
                text.parse().ok()
            })?
            .unwrap_or(defaults.threads),
            vertex_buffer_bytes: parse(&variable, VERTEX_BUFFER, "a whole number", |text| {
                text.parse().ok()
            })?,
            ..defaults
        };
        let frames = parse(&variable, CAPTURE_FRAMES, "a range of frames", |text| {
            text.parse().ok()
        })?;
        let firmware = choice(&variable, CAPTURE_FIRMWARE, Self::SWITCH)?;
        Ok(Self {
            gpu,
            capture: std::env::var_os(CAPTURE)
                .filter(|path| !path.is_empty())
                .map(|path| CaptureSettings {
                    path: path.into(),
                    frames: frames.unwrap_or(Frames::ALL),
                    firmware: firmware.unwrap_or(false),
                }),
            direct: choice(&variable, DIRECT, Self::SWITCH)?.unwrap_or(false),
            abort_on_fault: choice(&variable, ABORT_ON_FAULT, Self::SWITCH)?.unwrap_or(false),
            counters: variable(COUNTERS).map(PathBuf::from),
        })
    }
}

fn name_of<T: PartialEq>(names: Names<T>, value: T) -> Option<std::ffi::OsString> {
    names
        .iter()
        .find(|(_, named)| *named == value)
        .map(|(name, _)| name.into())
}

fn choice<T: Copy>(
    lookup: impl Fn(&str) -> Option<String>,
    variable: &'static str,
    names: Names<T>,
) -> std::result::Result<Option<T>, SettingError> {
    let wanted = format!(
        "one of {}",
        names
            .iter()
            .map(|(name, _)| *name)
            .collect::<Vec<_>>()
            .join(", ")
    );
    let named = |text: &str| {
        names
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text))
            .map(|&(_, value)| value)
    };
    parse(lookup, variable, &wanted, named)
}

/// An empty variable counts as unset.
fn parse<T>(
    lookup: impl Fn(&str) -> Option<String>,
    variable: &'static str,
    wanted: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> std::result::Result<Option<T>, SettingError> {
    let value = lookup(variable).filter(|value| !value.trim().is_empty());
    value
        .map(|value| {
            parse(value.trim()).ok_or(SettingError {
                variable,
                value,
                wanted: wanted.into(),
            })
        })
        .transpose()
}

//! The files under `/dev` and `/sys` by which libdrm finds a render node.
//!
//! They are written to an ordinary folder, and the preload library sends lookups there.

use std::ffi::CStr;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use russet_uapi::drm;

/// Names the folder, in the environment of a program that uses the node.
pub const VARIABLE: &CStr = c"RUSSET_DEVICE_TREE";

pub const NODE_PATH: &str = "/dev/dri/renderD128";
pub const MAJOR: u32 = drm::MAJOR;
pub const MINOR: u32 = drm::RENDER_MINORS.start;

const SYSFS_PATH: &str = "/sys/dev/char/226:128";

/// The folders that are replaced. The host's own GPUs are hidden, so that nothing falls back to them.
pub const REPLACED: [&str; 2] = ["/dev/dri", SYSFS_PATH];

const FILES: [(&str, &str); 3] = [
    (
        "uevent",
        "MAJOR=226\nMINOR=128\nDEVNAME=dri/renderD128\nDEVTYPE=drm_minor\n",
    ),
    (
        "device/uevent",
        "DRIVER=asahi\nOF_NAME=gpu\nOF_FULLNAME=/soc/gpu\nOF_COMPATIBLE_0=apple,agx\nOF_COMPATIBLE_N=1\n",
    ),
    ("device/drm/renderD128/dev", "226:128\n"),
];

/// Writes the tree into an empty folder.
pub fn write(root: &Path) -> io::Result<()> {
    let within = |absolute: &str| root.join(absolute.trim_start_matches('/'));
    let sysfs = within(SYSFS_PATH);
    let files = FILES.map(|(name, text)| (sysfs.join(name), text));
    for (path, text) in files.into_iter().chain([(within(NODE_PATH), "")]) {
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(path, text)?;
    }
    symlink("/sys/bus/platform", sysfs.join("device/subsystem"))
}

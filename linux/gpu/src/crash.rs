// SPDX-License-Identifier: GPL-2.0 OR MIT
//! Saves the log of crashed firmware.

use kernel::bindings;
use kernel::device::Device;
use kernel::prelude::{GFP_KERNEL, VVec, dev_err};
use kernel::str::BStr;
use russet_firmware_abi::crash_log;

use crate::glue;

const FIRST_LINE: &[u8] = b"russet-gpu-crash 1\n";

/// Prints the log's text, and leaves a device coredump: a line for each text, an empty line, and
/// the whole log.
pub(crate) fn save(device: &Device, log: &[u8]) {
    dev_err!(device, "the firmware has crashed\n");
    for text in crash_log::texts(log) {
        dev_err!(device, "firmware: {}\n", BStr::from_bytes(text));
    }
    let texts = crash_log::texts(log).flat_map(|text| [text, b"\n"]);
    let mut dump = VVec::new();
    for part in [FIRST_LINE].into_iter().chain(texts).chain([b"\n", log]) {
        if dump.extend_from_slice(part, GFP_KERNEL).is_err() {
            return;
        }
    }
    let (bytes, size_bytes, _) = dump.into_raw_parts();
    // SAFETY: the bytes are from `vmalloc`, and the callee takes them over.
    unsafe {
        glue::dev_coredumpv(
            glue::raw(device),
            bytes.cast(),
            size_bytes,
            bindings::GFP_KERNEL,
        )
    };
}

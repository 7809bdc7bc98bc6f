//! Snapshots of the intrinsics that interfaces and images become.

use expect_test::expect_file;
use russet_ir::{Capture, Output, Slot};

use crate::{module, optimized, read};

#[test]
fn only_written_outputs_are_stored_and_captured() {
    let shader = optimized(read(&module("interface.vert"), &[]).unwrap());
    expect_file!["shaders/interface.vert.ir"].assert_eq(&shader.to_string());
    let capture = |component, offset_bytes| Capture {
        output: Output::Location(Slot {
            location: 1,
            component,
        }),
        buffer: 1,
        offset_bytes,
    };
    assert_eq!(shader.info.captures, [capture(2, 8), capture(3, 12)]);
    assert_eq!(shader.info.capture_strides_bytes, [0, 24, 0, 0]);
    assert_eq!(shader.info.clip_distances, 2);
}

#[test]
fn texture_operands_are_made_explicit() {
    let shader = optimized(read(&module("texture.frag"), &[]).unwrap());
    expect_file!["shaders/texture.frag.ir"].assert_eq(&shader.to_string());
}

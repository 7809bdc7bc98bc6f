//! The G13 table against encodings that Mesa's compiler emits.

use russet_isa::g13::{G13, Instruction};
use russet_isa::text::assemble;

#[test]
fn known_encodings_read_and_write_as_their_text() {
    for (hex, text) in [
        ("0e0100c065002000", "iadd r0, 0, r14.sx shift=4"),
        ("3a81130124540200", "ffma r0, u9h, r0, r10"),
        ("1a0182f2", "fmul r0, r1.keep, 0.234375"),
        (
            "02000000040001e4",
            "select r0l, 0.0, r0l, 0, r0l condition=fgtn",
        ),
        (
            "42096026e600",
            "if r16.abs, r17.abs.neg condition=feq invert=1 levels=1",
        ),
        ("0501000d10c0f200", "load r0, u8d, 0.sx format=i32 mask=0xf"),
        (
            "09010004f0fc0003",
            "store_tile r0, _, 255 format=unorm8 mask=0xf",
        ),
        (
            "3111081400622f01",
            "sample r4, _, ts0, ss1, r4, u10l, _ dimension=2d mask=0xf lod=uniform_explicit",
        ),
        ("00c086fdffff", "jump_if_any target=-634"),
        ("1402", "return r1"),
    ] {
        let bytes: Vec<u8> = (0..hex.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
            .collect();
        assert_eq!(Instruction::decode(&bytes).unwrap().to_string(), text);
        assert_eq!(assemble::<G13>(text).unwrap(), bytes, "{text}");
    }
}

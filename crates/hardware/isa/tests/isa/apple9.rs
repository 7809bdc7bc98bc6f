//! The Apple9 table against recorded code.

use russet_isa::apple9::{Apple9, Field, Instruction, Op};
use russet_isa::text::{assemble, disassemble};
use russet_isa::{EncodeError, Flags, Operand};

const VECTORS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../../shared/reference/apple9-vectors.jsonl"
);

#[test]
fn recorded_programs_reassemble() {
    let Ok(vectors) = std::fs::read_to_string(VECTORS) else {
        eprintln!("the recorded vectors are absent");
        return;
    };
    let mut programs = 0;
    for line in vectors.lines() {
        let vector: serde_json::Value = serde_json::from_str(line).unwrap();
        let (Some("executed" | "compiled"), Some(hex)) =
            (vector["kind"].as_str(), vector["hex"].as_str())
        else {
            continue;
        };
        let code = russet_isa::text::parse_hex(hex).unwrap();
        let listing = disassemble::<Apple9>(&code)
            .unwrap_or_else(|error| panic!("{}: {error}", vector["id"]));
        assert_eq!(assemble::<Apple9>(&listing).unwrap(), code, "{listing}");
        programs += 1;
    }
    assert!(programs >= 120);
}

#[test]
fn the_shortest_form_that_fits_is_chosen() {
    let length = |instruction: Instruction| instruction.encode().unwrap().bytes().len();
    let [r0, r1, r80] = [0, 1, 80].map(Operand::register);
    let add = |b| Instruction::new(Op::Fadd, &[r0, r1, b]);
    assert_eq!(length(add(r1)), 4);
    assert_eq!(
        length(add(r1).with(Field::Wait, 0).with(Field::Saturate, false)),
        4
    );
    assert_eq!(length(add(r80)), 6);
    assert_eq!(length(add(r1).with(Field::Wait, 0b100)), 6);
    assert_eq!(length(add(r1).with(Field::Wait, 0b101)), 8);
    assert_eq!(length(add(r1.with(Flags::ABS))), 10);
    let operand = Operand::immediate(1);
    assert_eq!(
        add(operand).encode(),
        Err(EncodeError::Operand {
            op: "fadd",
            index: 2,
            operand
        })
    );
}

#[test]
fn every_small_float_is_found_by_its_value() {
    for code in 0..256 {
        let operand = Operand::new(russet_isa::File::Float, russet_isa::Size::Word, code);
        assert_eq!(Operand::float(operand.float_value()), Some(operand));
    }
    assert_eq!(Operand::float(1.0).unwrap().number, 0x30);
    assert_eq!([32.0, 0.1, f32::NAN].map(Operand::float), [None; 3]);
}

//! The assembler's syntax and its errors.

use russet_isa::apple9::Apple9;
use russet_isa::text::{assemble, disassemble};

fn error(source: &str) -> String {
    assemble::<Apple9>(source).unwrap_err().to_string()
}

#[test]
fn saved_text_reads_like_clean_text() {
    let clean = assemble::<Apple9>("fadd r0, r1, 1.0 saturate=1\nstop\n").unwrap();
    for source in [
        "\u{feff}FADD R0, R1, 1.0 SATURATE\r\n\r\nSTOP",
        "  fadd\tr0 ,r1 , 1.0  saturate = 1 ; naïve\rstop // done\r",
        "# start\nfadd\u{a0}r0 r1 1.00 saturate=0x1\n\n\nend: stop\n",
    ] {
        assert_eq!(assemble::<Apple9>(source).unwrap(), clean, "{source:?}");
    }
}

#[test]
fn labels_count_from_the_jump() {
    let labelled =
        assemble::<Apple9>("top: jump_none target=end\njump_any target=top\nend: stop").unwrap();
    assert_eq!(
        labelled,
        assemble::<Apple9>("jump_none target=20\njump_any target=-10\nstop").unwrap()
    );
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (source, message) in [
        (
            "stop\nfaad r0, r1, r2",
            "line 2: unknown instruction `faad`",
        ),
        ("fadd r0, r1", "line 1: `fadd` takes 3 operands, not 2"),
        (
            "fadd r0, r1, r200",
            "line 1: `fadd` cannot take `r200` as operand 3",
        ),
        ("fadd r0, r1, q7", "line 1: `q7` is no operand"),
        (
            "fadd r0, r1, 0.3",
            "line 1: `0.3` is no 8-bit float; move its bits to a register",
        ),
        (
            "mov r0, 0x100000000",
            "line 1: `0x100000000` does not fit in 32 bits",
        ),
        (
            "fadd r0, r1, r2 wait=7",
            "line 1: `fadd` cannot hold wait=64 with these operands",
        ),
        ("fadd r0, r1, r2 speed=1", "line 1: unknown field `speed`"),
        ("pop nest=1 nest=2", "line 1: `nest` is given twice"),
        (
            "stop unknown_5=1",
            "line 1: this instruction has no field `unknown_5`",
        ),
        (
            "stop unknown_4=0x10000",
            "line 1: `unknown_4` holds 16 bits",
        ),
        ("stop.6", "line 1: `stop` has no form `.6`; its forms are 4"),
        ("jump_any target=away", "line 1: no label `away`"),
        ("a: stop\na: stop", "line 2: label `a` is defined twice"),
        ("st\0p", "line 1: unexpected character U+0000"),
    ] {
        assert_eq!(error(source), message);
    }
    assert!(error(&"r0,".repeat(400)).contains("longer than"));
    assert!(error(&format!("fadd {}", "r0,".repeat(20))).contains("more operands"));
}

#[test]
fn the_disassembler_says_where_it_stopped() {
    let stopped =
        disassemble::<Apple9>(&[0x0e, 0, 0, 0, 0x9f, 0x01, 0x54, 0, 0x02, 0]).unwrap_err();
    assert_eq!(
        stopped.to_string(),
        "at offset 0x4: the code ends inside an instruction"
    );
    assert!(stopped.listing.starts_with("stop "));
}

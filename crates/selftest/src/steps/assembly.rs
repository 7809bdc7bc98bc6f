//! The forms that the compiler may choose and that no compiled step happens to hold. They come last,
//! since they include those with the least evidence.

use russet_codegen::Binary;
use russet_isa::apple9::Apple9;
use russet_isa::text::assemble;
use russet_pipeline::ComputeProgram;

use super::Step;
use super::kernel::{COLUMN_BYTES, GROUP_THREADS, Inputs, SHARED_BYTES, dispatch};

/// Each reads `r0` to `r3` and writes some of `r4` to `r7`. `r8` is the thread's number.
const BODIES: &[(&str, Inputs, &str)] = &[
    (
        "integer adds",
        Inputs::Integers,
        "iadd.pair r4d, r0d, r2d
         isub.pair r6d, r0d, r2d",
    ),
    (
        "shifted adds",
        Inputs::Integers,
        "iadd.shifted r4, r0, r1 shift=2
         isub.shifted r5, r0, r1 shift=3",
    ),
    (
        "wide shifts",
        Inputs::Integers,
        "logic r2, r2, 31 truth=8
         funnel r4, r0, r1, r2l
         shl_high r5, 0, r0, r2l",
    ),
    (
        "moves",
        Inputs::Integers,
        "mov.constant r4, 0x12345678
         mov.10 r5, r0
         mov r6, r1
         zero.10 r6
         mov.4 r7, 99",
    ),
    (
        "selects in place",
        Inputs::Integers,
        "mov r4, r3
         select.if r4, r0, r1, r2, r4 condition=ult
         mov r5, r3
         select.unless r5, r0, r1, r5, r2 condition=slt",
    ),
    (
        "selected predicate",
        Inputs::Integers,
        "select_predicate p0, r0, r1, r2l, r3l condition=ult
         if p0
         mov r4, 1
         pop nest=1",
    ),
    (
        "long comparison",
        Inputs::Floats,
        "compare.14 p0, r0.abs, r1 condition=flt
         if p0
         mov r4, 1
         pop nest=1",
    ),
    (
        "uniform sources",
        Inputs::Integers,
        "popcount.uniform r4, u1
         rcp.uniform r5, u8",
    ),
    (
        "ordered extremes",
        Inputs::Floats,
        "fmax_ordered r4, r0, r1
         fmin_ordered r5, r0, r1",
    ),
    (
        "constant packing",
        Inputs::Floats,
        "pack_norm.constant r4l, r0, 0.5 norm=unorm8",
    ),
    (
        "half precision",
        Inputs::Quarters,
        "fadd r0l, r0, -0.0
         fadd r1l, r1, -0.0
         fadd r2l, r2, -0.0
         hadd.4 r4l, r0l, r1l
         hadd.6 r4h, r0l, r2l
         hmul.4 r5l, r0l, r1l
         hmul.6 r5h, r0l, r2l
         hfma r6l, r0l, r1l, r2l",
    ),
    (
        "rotations and quad ballots",
        Inputs::Integers,
        "simd_rotate r4, r0, 3 pattern=up
         quad_rotate r5, r0, 1 pattern=down
         quad_ballot r6, r0, r1",
    ),
    (
        "silent shared atomic",
        Inputs::Integers,
        "logic r9, r8, 63 truth=8
         mov r10, r9
         local_store r0, u8, r9l element=i32
         barrier barrier=threadgroup
         local_atomic.silent _, u8, r1, r10 atomic=add
         wait wait=1
         barrier barrier=threadgroup
         logic r9, r8, 63 truth=8
         local_load r4, u8, r9l element=i32
         wait wait=6",
    ),
    ("matrices", Inputs::Quarters, "matrix_mad r4, r0, r2, r0"),
    (
        "half matrices",
        Inputs::Quarters,
        "fadd r10l, r0, -0.0
         fadd r10h, r1, -0.0
         fadd r11l, r2, -0.0
         fadd r11h, r3, -0.0
         matrix_mad.halves r4l, r10l, r11l, r10l",
    ),
];

fn program(body: &str) -> crate::Result<ComputeProgram> {
    let stores = (0..4).map(|column| {
        let (register, offset) = (4 + column, column * COLUMN_BYTES);
        format!("device_store r{register}, r14d, r8 element=i32 shift=2 offset={offset}\n")
    });
    let source = format!(
        "get_special r8 special=global_id_x slot=1
         device_load r12, u4d, 0 element=i32 mask=15 slot=2
         wait wait=1+2
         device_load r0, r12d, r8 element=i32 mask=15 shift=4 slot=2
         mov r4, 0\n mov r5, 0\n mov r6, 0\n mov r7, 0
         wait wait=2
         {body}
         {}stop",
        stores.collect::<String>()
    );
    Ok(ComputeProgram {
        binary: Binary {
            code: assemble::<Apple9>(&source)?,
            ..Binary::default()
        },
        workgroup_size: [GROUP_THREADS, 1, 1],
        shared_bytes: SHARED_BYTES,
    })
}

pub fn steps() -> Vec<Step> {
    let step = |&(name, inputs, body): &(&str, Inputs, &'static str)| {
        Step::new(format!("assembly/{name}"), move |bench| {
            dispatch(bench, &program(body)?, inputs, [0; 2])
        })
    };
    BODIES.iter().map(step).collect()
}

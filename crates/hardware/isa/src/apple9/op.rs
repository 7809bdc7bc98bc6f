//! Apple9's operations. Each comment lists the operands in order, then the fields.
//!
//! Nearly every operation also has `wait`, and those that can write an export have `slot`.

crate::named! {
    /// An Apple9 operation.
    pub enum Op {
        /// `d, a, b`; `saturate`. In 32-bit precision, with operands of either size.
        Fadd "fadd",
        /// `d, a, b`; `saturate`.
        Fmul "fmul",
        /// `d, a, b, c`; `saturate`.
        Ffma "ffma",
        /// `d, a, b`; `saturate`. Halves only.
        Hadd "hadd",
        /// `d, a, b`; `saturate`.
        Hmul "hmul",
        /// `d, a, b, c`; `saturate`.
        Hfma "hfma",
        /// `d, a, b, cf`: the perspective multiply of `a`, iterated from `cf`, by W in `b`.
        FmulCoefficient "fmul_coefficient",
        /// `d, a, b`; `integer`. A NaN loses.
        Fmax "fmax",
        Fmin "fmin",
        /// `d, a, b`; `integer`: `a > b ? a : b`.
        FmaxOrdered "fmax_ordered",
        FminOrdered "fmin_ordered",
        /// `d, a, b`; `integer`.
        Umax "umax",
        Umin "umin",
        Imax "imax",
        Imin "imin",
        /// `d, a, b, x, y`; `condition`, `integer`: `a condition b ? x : y`.
        Select "select",
        /// `p, a, b`; `condition`, `invert`.
        Compare "compare",
        /// `p, a, b, x, y`; `condition`: whether the selected half is not zero.
        SelectPredicate "select_predicate",
        /// `d, a, b`; `truth`.
        Logic "logic",
        /// `d, a`: a copy or a constant. A spill writes a frame word and a fill reads one, on `slot`.
        Mov "mov",
        /// `d`: writes zero.
        Zero "zero",
        /// `d`; `special`, `slot`.
        GetSpecial "get_special",

        /// `d, a, b`; `shift` (of `b`, 0 to 4) or `saturate`. `d` may be a pair.
        Iadd "iadd",
        Isub "isub",
        /// `d, a, b, c`; `saturate`: `a * b + c`. With a pair as `d`, the whole product.
        Imad "imad",
        /// `d, a, b, c`; `saturate`: `a * b - c`.
        Imsub "imsub",
        /// `d, a, amount`. Amounts are taken modulo 128.
        Asr "asr",
        /// `d, a, amount`: the low word of `(a << 32) >> amount`.
        AsrHigh "asr_high",
        /// `d, base, a, amount`; `width` (0 is 32): inserts `a` at `amount`. A left shift with base 0.
        BitInsert "bit_insert",
        /// `d, base, a, amount`; `width`: puts `a >> amount` in the low bits. A right shift with base 0.
        BitExtract "bit_extract",
        /// `d, low, high, amount`; `width`: `high:low >> amount`.
        Funnel "funnel",
        /// `d, base, a, amount`; `width`: the bits that a left shift pushes out.
        ShlHigh "shl_high",
        /// `d, base, a, amount`; `width`: the bits that a right shift pushes out.
        ShrHigh "shr_high",
        /// `d, a`.
        Popcount "popcount",
        BitReverse "bit_reverse",
        /// `d, a`: the index of the highest set bit, or -1.
        FindMsb "find_msb",
        /// `d, a`; `byte`, `truncate`. `a.sx` is signed.
        IntToFloat "int_to_float",
        /// `d, a`; `to`, `truncate` (usually set). Saturates.
        FloatToInt "float_to_int",

        /// `d, a`; `saturate`.
        Rcp "rcp",
        Rsqrt "rsqrt",
        /// Like `rsqrt`, but 1 for zero and infinity, so that `a * d` is the square root.
        SqrtFactor "sqrt_factor",
        /// `sin(pi a / 2) / a` for `a` from -1 to 1.
        SinFactor "sin_factor",
        Exp2 "exp2",
        Log2 "log2",
        Rint "rint",
        Floor "floor",
        Ceil "ceil",
        Trunc "trunc",
        Dfdx "dfdx",
        Dfdy "dfdy",

        /// `d, a, b`; `norm`. `d` names a half; 16-bit formats fill two. `b` may be `_`.
        PackNorm "pack_norm",
        /// `d, a`; `norm`, `count`.
        UnpackNorm "unpack_norm",
        /// `d, r, g, b, a`; `packed`. Formats with no alpha take `0.0`.
        PackFormat "pack_format",
        /// `d, a`; `packed`. Writes three or four elements.
        UnpackFormat "unpack_format",
        /// `d, x, y, z`; `mode`: 0 gives the major axis and, in the next low half, the face;
        /// 1 and 2 give the face coordinates.
        Cube "cube",
        /// `d, a, b, c`; `mode`: 8x8 `a * b + c`, two elements a lane; `c` may be `_`. Mode 2
        /// subtracts `c`; modes 1 and 3 subtract it in rows 0 to 3, or 4 to 7, only.
        MatrixMad "matrix_mad",

        /// `d, a`; `reduction`, `scan`.
        SimdReduce "simd_reduce",
        QuadReduce "quad_reduce",
        /// `d, a, lane`; `pattern`. `lane` is a half or a constant.
        SimdShuffle "simd_shuffle",
        QuadShuffle "quad_shuffle",
        /// `d, a, distance`; `pattern` (up or down): a shuffle that wraps around.
        SimdRotate "simd_rotate",
        QuadRotate "quad_rotate",
        /// `d, a, b`; `condition` (usually equality), `invert`: the active lanes where it holds.
        SimdBallot "simd_ballot",
        QuadBallot "quad_ballot",

        /// `p`; `invert`, `nest` (1 for an `if`; 2 with `p6` begins a loop).
        If "if",
        /// `p` (usually `p6`); `invert`, `nest`.
        Else "else",
        /// `nest` (1 ends an `if`, 2 a loop).
        Pop "pop",
        /// `p`; `invert`, `nest`: lanes where it does not hold leave the loop.
        While "while",
        /// `p`; `nest` (2 and one for each enclosing `if`).
        Break "break",
        /// `target`: jumps if any lane is active.
        JumpAny "jump_any",
        /// `target`: jumps if no lane is active.
        JumpNone "jump_none",
        /// `wait`.
        Wait "wait",
        Stop "stop",
        /// `barrier`.
        Barrier "barrier",

        /// `d, base, index`; `element`, `mask`, `shift`, `offset`, `slot`, `more`, `cached`.
        DeviceLoad "device_load",
        /// `data, base, index`; `element`, `mask`, `shift`, `offset`, `cached`.
        DeviceStore "device_store",
        /// `data, base, index`; `atomic`, `returns`. The index counts words. The old value goes to
        /// frame word 0, on slot 1.
        DeviceAtomic "device_atomic",
        /// `d, root, index`; `element`, `mask`, `shift` (usually 2), `slot` (usually 6). `root` is
        /// the uniform word that holds the base; `index` is a half or a constant.
        LocalLoad "local_load",
        /// `data, root, index`; `element`, `mask`, `shift`. Destroys `data`.
        LocalStore "local_store",
        /// `d, root, data, index`; `atomic`. Completes on slot 1 and destroys its sources.
        LocalAtomic "local_atomic",
        /// `d, index`; `offset`. The index counts words. Completes on slot 6.
        FrameLoad "frame_load",
        /// `data, index`; `offset`. Destroys `data`.
        FrameStore "frame_store",
        /// `d`: the result of the returning atomic before it; `slot`.
        AtomicResult "atomic_result",

        /// `d, parameters, texture, sampler`; `mode`, `mask`, `x`, `y`, `z`, `slot`, `slot_again`,
        /// `gather`, `filter`, `query_lod`. Texture and sampler are constants or registers.
        Texture "texture",
        /// `parameters, descriptor`; `float`.
        ImageWrite "image_write",
        /// `parameters`; `image`, `mode`, `format`.
        BlockStore "block_store",
        /// `export`.
        WriteCoverage "write_coverage",
        /// `exports`; `planes`.
        DepthStore "depth_store",
        /// `control`. An image or block store is followed by `end_tile control=0x300 wait=1`.
        BeginTile "begin_tile",
        EndTile "end_tile",
        /// `d, samples, coordinates`; `offset` (words), `slot`. `coordinates` may be `_`.
        TileLoad "tile_load",
        /// `data, samples`; `offset`.
        TileStore "tile_store",
        /// `export`; `output`.
        StoreVarying "store_varying",
        /// `d, cf, position`. `position` is `_` for the pixel centre.
        Iterate "iterate",
        /// `d, cf`; `slot`. Writes three words.
        LoadCoefficient "load_coefficient",
        /// `d, a`; `sample`: the position of sample `a`, or the centroid of coverage `a`.
        InterpolationPosition "interpolation_position",

        /// Sizes threadgroup or tile memory: `allocation`.
        LaunchMemory "launch_memory",
        /// Names the shader: `entry`.
        LaunchEntry "launch_entry",
        /// `export_pairs`, `frame_bytes`, `frame_extent`.
        LaunchFrame "launch_frame",
    }
}

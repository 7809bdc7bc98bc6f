//! G13's operations. Each comment lists the operands in order, then the fields.
//!
//! A tuple is named by its first register. Masked components are packed together in registers.

crate::named! {
    /// A G13 operation.
    pub enum Op {
        /// `d, constant`.
        Constant "constant",
        /// `d`; `special`.
        ReadSpecial "read_special",

        /// `d, a, b`; `shift`, `saturate`: `a + (b << shift)`, in up to 64 bits.
        Iadd "iadd",
        Isub "isub",
        /// `d, a, b, c`; `shift`, `saturate`: `a * b + (c << shift)`.
        Imadd "imadd",
        Imsub "imsub",
        /// `d, a, b`; `truth`.
        Logic "logic",
        /// `d, a, b, count`; `width`: puts the low bits of `b` into `a` at bit `count`.
        InsertBits "insert_bits",
        /// `d, a, b, count`; `width`: puts the bits of `b` from `count` on into the low bits of `a`.
        ExtractBits "extract_bits",
        /// `d, low, high, count`; `width`: bits of a 64-bit pair.
        ExtractPair "extract_pair",
        /// `d, a, b, count`; `width`: puts the high word of `b << count` into `a`.
        ShiftLeftHigh "shl_high",
        /// `d, a, b, count`; `width`: puts the bits that `b >> count` loses into `a`.
        ShiftRightHigh "shr_high",
        /// `d, a, count`.
        ShiftRightSigned "asr",
        /// `d, a, count`: the low word of `(a << 32) >> count`.
        ShiftRightSignedHigh "asr_high",
        /// `d, a`.
        ReverseBits "reverse_bits",
        CountBits "count_bits",
        /// `d, a`: the number of the highest set bit, or -1.
        HighestBit "highest_bit",
        /// `d, a, b`: the low halves in Morton order.
        Interleave "interleave",
        /// `d, a`; `conversion`, `round`.
        Convert "convert",
        /// `d, a, b, if_true, if_false`; `condition`.
        Select "select",

        /// `d, a, b`; `saturate`. In 32-bit precision, with operands of either size.
        Fadd "fadd",
        Fmul "fmul",
        /// `d, a, b, c`; `saturate`.
        Ffma "ffma",
        /// As `fadd`, for halves only.
        Hadd "hadd",
        Hmul "hmul",
        Hfma "hfma",
        /// `d, a`; `saturate`.
        Floor "floor",
        Ceil "ceil",
        Trunc "trunc",
        RoundEven "round_even",
        Reciprocal "rcp",
        ReciprocalSqrt "rsqrt",
        /// As `rsqrt`, but such that `a` times the result is the root of zero and infinity too.
        SqrtFactor "sqrt_factor",
        Log2 "log2",
        Exp2 "exp2",
        /// Folds an angle of 0 to 4 quadrants to the one of -1 to 1 with the same sine.
        SineFold "sine_fold",
        /// The sine of an angle in quadrants, divided by the angle.
        SineFactor "sine_factor",
        DerivativeX "dfdx",
        DerivativeY "dfdy",

        /// `d, a, b`; `condition`, `invert`, `quad`.
        Ballot "ballot",
        /// `d, a, lane`; `pattern`, `quad`, `rotate`.
        Shuffle "shuffle",
        /// `d, a`; `reduction`, `quad`: combines the active lanes.
        Reduce "reduce",
        /// As `reduce`, over the lower lanes only.
        Prefix "prefix",

        /// `a, b`; `condition`, `invert`, `levels`. `r0l` counts the levels of nesting for which a
        /// lane is off. Lanes that are off go `levels` deeper, and those that fail go off by one.
        If "if",
        /// Active lanes go off by `levels`; those off by one come on if they pass.
        Else "else",
        /// Lanes off by less than `levels` come on if they pass, and else go off by `levels`.
        While "while",
        /// `levels`: leaves that many levels of nesting.
        Pop "pop",
        /// `target`: jumps if any lane is active.
        JumpIfAny "jump_if_any",
        JumpIfNone "jump_if_none",
        /// `target`: puts the return address in `r1`.
        Call "call",
        /// `address`.
        CallIndirect "call_indirect",
        Return "return",
        /// Ends the active lanes.
        Stop "stop",
        /// Pads the end of a program, and faults.
        Trap "trap",
        /// `slot`: waits for the loads that name this slot.
        Wait "wait",
        /// Waits for the workgroup.
        Barrier "barrier",
        /// `fence`: orders memory accesses or flushes a cache.
        Fence "fence",

        /// `d, base, index`; `format`, `mask`, `shift`, `coherency`, `slot`. The index counts elements.
        Load "load",
        Store "store",
        /// `d or _, data, base, index`; `atomic`, `coherency`, `slot`. A comparand follows `data`.
        Atomic "atomic",
        /// `d, base, index`; `format`, `mask`: in the workgroup's memory.
        LoadLocal "load_local",
        StoreLocal "store_local",
        /// `d or _, data, base, index`; `atomic`.
        AtomicLocal "atomic_local",
        /// `d, offset`; `format`, `mask`, `shift`, `slot`. The offset counts bytes.
        LoadStack "load_stack",
        StoreStack "store_stack",
        /// `words`: grows or shrinks the lane's stack frame.
        AdjustStack "adjust_stack",
        /// `data, half`; `format`, `mask`: sets uniform registers, in a preamble.
        StoreUniform "store_uniform",
        /// `ts, base, offset`; `slot`: loads a texture register, in a preamble.
        BindTexture "bind_texture",
        /// `ss, base, offset`; `slot`.
        BindSampler "bind_sampler",

        /// `d, base or _, texture, sampler, coordinates, lod or _, extra or _`; `dimension`, `mask`,
        /// `lod`, `shadow`, `offset`, `gather`, `query_lod`, `sparse`... `extra` holds the value to
        /// compare with, then the offsets. 16-bit sample and layer numbers follow the coordinates.
        Sample "sample",
        /// As `sample`, at integer coordinates.
        Fetch "fetch",
        /// `data, base or _, image, coordinates, level`; `dimension`, `truncate`, `coherency`.
        StoreImage "store_image",
        /// `offset, base or _, image, coordinates, level`; `dimension`, `format`, `explicit`: writes
        /// the whole tile. The coordinates hold x and y only if `explicit`.
        StoreBlock "store_block",
        /// `d, pixel or _, samples`; `format`, `mask`, `byte`.
        LoadTile "load_tile",
        StoreTile "store_tile",
        /// `d, cf, sample or _`; `count`, `point`: evaluates planes.
        Iterate "iterate",
        /// `d, cf, sample or _, cf`: also divides by the second plane.
        IterateProjected "iterate_projected",
        /// `d, cf`: the plane's A, B and C.
        LoadPlane "load_plane",
        /// `data, index`; `last`: writes a word of the vertex.
        StoreOutput "store_output",
        /// Says that the vertex has no outputs.
        NoOutputs "no_outputs",
        /// `target, live`: kills the samples of `target` that are not `live`, and tests the rest.
        SampleMask "sample_mask",
        /// `samples, values`; `depth`, `stencil`: tests with the shader's own values.
        EmitDepthStencil "emit_depth_stencil",
        /// `resources`: waits for earlier fragments of the same pixel.
        WaitPixel "wait_pixel",
        ReleasePixel "release_pixel",

        /// `message`: calls the helper program, which hands out stack memory.
        Doorbell "doorbell",
        /// `target`.
        SkipDoorbell "skip_doorbell",
        JumpIfIncomplete "jump_if_incomplete",
        /// `address`; `block`: the helper program gives a block of stack to a group.
        MapStack "map_stack",
        UnmapStack "unmap_stack",
    }
}

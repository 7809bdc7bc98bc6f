//! The named values of Apple9's fields.

use crate::named;

/// Common truth tables of `logic`.
pub mod truth {
    pub const AND: u8 = 0b1000;
    pub const OR: u8 = 0b1110;
    pub const XOR: u8 = 0b0110;
    /// The first source alone.
    pub const A: u8 = 0b1010;
    pub const NOT_A: u8 = 0b0101;
}

named! {
    /// A comparison. Six-byte forms hold the first eight.
    pub enum Condition {
        /// Greater, where a NaN loses: true also when only the second source is NaN.
        FloatGreaterNumber "fgtn" = 0,
        FloatLessNumber "fltn" = 1,
        FloatGreater "fgt" = 2,
        FloatLess "flt" = 3,
        UnsignedGreater "ugt" = 4,
        UnsignedLess "ult" = 5,
        SignedGreater "sgt" = 6,
        SignedLess "slt" = 7,
        FloatEqual "feq" = 8,
        FloatGreaterEqual "fge" = 10,
        FloatLessEqual "fle" = 11,
        /// The sources share a set bit.
        Test "test" = 14,
        Equal "ieq" = 15,
    }
}

named! {
    /// A special register. Sources often write these numbers with bit 7 set.
    pub enum Special {
        LaneIndex "lane_index" = 2,
        SimdGroupIndex "simd_group_index" = 5,
        /// Active lanes below this one.
        ActiveLaneRank "active_lane_rank" = 21,
        ActiveLaneCount "active_lane_count" = 23,
        GroupSizeX "group_size_x" = 24,
        GroupSizeY "group_size_y" = 25,
        GroupSizeZ "group_size_z" = 26,
        GroupIdX "group_id_x" = 28,
        GroupIdY "group_id_y" = 29,
        GroupIdZ "group_id_z" = 30,
        /// In a fragment shader, the pixel's column.
        GlobalIdX "global_id_x" = 32,
        /// In a fragment shader, the pixel's row.
        GlobalIdY "global_id_y" = 33,
        GlobalIdZ "global_id_z" = 34,
        LocalIdX "local_id_x" = 36,
        LocalIdY "local_id_y" = 37,
        LocalIdZ "local_id_z" = 38,
        LocalIndex "local_index" = 39,
        Coverage "coverage" = 66,
        Layer "layer" = 67,
        Backfacing "backfacing" = 69,
        InstanceId "instance_id" = 88,
        VertexId "vertex_id" = 93,
    }
}

named! {
    /// The range that `float_to_int` saturates to. Narrow results are zero-extended.
    pub enum IntegerType {
        U32 "u32" = 0,
        S8 "s8" = 1,
        U8 "u8" = 2,
        S16 "s16" = 3,
        U16 "u16" = 4,
        S32 "s32" = 5,
    }
}

named! {
    /// A format of one or two normalised channels.
    pub enum Norm {
        LinearSrgb8 "linear_srgb8" = 0,
        Srgb8 "srgb8" = 1,
        Snorm16 "snorm16" = 2,
        Snorm8 "snorm8" = 3,
        Unorm16 "unorm16" = 4,
        SrgbLinear8 "srgb_linear8" = 5,
        Unorm8 "unorm8" = 6,
    }
}

named! {
    /// A format of three or four channels in one word.
    pub enum Packed {
        Rgb9e5 "rgb9e5" = 0,
        Rg11b10 "rg11b10" = 1,
        Rgb10a2 "rgb10a2" = 2,
    }
}

named! {
    /// What combines the lanes of a reduction or scan.
    pub enum Reduction {
        And "and" = 0,
        Or "or" = 1,
        Xor "xor" = 2,
        Iadd "iadd" = 3,
        Imin "imin" = 4,
        Imax "imax" = 5,
        Umin "umin" = 6,
        Umax "umax" = 7,
        Fmin "fmin" = 11,
        Fadd "fadd" = 12,
        Fmul "fmul" = 13,
        Fmax "fmax" = 15,
    }
}

named! {
    /// Which lanes contribute to a lane's result.
    pub enum Scan {
        All "all" = 0,
        Exclusive "exclusive" = 1,
    }
}

named! {
    /// How a shuffle finds the lane to read.
    pub enum Shuffle {
        Index "index" = 0,
        Xor "xor" = 1,
        Up "up" = 2,
        Down "down" = 3,
    }
}

named! {
    /// The barriers that the tested driver emits. Scopes are not understood bit by bit.
    pub enum Barrier {
        Threadgroup "threadgroup" = 0x961,
        Memory "memory" = 0xa84,
        RasterOrder "raster_order" = 0x8c4,
    }
}

named! {
    /// The size of one element in memory. Bytes are packed two to a half.
    pub enum Element {
        I16 "i16" = 0,
        I32 "i32" = 1,
        I8 "i8" = 2,
    }
}

named! {
    /// An atomic operation. Compare-exchange takes a pair of registers.
    pub enum Atomic {
        Add "add" = 16,
        And "and" = 17,
        CompareExchange "compare_exchange" = 18,
        Fadd "fadd" = 19,
        Imax "imax" = 20,
        Imin "imin" = 21,
        Or "or" = 22,
        Sub "sub" = 27,
        Umax "umax" = 28,
        Umin "umin" = 29,
        Exchange "exchange" = 30,
        Xor "xor" = 31,
    }
}

named! {
    /// What `depth_store` writes.
    pub enum DepthPlanes {
        Stencil "stencil" = 1,
        Depth "depth" = 3,
        Both "both" = 7,
    }
}

/// The `control` of the tile domain in which coverage and depth writes take their test.
pub const DEPTH_TEST_DOMAIN: u16 = 0x001;

/// The layout of the word that `write_coverage` and `depth_store` read: masks of four samples.
/// The `coverage` special register has the first two.
pub mod coverage_word {
    pub const SAMPLES: u32 = 4;
    pub const LIVE_SHIFT: u32 = 0;
    pub const UNTESTED_SHIFT: u32 = 4;
    pub const AFFECTED_SHIFT: u32 = 8;
    pub const STENCIL_SHIFT: u32 = 16;
}

named! {
    /// The values of a block store's `mode`.
    pub enum BlockMode {
        Plain "plain" = 0x5a8,
        Layered "layered" = 0x528,
        Multisampled "multisampled" = 0x228,
        LayeredMultisampled "layered_multisampled" = 0x028,
    }
}

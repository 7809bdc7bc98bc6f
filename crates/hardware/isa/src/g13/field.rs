//! G13's named fields, and their named values.

use crate::{Named, Style, named};

named! {
    /// A field of a G13 instruction.
    pub enum Field {
        /// Clamps a float to 0..1, or an integer to its range.
        Saturate "saturate",
        /// A left shift of the last source or the index, 0 to 4.
        Shift "shift",
        /// Bits in a bit field; 0 is all 32.
        Width "width",
        /// A truth table: bit `a + 2 b` is the result.
        Truth "truth",
        Special "special",
        Conversion "conversion",
        Round "round",
        Condition "condition",
        Invert "invert",
        /// Works within each quad, not across the group.
        Quad "quad",
        Pattern "pattern",
        /// A shuffle up or down wraps around.
        Rotate "rotate",
        Reduction "reduction",
        Levels "levels",
        /// A hint that `r0l` is needed again soon.
        Keep "keep",
        Target "target",
        /// Which of two scoreboard slots a `wait` for the result names.
        Slot "slot",
        Fence "fence",
        Format "format",
        /// Bit n selects component n.
        Mask "mask",
        /// 3 bypasses the caches that other dies do not see.
        Coherency "coherency",
        Atomic "atomic",
        Dimension "dimension",
        Lod "lod",
        Shadow "shadow",
        Offset "offset",
        /// 0, or `1 + 2 component`.
        Gather "gather",
        QueryLod "query_lod",
        /// A fifth result is zero if the texels are resident.
        Sparse "sparse",
        /// The image may have been written by this shader.
        Writable "writable",
        /// Helper lanes are not needed after this.
        KillHelpers "kill_helpers",
        /// Rounds toward zero.
        Truncate "truncate",
        Explicit "explicit",
        /// Where the pixel starts within a sample of tile memory.
        Byte "byte",
        Count "count",
        Point "point",
        /// The result goes straight to the texture unit.
        Forward "forward",
        Elide "elide",
        Last "last",
        Depth "depth",
        Stencil "stencil",
        /// What a pixel waits for: bit 0 is depth and stencil, bits 2 and 3 colour.
        Resources "resources",
        Message "message",
        Block "block",
    }
}

impl Field {
    pub(super) fn style(self) -> Style {
        match self {
            Self::Special => Style::Names(Special::NAMES),
            Self::Conversion => Style::Names(Conversion::NAMES),
            Self::Round => Style::Names(Round::NAMES),
            Self::Condition => Style::Names(Condition::NAMES),
            Self::Pattern => Style::Names(Pattern::NAMES),
            Self::Reduction => Style::Names(Reduction::NAMES),
            Self::Format => Style::Names(Format::NAMES),
            Self::Atomic => Style::Names(Atomic::NAMES),
            Self::Dimension => Style::Names(Dimension::NAMES),
            Self::Lod => Style::Names(LodMode::NAMES),
            Self::Point => Style::Names(Point::NAMES),
            Self::Truth | Self::Mask | Self::Fence | Self::Resources => Style::Hex,
            Self::Target => Style::Relative,
            _ => Style::Decimal,
        }
    }
}

named! {
    /// A special register. In a fragment shader, the grid is the framebuffer and Z is the layer.
    pub enum Special {
        GroupX "group_x" = 0,
        GroupY "group_y" = 1,
        GroupZ "group_z" = 2,
        GroupSizeX "group_size_x" = 4,
        GroupSizeY "group_size_y" = 5,
        GroupSizeZ "group_size_z" = 6,
        LaunchGroupSizeX "launch_group_size_x" = 8,
        LaunchGroupSizeY "launch_group_size_y" = 9,
        LaunchGroupSizeZ "launch_group_size_z" = 10,
        TileWidth "tile_width" = 12,
        TileHeight "tile_height" = 13,
        SamplesLog2 "samples_log2" = 14,
        Core "core" = 20,
        VmSlot "vm_slot" = 21,
        LocalX "local_x" = 48,
        LocalY "local_y" = 49,
        LocalZ "local_z" = 50,
        LocalIndex "local_index" = 51,
        Lane "lane" = 52,
        SimdIndex "simd_index" = 53,
        ActiveBelowInQuad "active_below_in_quad" = 56,
        ActiveInQuad "active_in_quad" = 57,
        ActiveBelow "active_below" = 58,
        Active "active" = 59,
        /// The samples that are still alive.
        Coverage "coverage" = 60,
        BackFacing "back_facing" = 62,
        /// Zero in a helper lane.
        IsLive "is_live" = 63,
        GlobalX "global_x" = 80,
        GlobalY "global_y" = 81,
        GlobalZ "global_z" = 82,
        InputCoverage "input_coverage" = 124,
        HelperRequest "helper_request" = 144,
        HelperArgumentLow "helper_argument_low" = 146,
        HelperArgumentHigh "helper_argument_high" = 147,
    }
}

named! {
    /// The float's size is that of its register.
    pub enum Conversion {
        U8ToFloat "u8_to_f" = 0,
        S8ToFloat "s8_to_f" = 1,
        FloatToU16 "f_to_u16" = 4,
        FloatToS16 "f_to_s16" = 5,
        U16ToFloat "u16_to_f" = 6,
        S16ToFloat "s16_to_f" = 7,
        FloatToU32 "f_to_u32" = 8,
        FloatToS32 "f_to_s32" = 9,
        U32ToFloat "u32_to_f" = 10,
        S32ToFloat "s32_to_f" = 11,
    }
}

named! {
    pub enum Round {
        TowardZero "zero",
        NearestEven "even",
    }
}

named! {
    /// A comparison. The tables map each form's codes to these.
    pub enum Condition {
        UnsignedEqual "ueq",
        UnsignedLess "ult",
        UnsignedGreater "ugt",
        SignedEqual "seq",
        SignedLess "slt",
        SignedGreater "sgt",
        FloatEqual "feq",
        FloatLess "flt",
        FloatGreater "fgt",
        /// Less, where a NaN loses: true also when only the second source is NaN.
        FloatLessNumber "fltn",
        FloatGreaterEqual "fge",
        FloatLessEqual "fle",
        FloatGreaterNumber "fgtn",
    }
}

named! {
    /// How a shuffle's second source names a lane.
    pub enum Pattern {
        Index "index",
        Xor "xor",
        Up "up",
        Down "down",
    }
}

named! {
    pub enum Reduction {
        And "and" = 0,
        FloatAdd "fadd" = 1,
        Or "or" = 2,
        FloatMultiply "fmul" = 3,
        Xor "xor" = 4,
        FloatMin "fmin" = 5,
        FloatMax "fmax" = 7,
        Add "iadd" = 16,
        SignedMin "smin" = 20,
        SignedMax "smax" = 22,
        UnsignedMin "umin" = 28,
        UnsignedMax "umax" = 30,
    }
}

named! {
    /// How components are held in memory. Registers hold integers for the first three, else floats.
    pub enum Format {
        Bits8 "i8" = 0,
        Bits16 "i16" = 1,
        Bits32 "i32" = 2,
        Float16 "f16" = 3,
        Unorm8 "unorm8" = 4,
        Snorm8 "snorm8" = 5,
        Unorm16 "unorm16" = 6,
        Snorm16 "snorm16" = 7,
        Rgb10A2 "rgb10a2" = 8,
        Srgba8 "srgba8" = 10,
        Rg11B10 "rg11b10" = 12,
        Rgb9E5 "rgb9e5" = 13,
        Rg11B10Truncated "rg11b10_truncated" = 14,
        Rgb9E5Truncated "rgb9e5_truncated" = 15,
    }
}

named! {
    pub enum Atomic {
        Add "add",
        Subtract "sub",
        Exchange "exchange",
        CompareExchange "compare_exchange",
        UnsignedMin "umin",
        SignedMin "smin",
        UnsignedMax "umax",
        SignedMax "smax",
        And "and",
        Or "or",
        Xor "xor",
    }
}

named! {
    pub enum Dimension {
        D1 "1d",
        D1Array "1d_array",
        D2 "2d",
        D2Array "2d_array",
        D2Multisampled "2d_ms",
        D3 "3d",
        Cube "cube",
        CubeArray "cube_array",
        D2MultisampledArray "2d_ms_array",
    }
}

named! {
    /// What the `lod` operand holds. Gradients are 32-bit (x, y) pairs for each coordinate; the rest
    /// are halves. A least level of detail comes last.
    pub enum LodMode {
        Implicit "implicit" = 0,
        UniformBias "uniform_bias" = 1,
        UniformExplicit "uniform_explicit" = 2,
        Gradient "gradient" = 4,
        Bias "bias" = 5,
        Explicit "explicit" = 6,
        UniformBiasMin "uniform_bias_min" = 9,
        GradientMin "gradient_min" = 12,
        BiasMin "bias_min" = 13,
    }
}

named! {
    /// Where in the pixel a plane is evaluated.
    pub enum Point {
        Centre "centre",
        ConstantSample "constant_sample",
        Centroid "centroid",
        Sample "sample",
    }
}

//! Apple9's named fields.

use super::values::*;
use crate::{Named, Style};

crate::named! {
    /// A field of an Apple9 instruction. It holds the meaning, however a form codes it.
    pub enum Field {
        /// The slots to wait for first: bit n - 1 for slot n. Short forms hold one slot or none.
        Wait "wait",
        /// The slot, 1 to 6, on which the result completes.
        Slot "slot",
        /// A texture instruction's second copy of `slot`.
        SlotAgain "slot_again",
        /// Clamps a float to 0..1, or an integer to its range.
        Saturate "saturate",
        /// A [`Condition`].
        Condition "condition",
        /// The selected values are integers: no float modifiers apply. Follows from the operands.
        Integer "integer",
        Invert "invert",
        /// A truth table: bit `a + 2 b` is the result. See [`truth`].
        Truth "truth",
        /// A [`Special`] register.
        Special "special",
        /// A left shift of the last source or the index, 0 to 4.
        Shift "shift",
        /// Bits in a bit field; 0 is all 32.
        Width "width",
        /// Converts the low byte of a half.
        Byte "byte",
        /// Rounds toward zero, not to nearest even.
        Truncate "truncate",
        /// An [`IntegerType`].
        To "to",
        /// A [`Norm`].
        Norm "norm",
        /// A [`Packed`] format.
        Packed "packed",
        Count "count",
        Mode "mode",
        /// A [`Reduction`].
        Reduction "reduction",
        /// A [`Scan`].
        Scan "scan",
        /// A [`Shuffle`].
        Pattern "pattern",
        /// Levels of the mask stack.
        Nest "nest",
        /// Bytes from the start of the jump.
        Target "target",
        /// A [`Barrier`].
        Barrier "barrier",
        /// An [`Element`].
        Element "element",
        /// Components x to w, from bit 0. Results are packed.
        Mask "mask",
        Offset "offset",
        /// Another load follows.
        More "more",
        /// Clear for coherent memory.
        Cached "cached",
        /// An [`Atomic`].
        Atomic "atomic",
        Returns "returns",
        /// A 64-bit atomic, whose operation codes are not understood.
        Pair "pair",
        /// An export move writes one word for each lane.
        PerLane "per_lane",
        /// Texel offsets.
        X "x",
        Y "y",
        Z "z",
        Gather "gather",
        Filter "filter",
        QueryLod "query_lod",
        Float "float",
        Image "image",
        Format "format",
        /// [`DepthPlanes`].
        Planes "planes",
        /// The tile and ordering domains to open or close.
        Control "control",
        /// The output slot of a vertex.
        Output "output",
        Sample "sample",
        /// Bytes 2 to 6 of the launch's memory record.
        Allocation "allocation",
        /// Twice the entry's offset in the USC heap, plus 0x2a.
        Entry "entry",
        /// Exports of a lane, in pairs of words.
        ExportPairs "export_pairs",
        /// The size of a lane's private frame.
        FrameBytes "frame_bytes",
        /// A second frame size, of unknown meaning.
        FrameExtent "frame_extent",
    }
}

impl Field {
    pub(super) fn style(self) -> Style {
        match self {
            Self::Wait => Style::Set,
            Self::Target => Style::Relative,
            Self::Truth
            | Self::Mode
            | Self::Mask
            | Self::Control
            | Self::Allocation
            | Self::Entry => Style::Hex,
            Self::Condition => Style::Names(Condition::NAMES),
            Self::Special => Style::Names(Special::NAMES),
            Self::To => Style::Names(IntegerType::NAMES),
            Self::Norm => Style::Names(Norm::NAMES),
            Self::Packed => Style::Names(Packed::NAMES),
            Self::Reduction => Style::Names(Reduction::NAMES),
            Self::Scan => Style::Names(Scan::NAMES),
            Self::Pattern => Style::Names(Shuffle::NAMES),
            Self::Barrier => Style::Names(Barrier::NAMES),
            Self::Element => Style::Names(Element::NAMES),
            Self::Atomic => Style::Names(Atomic::NAMES),
            Self::Planes => Style::Names(DepthPlanes::NAMES),
            _ => Style::Decimal,
        }
    }
}

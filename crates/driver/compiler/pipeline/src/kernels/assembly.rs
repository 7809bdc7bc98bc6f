//! Primitive assembly in software, for the kernels that must follow a draw vertex by vertex.

use std::mem::offset_of;

use ash::vk;
use russet_ir::{Access, Builder, Value, Wide};
use zerocopy::{FromZeros, Immutable, IntoBytes};

use super::Arguments;
use crate::Error;

/// In [`Assembly::order`], the first vertex of a fan.
const HUB: u32 = 0xf;

/// A draw as kernels see it.
#[derive(Clone, Copy, Debug, FromZeros, IntoBytes, Immutable)]
#[repr(C)]
pub struct Assembly {
    /// A `VkDrawIndirectCommand`, or with indices a `VkDrawIndexedIndirectCommand`.
    pub arguments: u64,
    pub indices: u64,
    /// How many indices the buffer holds. Later ones read as zero.
    pub index_count: u32,
    /// Zero without indices.
    pub index_bytes: u32,
    /// The vertices of a primitive.
    pub corners: u32,
    /// How many more vertices each further primitive takes.
    step: u32,
    /// A nibble for each corner: its distance from the primitive's place in the draw. The high half
    /// is for odd primitives.
    order: u32,
    padding: u32,
}

impl Assembly {
    /// A draw without indices. Corners come in the order that keeps both the winding and the
    /// provoking vertex when the primitives are drawn as a list.
    pub fn new(
        arguments: u64,
        topology: vk::PrimitiveTopology,
        provoking_last: bool,
    ) -> Result<Self, Error> {
        use vk::PrimitiveTopology as Topology;
        let (step, even, odd): (u32, &[u32], &[u32]) = match (topology, provoking_last) {
            (Topology::POINT_LIST, _) => (1, &[0], &[0]),
            (Topology::LINE_LIST, _) => (2, &[0, 1], &[0, 1]),
            (Topology::LINE_STRIP, _) => (1, &[0, 1], &[0, 1]),
            (Topology::TRIANGLE_LIST, _) => (3, &[0, 1, 2], &[0, 1, 2]),
            (Topology::TRIANGLE_STRIP, false) => (1, &[0, 1, 2], &[0, 2, 1]),
            (Topology::TRIANGLE_STRIP, true) => (1, &[0, 1, 2], &[1, 0, 2]),
            (Topology::TRIANGLE_FAN, false) => (1, &[1, 2, HUB], &[1, 2, HUB]),
            (Topology::TRIANGLE_FAN, true) => (1, &[HUB, 1, 2], &[HUB, 1, 2]),
            _ => return Err(Error::Unsupported(format!("the topology {topology:?}"))),
        };
        let nibbles = |corners: &[u32]| {
            corners
                .iter()
                .rev()
                .fold(0, |word, corner| word << 4 | corner)
        };
        let order = nibbles(even) | nibbles(odd) << 16;
        Ok(Self {
            arguments,
            corners: even.len() as u32,
            step,
            order,
            ..Self::new_zeroed()
        })
    }

    /// The most primitives that so many vertices can make.
    pub fn max_primitives(&self, vertices: u32) -> u32 {
        vertices / self.step
    }
}

/// An [`Assembly`] and its draw's arguments, loaded.
pub(crate) struct Draw<'a, 'b> {
    b: &'a Builder<'b>,
    assembly: Arguments<'a, 'b>,
    pub count: Value,
    pub instances: Value,
    /// The first vertex or index.
    first: Value,
    pub vertex_offset: Value,
    pub first_instance: Value,
    pub corners: Value,
    indexed: Value,
}

impl<'a, 'b> Draw<'a, 'b> {
    /// `at` points to an [`Assembly`].
    pub fn load(b: &'a Builder<'b>, at: Wide) -> Self {
        let assembly = Arguments { b, base: at };
        let arguments = Arguments {
            b,
            base: assembly.address(offset_of!(Assembly, arguments)),
        };
        let indexed = b.ine(assembly.word(offset_of!(Assembly, index_bytes)), 0);
        let first_instance = b.select(indexed, 16, 12);
        Self {
            count: arguments.word(0),
            instances: arguments.word(4),
            first: arguments.word(8),
            vertex_offset: b.select(indexed, arguments.word(12), 0),
            first_instance: crate::lower::roots::constants(b, arguments.base, first_instance, 1)[0],
            corners: assembly.word(offset_of!(Assembly, corners)),
            indexed,
            assembly,
            b,
        }
    }

    /// The primitives in a run of so many vertices.
    pub fn primitives(&self, vertices: Value) -> Value {
        let b = self.b;
        let more = b.udiv(
            b.isub(vertices, self.corners),
            self.assembly.word(offset_of!(Assembly, step)),
        );
        b.select(b.ult(vertices, self.corners), 0, b.iadd(more, 1))
    }

    /// The place in its run of a primitive's corner.
    pub fn place(&self, primitive: Value, corner: Value) -> Value {
        let b = self.b;
        let shift = b.imad(b.iand(primitive, 1), 16, b.imul(corner, 4));
        let distance = b.iand(
            b.ushr(self.assembly.word(offset_of!(Assembly, order)), shift),
            0xf,
        );
        let place = b.imad(
            primitive,
            self.assembly.word(offset_of!(Assembly, step)),
            distance,
        );
        b.select(b.ieq(distance, HUB), 0, place)
    }

    /// The index that restarts a strip: all ones.
    pub fn restart_index(&self) -> Value {
        let b = self.b;
        b.ushr(
            !0u32,
            b.imad(
                self.assembly.word(offset_of!(Assembly, index_bytes)),
                -8,
                32,
            ),
        )
    }

    /// The vertex at a place in the draw, before the vertex offset.
    pub fn index(&self, place: Value) -> Value {
        let b = self.b;
        let element = b.iadd(self.first, place);
        let index = b.variable(b.select(self.indexed, 0, element));
        b.if_then(
            b.ult(
                element,
                self.assembly.word(offset_of!(Assembly, index_count)),
            ),
            || {
                let indices = self.assembly.address(offset_of!(Assembly, indices));
                let index_bytes = self.assembly.word(offset_of!(Assembly, index_bytes));
                let byte = b.imad(element, index_bytes, b.iand(indices.low, 3));
                let aligned = b.wide(b.iand(indices.low, !3u32), indices.high);
                let word =
                    b.load_global(Access::words(1).read_only(), aligned, b.iand(byte, !3u32))[0];
                b.set(
                    index,
                    b.iand(b.ushr(word, b.imul(byte, 8)), self.restart_index()),
                );
            },
        );
        b.get(index)
    }
}

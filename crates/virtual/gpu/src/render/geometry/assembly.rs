//! Turns a draw's indices into primitives and the list of vertices that they need.

use std::ops::Range;

use russet_memory::{AccessError, AddressSpace};
use russet_streams::g13::vdm::Primitive as Topology;
use zerocopy::IntoBytes;

use crate::render::draw::IndexBuffer;

const CACHE_ENTRIES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Point,
    Line,
    Triangle,
}

/// How a topology steps through a run of vertices. An element is a primitive, or a quad.
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    pub kind: Kind,
    /// Vertices from one element to the next.
    stride: u32,
    /// Vertices that one element reaches over.
    reach: u32,
    /// Whether each element gives two triangles.
    quads: bool,
    /// The corners of even and odd primitives, counted from the element's first vertex.
    corners: [[u32; 3]; 2],
    /// The first corner is always the run's first vertex.
    fans: bool,
    /// One more element joins the last vertex to the first.
    closes: bool,
}

impl Pattern {
    pub fn new(topology: Topology, flat_vertex: u8) -> Option<Self> {
        let by_flat_vertex = |first, last| if flat_vertex == 0 { first } else { last };
        let (kind, stride, reach, corners) = match topology {
            Topology::Points => (Kind::Point, 1, 1, [[0; 3]; 2]),
            Topology::Lines => (Kind::Line, 2, 2, [[0, 1, 1]; 2]),
            Topology::LineStrip | Topology::LineLoop => (Kind::Line, 1, 2, [[0, 1, 1]; 2]),
            Topology::Triangles => (Kind::Triangle, 3, 3, [[0, 1, 2]; 2]),
            Topology::TriangleFan => (Kind::Triangle, 1, 3, [[0, 1, 2]; 2]),
            Topology::TriangleStrip => (
                Kind::Triangle,
                1,
                3,
                by_flat_vertex([[0, 1, 2], [0, 2, 1]], [[0, 1, 2], [1, 0, 2]]),
            ),
            Topology::Quads => (
                Kind::Triangle,
                4,
                4,
                by_flat_vertex([[0, 1, 2], [0, 2, 3]], [[0, 1, 3], [1, 2, 3]]),
            ),
            Topology::QuadStrip => (
                Kind::Triangle,
                2,
                4,
                by_flat_vertex([[0, 1, 3], [0, 3, 2]], [[0, 1, 3], [2, 0, 3]]),
            ),
            Topology::Reserved(_) => return None,
        };
        Some(Self {
            kind,
            stride,
            reach,
            corners,
            quads: reach == 4,
            fans: topology == Topology::TriangleFan,
            closes: topology == Topology::LineLoop,
        })
    }

    /// How many elements a run of so many vertices makes.
    pub fn elements(&self, vertices: u32) -> u32 {
        vertices
            .checked_sub(self.reach)
            .map_or(0, |spare| spare / self.stride + 1 + u32::from(self.closes))
    }

    fn is_triangle_list(&self) -> bool {
        self.stride == 3
    }
}

/// Where a draw's vertex numbers come from.
#[derive(Clone, Copy, Debug)]
pub struct VertexSource {
    pub indices: Option<IndexBuffer>,
    pub first_index: u32,
    /// Added to every index.
    pub start: u32,
}

impl VertexSource {
    /// Replaces `into` with the indices at these positions of the draw, without `start`.
    pub fn read(
        &self,
        memory: &AddressSpace,
        positions: Range<u32>,
        into: &mut Vec<u32>,
    ) -> Result<(), AccessError> {
        into.clear();
        let Some(buffer) = self.indices else {
            into.extend(positions);
            return Ok(());
        };
        let size = usize::from(buffer.index_bytes);
        let offset_bytes = (u64::from(self.first_index) + u64::from(positions.start)) * size as u64;
        let present = (buffer.size_bytes.saturating_sub(offset_bytes) / size as u64)
            .min(positions.len() as u64) as usize;
        into.resize(positions.len(), 0);
        memory.read_bytes(
            buffer.address + offset_bytes,
            &mut into.as_mut_bytes()[..present * size],
        )?;
        if size < 4 {
            // Widens in place, from the end so that nothing unread is overwritten.
            let per_word = 4 / size;
            for index in (0..present).rev() {
                let shift = index % per_word * size * 8;
                into[index] = into[index >> per_word.ilog2()] >> shift & buffer.index_mask();
            }
        }
        Ok(())
    }
}

/// Consecutive elements of one run of one instance. Restart indices divide a draw into runs.
#[derive(Clone, Debug)]
pub struct Segment {
    pub instance: u32,
    /// Positions within the draw.
    pub run: Range<u32>,
    pub elements: Range<u32>,
    /// The primitive ID of the run's first element.
    pub first_id: u32,
}

/// A primitive's vertices, as places in [`Assembled::vertex_ids`]. Points and lines repeat the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assembly {
    pub vertices: [u16; 3],
    pub id: u32,
}

/// The vertices to shade and the primitives made of them.
pub struct Assembled {
    pub vertex_ids: Vec<u32>,
    pub instance_ids: Vec<u32>,
    pub primitives: Vec<Assembly>,
    window: Vec<u32>,
    /// The latest place of a vertex, by the low bits of its ID. Entries are checked, never cleared.
    places: Box<[u16; CACHE_ENTRIES]>,
}

impl Default for Assembled {
    fn default() -> Self {
        Self {
            vertex_ids: Vec::new(),
            instance_ids: Vec::new(),
            primitives: Vec::new(),
            window: Vec::new(),
            places: Box::new([0; CACHE_ENTRIES]),
        }
    }
}

impl Assembled {
    pub fn clear(&mut self) {
        self.vertex_ids.clear();
        self.instance_ids.clear();
        self.primitives.clear();
    }

    pub fn add(
        &mut self,
        memory: &AddressSpace,
        pattern: &Pattern,
        source: &VertexSource,
        segment: &Segment,
    ) -> Result<(), AccessError> {
        let Segment { run, elements, .. } = segment;
        let first_place = self.vertex_ids.len();
        let low = elements.start * pattern.stride;
        let high = ((elements.end - 1) * pattern.stride)
            .saturating_add(pattern.reach)
            .min(run.end - run.start);
        let id_of = |element: u32| segment.first_id.wrapping_add(element);

        if source.indices.is_none() && pattern.is_triangle_list() {
            self.vertex_ids
                .extend((low..high).map(|position| position.wrapping_add(source.start)));
            self.primitives.extend(elements.clone().map(|element| {
                let place = first_place as u16 + 3 * (element - elements.start) as u16;
                Assembly {
                    vertices: [place, place + 1, place + 2],
                    id: id_of(element),
                }
            }));
        } else {
            let mut pivot = 0;
            if pattern.fans || pattern.closes {
                source.read(memory, run.start..run.start + 1, &mut self.window)?;
                pivot = self.window[0];
            }
            source.read(memory, run.start + low..run.start + high, &mut self.window)?;
            self.window.push(pivot);
            for element in elements.clone() {
                let window_start = ((element - elements.start) * pattern.stride) as usize;
                let parities = if pattern.quads {
                    0..2
                } else {
                    element as usize % 2..element as usize % 2 + 1
                };
                for corners in &pattern.corners[parities] {
                    let mut vertices = [0; 3];
                    for (corner, vertex) in vertices.iter_mut().enumerate() {
                        let index = if pattern.fans && corner == 0 {
                            pivot
                        } else {
                            self.window[window_start + corners[corner] as usize]
                        };
                        *vertex = self.place(index.wrapping_add(source.start), first_place);
                    }
                    self.primitives.push(Assembly {
                        vertices,
                        id: id_of(element),
                    });
                }
            }
        }
        self.instance_ids
            .resize(self.vertex_ids.len(), segment.instance);
        Ok(())
    }

    /// Reuses the vertex if it was lately listed at `first_place` or later.
    #[inline(always)]
    fn place(&mut self, vertex_id: u32, first_place: usize) -> u16 {
        let place = &mut self.places[vertex_id as usize % CACHE_ENTRIES];
        if usize::from(*place) < first_place
            || self.vertex_ids.get(usize::from(*place)) != Some(&vertex_id)
        {
            *place = self.vertex_ids.len() as u16;
            self.vertex_ids.push(vertex_id);
        }
        *place
    }
}

#[cfg(test)]
mod tests {
    use russet_memory::GpuVa;

    use super::*;

    const DIRECT: VertexSource = VertexSource {
        indices: None,
        first_index: 0,
        start: 0,
    };

    /// Assembles one element at a time, so that every seam between segments is crossed.
    fn assemble(
        memory: &AddressSpace,
        source: VertexSource,
        topology: Topology,
        flat_vertex: u8,
        count: u32,
    ) -> Vec<[u32; 3]> {
        let pattern = Pattern::new(topology, flat_vertex).unwrap();
        let mut assembled = Assembled::default();
        for element in 0..pattern.elements(count) {
            let segment = Segment {
                instance: 0,
                run: 0..count,
                elements: element..element + 1,
                first_id: 0,
            };
            assembled.add(memory, &pattern, &source, &segment).unwrap();
        }
        let ids = |primitive: &Assembly| {
            primitive
                .vertices
                .map(|place| assembled.vertex_ids[usize::from(place)])
        };
        assembled.primitives.iter().map(ids).collect()
    }

    #[test]
    fn topologies_keep_their_winding_and_flat_vertex() {
        let check = |topology, flat, count| {
            assemble(&AddressSpace::default(), DIRECT, topology, flat, count)
        };
        assert_eq!(check(Topology::Triangles, 0, 8), [[0, 1, 2], [3, 4, 5]]);
        assert_eq!(check(Topology::TriangleStrip, 0, 4), [[0, 1, 2], [1, 3, 2]]);
        assert_eq!(check(Topology::TriangleStrip, 2, 4), [[0, 1, 2], [2, 1, 3]]);
        assert_eq!(
            check(Topology::TriangleFan, 1, 5),
            [[0, 1, 2], [0, 2, 3], [0, 3, 4]]
        );
        assert_eq!(
            check(Topology::LineLoop, 2, 3),
            [[0, 1, 1], [1, 2, 2], [2, 0, 0]]
        );
        assert_eq!(
            check(Topology::QuadStrip, 2, 7),
            [[0, 1, 3], [2, 0, 3], [2, 3, 5], [4, 2, 5]]
        );
        assert!(check(Topology::LineLoop, 2, 1).is_empty());
    }

    #[test]
    fn narrow_indices_widen_and_read_as_zero_past_the_end() {
        let mut memory = AddressSpace::default();
        memory
            .map_bytes(GpuVa(0), &[9, 1, 2, 3, 4, 5, 6, 7])
            .unwrap();
        let source = |index_bytes| {
            let indices = IndexBuffer {
                address: GpuVa(0),
                size_bytes: 6,
                index_bytes,
                restart: None,
            };
            VertexSource {
                indices: Some(indices),
                first_index: 1,
                start: 10,
            }
        };
        assert_eq!(
            assemble(&memory, source(1), Topology::Triangles, 0, 6),
            [[11, 12, 13], [14, 15, 10]]
        );
        assert_eq!(
            assemble(&memory, source(2), Topology::Triangles, 0, 3),
            [[0x302 + 10, 0x504 + 10, 10]]
        );
    }
}

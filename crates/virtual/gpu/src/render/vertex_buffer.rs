//! The tiled vertex buffer: the primitives that wait to be rendered, and the tiles' lists of them.
//!
//! Invariant: a tile lists its primitives in submission order, and the buffer fills at the same
//! primitive, for any number of threads.

use std::ops::Range;
use std::sync::Arc;

use super::ActiveDraw;
use super::primitive::{Batch, Primitive};

/// The buffer grows to this size, unless its size is fixed.
const MOST_BYTES: usize = 64 << 20;
/// A batch keeps its draw alive, which takes the host some 4 KiB that the buffer does not count.
const MOST_BATCHES: usize = MOST_BYTES / (4 << 10);
const _: () = assert!(MOST_BATCHES <= u16::MAX as usize);

/// Part of a batch. The rest did not fit, or was rendered before.
pub struct Stored {
    pub draw: Arc<ActiveDraw>,
    pub batch: Batch,
    pub primitives: Range<usize>,
}

/// A place in a tile's list.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Entry {
    pub stored: u16,
    pub primitive: u16,
}

/// The memory that a kernel has given the buffer.
#[derive(Clone, Copy)]
pub struct VertexMemory<'a> {
    pub size_bytes: u64,
    /// Asks for more, and gives the size afterwards. A pass that is refused does not ask again.
    pub grow: &'a (dyn Fn() -> u64 + Sync),
}

pub struct VertexBuffer<'a> {
    pub stored: Vec<Stored>,
    pub used_bytes: usize,
    capacity_bytes: usize,
    memory: Option<VertexMemory<'a>>,
}

impl<'a> VertexBuffer<'a> {
    pub fn new(fixed_bytes: Option<u64>, memory: Option<VertexMemory<'a>>) -> Self {
        let capacity_bytes =
            fixed_bytes.map_or(MOST_BYTES, |bytes| bytes.min(u32::MAX.into()) as usize);
        Self {
            stored: Vec::new(),
            used_bytes: 0,
            capacity_bytes,
            memory,
        }
    }

    fn make_room(&mut self, bytes: usize) -> bool {
        let needed_bytes = self.used_bytes + bytes;
        while let Some(memory) = &mut self.memory
            && (memory.size_bytes as usize) < needed_bytes.min(self.capacity_bytes)
        {
            let before = std::mem::replace(&mut memory.size_bytes, (memory.grow)());
            if memory.size_bytes <= before {
                self.capacity_bytes = memory.size_bytes as usize;
            }
        }
        needed_bytes <= self.capacity_bytes
    }

    /// Stores as much of the batch from primitive `first` on as fits. If that fills the buffer,
    /// gives the primitive to go on from. An empty buffer takes one primitive of any size.
    pub fn store(&mut self, draw: Arc<ActiveDraw>, batch: Batch, first: usize) -> Option<usize> {
        let count = batch.primitives.len();
        let shared_bytes = size_of_val(&batch.attributes[..]) + size_of_val(&batch.bases[..]);
        let bytes_each = size_of::<Primitive>() + shared_bytes.div_ceil(count);
        let whole_bytes = count * bytes_each + batch.tile_entries * size_of::<Entry>();
        let mut end = first;
        if first == 0 && self.make_room(whole_bytes) {
            self.used_bytes += whole_bytes;
            end = count;
        }
        while let Some(primitive) = batch.primitives.get(end) {
            let bytes = bytes_each + primitive.bounds.tiles().area() * size_of::<Entry>();
            if !self.make_room(bytes) && self.used_bytes > 0 {
                break;
            }
            self.used_bytes += bytes;
            end += 1;
        }
        self.stored.push(Stored {
            draw,
            batch,
            primitives: first..end,
        });
        (end < count || self.stored.len() == MOST_BATCHES).then_some(end)
    }

    pub fn drain(&mut self) -> impl DoubleEndedIterator<Item = Stored> {
        self.used_bytes = 0;
        self.stored.drain(..)
    }
}

/// The lists of the tiles of some consecutive layers, end to end.
#[derive(Default)]
pub struct TileLists {
    /// List n runs from element n to element n + 1.
    starts: Vec<u32>,
    entries: Vec<Entry>,
}

impl TileLists {
    /// Tiles are numbered along rows, then down, then through the layers.
    pub fn sort(&mut self, stored: &[Stored], size_tiles: [usize; 2], layers: Range<u16>) {
        self.starts.clear();
        self.starts
            .resize(size_tiles[0] * size_tiles[1] * layers.len() + 2, 0);
        for_each_entry(stored, size_tiles, &layers, |tile, _| {
            self.starts[tile + 2] += 1
        });
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.entries.resize(total as usize, Entry::default());
        for_each_entry(stored, size_tiles, &layers, |tile, entry| {
            let next = &mut self.starts[tile + 1];
            self.entries[*next as usize] = entry;
            *next += 1;
        });
    }

    pub fn of_tile(&self, tile: usize) -> &[Entry] {
        &self.entries[self.starts[tile] as usize..self.starts[tile + 1] as usize]
    }
}

#[inline(always)]
fn for_each_entry(
    stored: &[Stored],
    [columns, rows]: [usize; 2],
    layers: &Range<u16>,
    mut visit: impl FnMut(usize, Entry),
) {
    for (
        Stored {
            batch, primitives, ..
        },
        stored,
    ) in stored.iter().zip(0..=u16::MAX)
    {
        for (&(tiles, layer), index) in batch.footprints[primitives.clone()]
            .iter()
            .zip(primitives.clone())
        {
            if !layers.contains(&layer) {
                continue;
            }
            for y in tiles.start[1]..tiles.end[1] {
                let row = (usize::from(layer - layers.start) * rows + usize::from(y)) * columns;
                for x in tiles.start[0]..tiles.end[0] {
                    visit(
                        row + usize::from(x),
                        Entry {
                            stored,
                            primitive: index as u16,
                        },
                    );
                }
            }
        }
    }
}

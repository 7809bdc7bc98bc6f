//! What a shader asks of the texture unit and the pixel back end.
//!
//! `V` is how an operand is held: a [`crate::Value`] in a program, a [`crate::Operand`] in a host.

/// Where a texture, image or sampler descriptor is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Descriptor<V> {
    /// An index into the tables bound with the shader.
    Bound(V),
    /// An index into the command's sampler heap.
    SamplerHeap(V),
    /// In memory, at a 64-bit base (low word first) plus a byte offset.
    Memory { base: [V; 2], offset_bytes: V },
}

/// Which of a shader's tables holds a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptorKind {
    Texture,
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureAction {
    /// Filters at float coordinates.
    Sample,
    /// Reads one texel at integer coordinates.
    Fetch,
    /// Reads this component of the four texels that bilinear filtering would use.
    Gather(u8),
    /// Gives the clamped and the unclamped level of detail as floats.
    QueryLod,
}

/// How the instruction reads its coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coordinates {
    D1,
    D2,
    D3,
    /// A direction; the texture unit picks the face.
    CubeDirection,
    /// Coordinates within a face; the third coordinate is the face's number, as an integer.
    CubeFace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lod<V> {
    /// From the differences within each quad.
    Implicit,
    /// As `Implicit`, plus a float.
    Bias(V),
    /// A float, or an integer level for a fetch.
    Explicit(V),
    /// Float derivatives of each coordinate.
    Gradient { dx: [V; 3], dy: [V; 3] },
}

/// Gives four words a lane: floats, or integers for an integer format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextureRead<V> {
    pub action: TextureAction,
    pub kind: Coordinates,
    pub texture: Descriptor<V>,
    pub sampler: Option<Descriptor<V>>,
    /// Those that `kind` does not use are zero.
    pub coordinates: [V; 3],
    /// An integer; for a cube array, the number of the cube.
    pub layer: Option<V>,
    pub sample: Option<V>,
    pub lod: Lod<V>,
    /// A float.
    pub min_lod: Option<V>,
    /// The float to compare depth with.
    pub reference: Option<V>,
    /// Signed texel offsets of four bits each, x in the lowest.
    pub offsets: Option<V>,
    /// Bit n is set if the program reads result n.
    pub components: u8,
    /// Gives 16-bit results: halves, or the low bits for an integer format.
    pub narrow: bool,
}

/// Writes one texel through a PBE descriptor. All coordinates are integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageStore<V> {
    pub image: Descriptor<V>,
    pub kind: Coordinates,
    pub coordinates: [V; 3],
    pub layer: Option<V>,
    pub sample: Option<V>,
    pub level: Option<V>,
    /// Floats, or integers for an integer format.
    pub data: [V; 4],
    /// The data has 16 bits: halves, or integers of the format's signedness.
    pub narrow: bool,
}

/// How a pixel is held in tile memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TileFormat {
    Bits8,
    Bits16,
    Bits32,
    Float16,
    Unorm8,
    Snorm8,
    Unorm16,
    Snorm16,
    Rgb10A2,
    Srgba8,
    Rg11B10Float,
    Rgb9E5,
    /// The image's own channels: 8-bit normalised ones, or a packed word.
    AsInImage,
}

/// Writes the whole tile through a PBE descriptor, once for the group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlockStore<V> {
    pub image: Descriptor<V>,
    /// Where the pixel starts within each sample of tile memory.
    pub offset_bytes: V,
    pub format: TileFormat,
    /// The tile's position in pixels, if the instruction gives one.
    pub origin: Option<[V; 2]>,
    /// The layer, if the instruction gives one.
    pub layer: Option<V>,
    pub multisampled: bool,
}

impl<V: Copy> Descriptor<V> {
    #[inline(always)]
    pub fn map<W>(&self, f: &mut impl FnMut(V) -> W) -> Descriptor<W> {
        match *self {
            Self::Bound(index) => Descriptor::Bound(f(index)),
            Self::SamplerHeap(index) => Descriptor::SamplerHeap(f(index)),
            Self::Memory {
                base: [low, high],
                offset_bytes,
            } => Descriptor::Memory {
                base: [f(low), f(high)],
                offset_bytes: f(offset_bytes),
            },
        }
    }
}

impl<V: Copy> TextureRead<V> {
    #[inline(always)]
    pub fn map<W>(&self, f: &mut impl FnMut(V) -> W) -> TextureRead<W> {
        let [x, y, z] = self.coordinates;
        TextureRead {
            action: self.action,
            kind: self.kind,
            texture: self.texture.map(f),
            // Spelt out, since going through a closure copies the descriptor and stalls on its stores.
            sampler: match self.sampler {
                None => None,
                Some(Descriptor::Bound(index)) => Some(Descriptor::Bound(f(index))),
                Some(Descriptor::SamplerHeap(index)) => Some(Descriptor::SamplerHeap(f(index))),
                Some(Descriptor::Memory {
                    base: [low, high],
                    offset_bytes,
                }) => Some(Descriptor::Memory {
                    base: [f(low), f(high)],
                    offset_bytes: f(offset_bytes),
                }),
            },
            coordinates: [f(x), f(y), f(z)],
            layer: self.layer.map(&mut *f),
            sample: self.sample.map(&mut *f),
            lod: match self.lod {
                Lod::Implicit => Lod::Implicit,
                Lod::Bias(bias) => Lod::Bias(f(bias)),
                Lod::Explicit(lod) => Lod::Explicit(f(lod)),
                Lod::Gradient { dx, dy } => Lod::Gradient {
                    dx: dx.map(&mut *f),
                    dy: dy.map(&mut *f),
                },
            },
            min_lod: self.min_lod.map(&mut *f),
            reference: self.reference.map(&mut *f),
            offsets: self.offsets.map(&mut *f),
            components: self.components,
            narrow: self.narrow,
        }
    }
}

impl<V: Copy> ImageStore<V> {
    pub fn map<W>(&self, f: &mut impl FnMut(V) -> W) -> ImageStore<W> {
        ImageStore {
            image: self.image.map(f),
            kind: self.kind,
            coordinates: self.coordinates.map(&mut *f),
            layer: self.layer.map(&mut *f),
            sample: self.sample.map(&mut *f),
            level: self.level.map(&mut *f),
            data: self.data.map(&mut *f),
            narrow: self.narrow,
        }
    }
}

impl<V: Copy> BlockStore<V> {
    pub fn map<W>(&self, f: &mut impl FnMut(V) -> W) -> BlockStore<W> {
        BlockStore {
            image: self.image.map(f),
            offset_bytes: f(self.offset_bytes),
            format: self.format,
            origin: self.origin.map(|origin| origin.map(&mut *f)),
            layer: self.layer.map(&mut *f),
            multisampled: self.multisampled,
        }
    }
}

//! Operations that touch memory, other quads or the rest of the GPU. Each runs under a mask.

use crate::{BlockStore, Cause, DescriptorKind, ImageStore, LaneMask, Lanes, TextureRead};

/// The most words that one effect produces.
pub const MAX_RESULTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Device,
    /// The memory that a workgroup shares.
    Threadgroup,
    /// Each lane's own frame.
    Private,
}

/// `base + (index << shift) + displacement_bytes`, in 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address<V> {
    pub space: Space,
    /// Low word first.
    pub base: [V; 2],
    pub index: V,
    pub index_is_signed: bool,
    pub shift: u8,
    pub displacement_bytes: i32,
}

/// The size of each element of a load or store. Loads extend with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Byte = 1,
    Half = 2,
    Word = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Add,
    Sub,
    And,
    Or,
    Xor,
    MinS,
    MaxS,
    MinU,
    MaxU,
    FAdd,
    Exchange,
    CompareExchange,
}

/// A word within a sample of tile memory. Shaders convert formats themselves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TileAccess<V> {
    /// Counted in 32-bit words from the start of the sample.
    pub word: u8,
    /// A mask. A load reads the lowest sample in it; a store writes those that are also covered.
    pub samples: V,
    /// The pixel's x and y, if it is not the lane's own.
    pub pixel: Option<[V; 2]>,
}

/// The name of a word of a lane's state, such as `r5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    pub file: char,
    pub number: u16,
}

impl std::fmt::Display for Register {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.file, self.number)
    }
}

/// Computes up to [`MAX_RESULTS`] words from up to eight, for the whole group.
pub type GroupFunction = fn(mask: LaneMask, arguments: &[Lanes], results: &mut [Lanes]);

#[derive(Clone, Debug)]
pub enum Effect<V> {
    /// Gives `count` consecutive elements, at most four.
    Load {
        address: Address<V>,
        element: Element,
        count: u8,
    },
    /// Writes the elements that are given, each at its own place; higher lanes win.
    Store {
        address: Address<V>,
        element: Element,
        data: [Option<V>; 4],
    },
    /// Gives the old word. `comparand` is for `CompareExchange` alone.
    Atomic {
        address: Address<V>,
        op: AtomicOp,
        data: V,
        comparand: Option<V>,
    },
    /// Sets one or two 16-bit uniform registers from the lowest lane of the mask.
    StoreUniform {
        half_index: V,
        element: Element,
        data: V,
    },
    /// Sets an entry of the shader's tables to the descriptor at the lowest lane's address.
    BindDescriptor {
        kind: DescriptorKind,
        index: u8,
        address: [V; 2],
    },
    /// Sets a word of the vertex's outputs.
    StoreOutput {
        index: V,
        data: V,
    },
    /// Gives A, B and C of a coefficient register that is chosen at run time.
    Coefficients {
        index: V,
    },
    Texture(Box<TextureRead<V>>),
    ImageStore(Box<ImageStore<V>>),
    BlockStore(Box<BlockStore<V>>),
    /// Gives one word.
    TileLoad(TileAccess<V>),
    /// Writes the bits of `data` that are set in `bits`.
    TileStore {
        access: TileAccess<V>,
        data: V,
        bits: u32,
    },
    /// Kills the samples of `target` that are not in `live`, and tests those that are.
    Coverage {
        target: V,
        live: V,
    },
    /// Tests `samples` with the shader's own depth (a float) or stencil reference.
    DepthStencil {
        samples: V,
        depth: Option<V>,
        stencil: Option<V>,
    },
    /// Applies a function in each lane: the way to write a rare operation. Gives one word.
    Map {
        function: fn([u32; 3]) -> u32,
        arguments: [V; 3],
    },
    /// Applies a function across lanes: shuffles, ballots, reductions, matrices. Arguments read
    /// as zero in lanes that hold no thread.
    Group {
        function: GroupFunction,
        arguments: Box<[V]>,
        results: u8,
    },
    /// Stops the program if the mask holds any lane.
    Fault(Cause),
    /// Tells the host if the mask holds any lane.
    Warning(Cause),
    /// A mistake that silicon would not report: a fault, or a warning when running leniently.
    Hazard(Cause),
    /// In a traced program, starts each instruction.
    TraceStep,
    /// In a traced program, follows each write.
    TraceWrite {
        register: Register,
        value: V,
    },
}

impl<V: Copy> Address<V> {
    #[inline(always)]
    pub fn map<W>(&self, f: &mut impl FnMut(V) -> W) -> Address<W> {
        let Self {
            space,
            base: [low, high],
            index,
            index_is_signed,
            shift,
            displacement_bytes,
        } = *self;
        Address {
            space,
            base: [f(low), f(high)],
            index: f(index),
            index_is_signed,
            shift,
            displacement_bytes,
        }
    }
}

impl<V: Copy> TileAccess<V> {
    #[inline(always)]
    pub fn map<W>(&self, f: &mut impl FnMut(V) -> W) -> TileAccess<W> {
        TileAccess {
            word: self.word,
            samples: f(self.samples),
            pixel: self.pixel.map(|[x, y]| [f(x), f(y)]),
        }
    }
}

impl<V: Copy> Effect<V> {
    pub fn result_count(&self) -> usize {
        match self {
            Self::Load { count, .. } | Self::Group { results: count, .. } => {
                usize::from(*count).min(MAX_RESULTS)
            }
            Self::Atomic { .. } | Self::TileLoad(_) | Self::Map { .. } => 1,
            Self::Coefficients { .. } => 3,
            Self::Texture(_) => 4,
            _ => 0,
        }
    }

    /// Whether the effect can be dropped when nothing reads its results. Loads and texture reads
    /// stay, since a bad address must be reported.
    pub fn is_removable(&self) -> bool {
        matches!(
            self,
            Self::Coefficients { .. } | Self::TileLoad(_) | Self::Map { .. } | Self::Group { .. }
        )
    }

    pub fn map<W>(&self, f: &mut impl FnMut(V) -> W) -> Effect<W> {
        match *self {
            Self::Load {
                address,
                element,
                count,
            } => Effect::Load {
                address: address.map(f),
                element,
                count,
            },
            Self::Store {
                address,
                element,
                data,
            } => Effect::Store {
                address: address.map(f),
                element,
                data: data.map(|data| data.map(&mut *f)),
            },
            Self::Atomic {
                address,
                op,
                data,
                comparand,
            } => Effect::Atomic {
                address: address.map(f),
                op,
                data: f(data),
                comparand: comparand.map(f),
            },
            Self::StoreUniform {
                half_index,
                element,
                data,
            } => Effect::StoreUniform {
                half_index: f(half_index),
                element,
                data: f(data),
            },
            Self::StoreOutput { index, data } => Effect::StoreOutput {
                index: f(index),
                data: f(data),
            },
            Self::Coefficients { index } => Effect::Coefficients { index: f(index) },
            Self::Texture(ref read) => Effect::Texture(Box::new(read.map(f))),
            Self::ImageStore(ref store) => Effect::ImageStore(Box::new(store.map(f))),
            Self::BlockStore(ref store) => Effect::BlockStore(Box::new(store.map(f))),
            Self::TileLoad(access) => Effect::TileLoad(access.map(f)),
            Self::TileStore { access, data, bits } => Effect::TileStore {
                access: access.map(f),
                data: f(data),
                bits,
            },
            Self::BindDescriptor {
                kind,
                index,
                address,
            } => Effect::BindDescriptor {
                kind,
                index,
                address: address.map(f),
            },
            Self::Coverage { target, live } => Effect::Coverage {
                target: f(target),
                live: f(live),
            },
            Self::DepthStencil {
                samples,
                depth,
                stencil,
            } => Effect::DepthStencil {
                samples: f(samples),
                depth: depth.map(&mut *f),
                stencil: stencil.map(f),
            },
            Self::Map {
                function,
                arguments,
            } => Effect::Map {
                function,
                arguments: arguments.map(f),
            },
            Self::Group {
                function,
                ref arguments,
                results,
            } => Effect::Group {
                function,
                arguments: arguments.iter().copied().map(f).collect(),
                results,
            },
            Self::Fault(ref cause) => Effect::Fault(cause.clone()),
            Self::Warning(ref cause) => Effect::Warning(cause.clone()),
            Self::Hazard(ref cause) => Effect::Hazard(cause.clone()),
            Self::TraceStep => Effect::TraceStep,
            Self::TraceWrite { register, value } => Effect::TraceWrite {
                register,
                value: f(value),
            },
        }
    }
}

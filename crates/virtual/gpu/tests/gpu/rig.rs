//! The least driver that can fill an address space with a render pass.

use russet_gpu::{Chip, Config, Fault, Gpu, Statistics};
use russet_isa::apple9::Apple9;
use russet_layout::{
    Channels, Generation, NumberType, PbeDescriptor, PixelFormat, Surface, Swizzle,
};
use russet_memory::{AddressSpace, GpuVa};
use russet_streams::apple9::launch::{Launch, Memory, RECORD_PROGRAM_OFFSET, ROOT_WORDS, Template};
use russet_streams::apple9::ppp::{
    DRAW_UPDATES, DrawState, FragmentShader, Update, encode_viewports, viewport_words,
};
use russet_streams::apple9::vdm::{Assembly, Block, Counts, IndexBuffer, IndexSize, Primitive};
use russet_streams::apple9::{CONTEXT_BASE, ContextOffset, USC_BASE, UscOffset};
use russet_streams::coefficients::{self, Binding, ShadeModel};
use russet_streams::pass::ZlsPixels;
use russet_streams::ppp::{
    CompareFunction, Face, Face2, OutputSelect, PassType, RegionClip, VaryingCounts, Viewport,
    VisibilityMode,
};
use russet_uapi::asahi::{BgEot, CmdRender, RENDER_PROCESS_EMPTY_TILES};
use zerocopy::{Immutable, IntoBytes};

use crate::shaders;

/// Neither is a multiple of the tile's size.
pub const WIDTH: usize = 100;
pub const HEIGHT: usize = 72;
pub const RESTART: u16 = u16::MAX;
const HEAP_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub struct Vertex {
    pub position: [f32; 4],
    pub value: f32,
    pub colour: u32,
    pub point_size: f32,
    pub clip_distance: f32,
}

/// A vertex at a position in pixels: the viewport changes nothing.
pub fn at(x: f32, y: f32) -> Vertex {
    Vertex {
        position: [x, y, 0.5, 1.0],
        value: 0.0,
        colour: 1,
        point_size: 1.0,
        clip_distance: 1.0,
    }
}

#[derive(Clone, Debug)]
pub struct Draw {
    pub primitive: Primitive,
    pub vertices: Vec<Vertex>,
    pub indices: Option<Vec<u16>>,
    pub instances: u32,
    pub fragment: &'static str,
    pub state: DrawState,
}

impl Draw {
    /// Counts its samples in the occlusion query, and has no depth test.
    pub fn new(
        primitive: Primitive,
        vertices: impl Into<Vec<Vertex>>,
        fragment: &'static str,
    ) -> Self {
        let face = Face::new()
            .with_line_width_minus_1(15)
            .with_depth_function(CompareFunction::Always)
            .with_disable_depth_write(true);
        let mut state = DrawState {
            varying_counts: VaryingCounts::new().with_smooth(1).with_flat(1),
            output_select: OutputSelect::new()
                .with_varyings(true)
                .with_point_size(true)
                .with_clip_distances(1),
            faces: [(face, Default::default()); 2],
            face_2: Face2::new()
                .with_depth_function(CompareFunction::Always)
                .with_disable_depth_write(true),
            ..DrawState::default()
        };
        state.cull.set_depth_clip(true);
        state.control.set_visibility_mode(VisibilityMode::Counting);
        state.control_2.set_pass_type(match fragment {
            shaders::BLEND => PassType::Translucent,
            shaders::PUNCH_THROUGH => PassType::PunchThrough,
            _ => PassType::Opaque,
        });
        Self {
            primitive,
            vertices: vertices.into(),
            indices: None,
            instances: 1,
            fragment,
            state,
        }
    }

    pub fn with_faces(mut self, change: impl Fn(Face) -> Face) -> Self {
        self.state
            .faces
            .iter_mut()
            .for_each(|(face, _)| *face = change(*face));
        self
    }

    pub fn with_depth_test(self, function: CompareFunction) -> Self {
        self.with_faces(|face| {
            face.with_depth_function(function)
                .with_disable_depth_write(false)
        })
    }
}

/// An address space with both of Apple9's windows, which are filled from the bottom.
pub struct Heaps {
    pub memory: AddressSpace,
    used_bytes: u32,
}

impl Heaps {
    pub fn new() -> Self {
        let mut memory = AddressSpace::default();
        for base in [USC_BASE, CONTEXT_BASE] {
            memory.map_bytes(GpuVa(base), &vec![0; HEAP_BYTES]).unwrap();
        }
        Self {
            memory,
            used_bytes: 0x1000,
        }
    }

    fn place(&mut self, base: u64, bytes: &[u8]) -> u32 {
        let offset = self.used_bytes;
        self.memory
            .write(GpuVa(base + u64::from(offset)), bytes)
            .unwrap();
        self.used_bytes += (bytes.len() as u32).next_multiple_of(256);
        offset
    }

    pub fn usc(&mut self, data: &(impl IntoBytes + Immutable + ?Sized)) -> UscOffset {
        UscOffset(self.place(USC_BASE, data.as_bytes()))
    }

    pub fn context(&mut self, words: &[u32]) -> ContextOffset {
        ContextOffset(self.place(CONTEXT_BASE, words.as_bytes()))
    }

    pub fn code(&mut self, source: &str) -> UscOffset {
        self.usc(&russet_isa::text::assemble::<Apple9>(source).unwrap()[..])
    }

    /// A launch whose texture table and data are at `data`, with `word` in uniform word 6.
    pub fn launch(&mut self, entry: UscOffset, data: u64, word: u32) -> UscOffset {
        let mut roots = [0; ROOT_WORDS];
        let address = [data as u32, (data >> 32) as u32];
        roots[..7].copy_from_slice(&[address[0], address[1], 0, 0, address[0], address[1], word]);
        let template = Template::new(&Launch {
            entry,
            preamble: None,
            export_words: 8,
            frame_bytes: 0,
        });
        let record = self.usc(&template.record(UscOffset(self.used_bytes), &roots, Memory::None));
        UscOffset(record.0 + RECORD_PROGRAM_OFFSET)
    }

    fn tile_program(&mut self, source: &str, data: u64, word: u32) -> BgEot {
        let entry = self.code(source);
        BgEot {
            usc: self.launch(entry, data, word).0,
            rsrc_spec: 0,
        }
    }

    fn draw(&mut self, draw: &Draw, stream: &mut Vec<u32>) {
        let mut emit = |block: Block| stream.extend_from_slice(&block.encode());
        let (vertex, fragment) = (self.code(&shaders::vertex()), self.code(draw.fragment));
        let vertices = self.usc(&draw.vertices[..]).address();
        emit(Block::VertexState {
            launch: self.launch(vertex, vertices, 0),
            output_words: 8,
            assembly: Assembly::new().with_flat_vertex(2),
        });

        let bind = |slot, model| {
            Binding::new()
                .with_first_slot(slot)
                .with_first_register(slot)
                .with_shade_model(model)
                .into_bits()
        };
        let header = coefficients::Header::new()
            .with_slots_32(3)
            .with_registers(3)
            .into_bits();
        let table = [
            header,
            bind(0, ShadeModel::Linear),
            bind(1, ShadeModel::Perspective),
            bind(2, ShadeModel::FlatVertex2),
        ];
        let fragment_shader = FragmentShader {
            coefficients: self.usc(&table),
            coefficient_bindings: 3,
            launch: self.launch(fragment, 0, 0),
            resources: 1,
        };
        let state = self.context(
            &DrawState {
                fragment_shader,
                ..draw.state
            }
            .encode(),
        );
        let mut viewport = [0; viewport_words(1)];
        encode_viewports(
            RegionClip::new(),
            &[Viewport {
                scale_x: 1.0,
                scale_y: 1.0,
                scale_z: 1.0,
                ..Viewport::default()
            }],
            &mut viewport,
        );
        for update in DRAW_UPDATES {
            emit(match update {
                Update::State {
                    start_word,
                    size_words,
                } => Block::PppUpdate {
                    start: ContextOffset(state.0 + 4 * u32::from(start_word)),
                    size_words,
                },
                Update::Viewports => Block::PppUpdate {
                    start: self.context(&viewport),
                    size_words: viewport.len() as u8,
                },
            });
        }

        let count = draw.indices.as_ref().map_or(draw.vertices.len(), Vec::len) as u32;
        let indices = draw.indices.as_ref().map(|indices| IndexBuffer {
            start: self.usc(&indices[..]),
            last_word: count.div_ceil(2) - 1,
            size: IndexSize::U16,
            restart: true,
        });
        emit(Block::RestartIndex(RESTART.into()));
        emit(Block::Draw {
            primitive: draw.primitive,
            indices,
            counts: Counts::Direct {
                vertices: count,
                instances: draw.instances,
                start: 0,
            },
        });
    }
}

/// A pass that clears colour and stencil to 0 and depth to 1, and stores the colour.
pub struct Scene {
    pub heaps: Heaps,
    pub command: CmdRender,
    image: GpuVa,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub pixels: Vec<u32>,
    pub visible_samples: u64,
}

impl Picture {
    pub fn pixel(&self, x: usize, y: usize) -> u32 {
        self.pixels[y * WIDTH + x]
    }

    /// The pixels that are not black, along the rows.
    pub fn lit(&self) -> Vec<[usize; 2]> {
        (0..WIDTH * HEIGHT)
            .filter(|&index| self.pixels[index] != 0)
            .map(|index| [index % WIDTH, index / WIDTH])
            .collect()
    }
}

impl Scene {
    pub fn new(draws: &[Draw], samples: u8) -> Self {
        let mut heaps = Heaps::new();
        let mut stream = Vec::new();
        draws.iter().for_each(|draw| heaps.draw(draw, &mut stream));
        stream.extend_from_slice(&Block::Terminate.encode());

        let image = heaps.usc(&[u32::MAX; WIDTH * HEIGHT]).address();
        let format = PixelFormat::new(Channels::R8G8B8A8, NumberType::Unorm);
        let surface =
            Surface::linear_2d(image, format, WIDTH as u32, HEIGHT as u32, 4 * WIDTH as u32);
        let pbe = PbeDescriptor {
            surface,
            swizzle: Swizzle::IDENTITY,
            level: 0,
            last_level: 0,
        };
        let pbe = heaps.usc(&pbe.pack(Generation::Apple9).unwrap()).address();
        let tile_height = if samples == 4 { 16 } else { 32 };
        let store = heaps.tile_program(shaders::STORE, pbe, tile_height);
        let mut command = CmdRender {
            flags: RENDER_PROCESS_EMPTY_TILES,
            vdm_ctrl_stream_base: heaps.context(&stream).address(),
            isp_zls_pixels: ZlsPixels::new()
                .with_width_minus_1(WIDTH as u16 - 1)
                .with_height_minus_1(HEIGHT as u16 - 1)
                .into_bits(),
            isp_oclqry_base: heaps.usc(&0u64).address(),
            isp_bgobjdepth: 1f32.to_bits(),
            ppp_multisamplectl: if samples == 4 { 0xeaa2_6e26 } else { 0x88 },
            width_px: WIDTH as u16,
            height_px: HEIGHT as u16,
            layers: 1,
            utile_width_px: 32,
            utile_height_px: tile_height as u8,
            samples,
            sample_size_bytes: 8,
            bg: heaps.tile_program(shaders::CLEAR, 0, 0),
            partial_bg: heaps.tile_program(shaders::RELOAD, image, WIDTH as u32),
            eot: store,
            partial_eot: store,
            ..CmdRender::default()
        };
        for (buffer, base) in [
            (&mut command.depth, 1 << 24),
            (&mut command.stencil, 2 << 24),
        ] {
            heaps
                .memory
                .map_bytes(GpuVa(base), &vec![0; 1 << 18])
                .unwrap();
            buffer.base = base;
        }
        Self {
            heaps,
            command,
            image: GpuVa(image),
        }
    }

    pub fn render(&self, config: Config) -> Result<(Picture, Statistics), Fault> {
        let (gpu, memory, query) = (
            Gpu::new(config),
            &self.heaps.memory,
            GpuVa(self.command.isp_oclqry_base),
        );
        memory.write(query, &0u64).unwrap();
        memory
            .write(self.image, &[u32::MAX; WIDTH * HEIGHT])
            .unwrap();
        gpu.render(memory, GpuVa(USC_BASE), &self.command)?;
        assert_eq!(gpu.take_warnings(), []);
        let pixels: [u32; WIDTH * HEIGHT] = memory.read(self.image).unwrap();
        Ok((
            Picture {
                pixels: pixels.into(),
                visible_samples: memory.read(query).unwrap(),
            },
            gpu.take_statistics(),
        ))
    }
}

pub fn m4() -> Config {
    Config::new(Chip::M4)
}

pub fn picture(draws: &[Draw]) -> Picture {
    Scene::new(draws, 1).render(m4()).unwrap().0
}

/// A strip of two triangles.
pub fn rectangle(
    [left, top, right, bottom]: [f32; 4],
    z: f32,
    colour: u32,
    fragment: &'static str,
) -> Draw {
    let corner = |[x, y]: [f32; 2]| Vertex {
        position: [x, y, z, 1.0],
        colour,
        ..at(x, y)
    };
    Draw::new(
        Primitive::TriangleStrip,
        [[left, top], [right, top], [left, bottom], [right, bottom]].map(corner),
        fragment,
    )
}

pub const EVERYWHERE: [f32; 4] = [0.0, 0.0, WIDTH as f32, HEIGHT as f32];

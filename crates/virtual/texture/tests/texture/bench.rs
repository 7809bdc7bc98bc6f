//! A workbench: one image, its descriptors and a unit to use them.

use russet_lanes::*;
use russet_layout::*;
use russet_memory::{AddressSpace, GpuVa};
use russet_texture::{Bindings, Options, TextureUnit};

pub const IMAGE: GpuVa = GpuVa(1 << 32);
pub const METADATA: GpuVa = GpuVa(1 << 31);
pub const DESCRIPTOR: GpuVa = GpuVa(1 << 20);
pub const SAMPLER: GpuVa = GpuVa(DESCRIPTOR.0 + 64);
pub const BOUND: Descriptor<Operand> = Descriptor::Bound(Operand::Scalar(0));

pub fn config(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

/// SplitMix64, for data too large to shrink.
pub struct Noise(pub u64);

impl Noise {
    pub fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        self.word() % limit
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == 0
    }

    pub fn float(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.word() as f32 / u32::MAX as f32)
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize]
    }
}

pub struct Tables;

impl Bindings for Tables {
    fn image(&self, index: u32) -> Result<GpuVa, Cause> {
        Ok(DESCRIPTOR + 32 * u64::from(index))
    }

    fn sampler(&self, _: u32) -> Result<GpuVa, Cause> {
        Ok(SAMPLER)
    }

    fn heap_sampler(&self, _: u32) -> Result<GpuVa, Cause> {
        Err(Cause::WrongStage("a sampler heap"))
    }
}

pub struct Bench {
    pub space: AddressSpace,
    pub layout: ImageLayout,
    pub texture: TextureDescriptor,
}

pub fn format(name: &str) -> &'static VulkanFormat {
    VulkanFormat::ALL
        .iter()
        .find(|format| format.name == name)
        .unwrap()
}

impl Bench {
    pub fn new(format: &VulkanFormat, dimension: Dimension, shape: ImageShape) -> Self {
        let layout = ImageLayout::new(shape).unwrap();
        let mut space = AddressSpace::default();
        space
            .map_bytes(IMAGE, &vec![0; layout.size_bytes() as usize])
            .unwrap();
        space.map_bytes(METADATA, &[]).unwrap();
        space.map_bytes(DESCRIPTOR, &[]).unwrap();
        let surface = Surface::view(&layout, IMAGE.0, dimension, format.pixel, 0..shape.layers);
        let last_level = shape.level_count() - 1;
        Self {
            space,
            layout,
            texture: TextureDescriptor {
                surface,
                swizzle: format.swizzle,
                first_level: 0,
                last_level,
            },
        }
    }

    pub fn new_2d(name: &str, width_px: u32, height_px: u32, mipmapped: bool) -> Self {
        let format = format(name);
        Self::new(
            format,
            Dimension::D2,
            ImageShape {
                mipmapped,
                ..ImageShape::new_2d(format.pixel.channels, width_px, height_px)
            },
        )
    }

    /// Sets each element from its level and its x, y and layer.
    pub fn paint(&self, mut bits: impl FnMut(u32, [u32; 3]) -> u128) {
        let shape = self.layout.shape();
        for (level, layer) in (0..shape.level_count())
            .flat_map(|level| (0..shape.layers).map(move |layer| (level, layer)))
        {
            let [width, height] = shape.extent_el(level);
            for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
                let bytes = &bits(level, [x, y, layer]).to_le_bytes()
                    [..shape.channels.element_bytes() as usize];
                self.space
                    .write(
                        IMAGE + self.layout.element_offset_bytes(level, layer, x, y),
                        bytes,
                    )
                    .unwrap();
            }
        }
    }

    pub fn element(&self, [x, y, layer]: [u32; 3], sample: u32) -> u128 {
        let (mut bytes, size) = ([0; 16], self.layout.shape().channels.element_bytes());
        let at =
            IMAGE + self.layout.element_offset_bytes(0, layer, x, y) + u64::from(sample * size);
        self.space
            .read_bytes(at, &mut bytes[..size as usize])
            .unwrap();
        u128::from_le_bytes(bytes)
    }

    pub fn unit(&self, options: Options) -> TextureUnit<'_> {
        TextureUnit::new(&self.space, Generation::G13, options)
    }

    pub fn bind(&self, sampler: &SamplerDescriptor) {
        self.space
            .write(DESCRIPTOR, &self.texture.pack(Generation::G13).unwrap())
            .unwrap();
        self.space
            .write(SAMPLER, &sampler.pack(Generation::G13).unwrap())
            .unwrap();
    }

    pub fn bind_for_writing(&self) {
        let TextureDescriptor {
            surface,
            swizzle,
            last_level,
            ..
        } = self.texture;
        let pbe = PbeDescriptor {
            surface,
            swizzle: swizzle.inverse(),
            level: 0,
            last_level,
        };
        self.space
            .write(DESCRIPTOR, &pbe.pack(Generation::G13).unwrap())
            .unwrap();
    }

    /// Lane 0 of a read.
    pub fn read(&self, sampler: &SamplerDescriptor, read: &TextureRead<Operand>) -> [f32; 4] {
        self.bind(sampler);
        let mut texels = [Lanes::ZERO; 4];
        self.unit(Options::default())
            .read(&Tables, 1, read, &mut texels)
            .unwrap();
        texels.map(|lanes| f32::from_bits(lanes.0[0]))
    }
}

pub fn float(value: f32) -> Operand<'static> {
    Operand::Scalar(value.to_bits())
}

/// Samples a 2D texture at the first level.
pub fn sample_at(position: [f32; 3]) -> TextureRead<Operand<'static>> {
    TextureRead {
        action: TextureAction::Sample,
        kind: Coordinates::D2,
        texture: BOUND,
        sampler: Some(BOUND),
        coordinates: position.map(float),
        layer: None,
        sample: None,
        lod: Lod::Implicit,
        min_lod: None,
        reference: None,
        offsets: None,
        components: 0b1111,
        narrow: false,
    }
}

pub fn fetch_at(x: u32, y: u32) -> TextureRead<Operand<'static>> {
    TextureRead {
        action: TextureAction::Fetch,
        coordinates: [x, y, 0].map(Operand::Scalar),
        ..sample_at([0.0; 3])
    }
}

pub fn trilinear() -> SamplerDescriptor {
    SamplerDescriptor {
        magnify: Filter::Linear,
        minify: Filter::Linear,
        mip: MipFilter::Linear,
        ..Default::default()
    }
}

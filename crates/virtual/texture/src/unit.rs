//! One worker's texture unit: splits a request by descriptor and hands the parts on.

use russet_lanes::{
    BlockStore, Cause, Descriptor, ImageStore, LaneMask, Lanes, Operand, Resources, TextureRead,
    active_lanes,
};
use russet_layout::{
    Border, DescriptorBytes, Generation, PbeDescriptor, SamplerDescriptor, TextureDescriptor,
};
use russet_memory::{AddressSpace, GpuVa};
use zerocopy::transmute;

use crate::blocks::BlockCache;
use crate::descriptors::{Bindings, Cache, Table, invalid, locate};
use crate::read::{Recipe, Request, Sampler, Texture};
use crate::write::{Staging, Target, Tile};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Unmapped texels read as zero and ignore writes, instead of faulting.
    pub soft_faults: bool,
    /// Use no SIMD path. The results are the same.
    pub portable: bool,
}

/// A tuple, unlike an array, is compared in registers.
type ImageWords = (u64, u64, u64, u64);

/// Serves the requests of one thread.
pub struct TextureUnit<'space> {
    space: &'space AddressSpace,
    generation: Generation,
    options: Options,
    textures: Cache<'space, ImageWords, Texture<'space>>,
    samplers: Cache<'space, u64, Sampler>,
    fetch_sampler: Sampler,
    targets: Cache<'space, ImageWords, Target<'space>>,
    blocks: BlockCache,
    staging: Staging,
}

impl<'space> TextureUnit<'space> {
    /// Allocates nothing.
    pub fn new(space: &'space AddressSpace, generation: Generation, options: Options) -> Self {
        Self {
            space,
            generation,
            options,
            textures: Cache::default(),
            samplers: Cache::default(),
            fetch_sampler: Sampler {
                descriptor: SamplerDescriptor::for_fetch(),
                custom_border: [0; 4],
            },
            targets: Cache::default(),
            blocks: BlockCache::default(),
            staging: Staging::default(),
        }
    }

    /// Forgets what it knows of compression metadata. Call it after work that may have written
    /// some directly, that is, between dispatches and render passes.
    pub fn flush(&mut self) {
        self.textures.clear();
    }

    /// Fills the components that `read` asks for in the lanes of `mask`, and may change the rest.
    pub fn read(
        &mut self,
        bindings: &dyn Bindings,
        mask: LaneMask,
        read: &TextureRead<Operand>,
        texels: &mut [Lanes; 4],
    ) -> Result<(), Cause> {
        let mut left = mask & !self.read_some(bindings, mask, read, texels)?;
        while left != 0 {
            let mut part = [Lanes::ZERO; 4];
            let done = self.read_some(bindings, left, read, &mut part)?;
            for (component, part) in texels.iter_mut().zip(&part) {
                active_lanes(done).for_each(|lane| component.0[lane] = part.0[lane]);
            }
            left &= !done;
        }
        Ok(())
    }

    /// Serves and returns the lanes that share the descriptors of the lowest.
    fn read_some(
        &mut self,
        bindings: &dyn Bindings,
        mut mask: LaneMask,
        read: &TextureRead<Operand>,
        texels: &mut [Lanes; 4],
    ) -> Result<LaneMask, Cause> {
        let (texture, sampler, blocks) =
            self.decode(bindings, &mut mask, &read.texture, &read.sampler)?;
        Request::new(texture, sampler, read).serve(mask, blocks, texels)?;
        Ok(mask)
    }

    /// How a program can read through these descriptors by itself, with what it then needs added to
    /// `resources`. `None` if it cannot, or if a descriptor is bad.
    pub fn recipe(
        &mut self,
        bindings: &dyn Bindings,
        texture: &Descriptor<Operand>,
        sampler: &Option<Descriptor<Operand>>,
        resources: &mut Resources<'space>,
    ) -> Option<Recipe> {
        let (texture, sampler, _) = self.decode(bindings, &mut 1, texture, sampler).ok()?;
        Recipe::new(texture, sampler, resources)
    }

    /// The descriptors of the lowest lane in `mask`. Lanes that name others leave the mask.
    #[inline(always)]
    fn decode(
        &mut self,
        bindings: &dyn Bindings,
        mask: &mut LaneMask,
        texture: &Descriptor<Operand>,
        sampler: &Option<Descriptor<Operand>>,
    ) -> Result<(&Texture<'space>, &Sampler, &mut BlockCache), Cause> {
        let (space, generation, options) = (self.space, self.generation, self.options);
        let at = locate(bindings, Table::Images, texture, mask)?;
        let sampler = match sampler {
            Some(sampler) => {
                let at = locate(bindings, Table::Samplers, sampler, mask)?;
                find_sampler(&mut self.samplers, space, generation, at)?
            }
            None => &self.fetch_sampler,
        };
        let words = image_words(&mut self.textures, space, generation, at)?;
        let texture = self.textures.get(words, || {
            let bytes: DescriptorBytes = transmute!(<[u64; 4]>::from(words));
            TextureDescriptor::unpack(generation, &bytes)
                .and_then(|descriptor| Ok(Texture::new(space, &descriptor, options)?))
                .map_err(|error| invalid("texture", at, error))
        })?;
        Ok((texture, sampler, &mut self.blocks))
    }

    /// Writes one texel for each lane of `mask`. Texels outside the image are dropped.
    pub fn store(
        &mut self,
        bindings: &dyn Bindings,
        mut mask: LaneMask,
        store: &ImageStore<Operand>,
    ) -> Result<(), Cause> {
        while mask != 0 {
            let mut part = mask;
            let at = locate(bindings, Table::Images, &store.image, &mut part)?;
            self.target(at)?.0.store_texels(part, store)?;
            mask &= !part;
        }
        Ok(())
    }

    /// Writes a tile to an image, averaging its samples if the image has only one.
    pub fn store_block(
        &mut self,
        bindings: &dyn Bindings,
        mut mask: LaneMask,
        store: &BlockStore<Operand>,
        tile: &Tile,
    ) -> Result<(), Cause> {
        let at = locate(bindings, Table::Images, &store.image, &mut mask)?;
        let mut tile = *tile;
        if let Some(origin) = store.origin {
            tile.place.origin_px = origin.map(|coordinate| coordinate.first(mask));
        }
        if let Some(layer) = store.layer {
            tile.place.layer = layer.first(mask);
        }
        let (target, staging) = self.target(at)?;
        target.store_block(&tile, store.format, store.offset_bytes.first(mask), staging)
    }

    fn target(&mut self, at: GpuVa) -> Result<(&Target<'space>, &mut Staging), Cause> {
        let (space, generation, options) = (self.space, self.generation, self.options);
        let words = image_words(&mut self.targets, space, generation, at)?;
        let target = self.targets.get(words, || {
            let bytes: DescriptorBytes = transmute!(<[u64; 4]>::from(words));
            PbeDescriptor::unpack(generation, &bytes)
                .and_then(|descriptor| Target::new(space, &descriptor, options))
                .map_err(|error| invalid("PBE", at, error))
        })?;
        Ok((target, &mut self.staging))
    }
}

#[inline(always)]
fn find_sampler<'cache, 'space>(
    cache: &'cache mut Cache<'space, u64, Sampler>,
    space: &'space AddressSpace,
    generation: Generation,
    at: GpuVa,
) -> Result<&'cache Sampler, Cause> {
    let word: u64 = cache.read(space, at)?;
    let sampler = cache.get(word, || {
        match SamplerDescriptor::unpack(generation, &word.to_ne_bytes()) {
            Ok(descriptor) => Ok(Sampler {
                descriptor,
                custom_border: [0; 4],
            }),
            Err(error) => Err(invalid("sampler", at, error)),
        }
    })?;
    if sampler.descriptor.border == Border::Custom {
        sampler.custom_border = space.read(at + size_of_val(&word) as u64)?;
    }
    Ok(sampler)
}

#[inline(always)]
fn image_words<'space, Decoded>(
    cache: &mut Cache<'space, ImageWords, Decoded>,
    space: &'space AddressSpace,
    generation: Generation,
    at: GpuVa,
) -> Result<ImageWords, Cause> {
    let [a, b, c] = cache.read(space, at)?;
    let d = match generation {
        Generation::G13 => 0,
        Generation::Apple9 => cache.read(space, at + size_of::<[u64; 3]>() as u64)?,
    };
    Ok((a, b, c, d))
}

//! Connects a running shader to the texture unit.

use russet_isa::g13::FIRST_HEAP_SAMPLER;
use russet_lanes::{
    BlockStore, Cause, DescriptorKind, Host, ImageStore, LaneMask, Lanes, Operand, TextureRead,
    Trap,
};
use russet_memory::GpuVa;
use russet_texture::{Bindings, TextureUnit, TilePlace};

use super::{Run, TileMemory};

const HEAP_SAMPLER_BYTES: u64 = 8;

/// The addresses of the descriptors that a launch binds. Apple9 binds none.
#[derive(Clone, Default)]
pub struct DescriptorTables {
    images: Vec<Option<GpuVa>>,
    samplers: Vec<Option<GpuVa>>,
}

impl DescriptorTables {
    pub fn bind(&mut self, kind: DescriptorKind, index: u8, address: GpuVa) {
        let table = match kind {
            DescriptorKind::Texture => &mut self.images,
            DescriptorKind::Sampler => &mut self.samplers,
        };
        table.resize(table.len().max(usize::from(index) + 1), None);
        table[usize::from(index)] = Some(address);
    }
}

#[inline]
fn bound(table: &[Option<GpuVa>], kind: &str, index: u32) -> Result<GpuVa, Cause> {
    table
        .get(index as usize)
        .copied()
        .flatten()
        .ok_or_else(|| Cause::rule(format!("uses {kind} {index}, which is not bound")))
}

impl Bindings for Run<'_> {
    fn image(&self, index: u32) -> Result<GpuVa, Cause> {
        bound(&self.launch.tables.images, "texture", index)
    }

    fn sampler(&self, index: u32) -> Result<GpuVa, Cause> {
        match index.checked_sub(FIRST_HEAP_SAMPLER) {
            Some(index) => self.heap_sampler(index),
            None => bound(&self.launch.tables.samplers, "sampler", index),
        }
    }

    fn heap_sampler(&self, index: u32) -> Result<GpuVa, Cause> {
        let heap = self.job.sampler_heap;
        match index < heap.count {
            true => Ok(heap.address + u64::from(index) * HEAP_SAMPLER_BYTES),
            false => Err(Cause::rule(format!(
                "uses sampler {index} of a heap of {}",
                heap.count
            ))),
        }
    }
}

/// The host of a shader with no tile memory, and the base of the others.
pub struct TextureHost<'a, 'space> {
    pub run: Run<'a>,
    unit: &'a mut TextureUnit<'space>,
    /// Where a preamble's bindings go.
    pub(super) rebound: Option<&'a mut DescriptorTables>,
}

impl<'a, 'space> TextureHost<'a, 'space> {
    #[inline(always)]
    pub fn new(run: Run<'a>, unit: &'a mut TextureUnit<'space>) -> Self {
        Self {
            run,
            unit,
            rebound: None,
        }
    }

    pub fn store_block(
        &mut self,
        mask: LaneMask,
        store: &BlockStore<Operand>,
        memory: &TileMemory,
        place: TilePlace,
    ) -> Result<(), Cause> {
        let tile = russet_texture::Tile {
            planes: memory.planes(),
            samples: memory.samples() as u32,
            place,
        };
        self.unit.store_block(&self.run, mask, store, &tile)
    }
}

impl Host for TextureHost<'_, '_> {
    fn warn(&mut self, warning: Trap) {
        self.run
            .job
            .warn_of(self.run.unit, self.run.launch.shader.locate(warning));
    }

    #[inline]
    fn texture(
        &mut self,
        mask: LaneMask,
        read: &TextureRead<Operand>,
        texels: &mut [Lanes; 4],
    ) -> Result<(), Cause> {
        self.unit.read(&self.run, mask, read, texels)
    }

    fn image_store(&mut self, mask: LaneMask, store: &ImageStore<Operand>) -> Result<(), Cause> {
        self.unit.store(&self.run, mask, store)
    }

    fn bind_descriptor(
        &mut self,
        kind: DescriptorKind,
        index: u8,
        address: GpuVa,
    ) -> Result<(), Cause> {
        let descriptors = self
            .rebound
            .as_mut()
            .ok_or(Cause::WrongStage("stores to texture and sampler registers"))?;
        descriptors.bind(kind, index, address);
        Ok(())
    }
}

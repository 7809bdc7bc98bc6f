//! Shader modules, and the reading of one stage into the compiler's IR.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use ash::vk;
use russet_ir::{Shader, Stage};

use super::cache::Key;
use crate::abi::{Allocator, In, Out, Ref, array, object, objects, pointee, publish, string};
use crate::device::Device;
use crate::error::{Error, Result};

/// SPIR-V words. They are checked when a pipeline reads them, since only that may fail.
pub struct ShaderModule {
    words: Vec<u32>,
    key: OnceLock<Key>,
}
objects!(ShaderModule = vk::ShaderModule);

impl ShaderModule {
    fn new(info: In<vk::ShaderModuleCreateInfo>) -> Self {
        let (words, _) = array!(info, p_code as u8, code_size).values().as_chunks();
        Self {
            words: words.iter().copied().map(u32::from_ne_bytes).collect(),
            key: OnceLock::new(),
        }
    }
}

/// Many pipelines share a module, so its words are digested only once.
impl Hash for ShaderModule {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.get_or_init(|| Key::of(&self.words)).hash(state);
    }
}

pub fn create_shader_module(
    _: &Device,
    info: In<vk::ShaderModuleCreateInfo>,
    _: Allocator,
    out: Out<vk::ShaderModule>,
) {
    out.write(publish(ShaderModule::new(info)));
}

/// Each constant's ID and bits.
fn specialization(info: In<vk::SpecializationInfo>) -> Result<Vec<(u32, u64)>> {
    let data = array!(info, p_data as u8, data_size).values();
    let constants = array!(info, p_map_entries, map_entry_count)
        .iter()
        .map(|entry| {
            let value = data
                .get(entry.offset as usize..)
                .and_then(|rest| rest.get(..entry.size));
            let value = value.ok_or(Error::Invalid(
                "a specialisation constant lies outside its data",
            ))?;
            Ok((
                entry.constant_id,
                value
                    .iter()
                    .rev()
                    .fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
            ))
        });
    constants.collect()
}

/// One stage of a pipeline, with all that reading it needs.
#[derive(Hash)]
pub struct StageSource {
    stage: Stage,
    module: Arc<ShaderModule>,
    entry_point: String,
    specialization: Vec<(u32, u64)>,
}

impl StageSource {
    pub fn new(info: In<vk::PipelineShaderStageCreateInfo>) -> Result<Self> {
        let stage = match info.stage {
            vk::ShaderStageFlags::VERTEX => Stage::Vertex,
            vk::ShaderStageFlags::FRAGMENT => Stage::Fragment,
            vk::ShaderStageFlags::COMPUTE => Stage::Compute,
            other => return Err(Error::Unsupported(format!("{other:?} shaders"))),
        };
        let shared = object!(info, module as Option<ShaderModule>).map(Ref::share);
        let module = shared.or_else(|| info.next().map(ShaderModule::new).map(Arc::new));
        Ok(Self {
            stage,
            module: module.ok_or(Error::Invalid("a stage has no shader module"))?,
            entry_point: string!(info, p_name).to_string_lossy().into_owned(),
            specialization: pointee!(info, p_specialization_info)
                .map_or(Ok(Vec::new()), specialization)?,
        })
    }

    pub fn read(&self) -> Result<Shader> {
        let options = russet_spirv::Options {
            stage: self.stage,
            entry_point: &self.entry_point,
            specialization: &self.specialization,
        };
        Ok(russet_spirv::read(&self.module.words, &options)?)
    }
}

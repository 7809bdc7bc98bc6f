//! Runs a step on the virtual GPU, from a copy of the real one's memory.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use russet_drm::{Command, USC_BASE};
use russet_gpu::inspect::{Inspection, Work};
use russet_gpu::{Chip, Config, Engine, Gpu};
use russet_isa::apple9::Instruction;
use russet_isa::{FormName, MAX_LENGTH_BYTES};
use russet_memory::{Access, AddressSpace, Binding, GpuVa, HeapBacking, PAGE_BYTES};

use crate::Result;
use crate::bench::Machine;

pub struct Model {
    gpu: Gpu,
    forms: Arc<Mutex<BTreeSet<FormName>>>,
}

pub struct Prediction {
    pub memory: AddressSpace,
    /// Those of every program that ran.
    pub forms: BTreeSet<FormName>,
    /// A fault or a warning, which is a mistake in the step.
    pub complaint: Option<String>,
}

fn forms_in(inspection: &Inspection, memory: &AddressSpace) -> Vec<FormName> {
    // A draw names its fragment shader even if it has nothing to shade.
    let has_run = |work: &&Work| work.profile.vertices == 0 || work.profile.shaded_fragments > 0;
    let works = inspection
        .blocks
        .iter()
        .filter_map(|block| block.work.as_deref());
    let programs = works
        .chain([&inspection.pass])
        .filter(has_run)
        .flat_map(|work| &work.programs);
    let lines = programs.flat_map(|program| &program.listing.lines);
    let form = |at| {
        let mut bytes = [0; MAX_LENGTH_BYTES];
        memory.read_available(at, &mut bytes);
        Some(Instruction::decode(&bytes).ok()?.form())
    };
    lines.filter_map(|line| form(line.at)).collect()
}

impl Model {
    pub fn new(chip: Chip) -> Self {
        let forms = Arc::<Mutex<BTreeSet<_>>>::default();
        let found = forms.clone();
        let inspector = move |inspection: Inspection, memory: &AddressSpace| {
            let mut found = found.lock().unwrap_or_else(PoisonError::into_inner);
            found.extend(forms_in(&inspection, memory));
        };
        let gpu = Gpu::new(Config {
            // It leans least on the host: under QEMU, the JIT's conversions lose subnormal halves.
            engine: Some(Engine::Reference),
            inspector: Some(Arc::new(inspector)),
            ..Config::new(chip)
        });
        Self { gpu, forms }
    }

    pub fn run(&self, machine: &Machine, commands: &[Command]) -> Result<Prediction> {
        let (memory, usc_base) = (copy_memory(machine)?, GpuVa(USC_BASE.0));
        let ran = commands.iter().try_for_each(|command| match command {
            Command::Render(render) => self.gpu.render(&memory, usc_base, render),
            Command::Compute(compute) => self.gpu.compute(&memory, usc_base, compute),
        });
        let complaint = ran.err().or(self.gpu.take_warnings().pop());
        Ok(Prediction {
            memory,
            forms: std::mem::take(&mut self.forms.lock().unwrap_or_else(PoisonError::into_inner)),
            complaint: complaint.map(|fault| fault.to_string()),
        })
    }
}

fn copy_memory(machine: &Machine) -> Result<AddressSpace> {
    const ZEROS: [u8; PAGE_BYTES as usize] = [0; _];
    let (buffers, mut memory, mut page) = (&machine.device.mapped, AddressSpace::default(), ZEROS);
    for (range, access) in buffers.ranges() {
        let binding = Binding {
            backing: Arc::new(HeapBacking::new((range.end - range.start) as usize)),
            offset_bytes: 0,
            access: match access {
                russet_drm::Access::ReadOnly => Access::ReadOnly,
                russet_drm::Access::ReadWrite => Access::ReadWrite,
            },
            single_page: false,
        };
        for va in range.clone().step_by(page.len()) {
            buffers.read(russet_drm::GpuVa(va), &mut page);
            if page != ZEROS {
                binding.backing.span().write(GpuVa(va - range.start), &page);
            }
        }
        memory.map(GpuVa(range.start), range.end - range.start, binding)?;
    }
    Ok(memory)
}

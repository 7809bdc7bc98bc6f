//! Records commands as they run, with no signal handler and no page protection.
//!
//! A buffer is read when it is first bound, and from then on only by the commands that use it.

mod scan;
mod tap;
mod watched;

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;
use std::sync::{Arc, Weak};

use russet_memory::{Access, AddressSpace, Backing, GpuVa};

pub use self::tap::Tap;
use self::watched::Watched;
use crate::snapshot::identity;
use crate::{Binding, BufferId, Command, Error, Result, Snapshot, Work};

/// Makes zeroed memory of this many bytes.
type Allocator = fn(usize) -> io::Result<Arc<dyn Backing>>;

/// Where a command runs.
pub struct Context<'a> {
    /// Stands for the address space through all its changes, and goes when it does.
    pub owner: Weak<dyn Any + Send + Sync>,
    pub space: &'a Arc<AddressSpace>,
    pub kernel_range: Range<u64>,
    pub usc_base: GpuVa,
    /// The GPU will not run the work, so what it touches says nothing of what the work needs.
    pub is_dry_run: bool,
}

pub struct Recorder {
    allocate: Allocator,
    threads: usize,
    tap: Arc<Tap>,
    views: Vec<View>,
    /// By the identity of the client's buffer.
    latest: HashMap<usize, Weak<Watched>>,
    /// By their own identity. Views and the firmware's page tables keep them alive.
    live: HashMap<usize, Weak<Watched>>,
    buffer_count: u32,
}

/// An address space, with a watched buffer in place of each of the client's.
struct View {
    owner: Weak<dyn Any + Send + Sync>,
    /// A bind moves the client's space to a new allocation, since this points at the old one.
    original: Weak<AddressSpace>,
    space: Arc<AddressSpace>,
    bindings: Arc<BTreeMap<GpuVa, Binding>>,
    /// Each with whether the GPU may write it.
    buffers: BTreeMap<BufferId, (Arc<Watched>, bool)>,
}

/// A command that is about to run.
pub struct Prepared<'a> {
    recorder: &'a mut Recorder,
    view: View,
    kernel_range: Range<u64>,
    usc_base: GpuVa,
    is_dry_run: bool,
}

impl Recorder {
    /// Zero threads means one for each core.
    pub fn new(allocate: Allocator, threads: usize) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            allocate,
            threads: if threads == 0 { cores() } else { threads },
            tap: Arc::default(),
            views: Vec::new(),
            latest: HashMap::new(),
            live: HashMap::new(),
            buffer_count: 0,
        }
    }

    /// What this is told becomes part of the next command that ends.
    pub fn tap(&self) -> Arc<Tap> {
        self.tap.clone()
    }

    /// No buffer may gain other writers from now until the command is finished.
    pub fn prepare(&mut self, context: Context) -> Result<Prepared<'_>> {
        Ok(Prepared {
            view: self.take_view(&context)?,
            recorder: self,
            kernel_range: context.kernel_range,
            usc_base: context.usc_base,
            is_dry_run: context.is_dry_run,
        })
    }

    fn take_view(&mut self, context: &Context) -> Result<View> {
        self.views.retain(|view| view.owner.strong_count() > 0);
        let known = self
            .views
            .extract_if(.., |view| view.owner.ptr_eq(&context.owner))
            .next();
        match known {
            Some(view) if view.shows(context.space) => Ok(view),
            // The old view keeps the buffers alive until the new one has them.
            _ => self.new_view(context),
        }
    }

    fn new_view(&mut self, context: &Context) -> Result<View> {
        self.latest.retain(|_, watched| watched.strong_count() > 0);
        let (mut space, mut bindings, mut buffers) =
            (AddressSpace::default(), BTreeMap::new(), BTreeMap::new());
        for (range, original) in context.space.bindings() {
            let watched = self.watch(&original.backing)?;
            let (va, binding) = (
                GpuVa(range.start),
                Binding::of(&range, original, watched.id),
            );
            space
                .map(va, binding.size_bytes, binding.to(watched.clone()))
                .map_err(|_| Error::Inconsistent)?;
            bindings.insert(va, binding);
            buffers.entry(watched.id).or_insert((watched, false)).1 |=
                binding.access == Access::ReadWrite;
        }
        Ok(View {
            owner: context.owner.clone(),
            original: Arc::downgrade(context.space),
            space: Arc::new(space),
            bindings: Arc::new(bindings),
            buffers,
        })
    }

    fn watch(&mut self, source: &Arc<dyn Backing>) -> Result<Arc<Watched>> {
        let known = self.latest.get(&identity(source)).and_then(Weak::upgrade);
        if let Some(watched) = known.filter(|watched| !watched.needs_shadow()) {
            return Ok(watched);
        }
        let shadow = source
            .has_other_writers()
            .then(|| (self.allocate)(source.size_bytes()));
        self.buffer_count = self.buffer_count.wrapping_add(1);
        let watched = Arc::new(Watched::new(
            BufferId(self.buffer_count),
            source.clone(),
            shadow.transpose()?,
            self.threads,
        ));
        self.latest
            .insert(identity(source), Arc::downgrade(&watched));
        self.live
            .insert(identity(&watched), Arc::downgrade(&watched));
        Ok(watched)
    }
}

impl Prepared<'_> {
    /// What the work must run in, in place of the client's space.
    pub fn space(&self) -> &Arc<AddressSpace> {
        &self.view.space
    }

    /// Only now does the client see all that the work wrote.
    pub fn finish(self, work: Work, fault: Option<String>) -> Command {
        let Self { recorder, view, .. } = self;
        if fault.is_some() || self.is_dry_run {
            view.buffers
                .values()
                .for_each(|(watched, _)| watched.first_use());
        }
        let watched = |backing: &Arc<dyn Backing>| recorder.live.get(&identity(backing))?.upgrade();
        let bus = recorder
            .tap
            .take(|backing| watched(backing).map(|watched| watched.id));
        recorder
            .live
            .retain(|_, watched| watched.strong_count() > 0);
        let live = recorder.live.values().filter_map(Weak::upgrade);
        let memory = Snapshot {
            kernel_range: self.kernel_range,
            bindings: view.bindings.clone(),
            buffers: Arc::new(
                live.map(|watched| (watched.id, watched.content()))
                    .collect(),
            ),
        };
        let mut results = Vec::new();
        for (watched, writable) in view.buffers.values() {
            watched.finish(*writable, &mut results);
        }
        if fault.is_some() {
            results.clear();
        }
        recorder.views.push(view);
        Command {
            work,
            usc_base: self.usc_base,
            memory,
            results,
            fault,
            bus,
        }
    }
}

impl View {
    fn shows(&self, space: &Arc<AddressSpace>) -> bool {
        self.original.as_ptr() == Arc::as_ptr(space)
            && !self
                .buffers
                .values()
                .any(|(watched, _)| watched.needs_shadow())
    }
}

#[cfg(test)]
mod tests {
    use russet_memory::HeapBacking;

    use super::*;
    use crate::Page;

    const VA: GpuVa = GpuVa(1 << 20);

    fn words(memory: &Snapshot) -> [u8; 3] {
        let bytes = Page::bytes(memory.page(BufferId(1), 0)).unwrap();
        [bytes[0], bytes[4], bytes[8]]
    }

    #[test]
    fn what_the_client_writes_meanwhile_is_kept_and_is_no_result() {
        let mut space = AddressSpace::default();
        space.map_bytes(VA, &[1]).unwrap();
        let (space, mut recorder) = (
            Arc::new(space),
            Recorder::new(|size_bytes| Ok(Arc::new(HeapBacking::new(size_bytes))), 1),
        );
        let mut record = |run: &dyn Fn(&AddressSpace)| {
            let owner = Arc::downgrade(&space) as _;
            let context = Context {
                owner,
                space: &space,
                kernel_range: 0..0,
                usc_base: VA,
                is_dry_run: false,
            };
            let prepared = recorder.prepare(context).unwrap();
            run(prepared.space());
            prepared.finish(Work::Compute(Default::default()), None)
        };

        let first = record(&|gpu| {
            gpu.write(VA + 4, &2u32).unwrap();
            space.write(VA + 8, &3u32).unwrap();
        });
        assert_eq!(
            (words(&first.memory), words(&first.after())),
            ([1, 0, 0], [1, 2, 0])
        );
        assert_eq!(space.read(VA), Ok([1u32, 2, 3]));

        let second = record(&|gpu| assert_eq!(gpu.read(VA), Ok([1u32, 2, 3])));
        assert_eq!(
            (words(&second.memory), second.results.len()),
            ([1, 2, 3], 0)
        );
    }
}

//! Seeded calls that are valid or nearly so, since noise would fail the first check.
//! The tests in the guest use them too.

use russet_streams::apple9::{CONTEXT_BASE, USC_BASE};
use russet_uapi::asahi::{self, CmdCompute, CmdRender, PAGE_BYTES, SyncItem};
use russet_uapi::{Request, drm};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// Both chips let a client bind here.
pub const STREAM: u64 = CONTEXT_BASE + (64 << 20);
/// How many syncobjs a client should have.
pub const SYNCOBJS: u32 = 3;
const KERNEL_END: u64 = CONTEXT_BASE + (1 << 32);
const KERNEL_START: u64 = KERNEL_END - (1 << 29);
#[rustfmt::skip]
const ODD_WORDS: [u32; 12] = [0, 1, 2, 3, 8, 0x10, 0x40, 0x3ffc, 0x4000, 0x8000_0000, 0xffff_c000, u32::MAX];

pub fn vm_create() -> asahi::VmCreate {
    asahi::VmCreate {
        kernel_start: KERNEL_START,
        kernel_end: KERNEL_END,
        ..Default::default()
    }
}

pub fn queue_create(vm_id: u32) -> asahi::QueueCreate {
    asahi::QueueCreate {
        vm_id,
        usc_exec_base: USC_BASE,
        ..Default::default()
    }
}

/// A stream of one word.
pub fn compute(stream: u64) -> CmdCompute {
    CmdCompute {
        cdm_ctrl_stream_base: stream,
        cdm_ctrl_stream_end: stream + 4,
        ..Default::default()
    }
}

pub fn pack(cmd_type: u16, payload: &[u8]) -> Vec<u8> {
    let header = asahi::CmdHeader {
        cmd_type,
        size: payload.len() as u16,
        vdm_barrier: asahi::BARRIER_NONE,
        cdm_barrier: asahi::BARRIER_NONE,
    };
    [header.as_bytes(), payload].concat()
}

pub struct Calls {
    state: u64,
    /// What the latest call points at. It never moves.
    pub memory: Box<[u8; 4096]>,
}

impl Calls {
    pub fn new(seed: u64) -> Self {
        Self {
            state: seed,
            memory: Box::new([0; _]),
        }
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.state = (self.state.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
        (self.state >> 33) % limit
    }

    /// A request and its argument, for a process that sees `memory` at this address.
    pub fn next(&mut self, address: u64) -> (Request, Vec<u8>) {
        let pointer = [0, u64::MAX].get(self.below(40) as usize).copied();
        let (pointer, id, handle) = (pointer.unwrap_or(address), self.id(2), self.id(5));
        macro_rules! call {
            ($request:expr, $argument:expr $(, $pointer:ident = $value:expr)*) => {{
                let argument = $argument;
                #[allow(unused_mut)]
                let mut argument = self.spoil(argument);
                $(argument.$pointer = $value;)*
                ($request, argument.as_bytes().to_vec())
            }};
        }
        match self.below(100) {
            0..3 => call!(
                asahi::GET_PARAMS,
                asahi::GetParams {
                    size: 592,
                    ..Default::default()
                },
                pointer = pointer
            ),
            3..5 => call!(asahi::GET_TIME, asahi::GetTime::default()),
            5..7 => call!(asahi::VM_CREATE, vm_create()),
            7 => call!(asahi::VM_DESTROY, asahi::VmDestroy { vm_id: id, pad: 0 }),
            8..12 => call!(asahi::QUEUE_CREATE, queue_create(id)),
            12..14 => call!(
                asahi::QUEUE_DESTROY,
                asahi::QueueDestroy {
                    queue_id: id,
                    pad: 0
                }
            ),
            14..24 => call!(asahi::GEM_CREATE, self.gem_create(id)),
            24..26 => call!(drm::GEM_CLOSE, drm::GemClose { handle, pad: 0 }),
            26..29 => call!(
                asahi::GEM_MMAP_OFFSET,
                asahi::GemMmapOffset {
                    handle,
                    ..Default::default()
                }
            ),
            29..38 => call!(asahi::GEM_BIND_OBJECT, self.bind_object(handle)),
            38..70 => call!(asahi::VM_BIND, self.vm_bind(id, handle), userptr = pointer),
            _ => call!(
                asahi::SUBMIT,
                self.submit(id),
                syncs = address,
                cmdbuf = pointer.saturating_add(0x100)
            ),
        }
    }

    fn id(&mut self, most: u64) -> u32 {
        1 + self.below(most) as u32
    }

    fn pages(&mut self, limit: u64) -> u64 {
        self.below(limit) * PAGE_BYTES
    }

    fn spoil<T: FromBytes + IntoBytes>(&mut self, mut value: T) -> T {
        while self.below(5) == 0 {
            let word = ODD_WORDS[self.below(ODD_WORDS.len() as u64) as usize];
            let at = 4 * self.below(size_of::<T>() as u64 / 4) as usize;
            value.as_mut_bytes()[at..at + 4].copy_from_slice(word.as_bytes());
        }
        value
    }

    fn store(&mut self, at: usize, value: &(impl IntoBytes + Immutable + ?Sized)) {
        value.write_to_prefix(&mut self.memory[at..]).unwrap();
    }

    fn gem_create(&mut self, vm_id: u32) -> asahi::GemCreate {
        let is_private = self.below(3) == 0;
        asahi::GemCreate {
            size: 1 + self.pages(8),
            flags: if is_private { asahi::GEM_VM_PRIVATE } else { 0 },
            vm_id: if is_private { vm_id } else { 0 },
            ..Default::default()
        }
    }

    fn bind_object(&mut self, handle: u32) -> asahi::GemBindObject {
        asahi::GemBindObject {
            op: (self.below(3) == 0).into(),
            flags: asahi::BIND_OBJECT_USAGE_TIMESTAMPS,
            handle,
            range: PAGE_BYTES + self.pages(3),
            object_handle: self.id(2),
            ..Default::default()
        }
    }

    fn vm_bind(&mut self, vm_id: u32, handle: u32) -> asahi::VmBind {
        let (num_binds, stride) = (self.id(3), size_of::<asahi::GemBindOp>());
        for index in 0..num_binds as usize {
            // Mostly clear of the stream, and now and then across an edge of the kernel's.
            let base = [
                CONTEXT_BASE,
                STREAM - PAGE_BYTES,
                KERNEL_START - 8 * PAGE_BYTES,
            ];
            let base = base.get(self.below(20) as usize).copied();
            let (flags, handle, offset) = match self.below(4) {
                0 => (asahi::BIND_UNBIND, 0, 0),
                1 => (asahi::BIND_READ | asahi::BIND_SINGLE_PAGE, handle, 0),
                _ => (asahi::BIND_READ | asahi::BIND_WRITE, handle, self.pages(2)),
            };
            let operation = asahi::GemBindOp {
                flags,
                handle,
                offset,
                range: PAGE_BYTES + self.pages(4),
                addr: base.unwrap_or(STREAM + PAGE_BYTES) + self.pages(12),
            };
            let operation = self.spoil(operation);
            self.store(index * stride, &operation);
        }
        asahi::VmBind {
            vm_id,
            num_binds,
            stride: stride as u32,
            ..Default::default()
        }
    }

    fn submit(&mut self, queue_id: u32) -> asahi::Submit {
        let syncs = [(); 3].map(|()| {
            let item = SyncItem {
                handle: self.id(SYNCOBJS.into()),
                ..Default::default()
            };
            self.spoil(item)
        });
        let commands: Vec<_> = (0..self.id(3)).flat_map(|_| self.command()).collect();
        self.store(0, &syncs);
        self.store(0x100, &commands[..]);
        asahi::Submit {
            queue_id,
            in_sync_count: self.below(2) as u32,
            out_sync_count: self.id(2),
            cmdbuf_size: commands.len() as u32,
            ..Default::default()
        }
    }

    fn command(&mut self) -> Vec<u8> {
        let mut ts = asahi::Timestamps::default();
        if self.below(4) == 0 {
            (ts.end.handle, ts.end.offset) = (self.id(2), self.pages(3) as u32);
        }
        let render = CmdRender {
            vdm_ctrl_stream_base: STREAM,
            width_px: self.id(200) as u16,
            height_px: self.id(200) as u16,
            layers: 1,
            utile_width_px: 32,
            utile_height_px: 32,
            samples: 1,
            sample_size_bytes: 8,
            ts_frag: ts,
            ..Default::default()
        };
        let compute = CmdCompute {
            ts,
            ..compute(STREAM)
        };
        let mut bytes = match self.below(12) {
            0 => pack(asahi::CMD_RENDER, self.spoil(render).as_bytes()),
            1 => pack(asahi::SET_COMPUTE_ATTACHMENTS, &[0; 48]),
            _ => pack(asahi::CMD_COMPUTE, self.spoil(compute).as_bytes()),
        };
        let header: [u8; 8] = self.spoil(*bytes.first_chunk().unwrap());
        bytes[..header.len()].copy_from_slice(&header);
        bytes
    }
}

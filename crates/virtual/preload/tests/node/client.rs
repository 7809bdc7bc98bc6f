//! A small client of the node.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use russet_uapi::asahi::{self, CmdCompute, CmdHeader, SyncItem};
use russet_uapi::{Chip, Request, dma_buf, drm, sync_file};
use zerocopy::IntoBytes;

pub const STREAM: u64 = 0x20_0000_0000;
pub const USC_BASE: u64 = 1 << 40;
/// The word that ends a compute stream.
pub const TERMINATE: u32 = 0x4000_0000;

/// Gives the argument back, or the errno.
pub fn call<T>(fd: &impl AsRawFd, request: Request, mut argument: T) -> Result<T, i32> {
    // SAFETY: the argument lives through the call, and tests point it only at their own memory.
    let result = unsafe { libc::ioctl(fd.as_raw_fd(), request.0.into(), &raw mut argument) };
    if result == 0 {
        Ok(argument)
    } else {
        Err(std::io::Error::last_os_error().raw_os_error().unwrap())
    }
}

pub fn own(fd: RawFd) -> OwnedFd {
    // SAFETY: the node has just handed the descriptor over.
    unsafe { OwnedFd::from_raw_fd(fd) }
}

pub fn address_of<T: ?Sized>(value: &T) -> u64 {
    std::ptr::from_ref(value).cast::<u8>() as u64
}

pub fn is_readable(fd: &impl AsRawFd, timeout_ms: i32) -> bool {
    let mut poll = libc::pollfd {
        fd: fd.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: there is one entry.
    unsafe { libc::poll(&raw mut poll, 1, timeout_ms) == 1 }
}

pub fn status(sync_file: &impl AsRawFd) -> i32 {
    call(
        sync_file,
        sync_file::FILE_INFO,
        sync_file::FileInfo::default(),
    )
    .unwrap()
    .status
}

pub fn dma_buf_fence(dma_buf: &impl AsRawFd, flags: u32) -> OwnedFd {
    own(call(
        dma_buf,
        dma_buf::EXPORT_SYNC_FILE,
        dma_buf::SyncFile { flags, fd: -1 },
    )
    .unwrap()
    .fd)
}

/// An open node with a VM, a queue, and a compute stream that ends at once.
pub struct Client {
    pub node: File,
    pub vm_id: u32,
    pub queue_id: u32,
}

impl Client {
    pub fn new() -> Self {
        let node = File::options()
            .read(true)
            .write(true)
            .open("/dev/dri/renderD128")
            .unwrap();
        let params = Chip::M4.params();
        let create = asahi::VmCreate {
            kernel_start: params.vm_end - params.vm_kernel_min_size,
            kernel_end: params.vm_end,
            ..Default::default()
        };
        let vm_id = call(&node, asahi::VM_CREATE, create).unwrap().vm_id;
        let mut client = Self {
            node,
            vm_id,
            queue_id: 0,
        };
        client.queue_id = client.queue();
        let stream = client.buffer();
        client.map(stream)[0] = TERMINATE.into();
        let op = asahi::GemBindOp {
            flags: asahi::BIND_READ,
            handle: stream,
            offset: 0,
            range: asahi::PAGE_BYTES,
            addr: STREAM,
        };
        client.bind(op).unwrap();
        client
    }

    pub fn queue(&self) -> u32 {
        let create = asahi::QueueCreate {
            vm_id: self.vm_id,
            usc_exec_base: USC_BASE,
            ..Default::default()
        };
        call(&self.node, asahi::QUEUE_CREATE, create)
            .unwrap()
            .queue_id
    }

    pub fn buffer(&self) -> u32 {
        call(
            &self.node,
            asahi::GEM_CREATE,
            asahi::GemCreate {
                size: asahi::PAGE_BYTES,
                ..Default::default()
            },
        )
        .unwrap()
        .handle
    }

    pub fn bind(&self, op: asahi::GemBindOp) -> Result<(), i32> {
        let bind = asahi::VmBind {
            vm_id: self.vm_id,
            num_binds: 1,
            stride: size_of_val(&op) as u32,
            pad: 0,
            userptr: address_of(&op),
        };
        call(&self.node, asahi::VM_BIND, bind).map(drop)
    }

    /// The first words of a buffer, mapped for good.
    pub fn map(&self, handle: u32) -> &'static mut [u64; 4] {
        let offset = call(
            &self.node,
            asahi::GEM_MMAP_OFFSET,
            asahi::GemMmapOffset {
                handle,
                ..Default::default()
            },
        )
        .unwrap()
        .offset;
        let (protection, fd) = (libc::PROT_READ | libc::PROT_WRITE, self.node.as_raw_fd());
        // SAFETY: the kernel chooses the address.
        let base = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                32,
                protection,
                libc::MAP_SHARED,
                fd,
                offset as i64,
            )
        };
        assert_ne!(base, libc::MAP_FAILED);
        // SAFETY: the mapping is never removed, and tests take turns with its other users.
        unsafe { &mut *base.cast() }
    }

    pub fn syncobj(&self) -> u32 {
        call(
            &self.node,
            drm::SYNCOBJ_CREATE,
            drm::SyncobjCreate::default(),
        )
        .unwrap()
        .handle
    }

    pub fn export(&self, handle: u32, flags: u32) -> OwnedFd {
        own(call(
            &self.node,
            drm::SYNCOBJ_HANDLE_TO_FD,
            drm::SyncobjHandle {
                handle,
                flags,
                ..Default::default()
            },
        )
        .unwrap()
        .fd)
    }

    pub fn sync_file(&self, handle: u32) -> OwnedFd {
        self.export(handle, drm::SYNCOBJ_HANDLE_SYNC_FILE)
    }

    /// A syncobj that stays pending until [`Gate::open`].
    pub fn gate(&self) -> Gate {
        let (mut ends, kind) = ([0; 2], libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC);
        // SAFETY: there is room for both descriptors.
        let made = unsafe { libc::socketpair(libc::AF_UNIX, kind, 0, ends.as_mut_ptr()) };
        assert_eq!(made, 0);
        let ([file, sender], handle) = (ends.map(own), self.syncobj());
        let import = drm::SyncobjHandle {
            handle,
            flags: drm::SYNCOBJ_HANDLE_SYNC_FILE,
            fd: file.as_raw_fd(),
            ..Default::default()
        };
        call(&self.node, drm::SYNCOBJ_FD_TO_HANDLE, import).unwrap();
        Gate {
            handle,
            sender: sender.into(),
        }
    }

    pub fn wait(&self, handle: u32, point: u64, flags: u32, timeout_nsec: i64) -> Result<(), i32> {
        let (handles, points) = (address_of(&handle), address_of(&point));
        let wait = drm::SyncobjTimelineWait {
            handles,
            points,
            timeout_nsec,
            count_handles: 1,
            flags,
            ..Default::default()
        };
        call(&self.node, drm::SYNCOBJ_TIMELINE_WAIT, wait).map(drop)
    }

    /// Syncobjs are given with their points.
    pub fn submit(
        &self,
        queue_id: u32,
        command: CmdCompute,
        waits: &[(u32, u64)],
        signals: &[(u32, u64)],
    ) -> Result<(), i32> {
        let (none, size) = (asahi::BARRIER_NONE, size_of_val(&command) as u16);
        let header = CmdHeader {
            cmd_type: asahi::CMD_COMPUTE,
            size,
            vdm_barrier: none,
            cdm_barrier: none,
        };
        let bytes = [header.as_bytes(), command.as_bytes()].concat();
        let item = |&(handle, timeline_value): &(u32, u64)| SyncItem {
            sync_type: asahi::SYNC_TIMELINE_SYNCOBJ,
            handle,
            timeline_value,
        };
        let syncs: Vec<_> = waits.iter().chain(signals).map(item).collect();
        let submit = asahi::Submit {
            syncs: address_of(&syncs[..]),
            cmdbuf: address_of(&bytes[..]),
            queue_id,
            in_sync_count: waits.len() as u32,
            out_sync_count: signals.len() as u32,
            cmdbuf_size: bytes.len() as u32,
            ..Default::default()
        };
        call(&self.node, asahi::SUBMIT, submit).map(drop)
    }
}

pub fn nothing() -> CmdCompute {
    CmdCompute {
        cdm_ctrl_stream_base: STREAM,
        cdm_ctrl_stream_end: STREAM + 4,
        ..Default::default()
    }
}

pub struct Gate {
    pub handle: u32,
    sender: File,
}

impl Gate {
    pub fn open(mut self) {
        std::io::Write::write_all(&mut self.sender, &0i32.to_ne_bytes()).unwrap();
    }
}

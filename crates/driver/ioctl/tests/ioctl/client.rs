//! A process with the node open, and short ways to make its calls.

use std::cell::RefCell;

use russet_firmware_abi::uat::Physical;
use russet_ioctl::{Buffer as _, Caller, ClientId, Driver, Errno, Result, VmKey};
use russet_kernel::Bus;
use russet_streams::apple9::cdm;
use russet_uapi::Request;
use russet_uapi::asahi::{self, CmdCompute, GemBindOp, PAGE_BYTES, ParamsGlobal, SyncItem};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::heap::{exempt, under_test};
use crate::random::{self, STREAM};
use crate::system::{self, Buffer, Fence, Machine, System};

/// Where the process has its only memory.
pub const USER_ADDRESS: u64 = 1 << 20;

pub struct Client<'a> {
    system: &'a System,
    id: ClientId,
    pub user_memory: RefCell<Vec<u8>>,
    buffers: RefCell<Vec<Option<Buffer>>>,
    /// Each has only its latest fence, whatever the point.
    syncobjs: RefCell<Vec<Option<Fence>>>,
}

impl<'a> Client<'a> {
    pub fn open(system: &'a System) -> Result<Self> {
        Ok(Self {
            system,
            id: under_test(|| system.driver.lock().unwrap().open())?,
            user_memory: RefCell::default(),
            buffers: RefCell::new(vec![None]),
            syncobjs: RefCell::new(vec![None]),
        })
    }

    /// With address space 1, queue 1, and buffer 1 holding an empty stream at [`STREAM`].
    pub fn ready(system: &'a System) -> Result<Self> {
        let client = Self::open(system)?;
        client.call(asahi::VM_CREATE, random::vm_create())?;
        client.queue()?;
        let stream = client.new_buffer(PAGE_BYTES)?;
        client.put_terminator(stream, 0);
        client.bind(stream, 0, STREAM, PAGE_BYTES)?;
        Ok(client)
    }

    pub fn call_with_bytes(&self, request: Request, argument: &mut [u8]) -> Result<()> {
        under_test(|| russet_ioctl::ioctl(self, request, argument))
    }

    pub fn call<T: FromBytes + IntoBytes>(&self, request: Request, mut argument: T) -> Result<T> {
        self.call_with_bytes(request, argument.as_mut_bytes())?;
        Ok(argument)
    }

    pub fn queue(&self) -> Result<u32> {
        Ok(self
            .call(asahi::QUEUE_CREATE, random::queue_create(1))?
            .queue_id)
    }

    pub fn new_buffer(&self, size: u64) -> Result<u32> {
        let create = asahi::GemCreate {
            size,
            ..Default::default()
        };
        Ok(self.call(asahi::GEM_CREATE, create)?.handle)
    }

    pub fn close_buffer(&self, handle: u32) {
        let mut buffers = self.buffers.borrow_mut();
        buffers.get_mut(handle as usize).map(Option::take);
    }

    pub fn put_terminator(&self, handle: u32, offset_bytes: u64) {
        let word = cdm::Block::Terminate.encode()[0];
        (self.system.machine).write(self.locate(handle, offset_bytes), word.as_bytes());
    }

    pub fn word(&self, handle: u32, offset_bytes: u64) -> u64 {
        let mut word = 0;
        (self.system.machine).read(self.locate(handle, offset_bytes), word.as_mut_bytes());
        word
    }

    /// Handle 0 unbinds.
    pub fn bind(&self, handle: u32, offset: u64, addr: u64, range: u64) -> Result<()> {
        let flags = match handle {
            0 => asahi::BIND_UNBIND,
            _ => asahi::BIND_READ,
        };
        let operation = GemBindOp {
            flags,
            handle,
            offset,
            range,
            addr,
        };
        self.bind_in(1, operation)
    }

    pub fn bind_in(&self, vm_id: u32, operation: GemBindOp) -> Result<()> {
        let bind = asahi::VmBind {
            vm_id,
            num_binds: 1,
            stride: size_of_val(&operation) as u32,
            pad: 0,
            userptr: self.lend(&operation),
        };
        self.call(asahi::VM_BIND, bind).map(drop)
    }

    pub fn timestamp_object(&self, handle: u32, range: u64) -> Result<u32> {
        let bind = asahi::GemBindObject {
            flags: asahi::BIND_OBJECT_USAGE_TIMESTAMPS,
            handle,
            range,
            ..Default::default()
        };
        Ok(self.call(asahi::GEM_BIND_OBJECT, bind)?.object_handle)
    }

    pub fn syncobj(&self, fence: Option<Fence>) -> SyncItem {
        self.syncobjs.borrow_mut().push(fence);
        SyncItem {
            handle: self.syncobjs.borrow().len() as u32 - 1,
            ..Default::default()
        }
    }

    pub fn submit(
        &self,
        queue_id: u32,
        commands: &[CmdCompute],
        waits: &[&Fence],
    ) -> Result<Fence> {
        let fences = waits.iter().map(|&fence| Some(fence.clone()));
        let syncs: Vec<_> = fences.chain([None]).map(|it| self.syncobj(it)).collect();
        let pack = |command: &CmdCompute| random::pack(asahi::CMD_COMPUTE, command.as_bytes());
        let bytes: Vec<u8> = commands.iter().flat_map(pack).collect();
        let submit = asahi::Submit {
            syncs: self.lend(&syncs[..]),
            cmdbuf: self.lend(&bytes[..]),
            queue_id,
            in_sync_count: waits.len() as u32,
            out_sync_count: 1,
            cmdbuf_size: bytes.len() as u32,
            ..Default::default()
        };
        self.call(asahi::SUBMIT, submit)?;
        self.wait_for(&syncs[waits.len()])
    }

    /// Runs the stream at an address on queue 1.
    pub fn run(&self, stream: u64) -> Result<()> {
        let fence = self.submit(1, &[random::compute(stream)], &[])?;
        self.system.settle();
        fence.outcome().expect("the job has ended")
    }

    fn locate(&self, handle: u32, offset_bytes: u64) -> Physical {
        self.buffer(handle).unwrap().extent(offset_bytes).unwrap().0
    }

    fn lend(&self, value: &(impl IntoBytes + Immutable + ?Sized)) -> u64 {
        let mut memory = self.user_memory.borrow_mut();
        let address = USER_ADDRESS + memory.len() as u64;
        memory.extend(value.as_bytes());
        address
    }

    fn with_user(&self, at: u64, size_bytes: usize, work: impl FnOnce(&mut [u8])) -> Result<()> {
        let mut memory = self.user_memory.borrow_mut();
        let rest = memory.get_mut(at.wrapping_sub(USER_ADDRESS) as usize..);
        let bytes = rest.unwrap_or_default().get_mut(..size_bytes);
        bytes.map(work).ok_or(Errno::FAULT)
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        if let Ok(mut driver) = self.system.driver.lock() {
            under_test(|| driver.close(self.id));
        }
    }
}

impl Caller for Client<'_> {
    type Host = Machine;
    type Signal = usize;

    fn client(&self) -> ClientId {
        self.id
    }

    fn params(&self) -> &ParamsGlobal {
        &self.system.params
    }

    fn with_driver<T>(&self, work: impl FnOnce(&mut Driver<Machine>) -> Result<T>) -> Result<T> {
        work(&mut self.system.driver.lock().unwrap())
    }

    fn now_ns(&self) -> Result<u64> {
        Ok(system::now_ns())
    }

    fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        self.with_user(address, into.len(), |bytes| into.copy_from_slice(bytes))
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.with_user(address, bytes.len(), |into| into.copy_from_slice(bytes))
    }

    fn create_buffer(&self, size_bytes: u64, private_to: Option<VmKey>) -> Result<u32> {
        exempt(|| {
            let mut buffers = self.buffers.borrow_mut();
            buffers.push(Some(Buffer::new(
                &self.system.machine,
                size_bytes,
                private_to,
            )?));
            Ok(buffers.len() as u32 - 1)
        })
    }

    fn buffer(&self, handle: u32) -> Result<Buffer> {
        let buffer = self.buffers.borrow().get(handle as usize).cloned();
        buffer.flatten().ok_or(Errno::NOENT)
    }

    fn mmap_offset(&self, handle: u32) -> Result<u64> {
        self.buffer(handle).map(|_| u64::from(handle) << 32)
    }

    fn wait_for(&self, point: &SyncItem) -> Result<Fence> {
        let index = self.prepare_signal(point)?;
        self.syncobjs.borrow()[index].clone().ok_or(Errno::INVAL)
    }

    fn prepare_signal(&self, point: &SyncItem) -> Result<usize> {
        let (index, known) = (point.handle as usize, 1..self.syncobjs.borrow().len());
        known.contains(&index).then_some(index).ok_or(Errno::NOENT)
    }

    fn attach(&self, index: usize, fence: &Fence) {
        self.syncobjs.borrow_mut()[index] = Some(fence.clone());
    }
}

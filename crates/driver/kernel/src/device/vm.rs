//! Clients' address spaces. Each has a context of its own for as long as it lives.

use core::ops::Range;

use russet_firmware_abi::Wire;
use russet_firmware_abi::channel::{RegisterPool, control};
use russet_firmware_abi::mailbox::Message;
use russet_firmware_abi::pool::{self, Pool, PoolBuffer};
use russet_firmware_abi::uat::{
    ADDRESS_MASK, CONTEXTS, HALF_BIT, PAGE_BYTES, Protection, Reserved,
};
use russet_firmware_abi::vertex_buffer::CONTEXT_BASE;

use super::Device;
use crate::error::require;
use crate::memory::{Holder, Object, Space, set_context};
use crate::rtkit::PRIMARY;
use crate::{Bus, Error, Pages, Result};

/// The part of the render context that the kernel keeps, for what the tiler names by offset.
pub const CONTEXT_WINDOW: Range<u64> = CONTEXT_BASE..CONTEXT_BASE + (64 << 20);

const PAGES_AT_ONCE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VmId(pub(super) u8);

impl VmId {
    /// Context 0 is the firmware's.
    pub fn context(self) -> u8 {
        self.0 + 1
    }
}

pub struct Vm {
    pub id: VmId,
    pub space: Space,
    /// The addresses that the client gave up to the kernel.
    pub kernel_range: Range<u64>,
    pub pool: u64,
    pub pool_counter: Object,
    pub faulted: bool,
}

impl Vm {
    pub fn free(&mut self, bus: &dyn Bus, reserved: &Reserved) {
        set_context(bus, reserved, self.id.context(), None);
        self.space.clear(bus);
        bus.free(self.space.table.top(), PAGE_BYTES);
    }

    fn require_clients(&self, va: u64, size_bytes: u64) -> Result<()> {
        let range = va..va.saturating_add(size_bytes);
        require_pages(&range)?;
        let apart = |other: &Range<u64>| range.end <= other.start || range.start >= other.end;
        require(
            apart(&self.kernel_range),
            "a mapping overlaps the kernel's range",
        )?;
        require(
            apart(&CONTEXT_WINDOW),
            "a mapping overlaps the first 64 MiB of the render context",
        )
    }
}

fn require_pages(range: &Range<u64>) -> Result<()> {
    require(
        range.start < range.end
            && range.end <= 1 << HALF_BIT
            && (range.start | range.end) % PAGE_BYTES == 0,
        "an address range must be whole pages below 4 TiB",
    )
}

impl<B: Bus> Device<B> {
    pub fn create_vm(&mut self, kernel_range: Range<u64>) -> Result<VmId> {
        self.require_running()?;
        require_pages(&kernel_range)?;
        require(
            kernel_range.start >= CONTEXT_WINDOW.end,
            "the kernel's range must lie above the start of the render context",
        )?;
        self.initdata.control.require_room(&self.bus)?;
        let id = VmId(self.vms.vacancy(CONTEXTS - 1, "address spaces")?);
        let top = self.bus.allocate(PAGE_BYTES).ok_or(Error::NoMemory)?;
        let mut vm = Vm {
            id,
            space: Space::new(top, id.context()),
            kernel_range,
            pool: 0,
            pool_counter: Object::default(),
            faulted: false,
        };
        set_context(&self.bus, &self.platform.reserved, id.context(), Some(top));
        let registration = self.make_pool(&mut vm).inspect_err(|_| {
            self.memory.release(&self.bus, Holder::Vm(id.0));
            vm.free(&self.bus, &self.platform.reserved);
        })?;
        self.vms.put(id.0, Some(vm));
        self.initdata.control.push(&self.bus, registration);
        self.ring(Message::Control {})?;
        self.backend
            .pool_registered(&self.bus, &mut self.initdata)
            .inspect_err(|_| self.lost = true)?;
        Ok(id)
    }

    /// Its queues must be gone.
    pub fn destroy_vm(&mut self, id: VmId) -> Result<()> {
        self.require_running()?;
        require(
            self.queues.iter_mut().all(|queue| queue.vm != id),
            "the address space still has a queue",
        )?;
        self.vms.get(id.0)?.free(&self.bus, &self.platform.reserved);
        self.vms.put(id.0, None);
        self.memory.release(&self.bus, Holder::Vm(id.0));
        Ok(())
    }

    /// Replaces whatever the range held. The pages must stay until they are unmapped.
    pub fn map(&mut self, id: VmId, va: u64, size_bytes: u64, pages: Pages) -> Result<()> {
        let vm = self.vms.get(id.0)?;
        vm.require_clients(va, size_bytes)?;
        require(
            pages.protection.is_gpu() && pages.start.0 & !ADDRESS_MASK == 0,
            "a client may map only whole pages, for the GPU",
        )?;
        vm.space.table.map(&self.bus, va, size_bytes, pages)?;
        self.bus.invalidate(id.context(), va, size_bytes);
        Ok(())
    }

    pub fn unmap(&mut self, id: VmId, va: u64, size_bytes: u64) -> Result<()> {
        let vm = self.vms.get(id.0)?;
        vm.require_clients(va, size_bytes)?;
        vm.space.table.unmap(&self.bus, va, size_bytes);
        self.bus.invalidate(id.context(), va, size_bytes);
        Ok(())
    }

    /// A doorbell that cannot be rung leaves the rings in a state that we cannot take back.
    pub(super) fn ring(&mut self, doorbell: Message) -> Result<()> {
        PRIMARY
            .send(&self.bus, doorbell)
            .inspect_err(|_| self.lost = true)
    }

    fn make_pool(&mut self, vm: &mut Vm) -> Result<RegisterPool> {
        let (bus, holder, shape) = (
            &self.bus,
            Holder::Vm(vm.id.0),
            &self.platform.chip.facts().pool,
        );
        let (first, added, pages) = (
            shape.first_buffers,
            shape.added_buffers,
            u64::from(shape.pages_per_buffer),
        );
        let mut allocate = |size_bytes| {
            vm.space.allocate(
                bus,
                holder,
                &vm.kernel_range,
                size_bytes,
                Protection::GPU_READ_WRITE,
            )
        };
        let (page_list, table) = (
            allocate(pool::PAGE_LIST_ENTRIES * u64::SIZE as u64)?,
            allocate(PAGE_BYTES)?,
        );
        for index in 0..first + added {
            let buffer = allocate(pages * pool::PAGE_BYTES)?.va;
            table
                .element::<PoolBuffer>(index)
                .write(bus, shape.buffer(buffer));
            for page in (0..pages).step_by(PAGES_AT_ONCE) {
                let entries: [u64; PAGES_AT_ONCE] =
                    core::array::from_fn(|next| buffer + (page + next as u64) * pool::PAGE_BYTES);
                page_list
                    .element::<u64>(u64::from(index) * pages + page)
                    .write(bus, entries);
            }
        }
        let (object, counter) = (
            self.memory.cached(bus, holder, PAGE_BYTES)?,
            self.memory.shared(bus, holder, PAGE_BYTES)?,
        );
        let context = u32::from(vm.id.context());
        let pool = Pool {
            identity: context.into(),
            page_list: page_list.va,
            table: table.va,
            counter: counter.va,
            ..shape.pool(first)
        };
        object.write(
            bus,
            self.backend
                .complete_pool(bus, &self.initdata, context, pool, counter),
        );
        (vm.pool, vm.pool_counter) = (object.va, counter);
        Ok(RegisterPool {
            opcode: control::REGISTER_POOL,
            context,
            pool: object.va,
            table: table.va,
            new_entries: table.element::<PoolBuffer>(first).va,
            new_cursor: added * pool::CURSOR_STEP,
        })
    }
}

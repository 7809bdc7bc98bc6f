//! A small NVMe 1.3 controller with one namespace in RAM. A doorbell runs its commands at once.
//!
//! It reaches memory only through [`Dart`]. A queue that it cannot reach is a fatal status.

use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use super::Dart;
use crate::host::Notifier;
use crate::pci::{get, put};

pub const BAR_BYTES: u64 = 0x4000;
pub const MSIX_TABLE_AT: u32 = 0x2000;
pub const MSIX_PENDING_AT: u32 = 0x3000;
/// The admin queue included.
pub const QUEUES: usize = 5;

const DISK_BYTES: usize = 256 << 20;
const BLOCK_SHIFT: u32 = 9;
const PAGE_BYTES: usize = 4096;
const MAX_TRANSFER_PAGES_LOG2: u8 = 7;

const CAP: usize = 0x00;
const VS: usize = 0x08;
const CC: usize = 0x14;
const CSTS: usize = 0x1c;
const AQA: usize = 0x24;
const ASQ: usize = 0x28;
const ACQ: usize = 0x30;
const REGISTER_BYTES: usize = 0x38;
const DOORBELLS: usize = 0x1000;

/// Contiguous queues of up to 256 entries, a timeout of 2 s, and the NVM command set.
const CAPABILITIES: u64 = 255 | 1 << 16 | 4 << 24 | 1 << 37;
const VERSION: u32 = 0x0001_0300;
const CC_ENABLE: u32 = 1;
const CC_SHUTDOWN: u32 = 3 << 14;
const CSTS_READY: u32 = 1;
const CSTS_FATAL: u32 = 2;
const CSTS_SHUTDOWN_COMPLETE: u32 = 2 << 2;

const DELETE_SQ: u8 = 0x00;
const CREATE_SQ: u8 = 0x01;
const DELETE_CQ: u8 = 0x04;
const CREATE_CQ: u8 = 0x05;
const IDENTIFY: u8 = 0x06;
const SET_FEATURES: u8 = 0x09;
const ASYNC_EVENT: u8 = 0x0c;
const FLUSH: u8 = 0x00;
const WRITE: u8 = 0x01;
const READ: u8 = 0x02;

const FEATURE_QUEUE_COUNT: u8 = 7;
const IDENTIFY_NAMESPACE: u8 = 0;
const IDENTIFY_CONTROLLER: u8 = 1;
const IDENTIFY_ACTIVE_NAMESPACES: u8 = 2;
const IDENTIFY_DESCRIPTORS: u8 = 3;

/// Offset and contents of the fields of the controller's identity.
const IDENTITY: [(usize, &[u8]); 7] = [
    (4, b"RUSSET0             "),
    (24, b"Russet simulated disk                   "),
    (64, b"1       "),
    (77, &[MAX_TRANSFER_PAGES_LOG2]),
    (80, &VERSION.to_le_bytes()),
    // The sizes of queue entries, then the number of namespaces.
    (512, &[0x66, 0x44]),
    (516, &[1]),
];

const BLOCKS: &[u8] = &((DISK_BYTES >> BLOCK_SHIFT) as u64).to_le_bytes();
/// Size, capacity, use, and the first block format.
const NAMESPACE: [(usize, &[u8]); 4] = [
    (0, BLOCKS),
    (8, BLOCKS),
    (16, BLOCKS),
    (130, &[BLOCK_SHIFT as u8]),
];

#[derive(Clone, Copy)]
enum Failure {
    InvalidOpcode = 0x01,
    InvalidField = 0x02,
    DataTransfer = 0x04,
    OutOfRange = 0x80,
}

const DO_NOT_RETRY: u16 = 1 << 14;

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Command {
    opcode: u8,
    flags: u8,
    id: u16,
    namespace: u32,
    unused: [u64; 2],
    pages: [u64; 2],
    /// Dwords 10 to 15.
    words: [u32; 6],
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Completion {
    result: u64,
    head: u16,
    queue: u16,
    id: u16,
    status_and_phase: u16,
}

#[derive(Clone, Copy, Default)]
struct Queue {
    base: u64,
    entries: u32,
    head: u32,
    tail: u32,
    /// A submission queue's completion queue, or a completion queue's vector.
    target: usize,
    has_wrapped: bool,
}

impl Queue {
    fn new(base: u64, last_entry: u32, target: usize) -> Option<Self> {
        Some(Self {
            base,
            entries: last_entry + 1,
            target,
            ..Self::default()
        })
    }
}

pub struct Controller {
    registers: [u8; REGISTER_BYTES],
    submissions: [Option<Queue>; QUEUES],
    completions: [Option<Queue>; QUEUES],
    disk: Vec<u8>,
    pub vectors: Vec<Option<Notifier>>,
}

impl Default for Controller {
    fn default() -> Self {
        let (registers, disk) = ([0; REGISTER_BYTES], vec![0; DISK_BYTES]);
        Self {
            registers,
            submissions: [None; QUEUES],
            completions: [None; QUEUES],
            disk,
            vectors: Vec::new(),
        }
    }
}

impl Controller {
    pub fn reset(&mut self) {
        self.registers.fill(0);
        self.registers[CAP..VS].copy_from_slice(&CAPABILITIES.to_le_bytes());
        put(&mut self.registers, VS, 4, VERSION);
        (self.submissions, self.completions) = ([None; QUEUES], [None; QUEUES]);
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        match self.registers.get(offset..offset + bytes.len()) {
            Some(register) => bytes.copy_from_slice(register),
            None => bytes.fill(0),
        }
    }

    pub fn write(&mut self, dart: &mut Dart, offset: usize, bytes: &[u8]) {
        let value = get(bytes, 0, bytes.len().min(4));
        match offset {
            CC => self.configure(value),
            AQA..REGISTER_BYTES => self.registers[offset..][..bytes.len()].copy_from_slice(bytes),
            DOORBELLS.. => self.ring(dart, (offset - DOORBELLS) / 4, value),
            _ => {}
        }
    }

    fn configure(&mut self, value: u32) {
        let register = |offset| get(&self.registers, offset, 4);
        let address = |offset| u64::from(register(offset)) | u64::from(register(offset + 4)) << 32;
        let mut status = register(CSTS);
        if value & CC_ENABLE == 0 {
            (self.submissions, self.completions, status) = ([None; QUEUES], [None; QUEUES], 0);
        } else if register(CC) & CC_ENABLE == 0 {
            self.submissions[0] = Queue::new(address(ASQ), register(AQA) & 0xfff, 0);
            self.completions[0] = Queue::new(address(ACQ), register(AQA) >> 16 & 0xfff, 0);
            status = CSTS_READY;
        }
        if value & CC_SHUTDOWN != 0 {
            status |= CSTS_SHUTDOWN_COMPLETE;
        }
        put(&mut self.registers, CC, 4, value);
        put(&mut self.registers, CSTS, 4, status);
    }

    fn ring(&mut self, dart: &mut Dart, doorbell: usize, value: u32) {
        let is_submission = doorbell.is_multiple_of(2);
        let queues = if is_submission {
            &mut self.submissions
        } else {
            &mut self.completions
        };
        match queues.get_mut(doorbell / 2) {
            Some(Some(queue)) if value < queue.entries && is_submission => queue.tail = value,
            Some(Some(queue)) if value < queue.entries => queue.head = value,
            _ => return,
        }
        if (0..QUEUES).any(|id| self.drain(dart, id).is_none()) {
            self.registers[CSTS] |= CSTS_FATAL as u8;
        }
    }

    /// Runs commands until the queue is empty or their completions have no room.
    fn drain(&mut self, dart: &mut Dart, id: usize) -> Option<()> {
        while let Some(queue) = &mut self.submissions[id]
            && queue.head != queue.tail
            && self.completions[queue.target]
                .is_some_and(|done| (done.tail + 1) % done.entries != done.head)
        {
            let mut command = Command::new_zeroed();
            let slot = queue
                .base
                .wrapping_add(u64::from(queue.head) * size_of::<Command>() as u64);
            dart.access(slot, size_of::<Command>())?
                .read(command.as_mut_bytes());
            queue.head = (queue.head + 1) % queue.entries;
            let (head, target) = (queue.head as u16, queue.target);
            let outcome = match (id, command.opcode) {
                // No event ever comes, so the request stays open.
                (0, ASYNC_EVENT) => continue,
                (0, _) => self.administer(dart, &command),
                _ => self.transfer(dart, &command),
            };

            let done = self.completions[target].as_mut()?;
            let status = outcome
                .err()
                .map_or(0, |failure| failure as u16 | DO_NOT_RETRY);
            let status_and_phase = status << 1 | u16::from(!done.has_wrapped);
            let result = outcome.unwrap_or(0).into();
            let completion = Completion {
                result,
                head,
                queue: id as u16,
                id: command.id,
                status_and_phase,
            };
            let slot = done
                .base
                .wrapping_add(u64::from(done.tail) * size_of::<Completion>() as u64);
            let slot = dart.access(slot, size_of::<Completion>())?;
            // The guest may poll the phase bit, so the last word lands last.
            slot.write(&completion.as_bytes()[..12]);
            std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
            slot.part(12, 4)?.write(&completion.as_bytes()[12..]);
            done.tail = (done.tail + 1) % done.entries;
            done.has_wrapped ^= done.tail == 0;
            if let Some(Some(vector)) = self.vectors.get(done.target) {
                vector.raise();
            }
        }
        Some(())
    }

    fn administer(&mut self, dart: &mut Dart, command: &Command) -> Result<u32, Failure> {
        let [first, second, ..] = command.words;
        let (id, last_entry, target) = (
            usize::from(first as u16),
            first >> 16,
            (second >> 16) as usize,
        );
        let queue = Queue::new(command.pages[0], last_entry, target);
        match command.opcode {
            CREATE_SQ | CREATE_CQ | DELETE_SQ | DELETE_CQ
                if !(1..QUEUES).contains(&id) || target >= QUEUES =>
            {
                return Err(Failure::InvalidField);
            }
            CREATE_SQ => self.submissions[id] = queue,
            CREATE_CQ => self.completions[id] = queue,
            DELETE_SQ => self.submissions[id] = None,
            DELETE_CQ => self.completions[id] = None,
            SET_FEATURES if first as u8 == FEATURE_QUEUE_COUNT => {
                return Ok((QUEUES as u32 - 2) * 0x0001_0001);
            }
            IDENTIFY => {
                let fields: &[(usize, &[u8])] = match first as u8 {
                    IDENTIFY_NAMESPACE => &NAMESPACE,
                    IDENTIFY_CONTROLLER => &IDENTITY,
                    IDENTIFY_ACTIVE_NAMESPACES if command.namespace == 0 => &[(0, &[1])],
                    IDENTIFY_ACTIVE_NAMESPACES | IDENTIFY_DESCRIPTORS => &[],
                    _ => return Err(Failure::InvalidField),
                };
                let mut page = [0; PAGE_BYTES];
                for (offset, value) in fields {
                    page[*offset..][..value.len()].copy_from_slice(value);
                }
                copy(dart, command.pages, &mut page, true).ok_or(Failure::DataTransfer)?;
            }
            _ => return Err(Failure::InvalidOpcode),
        }
        Ok(0)
    }

    fn transfer(&mut self, dart: &mut Dart, command: &Command) -> Result<u32, Failure> {
        let [low, high, count, ..] = command.words;
        let length = (usize::from(count as u16) + 1) << BLOCK_SHIFT;
        match command.opcode {
            FLUSH => return Ok(0),
            READ | WRITE if length > PAGE_BYTES << MAX_TRANSFER_PAGES_LOG2 => {
                return Err(Failure::InvalidField);
            }
            READ | WRITE => {}
            _ => return Err(Failure::InvalidOpcode),
        }
        let start = (low as usize) << BLOCK_SHIFT;
        let blocks = self
            .disk
            .get_mut(start..start + length)
            .filter(|_| high == 0)
            .ok_or(Failure::OutOfRange)?;
        copy(dart, command.pages, blocks, command.opcode == READ).ok_or(Failure::DataTransfer)?;
        Ok(0)
    }
}

/// Moves data along a command's physical region pages.
fn copy(
    dart: &mut Dart,
    [first, mut list]: [u64; 2],
    data: &mut [u8],
    is_to_guest: bool,
) -> Option<()> {
    let (head, rest) = data.split_at_mut(data.len().min(PAGE_BYTES - first as usize % PAGE_BYTES));
    let count = rest.len().div_ceil(PAGE_BYTES);
    let mut addresses = vec![first];
    if count == 1 {
        addresses.push(list);
    }
    let entry = |dart: &mut Dart, at| {
        let mut address = 0u64;
        dart.access(at, size_of::<u64>())?
            .read(address.as_mut_bytes());
        Some(address)
    };
    while addresses.len() <= count {
        // The last entry of a page points to the next list, unless it is the last of all.
        if list as usize % PAGE_BYTES == PAGE_BYTES - size_of::<u64>() && addresses.len() < count {
            list = entry(dart, list)?;
        }
        addresses.push(entry(dart, list)?);
        list += size_of::<u64>() as u64;
    }
    for (address, part) in addresses
        .into_iter()
        .zip(std::iter::once(head).chain(rest.chunks_mut(PAGE_BYTES)))
    {
        let memory = dart.access(address, part.len())?;
        if is_to_guest {
            memory.write(part)
        } else {
            memory.read(part)
        }
    }
    Some(())
}

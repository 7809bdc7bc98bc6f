//! Stands in for QEMU and the guest module: a vfio-user client with RAM, against a server on a thread.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread::{self, JoinHandle};

use russet_egpu::dma::Limits;
use russet_egpu::host::Device;
use russet_egpu::memory::Span;
use russet_egpu::passthrough::Passthrough;
use russet_egpu::passthrough::mailbox::{self, Entry};
use russet_egpu::server::{self, wire};
use rustix::event::{self, PollFd, PollFlags, Timespec};
use zerocopy::{FromBytes, IntoBytes};

pub const RAM_BYTES: u64 = 64 << 20;
pub const CONFIG: u32 = wire::REGION_CONFIG;
pub const COMMAND: u64 = 4;
pub const BUS_MASTER: u32 = 4;
const BATCH_ADDRESS: u64 = 0x1000;

pub type Answer<T> = Result<T, i32>;

pub fn ram(bytes: u64) -> File {
    let file =
        File::from(rustix::fs::memfd_create("ram", rustix::fs::MemfdFlags::CLOEXEC).unwrap());
    file.set_len(bytes).unwrap();
    file
}

/// Whether the descriptor becomes readable.
pub fn fires(interrupt: &OwnedFd) -> bool {
    let timeout = Timespec {
        tv_sec: 60,
        tv_nsec: 0,
    };
    event::poll(&mut [PollFd::new(interrupt, PollFlags::IN)], Some(&timeout)) == Ok(1)
        && rustix::io::read(interrupt, &mut [0; 8]).is_ok()
}

pub struct Client {
    pub stream: UnixStream,
    ram_file: File,
    ram: Span,
    mailbox: u64,
    /// Gives the device back, with the outcome of the session.
    server: JoinHandle<(Passthrough, russet_egpu::Result<()>)>,
}

impl Client {
    pub fn connect(device: Box<dyn Device>, limits: Limits) -> Self {
        // Strict, so that a test knows which pages are mapped.
        let mut device = Passthrough::new(device, limits, true).unwrap();
        let (stream, other_end) = UnixStream::pair().unwrap();
        let server = thread::spawn(move || {
            let outcome = server::serve_client(&other_end, &mut device, &mut |_| true);
            (device, outcome)
        });
        let file = ram(RAM_BYTES);
        let mut client = Self {
            stream,
            ram: Span::map(&file, 0, RAM_BYTES).unwrap(),
            ram_file: file,
            mailbox: 0,
            server,
        };
        client.call(wire::VERSION, &[0; 4], &[]).unwrap();
        client.add_memory(&client.ram_file, 0, RAM_BYTES).unwrap();
        client.mailbox = client.region(CONFIG).0.size - mailbox::BYTES as u64;
        client
    }

    /// Hangs up without a word, as a killed QEMU does.
    pub fn die(self) -> (Passthrough, russet_egpu::Result<()>) {
        drop(self.stream);
        self.server.join().unwrap()
    }

    pub fn call(&self, command: u16, body: &[u8], files: &[BorrowedFd]) -> Answer<wire::Message> {
        wire::send(
            &self.stream,
            wire::Header {
                command,
                ..Default::default()
            },
            body,
            files,
        )
        .unwrap();
        let reply = wire::receive(&self.stream, &mut || true).unwrap().unwrap();
        if reply.header.flags & wire::FLAG_ERROR == 0 {
            Ok(reply)
        } else {
            Err(reply.header.errno as i32)
        }
    }

    pub fn add_memory(&self, file: &File, address: u64, size: u64) -> Answer<()> {
        let request = wire::DmaMap {
            flags: wire::DMA_READ_WRITE,
            address,
            size,
            ..Default::default()
        };
        self.call(wire::DMA_MAP, request.as_bytes(), &[file.as_fd()])
            .map(drop)
    }

    pub fn region(&self, index: u32) -> (wire::RegionInfo, Vec<OwnedFd>) {
        let request = wire::RegionInfo {
            index,
            ..Default::default()
        };
        let reply = self
            .call(wire::DEVICE_GET_REGION_INFO, request.as_bytes(), &[])
            .unwrap();
        (
            wire::RegionInfo::read_from_bytes(&reply.body).unwrap(),
            reply.files,
        )
    }

    pub fn read(&self, region: u32, offset: u64) -> Answer<u32> {
        let reply = self.call(
            wire::REGION_READ,
            wire::Access {
                offset,
                region,
                count: 4,
            }
            .as_bytes(),
            &[],
        )?;
        Ok(u32::read_from_suffix(&reply.body).unwrap().1)
    }

    pub fn write(&self, region: u32, offset: u64, value: u32) -> Answer<()> {
        let body = [
            wire::Access {
                offset,
                region,
                count: 4,
            }
            .as_bytes(),
            value.as_bytes(),
        ]
        .concat();
        self.call(wire::REGION_WRITE, &body, &[]).map(drop)
    }

    /// Routes the first vector to a new eventfd.
    pub fn interrupt(&self, index: u32) -> OwnedFd {
        let file = event::eventfd(0, event::EventfdFlags::CLOEXEC).unwrap();
        let flags = wire::IRQ_ACTION_TRIGGER | wire::IRQ_DATA_EVENTFD;
        let request = wire::IrqSet {
            flags,
            index,
            count: 1,
            ..Default::default()
        };
        self.call(wire::DEVICE_SET_IRQS, request.as_bytes(), &[file.as_fd()])
            .unwrap();
        file
    }

    pub fn memory(&self, address: u64) -> Span {
        self.ram.part(address, RAM_BYTES - address).unwrap()
    }

    /// Writes a register of the mailbox, and fails with its status.
    pub fn post(&self, register: usize, value: u32) -> Answer<()> {
        self.write(CONFIG, self.mailbox + register as u64, value)?;
        match self.read(CONFIG, self.mailbox + mailbox::STATUS as u64)? {
            0 => Ok(()),
            errno => Err(errno as i32),
        }
    }

    /// Does what the module and then a driver do first.
    pub fn start_driver(&self) {
        self.post(mailbox::BATCH_LOW, BATCH_ADDRESS as u32).unwrap();
        self.post(mailbox::ANNOUNCE, 1).unwrap();
        self.write(CONFIG, COMMAND, BUS_MASTER).unwrap();
    }

    pub fn request(&self, operation: u16, address: u64, length: u32) -> Answer<u64> {
        let mut entry = Entry {
            address,
            length,
            operation,
            status: u16::MAX,
        };
        self.memory(BATCH_ADDRESS).write(entry.as_bytes());
        self.post(mailbox::DOORBELL, 1)?;
        self.memory(BATCH_ADDRESS).read(entry.as_mut_bytes());
        if entry.status == 0 {
            Ok(entry.address)
        } else {
            Err(entry.status.into())
        }
    }

    pub fn map(&self, address: u64, length: u32) -> Answer<u64> {
        self.request(mailbox::MAP, address, length)
    }

    /// Has an NVMe controller identify itself, through admin queues at the given pages.
    pub fn identify(&self, mut bus_address_of: impl FnMut(u64) -> u64) -> bool {
        let pages = [0x10_0000, 0x20_0000, 0x30_0000];
        let [submissions, completions, data] = pages.map(&mut bus_address_of);
        self.memory(pages[2]).write(&[0; 10]);
        self.memory(pages[0])
            .write([6, 0, 0, data, 0, 1, 0, 0].as_bytes());
        // CC, AQA, ASQ, ACQ, CC and the first doorbell.
        for (register, value) in [
            (0x14, 0),
            (0x24, 0x3_0003),
            (0x28, submissions),
            (0x30, completions),
            (0x14, 1),
            (0x1000, 1),
        ] {
            self.write(0, register, value as u32).unwrap();
        }
        let mut identity = [0; 10];
        self.memory(pages[2]).read(&mut identity);
        identity.ends_with(b"RUSSET")
    }
}

//! The rules of a queue pair: its states, its depth in frames, and how sends meet receives.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::net::Ipv6Addr;
use std::time::{Duration, Instant};

use russet_verbs::abi::{self, mask};
use russet_verbs::frames;
use zerocopy::FromZeros;

use crate::cable::Cable;
use crate::errno::{EINVAL, ENOMEM, ETIMEDOUT};
use crate::machine::{IPV4_GID_INDEX, crash};
use crate::settings::SETTINGS;

pub const MAX_DEPTH_FRAMES: u32 = 4095;
const MIN_DEPTH_FRAMES: u32 = 1023;
/// One report has a queue stall with eight messages of several frames in it.
const STALLING_LONG_SENDS: usize = 8;
const LATE_RECEIVE_DELAY: Duration = Duration::from_millis(2);

pub struct Work {
    pub id: u64,
    pub key: u32,
    /// Where the device goes for the data; `None` if the key does not cover it.
    pub address: Option<usize>,
    pub bytes: usize,
    pub signalled: bool,
}

pub struct QueuePair {
    pub device: u8,
    pub domain: usize,
    pub send_queue: usize,
    pub receive_queue: usize,
    pub depth_frames: u32,
    pub state: u32,
    pub cable: Cable,
    sends: VecDeque<Work>,
    receives: VecDeque<Work>,
    receives_posted: u64,
    messages_arrived: u64,
    last_used: Instant,
    /// Moves no more data, and says nothing about it.
    wedged: bool,
}

impl QueuePair {
    pub fn new(device: u8, domain: usize, wanted: &abi::QpInitAttr) -> Option<Self> {
        let depth = wanted.cap.max_send_wr.max(wanted.cap.max_recv_wr);
        Some(Self {
            device,
            domain,
            send_queue: wanted.send_cq as usize,
            receive_queue: wanted.recv_cq as usize,
            depth_frames: ((depth + 1).next_power_of_two() - 1).max(MIN_DEPTH_FRAMES),
            state: abi::QPS_RESET,
            cable: Cable::new()?,
            sends: VecDeque::new(),
            receives: VecDeque::new(),
            receives_posted: 0,
            messages_arrived: 0,
            last_used: Instant::now(),
            wedged: false,
        })
    }

    pub fn modify(&mut self, to: &abi::QpAttr, fields: c_int) -> Result<(), c_int> {
        match (self.state, to.qp_state, fields) {
            (abi::QPS_RESET, abi::QPS_INIT, mask::TO_INIT)
                if to.port_num == 1 && to.pkey_index == 0 => {}
            (abi::QPS_INIT, abi::QPS_RTR, mask::UC_TO_RTR) => self.connect(to)?,
            (abi::QPS_RTR, abi::QPS_RTS, mask::UC_TO_RTS) | (_, abi::QPS_ERR, mask::STATE) => {}
            _ => return Err(EINVAL),
        }
        self.state = to.qp_state;
        Ok(())
    }

    fn connect(&mut self, to: &abi::QpAttr) -> Result<(), c_int> {
        let route = &to.ah_attr.grh;
        let is_valid = to.ah_attr.is_global == 1
            && route.hop_limit == 1
            && route.sgid_index == IPV4_GID_INDEX
            && !SETTINGS.no_ipv4
            && Ipv6Addr::from(route.dgid.0).to_ipv4_mapped().is_some()
            && (1..=abi::MTU_4096).contains(&to.path_mtu);
        match (is_valid, SETTINGS.unreachable) {
            (false, _) => Err(EINVAL),
            (true, true) => Err(ETIMEDOUT),
            (true, false) => self.cable.connect(to.dest_qp_num).map_err(|_| ETIMEDOUT),
        }
    }

    pub fn uses_key(&self, key: u32) -> bool {
        self.sends
            .iter()
            .chain(&self.receives)
            .any(|work| work.key == key)
    }

    pub fn post_send(&mut self, work: Work) -> Result<(), c_int> {
        self.admit(queued_frames(&self.sends) + frames(work.bytes))?;
        self.sends.push_back(work);
        self.wedged |= self
            .sends
            .iter()
            .filter(|work| frames(work.bytes) > 1)
            .count()
            >= STALLING_LONG_SENDS;
        Ok(())
    }

    pub fn post_receive(&mut self, work: Work) -> Result<(), c_int> {
        self.receives_posted += 1;
        if SETTINGS.unplug == Some(self.receives_posted) {
            crash("the cable was pulled");
        }
        self.admit(queued_frames(&self.receives) + frames(work.bytes))?;
        self.receives.push_back(work);
        self.cable.grant_credit();
        self.cable.pay_credits();
        Ok(())
    }

    fn admit(&mut self, total_frames: usize) -> Result<(), c_int> {
        let overflows = total_frames > self.depth_frames as usize;
        if self.state != abi::QPS_RTS {
            return Err(EINVAL);
        }
        if overflows && !SETTINGS.accepts_overflow {
            return Err(ENOMEM);
        }
        self.wedged |= overflows || self.last_used.elapsed() > SETTINGS.idle_limit;
        self.last_used = Instant::now();
        Ok(())
    }

    /// Moves data, and hands over each completion with its queue and the time when it may be seen.
    pub fn advance(&mut self, mut complete: impl FnMut(usize, Instant, abi::Wc)) {
        if self.wedged {
            return;
        }
        self.cable.pay_credits();
        while let Some((work, status)) = self.finish_send() {
            if work.signalled || status != abi::WC_SUCCESS {
                complete(
                    self.send_queue,
                    Instant::now(),
                    self.completion(&work, abi::WC_SEND, status),
                );
            }
        }
        let delay = if SETTINGS.late_receives {
            LATE_RECEIVE_DELAY
        } else {
            Duration::ZERO
        };
        while let Some((work, status)) = self.finish_receive() {
            complete(
                self.receive_queue,
                Instant::now() + delay,
                self.completion(&work, abi::WC_RECV, status),
            );
        }
    }

    fn completion(&self, work: &Work, opcode: u32, status: u32) -> abi::Wc {
        let mut entry = abi::Wc::new_zeroed();
        (entry.wr_id, entry.opcode, entry.status) = (work.id, opcode, status);
        (entry.byte_len, entry.qp_num) = (work.bytes as u32, self.cable.number);
        entry
    }

    fn finish_send(&mut self) -> Option<(Work, u32)> {
        let work = self.sends.front()?;
        let Some(address) = work.address else {
            return Some((self.sends.pop_front()?, abi::WC_LOC_PROT_ERR));
        };
        self.cable
            // SAFETY: the memory is registered, and the poster keeps it until the completion.
            .send(unsafe { std::slice::from_raw_parts(address as *const u8, work.bytes) })?;
        Some((self.sends.pop_front()?, abi::WC_SUCCESS))
    }

    fn finish_receive(&mut self) -> Option<(Work, u32)> {
        let work = self.receives.front()?;
        let bytes = self.cable.arriving_bytes()?;
        let number = Some(self.messages_arrived + 1);
        let is_lost = number == SETTINGS.lose_message;
        let status = if frames(bytes) != frames(work.bytes) || bytes > work.bytes {
            abi::WC_LOC_LEN_ERR
        } else if work.address.is_none() || number == SETTINGS.fail_receive {
            abi::WC_LOC_PROT_ERR
        } else {
            abi::WC_SUCCESS
        };
        let address = work
            .address
            .filter(|_| status == abi::WC_SUCCESS && !is_lost);
        self.cable.receive(
            // SAFETY: the memory is registered, and the poster leaves it alone until the completion.
            address.map(|address| unsafe {
                std::slice::from_raw_parts_mut(address as *mut u8, bytes)
            }),
        )?;
        self.messages_arrived += 1;
        if is_lost {
            // The receive stays posted, so the next message lands in it.
            self.cable.grant_credit();
            return None;
        }
        Some((
            Work {
                bytes,
                ..self.receives.pop_front()?
            },
            status,
        ))
    }
}

fn queued_frames(queue: &VecDeque<Work>) -> usize {
    queue.iter().map(|work| frames(work.bytes)).sum()
}

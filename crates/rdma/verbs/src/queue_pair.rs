//! A connected queue pair with a completion queue of its own.

use std::ffi::c_int;
use std::net::Ipv4Addr;
use std::ops::Range;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use zerocopy::FromZeros;

use crate::abi::{self, mask};
use crate::device::PORT;
use crate::{Domain, Error, Port};

pub(crate) const TO_RECEIVING: &str = "ibv_modify_qp to RTR";

const FIRST_PACKET_NUMBER: u32 = 7;
/// Retry without end while the peer has posted no receive.
const RNR_RETRY_FOR_EVER: u8 = 7;
const RNR_DELAY_10_US: u8 = 1;
/// 4.096 us times two to this power: about a second.
const ACK_TIMEOUT_EXPONENT: u8 = 18;
const ACK_RETRIES: u8 = 7;
const ROUTED_HOP_LIMIT: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// The only one on Thunderbolt. On other devices it drops a send that finds no receive.
    Unreliable,
    Reliable,
}

/// What the other end needs in order to connect.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub ipv4: Ipv4Addr,
    pub lid: u16,
    pub number: u32,
    /// A code from 1 (256 bytes) to 5 (4096 bytes).
    pub mtu: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Completion {
    pub id: u64,
    /// Zero for success.
    pub status: u32,
    pub received_bytes: usize,
}

struct CompletionQueue {
    cq: NonNull<abi::Cq>,
    domain: Arc<Domain>,
}

impl Drop for CompletionQueue {
    fn drop(&mut self) {
        // SAFETY: its queue pair is gone by now.
        unsafe { (self.domain.device().library.ibv_destroy_cq)(self.cq.as_ptr()) };
    }
}

pub struct QueuePair {
    qp: NonNull<abi::Qp>,
    completions: CompletionQueue,
    transport: Transport,
    port: Port,
}

// SAFETY: verbs objects may be used from any thread.
unsafe impl Send for QueuePair {}

impl QueuePair {
    pub fn new(domain: &Arc<Domain>, transport: Transport, depth: u32) -> Result<Self, Error> {
        let device = domain.device();
        let port = device.port()?;
        let entries = (2 * depth as c_int).min(device.limits()?.max_cqe);
        // SAFETY: the context is open, and the queue needs no channel.
        let cq = unsafe {
            (device.library.ibv_create_cq)(
                device.context.as_ptr(),
                entries,
                null_mut(),
                null_mut(),
                0,
            )
        };
        let completions = CompletionQueue {
            cq: device.created("ibv_create_cq", cq)?,
            domain: domain.clone(),
        };
        let mut wanted = abi::QpInitAttr {
            send_cq: cq,
            recv_cq: cq,
            cap: abi::QpCap {
                max_send_wr: depth,
                max_recv_wr: depth,
                max_send_sge: 1,
                max_recv_sge: 1,
                max_inline_data: 0,
            },
            qp_type: match transport {
                Transport::Unreliable => abi::QPT_UC,
                Transport::Reliable => abi::QPT_RC,
            },
            ..FromZeros::new_zeroed()
        };
        // SAFETY: the domain and the completion queue are live.
        let qp = device.created("ibv_create_qp", unsafe {
            (device.library.ibv_create_qp)(domain.pd.as_ptr(), &mut wanted)
        })?;
        let pair = Self {
            qp,
            completions,
            transport,
            port,
        };
        let initial = abi::QpAttr {
            qp_state: abi::QPS_INIT,
            qp_access_flags: match transport {
                Transport::Unreliable => 0,
                Transport::Reliable => abi::ACCESS_REMOTE_WRITE as u32,
            },
            port_num: PORT,
            ..FromZeros::new_zeroed()
        };
        pair.modify("ibv_modify_qp to INIT", initial, mask::TO_INIT)?;
        Ok(pair)
    }

    pub fn domain(&self) -> &Arc<Domain> {
        &self.completions.domain
    }

    pub fn address(&self) -> Address {
        // Apple documents 4096, but the programs that are known to work use 1024.
        let mtu = if self.port.is_thunderbolt {
            abi::MTU_1024
        } else {
            self.port.mtu
        };
        Address {
            ipv4: self.port.address,
            lid: self.port.lid,
            // SAFETY: the queue pair is live.
            number: unsafe { self.qp.as_ref() }.qp_num,
            mtu,
        }
    }

    /// The depth granted to the shallower queue: frames on Thunderbolt, and messages elsewhere.
    pub fn depth(&self) -> Result<usize, Error> {
        let device = self.domain().device();
        let (mut now, mut initial) = (abi::QpAttr::new_zeroed(), abi::QpInitAttr::new_zeroed());
        // SAFETY: the queue pair is live and the outputs are writable.
        let status = unsafe {
            (device.library.ibv_query_qp)(self.qp.as_ptr(), &mut now, mask::CAP, &mut initial)
        };
        device.succeeded("ibv_query_qp", status)?;
        Ok(now.cap.max_send_wr.min(now.cap.max_recv_wr) as usize)
    }

    /// Makes the pair ready to receive and to send, with the path MTU in `peer`.
    pub fn connect(&self, peer: &Address) -> Result<(), Error> {
        let mut receiving = abi::QpAttr {
            qp_state: abi::QPS_RTR,
            path_mtu: peer.mtu,
            dest_qp_num: peer.number,
            rq_psn: FIRST_PACKET_NUMBER,
            min_rnr_timer: RNR_DELAY_10_US,
            ..FromZeros::new_zeroed()
        };
        let path = &mut receiving.ah_attr;
        (path.is_global, path.port_num, path.dlid) = (1, PORT, peer.lid);
        path.grh.dgid = abi::Gid(peer.ipv4.to_ipv6_mapped().octets());
        path.grh.sgid_index = self.port.gid_index;
        path.grh.hop_limit = if self.port.is_thunderbolt {
            1
        } else {
            ROUTED_HOP_LIMIT
        };
        let sending = abi::QpAttr {
            qp_state: abi::QPS_RTS,
            sq_psn: FIRST_PACKET_NUMBER,
            timeout: ACK_TIMEOUT_EXPONENT,
            retry_cnt: ACK_RETRIES,
            rnr_retry: RNR_RETRY_FOR_EVER,
            ..FromZeros::new_zeroed()
        };
        let (receiving_fields, sending_fields) = match self.transport {
            Transport::Unreliable => (mask::UC_TO_RTR, mask::UC_TO_RTS),
            Transport::Reliable => (mask::RC_TO_RTR, mask::RC_TO_RTS),
        };
        self.modify(TO_RECEIVING, receiving, receiving_fields)?;
        self.modify("ibv_modify_qp to RTS", sending, sending_fields)
    }

    fn modify(
        &self,
        call: &'static str,
        mut attributes: abi::QpAttr,
        fields: c_int,
    ) -> Result<(), Error> {
        let device = self.domain().device();
        // SAFETY: the queue pair is live.
        device.succeeded(call, unsafe {
            (device.library.ibv_modify_qp)(self.qp.as_ptr(), &mut attributes, fields)
        })
    }

    fn context(&self) -> &abi::Context {
        // SAFETY: the context is open for the life of the process, and its calls never change.
        unsafe { self.domain().device().context.as_ref() }
    }

    /// # Safety
    /// The memory must stay registered and unchanged until the send completes or the pair is dropped.
    pub unsafe fn post_send(
        &self,
        id: u64,
        addresses: Range<usize>,
        key: u32,
    ) -> Result<(), Error> {
        // SAFETY: by the caller's promise.
        unsafe { self.post_outgoing(id, abi::WR_SEND, scatter_entry(addresses, key), (0, 0)) }
    }

    /// Writes to the peer's memory at `remote`, an address and its key. Thunderbolt cannot.
    ///
    /// # Safety
    /// As for [`Self::post_send`].
    pub unsafe fn post_write(
        &self,
        id: u64,
        addresses: Range<usize>,
        key: u32,
        remote: (u64, u32),
    ) -> Result<(), Error> {
        // SAFETY: by the caller's promise.
        unsafe {
            self.post_outgoing(
                id,
                abi::WR_RDMA_WRITE,
                scatter_entry(addresses, key),
                remote,
            )
        }
    }

    unsafe fn post_outgoing(
        &self,
        id: u64,
        opcode: u32,
        mut entry: abi::Sge,
        remote: (u64, u32),
    ) -> Result<(), Error> {
        let mut request = abi::SendWr::new_zeroed();
        (request.wr_id, request.sg_list, request.num_sge) = (id, &raw mut entry, 1);
        (request.opcode, request.send_flags) = (opcode, abi::SEND_SIGNALED);
        (request.remote_addr, request.rkey) = remote;
        let _posting = self.domain().posting.read();
        // SAFETY: the request is whole, and the caller answers for the memory.
        let status = self
            .context()
            .post_send
            .map(|post| unsafe { post(self.qp.as_ptr(), &mut request, &mut null_mut()) });
        self.domain()
            .device()
            .succeeded("ibv_post_send", status.unwrap_or(-1))
    }

    /// # Safety
    /// The memory must stay registered and unused until the receive completes or the pair is dropped.
    pub unsafe fn post_receive(
        &self,
        id: u64,
        addresses: Range<usize>,
        key: u32,
    ) -> Result<(), Error> {
        let mut entry = scatter_entry(addresses, key);
        let mut request = abi::RecvWr {
            wr_id: id,
            next: null_mut(),
            sg_list: &mut entry,
            num_sge: 1,
        };
        let _posting = self.domain().posting.read();
        // SAFETY: the request is whole, and the caller answers for the memory.
        let status = self
            .context()
            .post_recv
            .map(|post| unsafe { post(self.qp.as_ptr(), &mut request, &mut null_mut()) });
        self.domain()
            .device()
            .succeeded("ibv_post_recv", status.unwrap_or(-1))
    }

    /// Takes some of the completions that are waiting.
    pub fn poll(&self) -> Result<impl Iterator<Item = Completion> + use<>, Error> {
        let mut entries = [abi::Wc::new_zeroed(); 16];
        // SAFETY: the queue is live and `entries` has the stated room.
        let count = self.context().poll_cq.map_or(-1, |poll| unsafe {
            poll(
                self.completions.cq.as_ptr(),
                entries.len() as c_int,
                entries.as_mut_ptr(),
            )
        });
        self.domain()
            .device()
            .succeeded("ibv_poll_cq", count.min(0))?;
        let completion = |entry: abi::Wc| Completion {
            id: entry.wr_id,
            status: entry.status,
            received_bytes: entry.byte_len as usize,
        };
        Ok(entries.into_iter().take(count as usize).map(completion))
    }
}

fn scatter_entry(addresses: Range<usize>, key: u32) -> abi::Sge {
    abi::Sge {
        addr: addresses.start as u64,
        length: u32::try_from(addresses.len()).unwrap_or(u32::MAX),
        lkey: key,
    }
}

impl Drop for QueuePair {
    fn drop(&mut self) {
        let _alone = self.domain().posting.write();
        // SAFETY: the queue pair is live. It is not moved to the error state first, which upsets Apple's driver.
        unsafe { (self.domain().device().library.ibv_destroy_qp)(self.qp.as_ptr()) };
    }
}

//! The C interface.
//!
//! # Safety
//! Every function has the contract of its namesake in `infiniband/verbs.h`.

use std::ffi::{CString, c_char, c_int, c_void};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ptr::null_mut;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use russet_verbs::abi;
use zerocopy::FromZeros;

use crate::errno::{EFAULT, EINVAL, EOPNOTSUPP};
use crate::machine::{DESTROYING, IPV4_GID_INDEX, MAX_COMPLETIONS, MAX_REGIONS, crash, machine};
use crate::queue_pair::MAX_DEPTH_FRAMES;
use crate::settings::SETTINGS;

/// Reported, but not enforced.
const MAX_REGION_BYTES: u64 = 16_384_000;
const TEARDOWN_TIME: Duration = Duration::from_micros(200);

struct Device {
    index: u8,
    name: CString,
}

static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
    let name = |index| CString::new(format!("rdma_en{}", u32::from(index) + 2)).unwrap_or_default();
    (0..SETTINGS.devices)
        .map(|index| Device {
            index,
            name: name(index),
        })
        .collect()
});

/// The list never changes, so all callers share one, which ends with null.
static DEVICE_LIST: LazyLock<Vec<usize>> = LazyLock::new(|| {
    DEVICES
        .iter()
        .map(|device| std::ptr::from_ref(device) as usize)
        .chain([0])
        .collect()
});

/// # Safety
/// The context must be open.
unsafe fn device_of(context: *mut abi::Context) -> u8 {
    // SAFETY: an open context points at one of `DEVICES`.
    unsafe { (*(*context).device.cast::<Device>()).index }
}

/// Hands `object` to C if `admit`, which is told its address, accepts it.
fn create<T>(object: T, admit: impl FnOnce(usize, &mut T) -> Result<(), c_int>) -> *mut T {
    let mut object = Box::new(object);
    match admit((&raw const *object) as usize, &mut object) {
        Ok(()) => Box::into_raw(object),
        Err(errno) => fail(errno),
    }
}

fn fail<T>(errno: c_int) -> *mut T {
    #[cfg(target_os = "linux")]
    use libc::__errno_location as location;
    #[cfg(target_os = "macos")]
    use libc::__error as location;
    // SAFETY: each thread has an `errno`.
    unsafe { *location() = errno };
    null_mut()
}

/// # Safety
/// The object must come from [`create`], and not be used again.
unsafe fn destroy<T>(object: *mut T) -> c_int {
    // SAFETY: by the caller's promise.
    drop(unsafe { Box::from_raw(object) });
    0
}

fn hang_if_broken() {
    if SETTINGS.driver_hangs {
        loop {
            std::thread::park();
        }
    }
}

/// # Safety
/// `count` must be null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ibv_get_device_list(count: *mut c_int) -> *mut *mut c_void {
    // SAFETY: by the contract.
    if let Some(count) = unsafe { count.as_mut() } {
        *count = DEVICES.len() as c_int;
    }
    DEVICE_LIST.as_ptr().cast_mut().cast()
}

#[unsafe(no_mangle)]
extern "C" fn ibv_free_device_list(_: *mut *mut c_void) {}

#[unsafe(no_mangle)]
extern "C" fn ibv_get_device_name(device: &Device) -> *const c_char {
    device.name.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn ibv_open_device(device: *mut c_void) -> *mut abi::Context {
    hang_if_broken();
    let mut context = abi::Context::new_zeroed();
    context.device = device;
    context.poll_cq = Some(poll_cq);
    context.post_send = Some(post_send);
    context.post_recv = Some(post_recv);
    Box::into_raw(Box::new(context))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_close_device(context: *mut abi::Context) -> c_int {
    // SAFETY: by the contract.
    unsafe { destroy(context) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_query_device(_: *mut abi::Context, output: *mut abi::DeviceAttr) -> c_int {
    let mut limits = abi::DeviceAttr::new_zeroed();
    (limits.max_mr, limits.max_mr_size) = (MAX_REGIONS as c_int, MAX_REGION_BYTES);
    (limits.max_qp, limits.max_qp_wr, limits.max_sge) = (
        SETTINGS.queue_pair_limit() as c_int,
        MAX_DEPTH_FRAMES as c_int,
        1,
    );
    (limits.max_pd, limits.max_cq) = (
        SETTINGS.domain_limit() as c_int,
        SETTINGS.domain_limit() as c_int,
    );
    limits.max_cqe = MAX_COMPLETIONS;
    // SAFETY: by the contract.
    unsafe { output.write(limits) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_query_port(
    _: *mut abi::Context,
    number: u8,
    output: *mut abi::PortAttr,
) -> c_int {
    let mut port = abi::PortAttr::new_zeroed();
    port.state = if SETTINGS.port_down {
        abi::PORT_DOWN
    } else {
        abi::PORT_ACTIVE
    };
    (port.max_mtu, port.active_mtu, port.lid) = (abi::MTU_4096, abi::MTU_4096, 1);
    (port.link_layer, port.gid_tbl_len) = (
        abi::LINK_LAYER_THUNDERBOLT,
        if SETTINGS.no_ipv4 { 1 } else { 3 },
    );
    // SAFETY: by the contract.
    unsafe { output.write(port) };
    if number == 1 { 0 } else { EINVAL }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_query_gid(
    context: *mut abi::Context,
    _: u8,
    index: c_int,
    output: *mut abi::Gid,
) -> c_int {
    // SAFETY: by the contract.
    let device = unsafe { device_of(context) };
    let gid = match (u8::try_from(index), SETTINGS.no_ipv4) {
        (Ok(IPV4_GID_INDEX), false) => Ipv4Addr::new(192, 0, 2, device + 1).to_ipv6_mapped(),
        (Ok(0), _) | (Ok(2), false) => Ipv6Addr::new(
            0xfe80,
            0,
            0,
            0,
            0x200,
            0x5eff,
            0xfe00,
            0x5301 + u16::from(device),
        ),
        _ => return EINVAL,
    };
    // SAFETY: by the contract.
    unsafe { output.write(abi::Gid(gid.octets())) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_alloc_pd(context: *mut abi::Context) -> *mut abi::Pd {
    // SAFETY: by the contract.
    let device = unsafe { device_of(context) };
    create(abi::Pd { context }, |_, _| machine().take_domain(device))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_dealloc_pd(pd: *mut abi::Pd) -> c_int {
    if SETTINGS.unplug.is_some() {
        // The kernel deadlocks when the peer's device goes away meanwhile.
        loop {
            std::thread::park();
        }
    }
    // SAFETY: by the contract.
    unsafe { destroy(pd) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_reg_mr(
    pd: *mut abi::Pd,
    addr: *mut c_void,
    length: usize,
    access: c_int,
) -> *mut abi::Mr {
    // SAFETY: by the contract. A null domain crashes, as it does on a Mac.
    let (context, device) = unsafe { ((*pd).context, device_of((*pd).context)) };
    create(
        abi::Mr {
            context,
            pd,
            addr,
            length,
            ..FromZeros::new_zeroed()
        },
        |_, mr| {
            let end = (addr as usize)
                .checked_add(length)
                .filter(|_| !addr.is_null())
                .ok_or(EFAULT)?;
            mr.lkey = machine().register(device, pd as usize, addr as usize..end, access)?;
            Ok(())
        },
    )
}

/// Apple exports this because its library descends from rdma-core; macOS has no dma-bufs.
#[unsafe(no_mangle)]
extern "C" fn ibv_reg_dmabuf_mr(
    _: *mut abi::Pd,
    _: u64,
    _: usize,
    _: u64,
    _: c_int,
    _: c_int,
) -> *mut abi::Mr {
    fail(EOPNOTSUPP)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_dereg_mr(mr: *mut abi::Mr) -> c_int {
    // SAFETY: by the contract.
    unsafe {
        machine().deregister((*mr).lkey);
        destroy(mr)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_create_cq(
    context: *mut abi::Context,
    entries: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: c_int,
) -> *mut abi::Cq {
    // SAFETY: by the contract.
    let device = unsafe { device_of(context) };
    create(abi::Cq { context }, |handle, _| {
        machine().add_completion_queue(handle, device, entries)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_destroy_cq(cq: *mut abi::Cq) -> c_int {
    // SAFETY: by the contract.
    machine()
        .remove_completion_queue(cq as usize)
        .map_or_else(|errno| errno, |()| unsafe { destroy(cq) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_create_qp(pd: *mut abi::Pd, wanted: &abi::QpInitAttr) -> *mut abi::Qp {
    // SAFETY: by the contract.
    let (context, device) = unsafe { ((*pd).context, device_of((*pd).context)) };
    let qp = abi::Qp {
        context,
        pd,
        send_cq: wanted.send_cq,
        recv_cq: wanted.recv_cq,
        ..FromZeros::new_zeroed()
    };
    create(qp, |handle, qp| {
        qp.qp_num = machine().add_queue_pair(handle, device, pd as usize, wanted)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn ibv_modify_qp(qp: *mut abi::Qp, to: &abi::QpAttr, fields: c_int) -> c_int {
    let result = machine()
        .queue_pairs
        .get_mut(&(qp as usize))
        .map(|pair| pair.modify(to, fields));
    result.unwrap_or(Err(EINVAL)).err().unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_query_qp(
    qp: *mut abi::Qp,
    now: *mut abi::QpAttr,
    _: c_int,
    initial: *mut abi::QpInitAttr,
) -> c_int {
    let Some((qp_state, depth)) = machine()
        .queue_pairs
        .get(&(qp as usize))
        .map(|pair| (pair.state, pair.depth_frames))
    else {
        return EINVAL;
    };
    let cap = abi::QpCap {
        max_send_wr: depth,
        max_recv_wr: depth,
        max_send_sge: 1,
        max_recv_sge: 1,
        max_inline_data: 0,
    };
    // SAFETY: by the contract.
    unsafe {
        now.write(abi::QpAttr {
            qp_state,
            cap,
            ..FromZeros::new_zeroed()
        });
        initial.write(abi::QpInitAttr {
            cap,
            qp_type: abi::QPT_UC,
            ..FromZeros::new_zeroed()
        });
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ibv_destroy_qp(qp: *mut abi::Qp) -> c_int {
    let Some(pair) = machine().queue_pairs.remove(&(qp as usize)) else {
        return EINVAL;
    };
    if pair.state == abi::QPS_ERR {
        crash("a queue pair was destroyed in the error state");
    }
    let destroying = &DESTROYING[usize::from(pair.device)];
    destroying.store(true, Ordering::SeqCst);
    std::thread::sleep(TEARDOWN_TIME);
    destroying.store(false, Ordering::SeqCst);
    // SAFETY: by the contract.
    unsafe { destroy(qp) }
}

unsafe extern "C" fn poll_cq(cq: *mut abi::Cq, limit: c_int, output: *mut abi::Wc) -> c_int {
    match machine().poll(cq as usize, limit.max(0) as usize) {
        Ok(entries) => {
            // SAFETY: the output has room for `limit` entries.
            unsafe { output.copy_from_nonoverlapping(entries.as_ptr(), entries.len()) };
            entries.len() as c_int
        }
        Err(errno) => -errno,
    }
}

/// Posts a chain of requests, where `post` gives the next. Apple's errors are negative here.
///
/// # Safety
/// The chain must be valid, and `failed` writable.
unsafe fn post_chain<T>(
    mut next: *mut T,
    failed: *mut *mut T,
    post: impl Fn(&T) -> Result<*mut T, c_int>,
) -> c_int {
    // SAFETY: by the caller's promise.
    while let Some(request) = unsafe { next.as_ref() } {
        match post(request) {
            Ok(following) => next = following,
            Err(errno) => {
                // SAFETY: by the caller's promise.
                unsafe { failed.write(next) };
                return -errno;
            }
        }
    }
    0
}

/// # Safety
/// The list must have `count` entries.
unsafe fn only_entry(list: *mut abi::Sge, count: c_int) -> Result<abi::Sge, c_int> {
    if count == 1 {
        // SAFETY: by the caller's promise.
        Ok(unsafe { *list })
    } else {
        Err(EINVAL)
    }
}

unsafe extern "C" fn post_send(
    qp: *mut abi::Qp,
    first: *mut abi::SendWr,
    failed: *mut *mut abi::SendWr,
) -> c_int {
    let post = |request: &abi::SendWr| {
        if request.opcode != abi::WR_SEND {
            return Err(EOPNOTSUPP);
        }
        // SAFETY: by the contract.
        let entry = unsafe { only_entry(request.sg_list, request.num_sge) }?;
        let mut machine = machine();
        let (pair, mut work) = machine.prepare(qp as usize, "send", request.wr_id, entry)?;
        work.signalled = request.send_flags & abi::SEND_SIGNALED != 0;
        pair.post_send(work).map(|()| request.next)
    };
    // SAFETY: by the contract.
    unsafe { post_chain(first, failed, post) }
}

unsafe extern "C" fn post_recv(
    qp: *mut abi::Qp,
    first: *mut abi::RecvWr,
    failed: *mut *mut abi::RecvWr,
) -> c_int {
    let post = |request: &abi::RecvWr| {
        // SAFETY: by the contract.
        let entry = unsafe { only_entry(request.sg_list, request.num_sge) }?;
        let mut machine = machine();
        let (pair, work) = machine.prepare(qp as usize, "receive", request.wr_id, entry)?;
        pair.post_receive(work).map(|()| request.next)
    };
    // SAFETY: by the contract.
    unsafe { post_chain(first, failed, post) }
}

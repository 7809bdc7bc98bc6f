//! Malformed calls get an error, and leave the node working.

use russet_uapi::{Direction, Request, asahi, drm};

use crate::client::*;

#[test]
fn each_broken_rule_has_its_error() {
    let client = Client::new();
    let good = asahi::GemBindOp {
        flags: asahi::BIND_READ,
        handle: client.buffer(),
        offset: 0,
        range: asahi::PAGE_BYTES,
        addr: 1 << 32,
    };
    assert_eq!(client.bind(good), Ok(()));
    assert_eq!(
        client.bind(asahi::GemBindOp {
            handle: 999,
            ..good
        }),
        Err(libc::ENOENT)
    );
    let misplaced =
        [0, 4096, u64::MAX - asahi::PAGE_BYTES + 1].map(|addr| asahi::GemBindOp { addr, ..good });
    let missized = [0, 2 * asahi::PAGE_BYTES].map(|range| asahi::GemBindOp { range, ..good });
    for op in misplaced.into_iter().chain(missized) {
        assert_eq!(client.bind(op), Err(libc::EINVAL), "{op:?}");
    }
    let params = |pointer| asahi::GetParams {
        pointer,
        size: 64,
        ..Default::default()
    };
    assert_eq!(
        call(&client.node, asahi::GET_PARAMS, params(8)),
        Err(libc::EFAULT)
    );
    assert_eq!(
        call(
            &client.node,
            asahi::GET_PARAMS,
            params(address_of("read-only memory"))
        ),
        Err(libc::EFAULT)
    );
    assert_eq!(
        call(
            &client.node,
            asahi::GEM_CREATE,
            asahi::GemCreate {
                size: u64::MAX,
                ..Default::default()
            }
        ),
        Err(libc::ENOMEM)
    );
    assert_eq!(client.submit(999, nothing(), &[], &[]), Err(libc::ENOENT));
    assert_eq!(
        client.submit(client.queue_id, nothing(), &[(client.syncobj(), 0)], &[]),
        Err(libc::EINVAL)
    );
}

#[test]
fn random_calls_harm_nothing() {
    let client = Client::new();
    let mut state = 1u64;
    let mut random = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize
    };
    // These take descriptors, which would be other tests', or wait for as long as they are told to.
    let avoided = [
        drm::PRIME_FD_TO_HANDLE,
        drm::SYNCOBJ_FD_TO_HANDLE,
        drm::SYNCOBJ_EVENTFD,
        drm::PRIME_HANDLE_TO_FD,
        drm::SYNCOBJ_HANDLE_TO_FD,
        drm::SYNCOBJ_WAIT,
        drm::SYNCOBJ_TIMELINE_WAIT,
        drm::SYNCOBJ_TRANSFER,
    ];
    let numbers: Vec<u8> = (0..0x10)
        .chain(0x40..0x4c)
        .chain(0xbf..0xd0)
        .filter(|&number| avoided.iter().all(|request| request.number() != number))
        .collect();
    // The only memory that a call can reach; larger than any array that it can name.
    let mut scratch = vec![0u64; 4 << 20];
    let values = [
        0,
        0,
        0,
        1,
        2,
        1 << 32 | 1,
        32,
        asahi::PAGE_BYTES,
        u64::MAX,
        1 << 63,
        scratch.as_mut_ptr() as u64,
    ];
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..30_000 {
        scratch[..16].fill_with(|| values[random() % (values.len() - 1)]);
        let argument: [u64; 8] = std::array::from_fn(|_| values[random() % values.len()]);
        let request = Request::new::<[u64; 8]>(
            Direction::ReadWrite,
            drm::KIND,
            numbers[random() % numbers.len()],
        );
        match call(&client.node, request, argument) {
            Ok(_) => accepted += 1,
            Err(libc::EIO) => panic!("the node panicked on {request:x?} with {argument:x?}"),
            Err(_) => refused += 1,
        }
    }
    assert!(
        accepted > 1000 && refused > 1000,
        "{accepted} accepted, {refused} refused"
    );
    let fresh = Client::new();
    let done = fresh.syncobj();
    fresh
        .submit(fresh.queue_id, nothing(), &[], &[(done, 0)])
        .unwrap();
    assert_eq!(fresh.wait(done, 0, 0, i64::MAX), Ok(()));
}

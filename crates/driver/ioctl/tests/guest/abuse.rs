//! Allocations that fail, and calls that make no sense.

use std::os::fd::{AsFd, AsRawFd};

use russet_drm::FenceStatus::Signalled;
use russet_drm::RenderNode;
use russet_uapi::{Request, asahi, drm};
use zerocopy::{Immutable, IntoBytes};

use crate::module::{Held, eventually, fail_allocation};
use crate::random::{self, Calls, SYNCOBJS};
use crate::worker::{WORDS, Worker, expected, words};

#[test]
#[ignore = "needs the module"]
fn failing_each_allocation_in_turn_leaks_nothing() {
    let (idle, mut refusals) = (Held::when_idle(), 0);
    for failing in 1.. {
        fail_allocation(failing);
        let outcome = Worker::new().and_then(|worker| worker.timestamps());
        let was_reached = fail_allocation(0) == 0;
        eventually("all memory comes back", || Held::now() == idle);
        if !was_reached {
            assert!(outcome.is_ok() && refusals > 50);
            return println!("{} allocations, {refusals} refusals", failing - 1);
        }
        // The client takes no notice of an unbind that fails on its way out.
        if let Err(error) = outcome {
            assert_eq!(error.errno(), Some(libc::ENOMEM), "allocation {failing}");
            refusals += 1;
        }
    }
}

#[test]
#[ignore = "needs the module"]
fn random_calls_harm_nobody_else() {
    let (idle, mut accepted) = (Held::when_idle(), 0);
    let bystander = Worker::new().unwrap();
    let buffer = bystander.buffer(4 * WORDS as u64, 0).unwrap();
    const SEEDS: usize = 15;
    for seed in 0..SEEDS as u64 {
        let (node, mut calls) = (RenderNode::open(128).unwrap(), Calls::new(seed));
        assert!(call(&node, asahi::VM_CREATE, &random::vm_create()));
        assert!(call(&node, asahi::QUEUE_CREATE, &random::queue_create(1)));
        let signalled = drm::SyncobjCreate {
            flags: drm::SYNCOBJ_CREATE_SIGNALED,
            handle: 0,
        };
        assert!((0..SYNCOBJS).all(|_| call(&node, drm::SYNCOBJ_CREATE, &signalled)));
        for _ in 0..200 {
            let address = calls.memory.as_mut_ptr() as u64;
            let (request, argument) = calls.next(address);
            accepted += usize::from(call(&node, request, &argument[..]));
        }
        drop(node);
        assert_eq!(
            bystander.run(buffer.va(), 1).unwrap(),
            Signalled,
            "seed {seed}"
        );
    }
    assert_eq!(words(&buffer, 0), expected(0, &[1; SEEDS]));
    assert!(
        (30 * SEEDS..170 * SEEDS).contains(&accepted),
        "{accepted} accepted"
    );
    drop((buffer, bystander));
    idle.await_pages();
}

fn call(
    node: &RenderNode,
    request: Request,
    argument: &(impl IntoBytes + Immutable + ?Sized),
) -> bool {
    let mut argument = argument.as_bytes().to_vec();
    // SAFETY: the argument has the request's size, and the kernel writes only to it and to the
    // memory of `Calls`.
    unsafe {
        libc::ioctl(
            node.as_fd().as_raw_fd(),
            request.0 as _,
            argument.as_mut_ptr(),
        ) == 0
    }
}

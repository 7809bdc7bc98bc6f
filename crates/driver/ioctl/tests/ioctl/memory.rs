//! What address spaces show, and when memory comes back.

use russet_ioctl::{Errno, Fence as _};
use russet_uapi::asahi::{self, GemBindOp, PAGE_BYTES};

use crate::client::Client;
use crate::random::{self, Calls, STREAM, compute};
use crate::system::{CHIPS, Fence, PIECE_BYTES, System};

const AREA: u64 = STREAM + PAGE_BYTES;

/// The memory that is held once the firmware's own page tables have grown.
pub fn idle_bytes(system: &System) -> u64 {
    let client = Client::ready(system).unwrap();
    client.timestamp_object(1, PAGE_BYTES).unwrap();
    client.run(STREAM).unwrap();
    drop(client);
    system.settle();
    system.machine.held_bytes()
}

#[test]
fn a_buffer_lives_while_any_page_of_it_is_bound() {
    const PAGES: u64 = 16;
    let (system, mut random) = (System::new(CHIPS[0]), Calls::new(1));
    let client = Client::ready(&system).unwrap();
    let before = system.machine.held_bytes();
    // By page: the handle and size of the buffer that it shows, and the offset of its terminator.
    let mut shown = [None; PAGES as usize];
    for _ in 0..300 {
        let first = random.below(PAGES);
        let count = 1 + random.below(PAGES - first);
        let size_bytes = ((count + 1) * PAGE_BYTES).next_multiple_of(PIECE_BYTES);
        let handle = (random.below(3) != 0).then(|| client.new_buffer(size_bytes).unwrap());
        let offset = handle.map_or(0, |_| PAGE_BYTES);
        let (addr, range) = (AREA + first * PAGE_BYTES, count * PAGE_BYTES);
        client
            .bind(handle.unwrap_or(0), offset, addr, range)
            .unwrap();
        for index in 0..count {
            let lead = 4 * random.below(4000);
            handle.inspect(|&it| client.put_terminator(it, offset + index * PAGE_BYTES + lead));
            shown[(first + index) as usize] = handle.map(|it| ((it, size_bytes), lead));
        }
        handle.inspect(|&it| client.close_buffer(it));

        let alive: std::collections::BTreeMap<_, _> =
            shown.iter().flatten().map(|it| it.0).collect();
        assert_eq!(system.machine.held_bytes() - before, alive.values().sum());
        let page = random.below(PAGES);
        if let Some((_, lead)) = shown[page as usize] {
            assert_eq!(client.run(AREA + page * PAGE_BYTES + lead), Ok(()));
        }
    }
}

#[test]
fn an_unbound_buffer_outlasts_the_jobs_that_could_see_it() {
    let system = System::new(CHIPS[0]);
    let client = Client::ready(&system).unwrap();
    let (before, buffer) = (
        system.machine.held_bytes(),
        client.new_buffer(PIECE_BYTES).unwrap(),
    );
    client.bind(buffer, 0, AREA, PIECE_BYTES).unwrap();
    client.close_buffer(buffer);
    client.submit(1, &[compute(STREAM)], &[]).unwrap();
    client.bind(0, 0, AREA, PIECE_BYTES).unwrap();
    client
        .submit(1, &[compute(STREAM)], &[&Fence::default()])
        .unwrap();
    assert_eq!(system.machine.held_bytes(), before + PIECE_BYTES);
    system.settle();
    assert_eq!(system.machine.held_bytes(), before);
}

#[test]
fn a_private_buffer_is_refused_by_the_next_address_space_with_its_number() {
    let system = System::new(CHIPS[0]);
    let client = Client::ready(&system).unwrap();
    let new_vm = || {
        client
            .call(asahi::VM_CREATE, random::vm_create())
            .unwrap()
            .vm_id
    };
    let vm_id = new_vm();
    let create = asahi::GemCreate {
        size: PAGE_BYTES,
        flags: asahi::GEM_VM_PRIVATE,
        vm_id,
        ..Default::default()
    };
    let operation = GemBindOp {
        flags: asahi::BIND_READ,
        handle: client.call(asahi::GEM_CREATE, create).unwrap().handle,
        offset: 0,
        range: PAGE_BYTES,
        addr: AREA,
    };
    assert_eq!(client.bind_in(vm_id, operation), Ok(()));
    client
        .call(asahi::VM_DESTROY, asahi::VmDestroy { vm_id, pad: 0 })
        .unwrap();
    system.settle();
    assert_eq!(new_vm(), vm_id);
    assert_eq!(client.bind_in(vm_id, operation), Err(Errno::INVAL));
}

#[test]
fn a_client_that_dies_in_mid_job_gives_everything_back() {
    for system in CHIPS.map(System::new) {
        let (idle_bytes, gate) = (idle_bytes(&system), Fence::default());
        let client = Client::ready(&system).unwrap();
        let fences = [(1, &[][..]), (64, &[]), (1, &[&gate])].map(|(count, waits)| {
            client
                .submit(1, &vec![compute(STREAM); count], waits)
                .unwrap()
        });
        drop(client);
        assert!(system.machine.held_bytes() > idle_bytes);
        system.settle();
        let outcomes = [Some(Ok(())), Some(Err(Errno::CANCELED)), None];
        assert_eq!(fences.each_ref().map(Fence::outcome), outcomes);
        gate.signal(Ok(()));
        system.settle();
        assert_eq!(fences[2].outcome(), Some(Err(Errno::CANCELED)));
        assert_eq!(system.machine.held_bytes(), idle_bytes);
    }
}

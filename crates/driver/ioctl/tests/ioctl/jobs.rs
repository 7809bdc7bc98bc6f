//! Jobs, their order and their fences.

use russet_ioctl::{Errno, Fence as _};
use russet_uapi::asahi::{self, CmdCompute, Timestamp, Timestamps};

use crate::client::Client;
use crate::random::{STREAM, compute};
use crate::system::{CHIPS, Fence, PIECE_BYTES, System, now_ns};

#[test]
fn a_waiting_queue_holds_up_only_itself() {
    for system in CHIPS.map(System::new) {
        let (client, gate, work) = (
            Client::ready(&system).unwrap(),
            Fence::default(),
            [compute(STREAM)],
        );
        let (second_queue, third_queue) = (client.queue().unwrap(), client.queue().unwrap());
        let waiting = client.submit(second_queue, &work, &[&gate]).unwrap();
        let behind = client.submit(second_queue, &work, &[]).unwrap();
        let dependent = client.submit(1, &work, &[&behind]).unwrap();
        let free = client.submit(third_queue, &work, &[]).unwrap();
        let fences = [waiting, behind, dependent, free];
        system.settle();
        assert_eq!(
            fences.each_ref().map(Fence::outcome),
            [None, None, None, Some(Ok(()))]
        );
        gate.signal(Ok(()));
        system.settle();
        assert_eq!(fences.each_ref().map(Fence::outcome), [Some(Ok(())); 4]);
    }
}

#[test]
fn more_commands_than_the_firmware_takes_run_in_order() {
    for system in CHIPS.map(System::new) {
        let client = Client::ready(&system).unwrap();
        let buffer = client.new_buffer(2 * PIECE_BYTES).unwrap();
        let handle = client.timestamp_object(buffer, 2 * PIECE_BYTES).unwrap();
        // They lie on both sides of the seam between two pieces.
        let offsets: Vec<_> = (0..128)
            .map(|index| PIECE_BYTES - 512 + 8 * index)
            .collect();
        let timed = |&offset: &u64| CmdCompute {
            ts: Timestamps {
                end: Timestamp {
                    handle,
                    offset: offset as u32,
                },
                ..Default::default()
            },
            ..compute(STREAM)
        };
        let (before, commands) = (now_ns(), offsets.iter().map(timed).collect::<Vec<_>>());
        let fences =
            [&commands[..64], &commands[64..]].map(|job| client.submit(1, job, &[]).unwrap());
        // What is queued keeps its queue and its timestamp object.
        let unbind = asahi::GemBindObject {
            op: asahi::BIND_OBJECT_OP_UNBIND,
            object_handle: handle,
            ..Default::default()
        };
        client.call(asahi::GEM_BIND_OBJECT, unbind).unwrap();
        let destroy = asahi::QueueDestroy {
            queue_id: 1,
            pad: 0,
        };
        client.call(asahi::QUEUE_DESTROY, destroy).unwrap();
        assert_eq!(client.run(STREAM), Err(Errno::NOENT));
        system.settle();
        assert_eq!(fences.each_ref().map(Fence::outcome), [Some(Ok(())); 2]);
        let times = offsets.iter().map(|&offset| client.word(buffer, offset));
        assert!([before].into_iter().chain(times).is_sorted_by(|a, b| a < b));
    }
}

#[test]
fn a_client_that_is_far_ahead_has_to_wait() {
    let system = System::new(CHIPS[0]);
    let (client, gate) = (Client::ready(&system).unwrap(), Fence::default());
    let refusal = (0..2000).find_map(|_| client.submit(1, &[compute(STREAM)], &[&gate]).err());
    assert_eq!(refusal, Some(Errno::AGAIN));
}

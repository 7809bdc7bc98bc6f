//! The core at work, and when things fail under it.

use russet_firmware::{Injection, Report, Work};
use russet_firmware_abi::crash_log;
use russet_firmware_abi::registers::CDM_STREAM;
use russet_firmware_abi::render::USC_BASE;
use russet_firmware_abi::uat::{PAGE_BYTES, Protection};
use russet_kernel::{Chip, Command, Error, Fence, Pages, QUEUE_DEPTH};
use russet_uapi::asahi::{
    BgEot, CmdRender, RENDER_DBIAS_IS_INT, RENDER_PROCESS_EMPTY_TILES, ZlsBuffer,
};

use crate::rig::{self, Driver, KERNEL_RANGE, Machine, STREAMS, on_both_chips};

on_both_chips!(
    fences_signal_in_order_while_every_ring_wraps,
    a_render_reaches_the_gpu_as_it_was_submitted,
    timestamps_land_in_the_clients_page,
    a_fault_stays_in_its_address_space,
    injected_failures,
    random_calls_break_no_rule_of_the_firmware,
    commands_run_in_their_order_across_engines,
    a_snapshot_lists_the_waiting_work,
    queues_run_out_and_come_back,
);

fn fences_signal_in_order_while_every_ring_wraps(chip: Chip) {
    let machine = Machine::new(chip);
    let driver = Driver::boot(&machine).unwrap();
    let queue = driver.client().unwrap().1;
    for batch in 0..30 {
        let fences = batch * QUEUE_DEPTH as u64..(batch + 1) * QUEUE_DEPTH as u64;
        for fence in fences.clone() {
            (if fence % 5 < 2 {
                Driver::compute
            } else {
                Driver::render
            })(&driver, queue, fence)
            .unwrap();
        }
        assert_eq!(driver.compute(queue, 0), Err(Error::Busy));
        assert_eq!(driver.device().destroy_queue(queue), Err(Error::Busy));
        machine.writes.lock().unwrap().clear();
        assert_eq!(
            driver.finish(),
            Vec::from_iter(fences.map(|fence| (fence, Ok(()))))
        );
        assert_eq!(
            machine.writes.lock().unwrap().len(),
            4,
            "one message for each engine"
        );
    }
    assert_eq!(
        (
            machine.mistakes(),
            machine.firmware.gpu().take_statistics().renders
        ),
        (vec![], 576)
    );
}

fn a_render_reaches_the_gpu_as_it_was_submitted(chip: Chip) {
    let machine = Machine::new(chip);
    let driver = Driver::boot(&machine).unwrap();
    let zls = |n: u32| ZlsBuffer {
        base: u64::from(n) << 32,
        comp_base: u64::from(n) << 33,
        stride: n << 14 | 1,
        comp_stride: n << 15,
    };
    let program = |n: u32| BgEot {
        usc: n << 6,
        rsrc_spec: n,
    };
    let command = CmdRender {
        flags: RENDER_PROCESS_EMPTY_TILES | RENDER_DBIAS_IS_INT,
        isp_zls_pixels: 1,
        isp_scissor_base: 2,
        isp_dbias_base: 3,
        isp_oclqry_base: 4,
        depth: zls(5),
        stencil: zls(6),
        zls_ctrl: 7,
        ppp_multisamplectl: 8,
        sampler_heap: 9,
        ppp_ctrl: 10,
        width_px: 1001,
        layers: 12,
        sampler_count: 13,
        utile_height_px: 16,
        samples: 4,
        sample_size_bytes: 16,
        isp_merge_upper_x: 14,
        isp_merge_upper_y: 15,
        bg: program(16),
        eot: program(17),
        partial_bg: program(18),
        partial_eot: program(19),
        isp_bgobjdepth: 20,
        isp_bgobjvals: 0x321,
        ..rig::render()
    };
    let queue = driver.client().unwrap().1;
    driver
        .device()
        .submit(queue, Command::Render(&command, [[0; 2]; 2]), Fence(1))
        .unwrap();
    driver.device().flush().unwrap();
    assert_eq!(
        machine.firmware.waiting(),
        [Work::Render(Box::new(command))]
    );
}

fn timestamps_land_in_the_clients_page(chip: Chip) {
    let machine = Machine::new(chip);
    let driver = Driver::boot(&machine).unwrap();
    let (queue, page) = (
        driver.client().unwrap().1,
        machine.memory.allocate(PAGE_BYTES).unwrap(),
    );
    let va = driver.device().map_timestamps(page, PAGE_BYTES).unwrap();
    driver
        .device()
        .submit(
            queue,
            Command::Compute(&rig::compute(), [va, va + 8]),
            Fence(1),
        )
        .unwrap();
    driver
        .device()
        .submit(
            queue,
            Command::Render(&rig::render(), [[va + 16, 0], [0, va + 24]]),
            Fence(2),
        )
        .unwrap();
    assert_eq!(driver.finish(), [(1, Ok(())), (2, Ok(()))]);
    let times: [u64; 4] = machine.load(page);
    assert!(
        times[0] > 0 && times.is_sorted_by(|earlier, later| earlier < later),
        "{times:?}"
    );
}

/// The tiling engine's doorbell rings first, so only the dependencies can keep this order.
fn commands_run_in_their_order_across_engines(chip: Chip) {
    let machine = Machine::new(chip);
    let driver = Driver::boot(&machine).unwrap();
    let (queue, page) = (
        driver.client().unwrap().1,
        machine.memory.allocate(PAGE_BYTES).unwrap(),
    );
    let va = driver.device().map_timestamps(page, PAGE_BYTES).unwrap();
    let (compute, render) = (rig::compute(), rig::render());
    for (kind, index) in "ccrrcrcr".chars().zip(0..) {
        let command = match (kind, va + 8 * index) {
            ('c', end) => Command::Compute(&compute, [0, end]),
            (_, end) => Command::Render(&render, [[0; 2], [0, end]]),
        };
        driver
            .device()
            .submit(queue, command, Fence(index))
            .unwrap();
    }
    assert_eq!(driver.finish().len(), 8);
    let times: [u64; 8] = machine.load(page);
    assert!(times[0] > 0 && times.is_sorted(), "{times:?}");
}

fn a_snapshot_lists_the_waiting_work(chip: Chip) {
    let machine = Machine::new(chip);
    let driver = Driver::boot(&machine).unwrap();
    let queue = driver.client().unwrap().1;
    let items = || {
        let mut structures = machine.firmware.snapshot().structures();
        let stream = structures
            .iter()
            .flat_map(|listing| &listing.registers)
            .find(|write| write.0 == CDM_STREAM)
            .copied();
        structures.retain(|listing| listing.name.ends_with("Item"));
        (
            Vec::from_iter(structures.iter().map(|listing| listing.name)),
            stream,
        )
    };
    driver
        .compute(queue, 1)
        .and(driver.render(queue, 2))
        .unwrap();
    driver.device().flush().unwrap();
    assert_eq!(
        items(),
        (
            vec!["TilingItem", "FragmentItem", "ComputeItem"],
            Some((CDM_STREAM, STREAMS))
        )
    );
    driver.finish();
    assert_eq!(items(), (vec![], None));
}

fn queues_run_out_and_come_back(chip: Chip) {
    let machine = Machine::new(chip);
    let driver = Driver::boot(&machine).unwrap();
    let (vm, first) = driver.client().unwrap();
    let create = || driver.device().create_queue(vm, USC_BASE);
    let queues = Vec::from_iter(std::iter::from_fn(|| create().ok()));
    assert_eq!(
        (queues.len() + 1, create()),
        (
            if chip == Chip::M4 { 32 } else { 42 },
            Err(Error::Exhausted("queues"))
        )
    );
    for queue in [first, queues[queues.len() - 1]] {
        for _life in 0..2 {
            driver
                .render(queue, 1)
                .and(driver.compute(queue, 2))
                .unwrap();
            assert_eq!(driver.finish(), [(1, Ok(())), (2, Ok(()))]);
            driver.device().destroy_queue(queue).unwrap();
            assert_eq!(create(), Ok(queue));
        }
    }
}

fn a_fault_stays_in_its_address_space(chip: Chip) {
    let machine = Machine::new(chip);
    let driver = Driver::boot(&machine).unwrap();
    let clients = [(); 4].map(|()| driver.client().unwrap());
    let round = || {
        clients
            .iter()
            .zip(0..)
            .for_each(|((_, queue), fence)| _ = driver.compute(*queue, fence));
        driver.finish()
    };
    assert_eq!(round(), [0, 1, 2, 3].map(|fence| (fence, Ok(()))));
    // The others still have a page at this address.
    let (vm, queue) = clients[1];
    driver.device().unmap(vm, STREAMS, PAGE_BYTES).unwrap();
    assert_eq!(
        round(),
        [
            (0, Ok(())),
            (1, Err(Error::Faulted)),
            (2, Ok(())),
            (3, Ok(()))
        ]
    );
    assert!(matches!(
        machine.firmware.take_reports()[..],
        [Report::Fault(_)]
    ));
    assert_eq!(driver.compute(queue, 1), Err(Error::Faulted));

    let before = machine.allocations.lock().unwrap().len();
    driver.device().destroy_queue(queue).unwrap();
    driver.device().destroy_vm(vm).unwrap();
    assert_eq!(driver.client(), Ok((vm, queue)));
    assert_eq!(round(), [0, 1, 2, 3].map(|fence| (fence, Ok(()))));
    assert_eq!(machine.allocations.lock().unwrap().len(), before);
}

fn injected_failures(chip: Chip) {
    let stalled = Err(Error::TimedOut("finish a command"));
    for (injection, at_once, at_first_visit, at_second_visit) in [
        (Injection::Crash, Some(Err(Error::DeviceLost)), None, None),
        (Injection::LostEvent, None, Some(Ok(())), None),
        (Injection::Stall, None, None, Some(stalled)),
    ] {
        let machine = Machine::new(chip);
        let driver = Driver::boot(&machine).unwrap();
        let queue = driver.client().unwrap().1;
        driver.render(queue, 7).unwrap();
        machine.firmware.inject(injection);
        let expected = [at_once, at_first_visit, at_second_visit]
            .map(|result| Vec::from_iter(result.map(|result| (7, result))));
        assert_eq!(
            [driver.finish(), driver.watchdog(), driver.watchdog()],
            expected,
            "{injection:?}"
        );
        assert_eq!(
            driver.compute(queue, 8).is_ok(),
            injection == Injection::LostEvent
        );
        let device = driver.device();
        let texts: Vec<_> = crash_log::texts(device.crash_log().unwrap_or_default()).collect();
        assert_eq!(
            texts,
            Vec::from_iter(
                (injection == Injection::Crash).then_some(&b"crash injected by the model"[..])
            )
        );
    }
}

fn random_calls_break_no_rule_of_the_firmware(chip: Chip) {
    let machine = Machine::new(chip);
    let driver = Driver::boot(&machine).unwrap();
    let mut seed = 1u64;
    let mut random = |below: u64| {
        seed = seed
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % below
    };
    let (mut clients, page) = (
        vec![driver.client().unwrap()],
        machine.memory.allocate(PAGE_BYTES).unwrap(),
    );
    let (mut submitted, mut signalled) = (0, 0);
    for _ in 0..2000 {
        let (vm, queue) = clients[random(clients.len() as u64) as usize];
        let edges = [
            0,
            1,
            PAGE_BYTES,
            1 << 26,
            STREAMS,
            STREAMS - PAGE_BYTES,
            KERNEL_RANGE.start,
            (1 << 42) - PAGE_BYTES,
            !0 << 14,
            !0,
        ];
        let (va, size_bytes) = (
            edges[random(10) as usize],
            [0, 1, PAGE_BYTES, 1 << 26, !0 << 14][random(5) as usize],
        );
        match random(20) {
            0 => clients.extend(driver.client()),
            1 => _ = driver.device().destroy_queue(queue),
            2 => _ = driver.device().destroy_vm(vm),
            3 => _ = driver.device().unmap(vm, va, size_bytes),
            4 | 5 => {
                _ = driver.device().map(
                    vm,
                    va,
                    size_bytes,
                    Pages {
                        start: page,
                        protection: Protection::GPU_READ_WRITE,
                        repeat: true,
                    },
                )
            }
            6 | 7 => signalled += driver.finish().len(),
            8..12 => submitted += usize::from(driver.compute(queue, 0).is_ok()),
            _ => {
                let command = CmdRender {
                    width_px: [0, 1, 700, 16384, !0][random(5) as usize],
                    layers: [0, 1, 1, 2048][random(4) as usize],
                    samples: random(5) as u8,
                    utile_height_px: 16 * random(3) as u8,
                    sample_size_bytes: 8 * random(5) as u8,
                    ..rig::render()
                };
                let times = [[if random(8) == 0 { va } else { 0 }; 2]; 2];
                submitted += usize::from(
                    driver
                        .device()
                        .submit(queue, Command::Render(&command, times), Fence(0))
                        .is_ok(),
                );
            }
        }
        let reports = machine.firmware.take_reports();
        // Zeros over the compute stream are the client's own doing.
        let is_clients = |report: &Report| {
            matches!(report, Report::Fault(_))
                || matches!(report, Report::Mistake(mistake) if mistake.field == "terminator")
        };
        assert!(reports.iter().all(is_clients), "{reports:?}");
    }
    assert_eq!(signalled + driver.finish().len(), submitted);
    assert!(submitted > 100);
    drop(driver);
    assert!(machine.allocations.lock().unwrap().is_empty());
}

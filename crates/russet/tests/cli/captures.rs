//! `russet run --capture`, `russet replay` and `russet minimise`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use russet_capture::{BusEvent, Capture, Page, Submission, Work, Writer};
use russet_firmware_abi::Wire;
use russet_firmware_abi::channel::ChannelSlot;
use russet_gpu::inspect::{Block, BlockKind, Inspection};
use russet_memory::AddressSpace;
use russet_replay::{Loader, Replayer, Target, recorded_config};
use tempfile::TempDir;

const RUSSET: &str = env!("CARGO_BIN_EXE_russet");
/// 256 squares in one pass of 64x64 pixels. It must never be made again.
const FORMAT_1: &[u8] = include_bytes!("format-1.capture");

/// A folder in which shell commands run, with `russet` on the path and the demo in `$DRAW`.
pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        std::fs::write(shell.path("squares"), FORMAT_1).unwrap();
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs a script, and checks its status and that its output has all these pieces.
    #[track_caller]
    pub fn expect(&self, script: &str, status: i32, pieces: &[&str]) -> String {
        let mut command = Command::new("sh");
        command
            .arg("-c")
            .arg(format!("exec 2>&1; {script}"))
            .current_dir(self.0.path());
        let folder = Path::new(RUSSET).parent().unwrap().display();
        command.env(
            "PATH",
            format!("{folder}:{}", std::env::var("PATH").unwrap()),
        );
        // A replay on the node is a quick program with known work.
        command.env("SQUARES", "russet replay squares --gpu hardware");
        let output = command
            .env(
                "DRAW",
                "russet demo --gpu hardware --size 64x32 -o picture.png",
            )
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        let has_pieces = pieces.iter().all(|piece| text.contains(piece));
        assert!(
            output.status.code() == Some(status) && has_pieces,
            "{script}: {}\n{text}",
            output.status
        );
        text
    }

    pub fn submissions(&self, name: &str) -> Vec<Submission> {
        let capture = Capture::open(&self.path(name)).unwrap();
        capture.submissions().map(Result::unwrap).collect()
    }

    /// Writes the squares as `planted`, with their pass changed. `plant` also gets the pass's blocks.
    pub fn plant(
        &self,
        keeps_firmware: bool,
        plant: impl FnOnce(&mut russet_capture::Command, &[Block]),
    ) {
        let info = Capture::open(&self.path("squares")).unwrap().info;
        let mut submissions = self.submissions("squares");
        let mut commands: Vec<_> = submissions
            .iter_mut()
            .flat_map(|submission| &mut submission.commands)
            .collect();
        if !keeps_firmware {
            commands.iter_mut().for_each(|command| command.bus.clear());
        }
        let pass = commands
            .into_iter()
            .find(|command| matches!(command.work, Work::Render(_)))
            .unwrap();
        let (mut config, blocks) = (recorded_config(&info), Arc::new(Mutex::new(Vec::new())));
        let seen = blocks.clone();
        config.inspector = Some(Arc::new(move |inspection: Inspection, _: &AddressSpace| {
            *seen.lock().unwrap() = inspection.blocks
        }));
        let alone = russet_capture::Command {
            bus: Vec::new(),
            ..pass.clone()
        };
        Replayer::new(Target::Model(config))
            .unwrap()
            .run(1, &alone)
            .unwrap();
        plant(pass, &blocks.lock().unwrap());
        let mut writer = Writer::create(&self.path("planted"), &info).unwrap();
        submissions
            .iter()
            .for_each(|submission| writer.append(submission).unwrap());
        writer.finish().unwrap();
    }
}

pub fn draw(blocks: &[Block], index: usize) -> &Block {
    blocks
        .iter()
        .filter(|block| block.kind == BlockKind::Draw)
        .nth(index)
        .unwrap()
}

pub fn change_word(
    command: &mut russet_capture::Command,
    at: russet_memory::GpuVa,
    change: impl Fn(u32) -> u32,
) {
    let word = Loader::default()
        .load(&command.memory)
        .unwrap()
        .read(at)
        .unwrap();
    command
        .memory
        .write(at, &change(word).to_le_bytes())
        .unwrap();
}

#[test]
fn format_1_opens_and_replays_everywhere() {
    let shell = Shell::new();
    for options in [
        "--engine jit --cpu-threads 1",
        "--engine simd --cpu-threads 5",
        "--engine reference",
    ] {
        shell.expect(
            &format!("russet replay squares {options}"),
            0,
            &["through the firmware model", "bit for bit"],
        );
    }
    shell.expect(
        "russet replay squares --gpu m4 --png pictures",
        0,
        &["Wrote 2 pictures", "bit for bit"],
    );
    shell.expect(
        "russet run -- russet replay squares --gpu hardware",
        0,
        &["bit for bit"],
    );
    shell.expect(
        "russet run --engine none -- russet replay squares --gpu hardware",
        3,
        &["a difference of"],
    );
    shell.expect(
        "russet replay squares --gpu m1",
        1,
        &["an Apple M1 cannot run"],
    );
}

#[test]
fn our_driver_draws_the_same_while_it_is_recorded() {
    let shell = Shell::new();
    shell.expect(
        "russet run -- $DRAW && mv picture.png plain.png",
        0,
        &["(Russet)"],
    );
    shell.expect(
        "russet run --capture demo -- $DRAW && cmp picture.png plain.png",
        0,
        &["captured"],
    );
    shell.expect(
        "russet replay demo",
        0,
        &["The virtual GPU executed", "bit for bit"],
    );
}

#[test]
fn processes_share_one_capture_and_its_pages_and_a_kill_loses_nothing() {
    let shell = Shell::new();
    shell.expect("russet run --capture one -- $SQUARES", 0, &["captured"]);
    shell.expect(
        "russet run --capture three -- sh -c '$SQUARES & $SQUARES; wait; $SQUARES; kill -KILL $$'",
        137,
        &[],
    );
    let count = 3 * shell.submissions("one").len();
    shell.expect(
        "russet replay three",
        0,
        &[&format!("Replayed {count} submissions"), "bit for bit"],
    );
    let size = |name| shell.path(name).metadata().unwrap().len();
    assert!(size("three") < size("one") * 5 / 4);
}

#[test]
fn chosen_frames_replay_at_either_level() {
    let shell = Shell::new();
    let mut writer = Writer::create(
        &shell.path("five"),
        &Capture::open(&shell.path("squares")).unwrap().info,
    )
    .unwrap();
    let squares = shell.submissions("squares");
    for (number, submission) in (1..).zip(squares.iter().cycle().take(5 * squares.len())) {
        writer
            .append(&Submission {
                number,
                ..submission.clone()
            })
            .unwrap();
    }
    writer.finish().unwrap();
    for options in [
        "--direct",
        "--gpu m4 --capture-level firmware",
        "--gpu a18pro --capture-level firmware",
    ] {
        let program = "russet replay five --gpu hardware";
        shell.expect(
            &format!("russet run {options} --capture some --capture-frames 2-3 -- {program}"),
            0,
            &["bit for bit"],
        );
        let mut frames: Vec<_> = shell
            .submissions("some")
            .iter()
            .map(|submission| submission.frame)
            .collect();
        frames.dedup();
        assert_eq!(frames, [2, 3]);
        let output = shell.expect("russet replay some --frames 3", 0, &["bit for bit"]);
        assert_eq!(output.contains("firmware"), options.contains("firmware"));
        assert!(!output.contains("warning"), "{output}");
    }
    shell.expect(
        "russet replay some --frames 4-",
        1,
        &["no submission in frames 4-"],
    );
}

#[test]
fn bad_files_are_refused_under_a_memory_cap() {
    let shell = Shell::new();
    let changed = |at: usize, byte: u8| [&FORMAT_1[..at], &[byte], &FORMAT_1[at + 1..]].concat();
    let middle = FORMAT_1.len() / 2;
    for (bytes, cause) in [
        (Vec::new(), "not a Russet capture"),
        (b"\x89PNG\r\n".repeat(9), "not a Russet capture"),
        (FORMAT_1[..40].to_vec(), "truncated after 40 bytes"),
        (changed(12, 2), "has format 2"),
        (changed(23, 0xff), "corrupt"),
        (changed(middle, !FORMAT_1[middle]), "corrupt"),
        ([FORMAT_1, b"more"].concat(), "more bytes follow"),
    ] {
        std::fs::write(shell.path("bad"), bytes).unwrap();
        for command in ["replay", "minimise"] {
            shell.expect(
                &format!("ulimit -v 400000; russet {command} bad"),
                1,
                &[cause],
            );
        }
    }
    shell.expect(
        "cp squares bad; truncate -s 64G bad; ulimit -v 400000; russet replay bad",
        1,
        &["corrupt"],
    );
    shell.expect(
        "mkfifo pipe; russet replay pipe",
        1,
        &["not a regular file"],
    );
    for (size_bytes, cause) in [(1 << 36, "no room for a buffer"), (1 << 50, "too large")] {
        shell.plant(false, |pass, _| {
            let buffer = russet_capture::Buffer {
                size_bytes,
                ..Default::default()
            };
            Arc::make_mut(&mut pass.memory.buffers).insert(russet_capture::BufferId(999), buffer);
        });
        shell.expect(
            "ulimit -v 2000000; russet replay --cpu-threads 1 planted",
            1,
            &[cause],
        );
    }
}

#[test]
fn the_whole_submissions_before_a_cut_replay() {
    let shell = Shell::new();
    shell.expect(
        "russet run --capture two -- sh -c '$SQUARES; $SQUARES'",
        0,
        &[],
    );
    let whole = format!("Replayed {} submission", shell.submissions("two").len() - 1);
    shell.expect(
        "head -c -30 two > cut; russet replay cut",
        1,
        &[&whole, "bit for bit", "truncated"],
    );
}

#[test]
fn a_capture_that_cannot_grow_is_reported_and_the_program_goes_on() {
    let script =
        "russet run --capture lost -- sh -c '$SQUARES; head -c 40 /dev/zero >> lost; $SQUARES'";
    let shell = Shell::new();
    let output = shell.expect(script, 1, &["can add no more", "lacks submissions"]);
    assert_eq!(output.matches("bit for bit").count(), 2);
}

#[test]
fn a_planted_field_shrinks_to_one_draw_and_is_named() {
    let shell = Shell::new();
    shell.plant(true, |pass, blocks| {
        change_word(pass, draw(blocks, 230).at, |header| header | 0x70 << 8)
    });
    shell.expect("russet replay planted", 4, &["GPU fault"]);
    shell.expect(
        "russet minimise planted -o small",
        0,
        &["1 draw of 231", "primitive"],
    );
    assert!(shell.path("small").metadata().unwrap().len() < 1_000_000);
    shell.expect(
        "russet replay small",
        4,
        &["Replayed 1 submission (1 command)", "as recorded"],
    );
    shell.expect(
        "russet run -- russet minimise planted --gpu hardware -o small",
        0,
        &["1 draw of 231", "primitive"],
    );
}

#[test]
fn a_planted_firmware_field_is_named() {
    let shell = Shell::new();
    shell.plant(true, |pass, _| {
        let slot = pass.bus.iter_mut().rev().find_map(|event| match event {
            BusEvent::Write { bytes, .. } if bytes.len() == ChannelSlot::SIZE => Some(bytes),
            _ => None,
        });
        ChannelSlot::engine.put(slot.unwrap(), 9);
    });
    shell.expect("russet replay planted --direct", 0, &["bit for bit"]);
    shell.expect(
        "russet minimise planted -o small",
        0,
        &["ChannelSlot.engine", "is 0x9", "at the firmware level"],
    );
    shell.expect(
        "russet replay small",
        4,
        &["as recorded: ChannelSlot.engine"],
    );
}

#[test]
fn a_difference_is_pictured_and_shrinks_to_its_draw() {
    let shell = Shell::new();
    shell.plant(false, |pass, _| {
        let write = pass.results.last_mut().unwrap();
        let mut bytes = Page::bytes(write.page.as_ref()).unwrap();
        bytes[4000] ^= 0x80;
        write.page = Page::new(&bytes);
    });
    shell.expect(
        "russet replay planted --png pictures",
        3,
        &["a difference of 1 byte in 1 page", "Wrote 4 pictures"],
    );
    let name = shell.expect("printf %s pictures/*-difference.png", 0, &[]);
    let file = std::io::BufReader::new(std::fs::File::open(shell.path(&name)).unwrap());
    let mut pixels = [0; 64 * 64 * 4];
    png::Decoder::new(file)
        .read_info()
        .unwrap()
        .next_frame(&mut pixels)
        .unwrap();
    assert_eq!(
        pixels
            .chunks(4)
            .filter(|pixel| *pixel == [255, 0, 255, 255])
            .count(),
        1
    );

    shell.expect(
        "russet minimise planted -o small",
        0,
        &["1 draw of 256", "but was recorded as"],
    );
    shell.expect("russet replay small", 3, &["a difference of 1 byte"]);
}

#[test]
fn a_users_command_says_what_must_stay() {
    let shell = Shell::new();
    shell.expect(
        "russet minimise squares",
        1,
        &["no fault and no difference"],
    );
    shell.expect("russet minimise squares -- false", 1, &["must succeed"]);
    shell.expect(
        "russet minimise squares --time-limit 1 -- sh -c 'exec sleep 600'",
        1,
        &["must succeed"],
    );
    shell.expect(
        "russet minimise squares -o squares -- true",
        1,
        &["replace the capture"],
    );
    shell.plant(false, |pass, blocks| {
        change_word(pass, draw(blocks, 9).at, |header| header | 0x70 << 8)
    });
    let check = r#"sh -c 'russet replay "$0" | grep -q "vertex stream"' {}"#;
    shell.expect(
        &format!("russet minimise planted --time-limit 3000 -o small -- {check}"),
        0,
        &["1 draw of 10"],
    );
}

#[test]
fn impossible_captures_are_refused_before_the_program_starts() {
    let shell = Shell::new();
    for (options, cause) in [
        ("--capture /no/such/folder/file", "/no/such/folder"),
        ("--capture .", "not a regular file"),
        ("--capture file --gpu hardware", "not of hardware"),
        (
            "--capture file --gpu m1 --capture-level firmware",
            "no firmware",
        ),
        (
            "--capture file --direct --capture-level firmware",
            "--direct",
        ),
    ] {
        shell.expect(&format!("russet run {options} -- true"), 1, &[cause]);
    }
}

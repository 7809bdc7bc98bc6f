//! `russet dump`, on the checked-in capture of 256 squares and on the demo.

use serde_json::Value;

use crate::captures::{Shell, change_word, draw};

fn json(shell: &Shell, arguments: &str, status: i32) -> Value {
    let text = shell.expect(&format!("russet dump --json {arguments}"), status, &[]);
    serde_json::from_str::<Value>(&text).unwrap()["submissions"].take()
}

/// The nodes of this name, at any depth.
fn named<'a>(nodes: &'a Value, name: &str) -> Vec<&'a Value> {
    let within = |node: &'a Value| {
        let itself = (node["name"] == name).then_some(node);
        itself.into_iter().chain(named(&node["children"], name))
    };
    nodes
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(within)
        .collect()
}

#[test]
fn the_tree_has_streams_state_code_and_firmware_structures() {
    let shell = Shell::new();
    let tree = json(&shell, "squares", 0);
    let pass = &named(&tree, "render")[0]["children"];
    assert_eq!(named(pass, "fragment shader").len(), 256);
    let code = named(&tree, "fragment shader")[0]["code"]
        .as_array()
        .unwrap();
    assert_eq!(code.last().unwrap()["text"], "stop");
    assert_eq!(named(&tree, "cmd_render")[0]["fields"]["width_px"], 64);
    assert_eq!(
        named(&tree, "fragment_control_2")[0]["fields"]["pass_type"],
        "Opaque"
    );
    assert_eq!(named(&tree, "image")[0]["fields"]["surface.width_px"], 64);
    let structures = named(&tree, "firmware")[0]["children"].as_array().unwrap();
    assert!(
        structures
            .iter()
            .any(|structure| structure["rows"].is_array())
    );
    shell.expect(
        "russet dump squares",
        0,
        &[
            "draw 256 at 0x",
            "pass_type=Opaque",
            "structures at the doorbell",
        ],
    );
    shell.expect("russet dump squares | head -n 1", 0, &["capture: squares"]);
}

#[test]
fn the_profile_adds_up_and_a_traced_shader_writes_its_pixel() {
    let shell = Shell::new();
    shell.expect("russet run --capture demo --stats stats -- $DRAW", 0, &[]);
    let stats: Value =
        serde_json::from_slice(&std::fs::read(shell.path("stats")).unwrap()).unwrap();
    let tree = json(&shell, "demo --profile --pixel 32,20", 0);
    let total = |profile: &Value| profile["rows"].as_array()?.last()?["instructions"].as_u64();
    let instructions: Option<u64> = named(&tree, "profile").into_iter().map(total).sum();
    assert_eq!(instructions, stats["instructions"].as_u64());

    let pixel = named(&tree, "pixel").pop().unwrap();
    let colour = pixel["fields"]["colour 0"].as_str().unwrap();
    let steps = named(&pixel["children"], "trace")[0]["rows"].to_string();
    assert!(
        steps.contains(&format!("tile[0] = {colour}")),
        "{colour} {steps}"
    );
    assert!(named(&tree, "stream").is_empty());
}

#[test]
fn two_captures_differ_in_the_field_that_was_changed() {
    let shell = Shell::new();
    shell.expect("russet dump squares squares", 0, &["The work is the same."]);
    shell.plant(true, |pass, blocks| {
        change_word(pass, draw(blocks, 99).at + 8, |instances| instances + 1)
    });
    let tree = json(&shell, "squares planted", 3);
    let rows = tree
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|node| node["rows"].as_array().unwrap());
    let fields: Vec<_> = rows.filter(|row| row["first"].is_number()).collect();
    let [row] = fields[..] else {
        panic!("{tree:#}")
    };
    assert!(
        row["where"]
            .as_str()
            .unwrap()
            .ends_with("draw 100 / stream / draw")
    );
    assert_eq!(
        (&row["field"], &row["first"], &row["second"]),
        (&"counts.instances".into(), &1.into(), &2.into())
    );
}

#[test]
fn a_fault_is_shown_with_its_draw_and_its_field() {
    let shell = Shell::new();
    shell.plant(false, |pass, blocks| {
        change_word(pass, draw(blocks, 9).at, |header| header | 0x70 << 8)
    });
    let pieces = [
        "fault: the vertex stream at",
        "draw=10",
        "suspect: draw.primitive = Reserved(",
    ];
    shell.expect("russet dump planted --profile", 0, &pieces);
}

#[test]
fn names_stay_text_in_a_terminal_and_in_a_page() {
    let shell = Shell::new();
    std::fs::rename(shell.path("squares"), shell.path("<u>\x1b[2J")).unwrap();
    let text = shell.expect("russet dump \\<* --profile", 0, &[r"<u>\u{1b}[2J"]);
    let page = shell.expect(
        "russet dump \\<* -o page.html && cat page.html",
        0,
        &["&#60;u&#62;", "data:image/png"],
    );
    assert!(!text.contains('\x1b') && !page.contains('\x1b') && !page.contains("<u>"));
}

#[test]
fn impossible_requests_are_refused() {
    let shell = Shell::new();
    for (arguments, cause) in [
        ("squares --frames 9", "no frame in 9"),
        ("squares --pixel 64,0 -o out", "outside every pass"),
        ("squares -o ./squares", "would replace the capture"),
        ("squares missing", "cannot read missing"),
        ("/dev/null", "not a regular file"),
    ] {
        shell.expect(&format!("russet dump {arguments}"), 1, &[cause]);
    }
    assert!(!shell.path("out").exists());
    shell.expect(
        "head -c -30 squares > cut; russet dump cut --profile",
        1,
        &["draw 256", "truncated"],
    );
}

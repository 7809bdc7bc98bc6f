//! `russet compile`.

use std::process::{Command, Output};

const SHADERS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../driver/compiler/spirv/tests/spirv/shaders"
);

fn compile(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_russet"))
        .current_dir(SHADERS)
        .arg("compile")
        .args(arguments)
        .output()
        .unwrap()
}

#[test]
fn the_assembly_of_every_stage_is_its_machine_code() {
    for module in ["interface.vert.spv", "texture.frag.spv", "control.comp.spv"] {
        let (text, raw) = (compile(&[module]), compile(&[module, "--emit", "raw"]));
        assert!(
            text.status.success() && String::from_utf8_lossy(&text.stderr).contains(" registers, "),
            "{text:?}"
        );
        let assembled = russet_isa::text::assemble::<russet_isa::apple9::Apple9>(
            str::from_utf8(&text.stdout).unwrap(),
        );
        assert_eq!(assembled.unwrap(), raw.stdout, "{module}");
    }
}

#[test]
fn a_specialisation_constant_reaches_the_shader() {
    let uses_private_memory = |constant| {
        let ir = compile(&["memory.comp.spv", "--emit", "ir", "--constant", constant]).stdout;
        String::from_utf8(ir).unwrap().contains("Private")
    };
    assert!(uses_private_memory("3=20") && !uses_private_memory("3=2"));
}

#[test]
fn bad_input_is_explained() {
    for (arguments, complaint) in [
        (&["texture.frag"][..], "magic number"),
        (&["absent.spv"], "cannot read absent.spv"),
        (&["texture.frag.spv", "--entry", "other"], "main (Fragment)"),
        (&["texture.frag.spv", "--constant", "one"], "such as 0=64"),
    ] {
        let output = compile(arguments);
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(complaint),
            "{output:?}"
        );
    }
}

//! `russet compile`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use russet_codegen::{Binary, Statistics};
use russet_ir::Shader;
use russet_isa::apple9::Apple9;
use russet_isa::text::{disassemble, format_hex};
use russet_spirv::{EntryPoint, Options, limits};

use crate::code_files::{read_limited, write_output};

const AFTER_HELP: &str = "\
The shader is compiled as part of the plainest pipeline that it fits: attributes of four floats, \
RGBA8 colours without blending, and no bounds checks. Statistics go to standard error.

Examples:
  glslang -V shader.frag -o shader.spv && russet compile shader.spv
  russet compile kernel.spv --constant 0=64 -o kernel.bin";

/// Compiles a SPIR-V shader to M4 machine code
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// A SPIR-V module; - is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// Write to this file and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: assembly, or with -o, raw]
    #[arg(long, ignore_case = true)]
    emit: Option<Emit>,
    /// The entry point, if the module has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The entry point's stage, if several have one name
    #[arg(long, ignore_case = true)]
    stage: Option<StageName>,
    /// Set a specialisation constant to an integer, a 32-bit float, true or false
    #[arg(long, value_name = "ID=VALUE", value_parser = parse_constant)]
    constant: Vec<(u32, u64)>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// Text that `russet asm` reads
    Assembly,
    /// The bytes as hexadecimal text
    Hex,
    /// The bytes
    Raw,
    /// The optimised IR, before the pipeline lowers it
    Ir,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StageName {
    Vertex,
    Fragment,
    Compute,
}

impl StageName {
    fn stage(self) -> russet_ir::Stage {
        match self {
            Self::Vertex => russet_ir::Stage::Vertex,
            Self::Fragment => russet_ir::Stage::Fragment,
            Self::Compute => russet_ir::Stage::Compute,
        }
    }
}

fn parse_constant(text: &str) -> Result<(u32, u64), &'static str> {
    let bits = |value: &str| {
        (value.parse::<u64>().ok())
            .or_else(|| value.parse().ok().map(i64::cast_unsigned))
            .or_else(|| u64::from_str_radix(value.strip_prefix("0x")?, 16).ok())
            .or_else(|| value.parse::<bool>().ok().map(u64::from))
            .or_else(|| {
                value
                    .parse::<f32>()
                    .ok()
                    .map(|float| float.to_bits().into())
            })
    };
    let parsed = text.split_once('=').and_then(|(id, value)| {
        Some((id.trim().parse().ok()?, bits(&value.trim().to_lowercase())?))
    });
    parsed.ok_or("give a constant's number and its value, such as 0=64, 1=0.5 or 2=true")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let module = read_limited(&args.input, 4 * limits::MODULE_WORDS as u64)?;
    let output = compile(&module, &args)
        .with_context(|| format!("cannot compile {}", args.input.display()))?;
    write_output(args.output.as_deref(), &output)?;
    Ok(ExitCode::SUCCESS)
}

fn compile(module: &[u8], args: &Args) -> Result<Vec<u8>> {
    let words = russet_spirv::words_from_bytes(module)?;
    let entry = choose_entry(&words, args)?;
    let start = Instant::now();
    let options = Options {
        stage: entry.stage,
        entry_point: &entry.name,
        specialization: &args.constant,
    };
    let mut shader = russet_spirv::read(&words, &options)?;
    let code = |shader: Shader| -> Result<Vec<u8>> {
        let binary = russet_pipeline::compile_standalone(shader)?;
        report(&entry, &binary, start.elapsed());
        Ok(binary.code)
    };
    let usual = if args.output.is_some() {
        Emit::Raw
    } else {
        Emit::Assembly
    };
    Ok(match args.emit.unwrap_or(usual) {
        Emit::Raw => code(shader)?,
        Emit::Hex => format_hex(&code(shader)?).into(),
        Emit::Assembly => disassemble::<Apple9>(&code(shader)?)?.into(),
        Emit::Ir => {
            russet_ir::optimize(&mut shader);
            shader.to_string().into()
        }
    })
}

fn choose_entry(words: &[u32], args: &Args) -> Result<EntryPoint> {
    let all = russet_spirv::entry_points(words)?;
    let is_wanted = |entry: &&EntryPoint| {
        args.entry.as_ref().is_none_or(|name| *name == entry.name)
            && args.stage.is_none_or(|name| name.stage() == entry.stage)
    };
    match all.iter().filter(is_wanted).collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        _ if all.is_empty() => bail!("it has no vertex, fragment or compute shader"),
        _ => {
            let names: Vec<_> = all
                .iter()
                .map(|entry| format!("{} ({:?})", entry.name, entry.stage))
                .collect();
            bail!("choose with --entry or --stage from: {}", names.join(", "))
        }
    }
}

fn report(entry: &EntryPoint, binary: &Binary, time: Duration) {
    let Statistics {
        instructions,
        bytes,
        copies,
        waits,
        spills,
        fills,
        loops,
        preamble_instructions,
        ..
    } = binary.statistics;
    let Binary {
        registers,
        uniform_words,
        frame_bytes,
        ..
    } = binary;
    eprintln!(
        "{:?} shader {}: {instructions} instructions, {bytes} bytes, {registers} registers, {uniform_words} uniform words, \
         {frame_bytes} private bytes, {spills} spills, {fills} fills, {copies} copies, {waits} waits, {loops} loops, \
         {preamble_instructions} preamble instructions, {:.2} ms",
        entry.stage,
        entry.name,
        time.as_secs_f64() * 1e3
    );
}

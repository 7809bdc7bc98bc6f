//! Splits a module into instructions and indexes them: entry points, decorations, functions, blocks.

use std::ops::Range;

use russet_ir::Stage;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Decoration, ExecutionModel, Op};

use crate::error::{Error, Problem, Result, malformed, unsupported, within, wrong_id};
use crate::{EntryPoint, limits};

pub type Id = u32;

const HEADER_WORDS: usize = 5;
const VERSIONS: std::ops::RangeInclusive<u32> = 0x0001_0000..=0x0001_06ff;
/// More decorations than this on one target are surely repeats.
const MAX_DECORATIONS: usize = 64;

/// The words of a module that is stored in either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> std::result::Result<Vec<u32>, Error> {
    within(bytes.len() / 4, limits::MODULE_WORDS, "words")?;
    let (words, rest) = bytes.as_chunks();
    let word: fn([u8; 4]) -> u32 = match words.first().copied() {
        Some(first) if u32::from_le_bytes(first) == spirv::MAGIC_NUMBER => u32::from_le_bytes,
        Some(first) if u32::from_be_bytes(first) == spirv::MAGIC_NUMBER => u32::from_be_bytes,
        _ => return malformed("it does not start with the magic number"),
    };
    if !rest.is_empty() {
        return malformed("its length is not a whole number of words");
    }
    Ok(words.iter().copied().map(word).collect())
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    pub operands: &'a [u32],
    pub word_offset: usize,
}

impl<'a> Instruction<'a> {
    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands
            .get(index)
            .copied()
            .map_or_else(|| malformed("an operand is missing"), Ok)
    }

    /// The operands from `index` on.
    pub fn rest(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// An operand as a member of one of the specification's enumerations.
    pub fn named<T>(&self, index: usize, from_word: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        from_word(word).map_or_else(|| unsupported("enumerant", word), Ok)
    }

    /// The string that starts at operand `index`, and the operands after it.
    pub fn string(&self, index: usize) -> (String, &'a [u32]) {
        let bytes = self.rest(index).iter().flat_map(|word| word.to_le_bytes());
        let text: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        (
            String::from_utf8_lossy(&text).into_owned(),
            self.rest(index + text.len() / 4 + 1),
        )
    }

    /// Names this instruction in an error.
    pub fn blame<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(self.op, self.word_offset))
    }
}

/// The decorations of an ID or of a member, each with its first operand or zero.
#[derive(Clone, Debug, Default)]
pub struct Decorations(SmallVec<[(Decoration, u32); 3]>);

impl Decorations {
    pub fn get(&self, wanted: Decoration) -> Option<u32> {
        self.0
            .iter()
            .find(|entry| entry.0 == wanted)
            .map(|entry| entry.1)
    }

    pub fn has(&self, wanted: Decoration) -> bool {
        self.get(wanted).is_some()
    }
}

pub struct Entry<'a> {
    pub point: EntryPoint,
    pub function: Id,
    pub interface: &'a [Id],
}

pub struct Function {
    pub parameters: Vec<Id>,
    pub first_block: Option<Id>,
}

pub struct Block<'a> {
    /// The positions of the instructions between the label and the merge or terminator.
    pub body: Range<usize>,
    pub merge: Option<Instruction<'a>>,
    pub terminator: Instruction<'a>,
}

#[derive(Default)]
pub struct Module<'a> {
    pub bound: u32,
    pub entries: Vec<Entry<'a>>,
    /// Execution modes, types, constants and global variables, in order.
    pub globals: Vec<Instruction<'a>>,
    /// The instructions of all blocks.
    pub code: Vec<Instruction<'a>>,
    /// Whether any block ends its invocation.
    pub terminates: bool,
    /// Whether any result has its own rules for rounding and special values.
    pub has_float_modes: bool,
    functions: FxHashMap<Id, Function>,
    blocks: FxHashMap<Id, Block<'a>>,
    decorations: FxHashMap<(Id, Option<u32>), Decorations>,
    undecorated: Decorations,
}

/// Where in the module the parser is.
#[derive(Default)]
struct Cursor<'a> {
    function: Option<(Id, Function)>,
    /// The label, and the position of the first instruction.
    block: Option<(Id, usize)>,
    merge: Option<Instruction<'a>>,
}

impl<'a> Module<'a> {
    pub fn parse(words: &'a [u32]) -> Result<Self> {
        within(words.len(), limits::MODULE_WORDS, "words")?;
        let &[spirv::MAGIC_NUMBER, version, _, bound, _, ..] = words else {
            return malformed("it does not start with a header");
        };
        if !VERSIONS.contains(&version) {
            return unsupported(
                "version",
                format_args!("{}.{}", version >> 16, version >> 8 & 0xff),
            );
        }
        within(bound as usize, limits::ID_BOUND as usize, "IDs")?;
        let mut module = Self {
            bound,
            code: Vec::with_capacity(words.len() / 5),
            ..Self::default()
        };
        let mut cursor = Cursor::default();
        let mut word_offset = HEADER_WORDS;
        while let Some(&first) = words.get(word_offset) {
            let end = word_offset + (first >> 16) as usize;
            let Some(operands) = words.get(word_offset + 1..end) else {
                return malformed("an instruction is empty or runs past the end");
            };
            let Some(op) = Op::from_u32(first & 0xffff) else {
                return unsupported("opcode", first & 0xffff);
            };
            let inst = Instruction {
                op,
                operands,
                word_offset,
            };
            inst.blame(module.index(inst, &mut cursor))?;
            word_offset = end;
        }
        if cursor.function.is_some() {
            malformed("it ends inside a function")
        } else {
            Ok(module)
        }
    }

    fn index(&mut self, inst: Instruction<'a>, cursor: &mut Cursor<'a>) -> Result<()> {
        use Op::*;
        match (inst.op, &mut cursor.function, cursor.block) {
            (Nop | Line | NoLine, ..) => {}
            (Function, None, _) => {
                cursor.function = Some((
                    inst.word(1)?,
                    self::Function {
                        parameters: Vec::new(),
                        first_block: None,
                    },
                ));
            }
            (_, None, _) => self.index_global(inst)?,
            (FunctionParameter, Some((_, function)), None) => {
                function.parameters.push(inst.word(1)?)
            }
            (Label, Some((_, function)), None) => {
                function.first_block.get_or_insert(inst.word(0)?);
                cursor.block = Some((inst.word(0)?, self.code.len()));
            }
            (FunctionEnd, function, None) => self.functions.extend(function.take()),
            // Debug information may lie between blocks.
            (ExtInst, _, None) => {}
            (.., None) => return malformed("an instruction is outside any block"),
            (Label | FunctionEnd, ..) => return malformed("a block has no terminator"),
            (SelectionMerge | LoopMerge, ..) => cursor.merge = Some(inst),
            (
                Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable | Kill
                | TerminateInvocation,
                _,
                Some((label, start)),
            ) => {
                self.terminates |= matches!(inst.op, Kill | TerminateInvocation);
                let block = Block {
                    body: start..self.code.len(),
                    merge: cursor.merge.take(),
                    terminator: inst,
                };
                self.blocks.insert(label, block);
                cursor.block = None;
            }
            _ => self.code.push(inst),
        }
        Ok(())
    }

    fn index_global(&mut self, inst: Instruction<'a>) -> Result<()> {
        use Op::*;
        match inst.op {
            Capability
            | Extension
            | MemoryModel
            | Source
            | SourceContinued
            | SourceExtension
            | String
            | Name
            | MemberName
            | ModuleProcessed
            | DecorationGroup
            | DecorateId
            | DecorateString
            | MemberDecorateString
            | ExtInst
            | ExtInstWithForwardRefsKHR => {}
            EntryPoint => self.add_entry(inst)?,
            Decorate => self.decorate(inst.word(0)?, None, inst.rest(1))?,
            MemberDecorate => self.decorate(inst.word(0)?, Some(inst.word(1)?), inst.rest(2))?,
            GroupDecorate | GroupMemberDecorate => {
                let group = self.decorations(inst.word(0)?).clone();
                for target in inst
                    .rest(1)
                    .chunks(if inst.op == GroupDecorate { 1 } else { 2 })
                {
                    for &(decoration, operand) in &group.0 {
                        self.decorate(
                            target[0],
                            target.get(1).copied(),
                            &[decoration as u32, operand],
                        )?;
                    }
                }
            }
            _ => self.globals.push(inst),
        }
        Ok(())
    }

    fn add_entry(&mut self, inst: Instruction<'a>) -> Result<()> {
        let stage = match inst.named(0, ExecutionModel::from_u32)? {
            ExecutionModel::Vertex => Stage::Vertex,
            ExecutionModel::Fragment => Stage::Fragment,
            ExecutionModel::GLCompute => Stage::Compute,
            _ => return Ok(()),
        };
        let (name, interface) = inst.string(2);
        self.entries.push(Entry {
            point: EntryPoint { stage, name },
            function: inst.word(1)?,
            interface,
        });
        Ok(())
    }

    fn decorate(&mut self, target: Id, member: Option<u32>, words: &[u32]) -> Result<()> {
        let number = words
            .first()
            .ok_or(Problem::Malformed("a decoration is missing"))?;
        let Some(decoration) = Decoration::from_u32(*number) else {
            return unsupported("decoration", number);
        };
        if decoration != Decoration::RelaxedPrecision {
            self.has_float_modes |= matches!(
                decoration,
                Decoration::NoContraction | Decoration::FPFastMathMode
            );
            let list = &mut self.decorations.entry((target, member)).or_default().0;
            list.push((decoration, words.get(1).copied().unwrap_or(0)));
            within(list.len(), MAX_DECORATIONS, "decorations on one target")?;
        }
        Ok(())
    }

    pub fn decorations(&self, id: Id) -> &Decorations {
        self.decorations
            .get(&(id, None))
            .unwrap_or(&self.undecorated)
    }

    pub fn member_decorations(&self, id: Id, member: u32) -> &Decorations {
        self.decorations
            .get(&(id, Some(member)))
            .unwrap_or(&self.undecorated)
    }

    pub fn function(&self, id: Id) -> Result<&Function> {
        self.functions
            .get(&id)
            .map_or_else(|| wrong_id(id, "a function"), Ok)
    }

    pub fn block(&self, label: Id) -> Result<&Block<'a>> {
        self.blocks
            .get(&label)
            .map_or_else(|| wrong_id(label, "a label"), Ok)
    }
}

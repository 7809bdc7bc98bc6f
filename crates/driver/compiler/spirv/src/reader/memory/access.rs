//! Loads and stores of whole values.

use russet_ir::{Access, Api, Builtin, Machine, Space, Type, Value, Values, Variable, Width};

use super::{Layout, Offset, Place, Pointer};
use crate::error::{Result, malformed};
use crate::reader::Reader;
use crate::types::{Form, Kind};

/// A variable that is indexed with no more choices than this is accessed through selects, which
/// keeps it out of memory.
const MAX_SELECTED_CHOICES: usize = 8;

/// Neighbouring elements of one size, which one instruction can move.
struct Run {
    /// Counts from the constant part of the pointer's offset.
    offset_bytes: u32,
    access: Access,
}

impl Reader<'_> {
    pub(in crate::reader) fn load(&self, pointer: &Pointer) -> Result<Values> {
        let b = self.b;
        self.charge_for(&pointer.pointee)?;
        let words = 0..pointer.pointee.words;
        let mut loaded: Values = match &pointer.place {
            Place::Variable(variable) => words
                .map(|word| self.load_word(*variable, &pointer.offset, word))
                .collect::<Result<_>>()?,
            Place::Input(inputs) => return self.load_input(inputs, pointer, None),
            _ => {
                let mut loaded = Values::new();
                for Run {
                    offset_bytes,
                    access,
                } in self.runs(pointer)?
                {
                    loaded.extend(self.load_run(
                        &pointer.place,
                        pointer.offset.plus(b, offset_bytes),
                        access,
                    )?);
                }
                loaded
            }
        };
        let mut each = loaded.iter_mut();
        pointer.pointee.for_each_word(&mut |is_bool| {
            if let Some(word) = each
                .next()
                .filter(|word| is_bool && b.type_of(**word) != Type::Bool)
            {
                *word = b.ine(*word, 0);
            }
        });
        Ok(loaded)
    }

    pub(in crate::reader) fn store(&self, pointer: &Pointer, words: &[Value]) -> Result<()> {
        let b = self.b;
        if words.len() != pointer.pointee.words as usize {
            return malformed("a stored value does not match its pointer");
        }
        self.charge_for(&pointer.pointee)?;
        let holds_bools = matches!(pointer.place, Place::Variable(variable) if b.shader().variables[variable.index()].element == Type::Bool);
        let stored = |&word: &Value| {
            if !holds_bools && b.type_of(word) == Type::Bool {
                b.bool_to_word(word)
            } else {
                word
            }
        };
        let mut words = words.iter().map(stored);
        if let Place::Variable(variable) = pointer.place {
            (0..)
                .zip(words)
                .for_each(|(word, value)| self.store_word(variable, &pointer.offset, word, value));
            return Ok(());
        }
        for Run {
            offset_bytes,
            access,
        } in self.runs(pointer)?
        {
            let mut args = address(&pointer.place, pointer.offset.plus(b, offset_bytes));
            args.extend(words.by_ref().take(access.count.into()));
            match pointer.place {
                Place::Buffer {
                    binding,
                    element: Some(_),
                    ..
                } => b.api(Api::StoreBuffer(binding, access), &args),
                Place::Shared => b.machine(Machine::Store(Space::Shared, access), &args),
                Place::Physical(_) => b.machine(Machine::Store(Space::Global, access), &args),
                _ => return malformed("a store goes to something that cannot be written"),
            };
        }
        Ok(())
    }

    /// Reads each place that an offset can name, and selects the one that it does.
    pub(in crate::reader) fn select_by_offset(
        &self,
        offset: &Offset,
        read: impl Fn(u32) -> Result<Value>,
    ) -> Result<Value> {
        let first = read(offset.constant)?;
        let Some(dynamic) = offset.dynamic else {
            return Ok(first);
        };
        self.charge(offset.choices().len())?;
        offset.choices().skip(1).try_fold(first, |rest, choice| {
            Ok(self.b.select(
                self.b.ieq(dynamic, choice),
                read(offset.constant.wrapping_add(choice))?,
                rest,
            ))
        })
    }

    fn load_word(&self, variable: Variable, offset: &Offset, word: u32) -> Result<Value> {
        if offset.choices().len() > MAX_SELECTED_CHOICES {
            return Ok(self.b.get_element(variable, offset.plus(self.b, word)));
        }
        self.select_by_offset(offset, |start| {
            Ok(self.b.get_element(variable, start.wrapping_add(word)))
        })
    }

    fn store_word(&self, variable: Variable, offset: &Offset, word: u32, value: Value) {
        let b = self.b;
        let Some(dynamic) = offset
            .dynamic
            .filter(|_| offset.choices().len() <= MAX_SELECTED_CHOICES)
        else {
            return b.set_element(variable, offset.plus(b, word), value);
        };
        for choice in offset.choices() {
            let index = offset.constant.wrapping_add(choice).wrapping_add(word);
            b.set_element(
                variable,
                index,
                b.select(
                    b.ieq(dynamic, choice),
                    value,
                    b.get_element(variable, index),
                ),
            );
        }
    }

    fn load_run(&self, place: &Place, offset: Value, access: Access) -> Result<Values> {
        let (b, args) = (self.b, address(place, offset));
        if let Some(words) = self.load_from_row(place, offset, access) {
            return Ok(words);
        }
        Ok(match *place {
            Place::Buffer {
                binding,
                element: Some(_),
                read_only,
                ..
            } => b.api(
                Api::LoadBuffer(
                    binding,
                    Access {
                        read_only,
                        ..access
                    },
                ),
                &args,
            ),
            Place::PushConstants => b.api(Api::LoadPushConstant(access.read_only()), &args),
            Place::Shared => b.machine(Machine::Load(Space::Shared, access), &args),
            Place::Physical(_) => b.machine(Machine::Load(Space::Global, access), &args),
            _ => return malformed("a load comes from something that holds no data"),
        })
    }

    /// Reads words of a uniform buffer out of the aligned four that hold them, which is what Vulkan
    /// checks bounds by. Zink loads a word at a time, so this spares most loads.
    fn load_from_row(&self, place: &Place, offset: Value, access: Access) -> Option<Values> {
        const ROW: Access = Access::words(4).read_only();
        let &Place::Buffer {
            binding,
            element: Some(element),
            is_uniform: true,
            ..
        } = place
        else {
            return None;
        };
        let offset_bytes = self.b.as_constant(offset)?;
        let within_bytes = offset_bytes % ROW.bytes();
        if access.width != ROW.width || within_bytes + access.bytes() > ROW.bytes() {
            return None;
        }
        let start = self.b.constant(offset_bytes - within_bytes);
        let mut rows = self.uniform_rows.borrow_mut();
        let row = rows
            .entry((binding, element, start))
            .or_insert_with(|| self.b.api(Api::LoadBuffer(binding, ROW), &[element, start]));
        Some(Values::from_slice(
            &row[within_bytes as usize / 4..][..access.count.into()],
        ))
    }

    /// The accesses that move a value, in the order of its words.
    fn runs(&self, pointer: &Pointer) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        self.add_runs(
            &Pointer {
                offset: Offset::default(),
                ..pointer.clone()
            },
            &mut runs,
        )?;
        Ok(runs)
    }

    fn add_runs(&self, pointer: &Pointer, runs: &mut Vec<Run>) -> Result<()> {
        let ty = &pointer.pointee;
        let is_flat = matches!(pointer.layout, Layout::Flat(_));
        let is_column = matches!(
            pointer.layout,
            Layout::Explicit {
                row_major: true,
                ..
            }
        );
        let parts = match &ty.kind {
            _ if is_flat => None,
            Kind::Sequence {
                form: Form::Vector, ..
            } if !is_column => None,
            Kind::Sequence { length, .. } => Some(*length),
            Kind::Struct(members) => Some(members.len() as u32),
            _ => None,
        };
        if let Some(parts) = parts {
            return (0..parts)
                .try_for_each(|index| self.add_runs(&self.part_of(pointer, index)?, runs));
        }
        let (width, most) = match if is_flat { 32 } else { ty.scalar()?.bits } {
            8 => (Width::Bits8, 1),
            16 => (Width::Bits16, 1),
            _ => (Width::Bits32, 4),
        };
        runs.extend((0..ty.words).step_by(most as usize).map(|first| Run {
            offset_bytes: pointer.offset.constant.wrapping_add(first * width.bytes()),
            access: Access {
                count: (ty.words - first).min(most) as u8,
                ..Access::one(width)
            },
        }));
        Ok(())
    }

    pub(in crate::reader) fn zero_shared_memory(&self) {
        let b = self.b;
        let (size_bytes, threads) = (b.shader().info.shared_bytes, self.workgroup_threads());
        let offset = b.variable(b.imul(b.builtin(Builtin::LocalInvocationIndex), 4));
        b.repeat(|| {
            b.break_if(b.uge(b.get(offset), size_bytes));
            b.machine(
                Machine::Store(Space::Shared, Access::words(1)),
                &[b.get(offset), b.constant(0)],
            );
            b.set(offset, b.iadd(b.get(offset), threads.saturating_mul(4)));
        });
        b.machine(Machine::WorkgroupBarrier, &[]);
    }

    pub(in crate::reader) fn workgroup_threads(&self) -> u32 {
        self.b
            .shader()
            .info
            .workgroup_size
            .into_iter()
            .fold(1, u32::saturating_mul)
    }
}

/// The first arguments of an intrinsic that accesses a place.
pub(super) fn address(place: &Place, offset: Value) -> Values {
    match *place {
        Place::Buffer {
            element: Some(element),
            ..
        } => Values::from_slice(&[element, offset]),
        Place::Physical(base) => Values::from_slice(&[base.low, base.high, offset]),
        Place::Texel(.., ref args) => args.clone(),
        _ => Values::from_slice(&[offset]),
    }
}

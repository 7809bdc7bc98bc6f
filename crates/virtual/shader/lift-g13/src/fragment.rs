//! Interpolation, coverage, depth and tile memory.

use russet_isa::File;
use russet_isa::g13::{Field, Instruction, Op, Point};
use russet_lanes::{Binary, Effect, Stage, SystemValue, TileAccess, Value};
use russet_layout::format::numbers::max_unsigned;
use russet_lift::{CENTRE_POSITION, components, element};

use crate::formats::{element_of, element_size};
use crate::lifter::{COVERAGE, Lifter, Outcome, named};

impl Lifter<'_> {
    pub fn iterate(&mut self, i: &Instruction) -> Outcome {
        self.require(Stage::Fragment, "varyings")?;
        let position = match named(i, Field::Point)? {
            Point::Centre => self.b.constant(CENTRE_POSITION),
            Point::Centroid => {
                let coverage = self.b.input(SystemValue::CoverageMask);
                self.centroid(coverage)
            }
            Point::ConstantSample | Point::Sample => {
                let sample = self.bits(i.operand(2));
                self.sample_position(sample)
            }
        };
        let [x, y] = self.point_in_tile(position);
        let w = (i.op() == Op::IterateProjected).then(|| {
            let plane = self.bits(i.operand(3));
            let inverse_w = self.b.interpolate(plane, x, y);
            self.b.reciprocal(inverse_w)
        });
        let first_plane = self.bits(i.operand(1));
        for index in 0..i.get(Field::Count) as usize {
            let plane = self
                .b
                .binary_constant(Binary::Add, first_plane, index as u32);
            let value = self.b.interpolate(plane, x, y);
            let value = w.map_or(value, |w| self.b.binary(Binary::FMul, value, w));
            self.write_float(element(i.operand(0), index), value);
        }
        Ok(())
    }

    pub fn load_plane(&mut self, i: &Instruction) -> Outcome {
        self.require(Stage::Fragment, "varyings")?;
        let plane = self.bits(i.operand(1));
        for (index, part) in self.b.coefficients(plane).into_iter().enumerate() {
            self.write_float(element(i.operand(0), index), part);
        }
        Ok(())
    }

    pub fn sample_mask(&mut self, i: &Instruction) {
        let [target, live] = [0, 1].map(|index| self.bits(i.operand(index)));
        self.b.effect(Effect::Coverage { target, live });
        let (killed, coverage) = (
            self.b.binary(Binary::AndNot, target, live),
            self.b.read(COVERAGE),
        );
        let coverage = self.b.binary(Binary::AndNot, coverage, killed);
        self.b.write(COVERAGE, coverage);
    }

    pub fn emit_depth_stencil(&mut self, i: &Instruction) {
        let (samples, first) = (self.bits(i.operand(0)), i.operand(1));
        let depth = i.flag(Field::Depth).then(|| self.bits(first));
        let stencil = i
            .flag(Field::Stencil)
            .then(|| self.bits(element(first, depth.is_some().into()).low()));
        self.b.effect(Effect::DepthStencil {
            samples,
            depth,
            stencil,
        });
    }

    /// The word of tile memory that holds `byte` of each sample.
    fn tile_word(&mut self, i: &Instruction, byte: u32) -> TileAccess<Value> {
        let pixel = i.operand(1);
        let pixel = (pixel.file == File::Register)
            .then(|| [0, 1].map(|axis| self.bits(element(pixel, axis))));
        TileAccess {
            word: (byte / 4) as u8,
            samples: self.bits(i.operand(2)),
            pixel,
        }
    }

    pub fn load_tile(&mut self, i: &Instruction) -> Outcome {
        let format = named(i, Field::Format)?;
        let size_bytes = element_size(format) as u32;
        let first_byte = i.get(Field::Byte) as u32 / size_bytes * size_bytes;
        let byte_of = |component| first_byte + element_of(format, component) as u32 * size_bytes;
        // Every word is loaded before any result is written, since results may replace the operands.
        let mut words = [None; 4];
        let mut elements = Vec::new();
        for (component, register) in components(i.operand(0), i.get(Field::Mask)) {
            let byte = byte_of(component);
            let access = self.tile_word(i, byte);
            let word = words[(byte / 4 - first_byte / 4) as usize]
                .get_or_insert_with(|| self.b.effect(Effect::TileLoad(access))[0]);
            elements.push((
                component,
                register,
                self.extract(*word, byte % 4 * 8, size_bytes * 8),
            ));
        }
        for (component, register, element) in elements {
            self.unpack_to(register, format, component, element);
        }
        Ok(())
    }

    pub fn store_tile(&mut self, i: &Instruction) -> Outcome {
        let format = named(i, Field::Format)?;
        let size_bytes = element_size(format) as u32;
        let first_byte = i.get(Field::Byte) as u32 / size_bytes * size_bytes;
        let mut words = [(self.b.constant(0), 0); 4];
        for (index, element) in (0..).zip(self.pack(i.operand(0), format, i.get(Field::Mask))) {
            let Some(element) = element else { continue };
            let byte = first_byte % 4 + index * size_bytes;
            let (data, bits) = &mut words[byte as usize / 4];
            *data = self.insert(*data, element, byte % 4 * 8, size_bytes * 8);
            *bits |= max_unsigned(size_bytes * 8) << (byte % 4 * 8);
        }
        for (index, (data, bits)) in (0..).zip(words).filter(|(_, (_, bits))| *bits != 0) {
            let access = self.tile_word(i, first_byte + index * 4);
            self.b.effect(Effect::TileStore { access, data, bits });
        }
        Ok(())
    }
}

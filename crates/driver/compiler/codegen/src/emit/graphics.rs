//! Varyings, tile memory, coverage, textures and images: mostly, what goes through export words.

use russet_ir::{Sample, SampleKind};
use russet_isa::Operand as IsaOperand;
use russet_isa::apple9::{
    BlockMode, DEPTH_TEST_DOMAIN, DepthPlanes, Field, Instruction, Op as IsaOp,
};

use super::operands::{hinted, in_turn, kept, low_half, plain, released};
use super::slots::{EXPORT_SLOT, Places, mask_of};
use super::{Carry, Completion, Emitted, Emitter, Hazards};
use crate::Error;
use crate::mir::{Domain, Inst, Op, Operand};

/// The control words that open and close each domain.
fn controls(domain: Domain) -> (u16, u16) {
    match domain {
        Domain::Pixels => (0x600, 0x200),
        Domain::Images => (0x700, 0x300),
        Domain::Neighbours => (0xf00, 0x300),
        Domain::ColorReads => (0x808, 0x20c),
        Domain::ColorWrites => (0x80c, 0x20c),
        Domain::DepthStencil => (DEPTH_TEST_DOMAIN, DEPTH_TEST_DOMAIN),
    }
}

fn acquire(domain: Domain) -> Instruction {
    Instruction::new(IsaOp::BeginTile, &[]).with(Field::Control, controls(domain).0)
}

fn release(domain: Domain) -> Instruction {
    Instruction::new(IsaOp::EndTile, &[]).with(Field::Control, controls(domain).1)
}

fn block_mode(layered: bool, multisampled: bool) -> BlockMode {
    match (layered, multisampled) {
        (false, false) => BlockMode::Plain,
        (false, true) => BlockMode::Multisampled,
        (true, false) => BlockMode::Layered,
        (true, true) => BlockMode::LayeredMultisampled,
    }
}

impl Emitter<'_> {
    pub(super) fn graphics(&mut self, inst: &Inst) -> Emitted {
        let sources = &inst.sources[..];
        let new = Instruction::new;
        let coefficient_operand = |coefficient: u8| IsaOperand::coefficient(coefficient.into());
        let hazards = |carry| Hazards::of(inst, carry);
        let late = hazards(Carry::Never).completing(Completion::Late);
        match (inst.op, inst.dest) {
            (Op::StoreVertexOutput { slot }, _) => {
                let store = new(IsaOp::StoreVarying, &[plain(sources[0])]);
                self.issue(store.with(Field::Output, slot), hazards(Carry::Always))
            }
            (Op::Iterate { coefficient }, Some(dest)) => {
                let position = sources
                    .first()
                    .map_or(IsaOperand::NONE, |&position| hinted(position));
                let iterate = new(
                    IsaOp::Iterate,
                    &[kept(dest), coefficient_operand(coefficient), position],
                );
                self.issue(iterate, hazards(Carry::Never))
            }
            (Op::LoadCoefficient { coefficient }, Some(dest)) => self.issue_late(
                new(
                    IsaOp::LoadCoefficient,
                    &[plain(dest), coefficient_operand(coefficient)],
                ),
                late,
            ),
            (Op::InterpolationPosition { centroid }, Some(dest)) => {
                let position = new(
                    IsaOp::InterpolationPosition,
                    &[kept(dest), plain(sources[0])],
                );
                self.issue(
                    position.with(Field::Sample, !centroid),
                    hazards(Carry::Always),
                )
            }
            (Op::LoadTile { word }, Some(dest)) => {
                let load = new(
                    IsaOp::TileLoad,
                    &[
                        plain(dest),
                        low_half(sources[0], released),
                        IsaOperand::NONE,
                    ],
                );
                self.issue_late(load.with(Field::Offset, word), late)
            }
            (Op::LoadTileAt { word, sample_mask }, Some(dest)) => {
                let samples = IsaOperand::immediate(sample_mask.into());
                let load = new(IsaOp::TileLoad, &[plain(dest), samples, plain(sources[0])]);
                self.issue_late(load.with(Field::Offset, word), late)
            }
            (Op::StoreTile { word }, _) => {
                let store = new(
                    IsaOp::TileStore,
                    &[plain(sources[1]), low_half(sources[0], released)],
                );
                let carry = if sources[0].is_register() {
                    Carry::AtLastUse
                } else {
                    Carry::Never
                };
                self.issue(store.with(Field::Offset, word), hazards(carry))
            }
            (Op::WriteCoverage { test }, _) => self.write_coverage(test, sources[0]),
            (Op::WriteDepthStencil { depth, stencil }, Some(pair)) => {
                self.write_depth_stencil(depth, stencil, pair, sources)
            }
            (Op::Acquire(domain), _) => self.after_everything(acquire(domain)),
            (Op::Release(domain), _) => self.after_everything(release(domain)),
            (Op::Sample { sample, components }, Some(dest)) => {
                self.sample(sample, components, dest, inst)
            }
            (Op::StoreImage { float }, _) => {
                let write = new(
                    IsaOp::ImageWrite,
                    &[plain(sources[1]), released(sources[0]).pair()],
                );
                self.store_from_exports(write.with(Field::Float, float), &sources[..1])
            }
            (
                Op::StoreBlock {
                    image,
                    format,
                    layered,
                    multisampled,
                },
                _,
            ) => {
                let store = new(IsaOp::BlockStore, &[plain(sources[0])])
                    .with(Field::Image, image)
                    .with(Field::Mode, block_mode(layered, multisampled))
                    .with(Field::Format, format);
                self.store_from_exports(store, &[])
            }
            _ => Err(Error::Internal {
                pass: "encoding",
                cause: format!("{inst:?} has no instruction"),
            }),
        }
    }

    fn sample(&mut self, sample: Sample, components: u8, dest: Operand, inst: &Inst) -> Emitted {
        let [texture, sampler, parameters] = std::array::from_fn(|position| inst.sources[position]);
        let mask = match sample.kind {
            SampleKind::Gather(component) => 1 << component,
            _ => components,
        };
        let operands = [
            plain(dest),
            plain(parameters),
            released(texture),
            released(sampler),
        ];
        let read = Instruction::new(IsaOp::Texture, &operands)
            .with(Field::Mode, sample.mode)
            .with(Field::Mask, mask)
            .with(Field::X, sample.offset[0])
            .with(Field::Y, sample.offset[1])
            .with(Field::Z, sample.offset[2])
            .with(Field::Gather, sample.kind.is_gather())
            .with(Field::Filter, sample.kind == SampleKind::Filter)
            .with(Field::QueryLod, sample.kind == SampleKind::QueryLod);
        self.scoreboard.retire_exports();
        let hazards = Hazards::of(inst, Carry::Never);
        let on_slot = |slot| read.with(Field::Slot, slot).with(Field::SlotAgain, slot);
        self.issue_on(on_slot, hazards.completing(Completion::Late))
    }

    /// Such a store waits for its exports, and is followed by a fence until it has read them.
    fn store_from_exports(&mut self, store: Instruction, sources: &[Operand]) -> Emitted {
        let exports = mask_of(EXPORT_SLOT);
        self.wait(self.scoreboard.conflicts(Places::of(sources), Places::NONE) & !exports)?;
        self.scoreboard.retire(exports);
        self.put(store.with(Field::Wait, exports))?;
        self.put(release(Domain::Images).with(Field::Wait, exports))
    }

    /// Waits for everything but the exports, which the test itself waits for.
    fn begin_test(&mut self) -> Emitted {
        self.wait(self.scoreboard.busy() & !mask_of(EXPORT_SLOT))?;
        self.put(acquire(Domain::DepthStencil))
    }

    fn write_coverage(&mut self, test: bool, word: Operand) -> Emitted {
        if test {
            self.begin_test()?;
        }
        let hazards = Hazards {
            after: self.scoreboard.busy(),
            ..Hazards::new(None, &[word], Carry::Always)
        };
        self.issue(
            Instruction::new(IsaOp::WriteCoverage, &[plain(word)]),
            hazards,
        )
    }

    fn write_depth_stencil(
        &mut self,
        depth: bool,
        stencil: bool,
        pair: Operand,
        sources: &[Operand],
    ) -> Emitted {
        for (word, source) in (0..).map(|word| pair.word(word)).zip(in_turn(sources)) {
            let export = Instruction::new(IsaOp::Mov, &[kept(word), hinted(source)]);
            self.issue(
                export.with(Field::PerLane, depth),
                Hazards::new(Some(word), &[source], Carry::Always),
            )?;
        }
        self.begin_test()?;
        let planes = match (depth, stencil) {
            (true, true) => DepthPlanes::Both,
            (true, false) => DepthPlanes::Depth,
            (false, _) => DepthPlanes::Stencil,
        };
        let store = Instruction::new(IsaOp::DepthStore, &[plain(pair)]).with(Field::Planes, planes);
        self.issue(store, Hazards::new(None, &[pair], Carry::Always))
    }
}

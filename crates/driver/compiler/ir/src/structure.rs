//! Matches the control-flow markers of a body, and ties each to the phis that it feeds.

use std::ops::Range;

use crate::{Op, Shader};

/// The phis that take a value when lanes pass a marker.
#[derive(Clone, Debug)]
pub struct Edge {
    /// Their positions in the body.
    pub phis: Range<usize>,
    /// Which of their arguments it is.
    pub argument: usize,
}

/// The nesting of one body, by position. Any change to the body outdates it.
#[derive(Debug)]
pub struct Structure {
    links: Vec<Link>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Link {
    partner: u32,
    /// For a `BreakIf` its number within the loop; for a `Loop` how many it has.
    breaks: u32,
}

impl Structure {
    /// # Panics
    /// If the markers do not nest, which [`crate::validate`] reports as an error.
    pub fn of(shader: &Shader) -> Self {
        Self::try_of(shader).unwrap_or_else(|at| panic!("marker {at} does not nest"))
    }

    /// Fails with the position of the first marker that does not nest.
    pub(crate) fn try_of(shader: &Shader) -> Result<Self, usize> {
        let mut links = vec![Link::default(); shader.body.len()];
        let mut open: Vec<(usize, Op)> = Vec::new();
        let mut loops = Vec::new();
        for (at, (_, inst)) in shader.iter().enumerate() {
            let mut close = |expected: Op| match open.pop() {
                Some((start, op)) if op == expected => {
                    links[start].partner = at as u32;
                    links[at].partner = start as u32;
                    Ok(())
                }
                _ => Err(at),
            };
            match inst.op {
                Op::If => open.push((at, Op::If)),
                Op::Else => {
                    close(Op::If)?;
                    open.push((at, Op::Else));
                }
                Op::EndIf => close(Op::Else)?,
                Op::Loop => {
                    open.push((at, Op::Loop));
                    loops.push(at);
                }
                Op::EndLoop => {
                    close(Op::Loop)?;
                    loops.pop();
                }
                Op::BreakIf => {
                    let start = *loops.last().ok_or(at)?;
                    links[at] = Link {
                        partner: start as u32,
                        breaks: links[start].breaks,
                    };
                    links[start].breaks += 1;
                }
                _ => {}
            }
        }
        open.last().map_or(Ok(Self { links }), |&(at, _)| Err(at))
    }

    /// From `If` its `Else`, from `Else` its `EndIf` and back; from `Loop` its `EndLoop` and back;
    /// from `BreakIf` its `Loop`.
    pub fn partner(&self, marker: usize) -> usize {
        self.links[marker].partner as usize
    }

    /// For a `BreakIf`, how many of its loop's come before it; for a `Loop`, how many it has.
    pub fn breaks(&self, marker: usize) -> usize {
        self.links[marker].breaks as usize
    }

    /// The phis that lanes assign just before they pass `marker`; none for other instructions.
    pub fn edge(&self, shader: &Shader, marker: usize) -> Option<Edge> {
        let (join, argument) = match shader[shader.body[marker]].op {
            Op::Else => (self.partner(marker), 0),
            Op::EndIf => (marker, 1),
            Op::Loop => (marker, 0),
            Op::EndLoop => (self.partner(marker), 1),
            Op::BreakIf => (self.partner(self.partner(marker)), self.breaks(marker)),
            _ => return None,
        };
        Some(Edge {
            phis: shader.phis_after(join),
            argument,
        })
    }
}

impl Shader {
    /// The positions of the phis that follow the marker at this position.
    pub fn phis_after(&self, marker: usize) -> Range<usize> {
        let rest = &self.body[marker + 1..];
        marker + 1
            ..marker
                + 1
                + rest
                    .iter()
                    .take_while(|&&value| self[value].op == Op::Phi)
                    .count()
    }

    /// How often the body uses each value, by [`crate::Value::index`].
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.value_count()];
        for arg in self.iter().flat_map(|(_, inst)| &inst.args) {
            counts[arg.index()] += 1;
        }
        counts
    }
}

//! Finds where each virtual register holds a value that some lane will read.
//!
//! Instruction `i` reads at point `2i` and writes at point `2i + 1`. One backward walk settles a
//! program without loops; each level of loop nesting can take one more.

use smallvec::SmallVec;

use crate::mir::{File, Inst, Op, Program};

/// The points from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// Disjoint spans, the latest first.
pub type LiveRange = SmallVec<[Span; 2]>;

/// The live range of each register. Also sets every source's `last_use`.
pub fn live_ranges(program: &mut Program) -> Vec<LiveRange> {
    let count = program.registers as usize;
    let loops = program.insts.iter().filter(|i| i.op == Op::Loop).count();
    let empty = Set(vec![0; count.div_ceil(64)]);
    let mut headers = vec![empty.clone(); loops];
    loop {
        let mut walk = Walk {
            live: empty.clone(),
            ends: vec![0; count],
            ranges: vec![LiveRange::new(); count],
        };
        if walk.run(&mut program.insts, &mut headers) {
            walk.switch_to(empty, 0);
            return walk.ranges;
        }
    }
}

#[derive(Clone, PartialEq)]
struct Set(Vec<u64>);

impl Set {
    fn contains(&self, register: usize) -> bool {
        self.0[register / 64] >> (register % 64) & 1 != 0
    }

    fn toggle(&mut self, register: usize) {
        self.0[register / 64] ^= 1 << (register % 64);
    }

    fn union(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a |= b);
        self
    }
}

struct Walk {
    live: Set,
    /// For a live register, where its open span ends.
    ends: Vec<u32>,
    ranges: Vec<LiveRange>,
}

impl Walk {
    /// Returns whether what is live at the top of each loop was already known.
    fn run(&mut self, insts: &mut [Inst], headers: &mut [Set]) -> bool {
        let mut settled = true;
        // For each open `if`, what is live after it, and then at the top of its `else`.
        let mut arms = Vec::new();
        // For each open loop, its number and what is live after it.
        let mut loops: Vec<(usize, Set)> = Vec::new();
        let mut loops_seen = 0;
        for (position, inst) in insts.iter_mut().enumerate().rev() {
            let write = 2 * position as u32 + 1;
            let innermost = loops.last();
            match inst.op {
                Op::EndIf => arms.push(self.live.clone()),
                Op::Else => {
                    let after = arms.pop().expect("markers nest");
                    arms.push(self.live.clone());
                    self.switch_to(after, write);
                }
                Op::If(_) => {
                    let other_arm = arms.pop().expect("markers nest");
                    self.switch_to(other_arm.union(&self.live), write);
                }
                Op::EndLoop => {
                    loops.push((loops_seen, self.live.clone()));
                    self.switch_to(headers[loops_seen].clone(), write);
                    loops_seen += 1;
                }
                Op::Break(test) => {
                    let after = innermost.expect("a break is in a loop").1.clone();
                    let live = match test {
                        Some(_) => after.union(&self.live),
                        None => after,
                    };
                    self.switch_to(live, write);
                }
                Op::Loop => {
                    let (number, _) = loops.pop().expect("markers nest");
                    settled &= headers[number] == self.live;
                    headers[number].clone_from(&self.live);
                }
                _ => {}
            }
            self.step(inst, write);
        }
        settled
    }

    fn step(&mut self, inst: &mut Inst, write: u32) {
        for register in inst.registers_written() {
            if self.live.contains(register) {
                self.live.toggle(register);
            } else {
                self.ends[register] = write + 1;
            }
            self.close(register, write - u32::from(inst.op.writes_early()));
        }
        for source in inst.sources.iter_mut().filter(|s| s.is_register()) {
            source.last_use = !source.span(File::Register).any(|r| self.live.contains(r));
        }
        for register in inst.registers_read() {
            if !self.live.contains(register) {
                self.live.toggle(register);
                self.ends[register] = write;
            }
        }
    }

    fn switch_to(&mut self, live: Set, point: u32) {
        for (word, &now) in live.0.iter().enumerate() {
            let mut changed = now ^ self.live.0[word];
            while changed != 0 {
                let register = 64 * word + changed.trailing_zeros() as usize;
                changed &= changed - 1;
                if live.contains(register) {
                    self.ends[register] = point;
                } else {
                    self.close(register, point);
                }
            }
        }
        self.live = live;
    }

    fn close(&mut self, register: usize, start: u32) {
        let end = self.ends[register];
        self.ranges[register].push(Span { start, end });
    }
}

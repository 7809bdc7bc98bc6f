//! Issues loads early, by holding back whatever needs the result of one.
//!
//! Instructions that depend on a load in flight wait in a short queue while independent ones, and
//! above all further loads, pass them. The queue's length bounds both the added register pressure
//! and the work for each instruction.

use crate::mir::{Inst, Mobility, Program};

const MAX_HELD: usize = 32;
const MAX_WORDS_IN_FLIGHT: usize = 24;

struct Scheduler<'a> {
    /// Instructions yet to be placed, the next one last.
    work: Vec<&'a Inst>,
    held: Vec<&'a Inst>,
    placed: Vec<Inst>,
    /// A register is late if its entry equals `round`.
    late: Vec<u32>,
    round: u32,
    words_in_flight: usize,
}

pub fn schedule(program: &Program) -> Program {
    let mut scheduler = Scheduler {
        work: program.insts.iter().rev().collect(),
        held: Vec::with_capacity(MAX_HELD),
        placed: Vec::with_capacity(program.insts.len()),
        late: vec![0; program.registers as usize],
        round: 1,
        words_in_flight: 0,
    };
    while !(scheduler.work.is_empty() && scheduler.held.is_empty()) {
        match scheduler.work.last().copied() {
            Some(inst) if scheduler.offer(inst) => drop(scheduler.work.pop()),
            _ => scheduler.next_round(),
        }
    }
    Program {
        insts: scheduler.placed,
        registers: program.registers,
    }
}

impl<'a> Scheduler<'a> {
    /// Places or holds an instruction, or refuses it until the held ones are placed.
    fn offer(&mut self, inst: &'a Inst) -> bool {
        let mobility = inst.op.mobility();
        let needs_late = inst.registers_read().any(|r| self.late[r] == self.round);
        let is_load = matches!(mobility, Mobility::Load | Mobility::OrderedLoad);
        let refused = match mobility {
            Mobility::Fixed => self.words_in_flight > 0,
            Mobility::OrderedLoad if needs_late => true,
            _ if needs_late => self.held.len() == MAX_HELD,
            _ => is_load && self.words_in_flight >= MAX_WORDS_IN_FLIGHT,
        };
        if refused {
            return false;
        }
        if needs_late || is_load {
            self.late[inst.registers_written()].fill(self.round);
        }
        if needs_late {
            self.held.push(inst);
        } else {
            self.words_in_flight += usize::from(is_load) * inst.registers_written().len();
            self.placed.push(inst.clone());
        }
        true
    }

    /// Treats the loads in flight as done, and offers the held instructions again.
    fn next_round(&mut self) {
        self.work.extend(self.held.drain(..).rev());
        self.round += 1;
        self.words_in_flight = 0;
    }
}

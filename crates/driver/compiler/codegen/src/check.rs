//! Proves a register allocation right, knowing nothing of how it was made.
//!
//! The allocated program is run symbolically along every path of one lane. Each real register and
//! frame word holds a set of the original program's virtual registers: those whose current value it
//! has. Every read must find the virtual register that the original instruction names. A release
//! empties the set, and where paths meet only what holds on all of them is kept.

use smallvec::SmallVec;

use crate::allocate::Allocation;
use crate::mir::{File, Inst, LOW_REGISTERS, Op, Operand, Program, REGISTERS};

/// What each real register, and after them each frame word, holds.
#[derive(Clone, PartialEq)]
struct Contents(Vec<SmallVec<[u32; 4]>>);

/// `None` where no lane can be.
type State = Option<Contents>;

fn meet(a: State, b: &State) -> State {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            for (held, other) in a.0.iter_mut().zip(&b.0) {
                held.retain(|value| other.contains(value));
            }
            Some(a)
        }
        (a, b) => a.or_else(|| b.clone()),
    }
}

/// Says what is wrong, if `allocation` does not compute what `original` does within `budget`.
pub fn check(original: &Program, allocation: &Allocation, budget: u32) -> Result<(), String> {
    let insts = &allocation.program.insts;
    let kept = allocation.origins.iter().filter(|origin| !origin.inserted);
    if !kept.map(|o| o.inst as usize).eq(0..original.insts.len()) {
        return Err("instructions were lost or reordered".into());
    }
    let loops = insts.iter().filter(|inst| inst.op == Op::Loop).count();
    let mut back_edges: Vec<State> = vec![None; loops];
    while !walk(original, allocation, budget, &mut back_edges)? {}
    Ok(())
}

/// One pass over the program. Returns whether the states on the back edges were already final.
fn walk(
    original: &Program,
    allocation: &Allocation,
    budget: u32,
    back_edges: &mut [State],
) -> Result<bool, String> {
    let places = (REGISTERS + allocation.frame_words) as usize;
    let mut state = Some(Contents(vec![SmallVec::new(); places]));
    let mut other_arms: Vec<State> = Vec::new();
    let mut exits: Vec<(usize, State)> = Vec::new();
    let mut loops_seen = 0;
    let mut settled = true;
    let unbalanced = || "unbalanced control flow".to_string();
    for (inst, origin) in allocation.program.insts.iter().zip(&allocation.origins) {
        let meant = (!origin.inserted).then(|| &original.insts[origin.inst as usize]);
        if let Some(contents) = &mut state {
            check_fields(inst, budget)
                .and_then(|()| contents.run(inst, meant))
                .map_err(|cause| format!("{cause}, in {inst:?} made for {meant:?}"))?;
        }
        match inst.op {
            Op::If(_) => other_arms.push(state.clone()),
            Op::Else => std::mem::swap(&mut state, other_arms.last_mut().ok_or_else(unbalanced)?),
            Op::EndIf => state = meet(state, &other_arms.pop().ok_or_else(unbalanced)?),
            Op::Loop => {
                state = meet(state, &back_edges[loops_seen]);
                exits.push((loops_seen, None));
                loops_seen += 1;
            }
            Op::Break(test) => {
                let (_, exit) = exits.last_mut().ok_or_else(unbalanced)?;
                *exit = meet(exit.take(), &state);
                state = state.filter(|_| test.is_some());
            }
            Op::EndLoop => {
                let (number, exit) = exits.pop().ok_or_else(unbalanced)?;
                let back_edge = meet(back_edges[number].clone(), &state);
                settled &= back_edge == back_edges[number];
                back_edges[number] = back_edge;
                state = exit;
            }
            _ => {}
        }
    }
    Ok(settled)
}

fn check_fields(inst: &Inst, budget: u32) -> Result<(), String> {
    let limit = match inst.needs_low_registers() {
        true => budget.min(LOW_REGISTERS),
        false => budget,
    };
    for operand in inst.operands().filter(|operand| operand.is_register()) {
        if operand.index + u32::from(operand.words) > limit {
            return Err(format!("r{} is out of reach", operand.index));
        }
        if operand.words == 2 && operand.index % 2 == 1 {
            return Err(format!("the pair at r{} is odd", operand.index));
        }
    }
    let overwrites = |register| inst.registers_written().contains(&register);
    if inst.op.writes_early() && inst.registers_read().any(overwrites) {
        return Err("the destination overwrites a source".into());
    }
    Ok(())
}

/// The entries of [`Contents`] that an operand covers.
fn places(operand: &Operand) -> std::ops::Range<usize> {
    match operand.file {
        File::Frame => {
            let place = (REGISTERS + operand.index) as usize;
            place..place + 1
        }
        File::Register => operand.span(File::Register),
        _ => 0..0,
    }
}

impl Contents {
    fn run(&mut self, inst: &Inst, meant: Option<&Inst>) -> Result<(), String> {
        if let Some(meant) = meant {
            self.check_reads(inst, meant)?;
        }
        let moved = match inst.as_copy() {
            Some((_, source)) => places(&source).next().map(|place| self.0[place].clone()),
            None if meant.is_none() => return Err("only copies may be inserted".into()),
            None => None,
        };
        let saves = inst.dest.is_some_and(|dest| dest.file == File::Frame);
        for (position, source) in inst.sources.iter().enumerate() {
            if source.is_register() && (source.last_use || saves || inst.op.consumes(position)) {
                self.0[places(source)].fill(SmallVec::new());
            }
        }
        let written = inst.dest.as_ref().map_or(0..0, places);
        self.0[written.clone()].fill(moved.unwrap_or_default());
        let defined = meant.map_or(0..0, Inst::registers_written);
        for (place, register) in written.zip(defined) {
            self.forget(register as u32);
            self.0[place].push(register as u32);
        }
        Ok(())
    }

    fn check_reads(&self, inst: &Inst, meant: &Inst) -> Result<(), String> {
        if inst.op != meant.op || inst.sources.len() != meant.sources.len() {
            return Err("the instruction changed".into());
        }
        for (source, wanted) in inst.sources.iter().zip(&meant.sources) {
            let mut found = places(source).map(|place| &self.0[place]);
            for register in wanted.span(File::Register) {
                if !found
                    .next()
                    .is_some_and(|held| held.contains(&(register as u32)))
                {
                    return Err(format!(
                        "virtual register {register} is not where it is read"
                    ));
                }
            }
        }
        Ok(())
    }

    /// A new definition makes every older copy of the register stale.
    fn forget(&mut self, register: u32) {
        for held in self.0.iter_mut().filter(|held| !held.is_empty()) {
            held.retain(|&mut value| value != register);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::allocate::fit;

    /// A sum that is carried around a loop, beside a step that is live all through it.
    fn counting_loop() -> Program {
        let mut program = Program::default();
        let [step, sum, next] = [(); 3].map(|()| program.fresh(1));
        program.insts = vec![
            Inst::copy(step, Operand::uniform(0)),
            Inst::copy(sum, Operand::immediate(0)),
            Inst::marker(Op::Loop),
            Inst::new(Op::IAdd, Some(next), &[sum, step]),
            Inst::copy(sum, next),
            Inst::marker(Op::EndLoop),
        ];
        program
    }

    fn check_with(change: impl FnOnce(&mut [Inst])) -> Result<(), String> {
        let mut allocation = fit(counting_loop(), REGISTERS).unwrap();
        change(&mut allocation.program.insts);
        check(&counting_loop(), &allocation, REGISTERS)
    }

    #[test]
    fn faults_that_show_only_on_the_second_trip_are_found() {
        assert_eq!(check_with(|_| {}), Ok(()));
        let early_release = check_with(|insts| insts[3].sources[1].last_use = true);
        assert!(
            early_release
                .unwrap_err()
                .starts_with("virtual register 0 is not")
        );
        let lost_copy = check_with(|insts| insts[4].dest = Some(Operand::new(File::Register, 9)));
        assert!(
            lost_copy
                .unwrap_err()
                .starts_with("virtual register 1 is not")
        );
    }
}

//! Removes what allocation has made needless: copies in place, and the control flow around them.

use crate::mir::{Inst, Op};

pub fn tidy(insts: Vec<Inst>) -> Vec<Inst> {
    let mut kept: Vec<Inst> = Vec::with_capacity(insts.len());
    // The positions of the open `if`s.
    let mut open: Vec<usize> = Vec::new();
    for inst in insts {
        let last = kept.last().map(|last| last.op);
        match (inst.op, last) {
            (Op::Copy, _)
                if inst
                    .as_copy()
                    .is_some_and(|(to, from)| to.same_place(&from)) => {}
            (Op::If(_), _) => {
                open.push(kept.len());
                kept.push(inst);
            }
            (Op::Else, Some(Op::If(test))) => {
                let position = kept.len() - 1;
                kept[position].op = Op::If(test.inverse());
            }
            (Op::EndIf, _) => {
                if last == Some(Op::Else) {
                    kept.pop();
                }
                let start = open.pop().expect("markers nest");
                close_if(&mut kept, start, inst);
            }
            _ => kept.push(inst),
        }
    }
    kept
}

fn close_if(kept: &mut Vec<Inst>, start: usize, end: Inst) {
    match (kept[start].op, &kept[start + 1..]) {
        (_, []) => kept.truncate(start),
        (Op::If(test), [only]) if only.op == Op::Break(None) => {
            kept.pop();
            kept[start].op = Op::Break(Some(test));
        }
        _ => kept.push(end),
    }
}

//! Turns variables into SSA values, where every index is a constant.
//!
//! Each element of such a variable is a *cell* with a current value. Writes are logged, so that the
//! end of an `if` arm can undo them and join the two arms' values with phis. A loop gets a phi at
//! its start and at its end for each cell that it writes. Cells that nothing reads any more are
//! skipped; dead-code removal takes the other spare phis.

use crate::{Inst, Op, Shader, Structure, Type, Value, Values, Variable};

/// Larger arrays stay in memory: as values they would only be spilled.
const MAX_CELLS: u32 = 1024;

struct Cell {
    value: Value,
    ty: Type,
    /// The position of the last load, if there is one.
    last_read: Option<usize>,
    /// Marks the cell while a list without duplicates is made.
    stamp: u32,
}

enum Open {
    If {
        log_start: usize,
        reachable: bool,
        then: Vec<(usize, Value)>,
        then_reachable: bool,
    },
    Loop {
        cells: Vec<usize>,
        header: Vec<Value>,
        exits: Vec<Values>,
        reachable: bool,
    },
}

struct Promoter<'a> {
    shader: &'a mut Shader,
    body: Vec<Value>,
    structure: Structure,
    /// Each variable's first cell, if it is promoted.
    first_cells: Vec<Option<usize>>,
    cells: Vec<Cell>,
    /// Cells that were written, with the values that they had.
    log: Vec<(usize, Value)>,
    open: Vec<Open>,
    outermost_loop: Option<usize>,
    /// False after an unconditional break.
    reachable: bool,
    stamp: u32,
}

pub fn run(shader: &mut Shader) -> bool {
    if shader.variables.is_empty() {
        return false;
    }
    let (first_cells, cells) = choose_variables(shader);
    if cells.is_empty() {
        return false;
    }
    let structure = Structure::of(shader);
    let body = std::mem::take(&mut shader.body);
    shader.body.reserve(body.len());
    let mut promoter = Promoter {
        shader,
        body,
        structure,
        first_cells,
        cells,
        log: Vec::new(),
        open: Vec::new(),
        outermost_loop: None,
        reachable: true,
        stamp: 0,
    };
    promoter.find_last_reads();
    promoter.walk();
    true
}

fn choose_variables(shader: &Shader) -> (Vec<Option<usize>>, Vec<Cell>) {
    // `None` until the variable is accessed.
    let mut promotable = vec![None; shader.variables.len()];
    for (_, inst) in shader.iter() {
        if let Op::LoadVariable(variable) | Op::StoreVariable(variable) = inst.op {
            *promotable[variable.index()].get_or_insert(true) &= shader[inst.args[0]].op.is_leaf();
        }
    }
    let mut cells = Vec::new();
    let place = |(promotable, info): (Option<bool>, &crate::VariableInfo)| {
        (promotable? && info.length <= MAX_CELLS).then(|| {
            let (first, ty) = (cells.len(), info.element);
            let cell = || Cell {
                value: Shader::undefined(ty),
                ty,
                last_read: None,
                stamp: 0,
            };
            cells.resize_with(first + info.length.max(1) as usize, cell);
            first
        })
    };
    (
        promotable
            .into_iter()
            .zip(&shader.variables)
            .map(place)
            .collect(),
        cells,
    )
}

impl Promoter<'_> {
    fn cell(&self, variable: Variable, index: Value) -> Option<usize> {
        let first = self.first_cells[variable.index()]?;
        let last = self.shader.variables[variable.index()]
            .length
            .saturating_sub(1);
        Some(first + self.shader.as_constant(index).unwrap_or(0).min(last) as usize)
    }

    fn find_last_reads(&mut self) {
        for (position, &value) in self.body.iter().enumerate() {
            if let Op::LoadVariable(variable) = self.shader[value].op
                && let Some(cell) = self.cell(variable, self.shader[value].args[0])
            {
                self.cells[cell].last_read = Some(position);
            }
        }
    }

    fn may_be_read(&self, cell: usize, position: usize) -> bool {
        self.cells[cell].last_read > Some(self.outermost_loop.unwrap_or(position))
    }

    fn walk(&mut self) {
        let mut replaced = vec![None; self.shader.value_count()];
        let mut old_phis = Vec::new();
        for position in 0..self.body.len() {
            let value = self.body[position];
            // Cells are found from the index as it was when the variables were chosen.
            let op = self.shader[value].op;
            let cell = match op {
                Op::LoadVariable(variable) | Op::StoreVariable(variable) => {
                    self.cell(variable, self.shader[value].args[0])
                }
                _ => None,
            };
            match op {
                Op::Phi => old_phis.push(value),
                _ => self.shader.replace_args(value, &replaced),
            }
            match (op, cell) {
                (Op::LoadVariable(_), Some(cell)) => {
                    replaced[value.index()] = Some(self.cells[cell].value)
                }
                (_, Some(cell)) => self.write(cell, self.shader[value].args[1]),
                _ => {
                    self.shader.body.push(value);
                    if op.is_control() {
                        self.control(op, position);
                    }
                }
            }
        }
        for phi in old_phis {
            self.shader.replace_args(phi, &replaced);
        }
    }

    fn write(&mut self, cell: usize, value: Value) {
        let previous = std::mem::replace(&mut self.cells[cell].value, value);
        if !self.open.is_empty() {
            self.log.push((cell, previous));
        }
    }

    fn control(&mut self, op: Op, position: usize) {
        match op {
            Op::If => self.open.push(Open::If {
                log_start: self.log.len(),
                reachable: self.reachable,
                then: Vec::new(),
                then_reachable: true,
            }),
            Op::Else => {
                if let Some(Open::If {
                    log_start,
                    reachable,
                    ..
                }) = self.open.pop()
                {
                    let then = self.undo(log_start);
                    let then_reachable = std::mem::replace(&mut self.reachable, reachable);
                    self.open.push(Open::If {
                        log_start,
                        reachable,
                        then,
                        then_reachable,
                    });
                }
            }
            Op::EndIf => self.end_if(position),
            Op::Loop => self.begin_loop(position),
            Op::BreakIf => self.break_if(position),
            _ => self.end_loop(position),
        }
    }

    /// Undoes the writes since `log_start`, and returns each written cell with its last value.
    fn undo(&mut self, log_start: usize) -> Vec<(usize, Value)> {
        self.stamp += 1;
        let mut written = Vec::new();
        for (index, previous) in self.log.drain(log_start..).rev() {
            let cell = &mut self.cells[index];
            if std::mem::replace(&mut cell.stamp, self.stamp) != self.stamp {
                written.push((index, cell.value));
            }
            cell.value = previous;
        }
        written
    }

    fn phi(&mut self, cell: usize, args: Values) -> Value {
        let phi = self.shader.add(Inst {
            op: Op::Phi,
            ty: self.cells[cell].ty,
            exact: false,
            args,
        });
        self.shader.body.push(phi);
        self.write(cell, phi);
        phi
    }

    fn end_if(&mut self, position: usize) {
        let Some(Open::If {
            log_start,
            then,
            then_reachable,
            ..
        }) = self.open.pop()
        else {
            return;
        };
        let otherwise = self.undo(log_start);
        let mut writes: Vec<_> = (then.iter().map(|&(cell, value)| (cell, 0, value)))
            .chain(otherwise.iter().map(|&(cell, value)| (cell, 1, value)))
            .filter(|&(cell, ..)| self.may_be_read(cell, position))
            .collect();
        writes.sort_unstable();
        let reachable = [then_reachable, self.reachable];
        for writes in writes.chunk_by(|a, b| a.0 == b.0) {
            let cell = writes[0].0;
            let mut args = [self.cells[cell].value; 2];
            for &(_, arm, value) in writes.iter().filter(|write| reachable[write.1]) {
                args[arm] = value;
            }
            if args != [self.cells[cell].value; 2] {
                self.phi(cell, Values::from_slice(&args));
            }
        }
        self.reachable |= then_reachable;
    }

    fn begin_loop(&mut self, position: usize) {
        self.outermost_loop.get_or_insert(position);
        self.stamp += 1;
        let mut cells = Vec::new();
        for &value in &self.body[position..self.structure.partner(position)] {
            if let Op::StoreVariable(variable) = self.shader[value].op
                && let Some(cell) = self.cell(variable, self.shader[value].args[0])
                && self.may_be_read(cell, position)
                && std::mem::replace(&mut self.cells[cell].stamp, self.stamp) != self.stamp
            {
                cells.push(cell);
            }
        }
        let header = cells
            .iter()
            .map(|&cell| self.phi(cell, Values::from_elem(self.cells[cell].value, 2)))
            .collect();
        let exits = vec![Values::new(); cells.len()];
        self.open.push(Open::Loop {
            cells,
            header,
            exits,
            reachable: self.reachable,
        });
    }

    fn break_if(&mut self, position: usize) {
        let innermost = self
            .open
            .iter_mut()
            .rfind(|open| matches!(open, Open::Loop { .. }));
        if let Some(Open::Loop { cells, exits, .. }) = innermost {
            for (&cell, exit) in cells.iter().zip(exits) {
                exit.push(self.cells[cell].value);
            }
        }
        self.reachable &= self.shader[self.body[position]].args[0] != Shader::TRUE;
    }

    fn end_loop(&mut self, position: usize) {
        let Some(Open::Loop {
            cells,
            header,
            exits,
            reachable,
        }) = self.open.pop()
        else {
            return;
        };
        for (&cell, phi) in cells.iter().zip(header) {
            self.shader[phi].args[1] = self.cells[cell].value;
        }
        self.outermost_loop
            .take_if(|start| *start == self.structure.partner(position));
        for (cell, exit) in cells.into_iter().zip(exits) {
            if self.may_be_read(cell, position) {
                self.phi(cell, exit);
            }
        }
        self.reachable = reachable;
    }
}

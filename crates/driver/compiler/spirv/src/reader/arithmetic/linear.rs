//! Products of vectors and matrices, and geometry. A matrix is a list of columns.

use russet_ir::{Value, Values};
use smallvec::smallvec;
use spirv::{GlslStd450Op as Glsl, Op};

use crate::error::{Result, malformed};
use crate::module::{Id, Instruction};
use crate::reader::Reader;
use crate::reader::composite::transpose;

impl Reader<'_> {
    /// `x * y + z`, rounded twice only where the shader asks for that.
    fn multiply_add(&self, x: Value, y: Value, z: Value) -> Value {
        if self.no_contraction {
            self.b.fadd(self.b.fmul(x, y), z)
        } else {
            self.b.ffma(x, y, z)
        }
    }

    fn dot(&self, x: &[Value], y: &[Value]) -> Value {
        x.iter()
            .zip(y)
            .skip(1)
            .fold(self.b.fmul(x[0], y[0]), |sum, (&x, &y)| {
                self.multiply_add(x, y, sum)
            })
    }

    fn scaled(&self, vector: &[Value], scale: Value) -> Values {
        vector.iter().map(|&x| self.b.fmul(x, scale)).collect()
    }

    fn length(&self, vector: &[Value]) -> Value {
        match *vector {
            [x] => self.b.fabs(x),
            _ => self.b.fsqrt(self.dot(vector, vector)),
        }
    }

    fn floats(&self, operands: &[Id], index: usize) -> Result<Values> {
        let Some(&id) = operands.get(index) else {
            return malformed("an operand is missing");
        };
        self.numbers(self.data(id)?, false)
    }

    /// Translates a core product of vectors or matrices; `None` for any other instruction.
    pub(super) fn linear_algebra(&self, inst: &Instruction) -> Result<Option<Values>> {
        use Op::*;
        let left_rows = match inst.op {
            Dot | VectorTimesMatrix => 1,
            MatrixTimesVector | MatrixTimesMatrix | OuterProduct => {
                self.operand(inst, 2)?.ty.rows()
            }
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => {
                return Ok(Some(smallvec![self.integer_dot(inst)?]));
            }
            _ => return Ok(None),
        };
        let (left, right) = (self.floats(inst.rest(2), 0)?, self.floats(inst.rest(2), 1)?);
        let inner = left.len() / left_rows;
        let rows = transpose(&left, left_rows);
        Ok(Some(
            right
                .chunks(inner)
                .flat_map(|column| rows.chunks(inner).map(|row| self.dot(row, column)))
                .collect(),
        ))
    }

    fn integer_dot(&self, inst: &Instruction) -> Result<Value> {
        use Op::*;
        let b = self.b;
        let signed = [
            !matches!(inst.op, UDot | UDotAccSat),
            matches!(inst.op, SDot | SDotAccSat),
        ];
        let [x, y] = [0, 1].map(|side| {
            let components = self.numbers(self.operand(inst, 2 + side)?, signed[side])?;
            // A scalar is four packed bytes.
            let byte = |i: u32| {
                if signed[side] {
                    b.signed_field(components[0], 8 * i, 8)
                } else {
                    b.unsigned_field(components[0], 8 * i, 8)
                }
            };
            Ok::<Values, crate::Error>(if components.len() == 1 {
                (0..4).map(byte).collect()
            } else {
                components
            })
        });
        let sum = x?
            .into_iter()
            .zip(y?)
            .fold(b.constant(0), |sum, (x, y)| b.imad(x, y, sum));
        if matches!(inst.op, SDot | UDot | SUDot) {
            return Ok(sum);
        }
        // At the top of the word, a narrow sum saturates as a 32-bit one does.
        let spare_bits = 32u32.saturating_sub(self.result_type(inst)?.scalar()?.bits);
        let (x, y) = (
            b.ishl(sum, spare_bits),
            b.ishl(self.floats(inst.rest(2), 2)?[0], spare_bits),
        );
        let total = b.iadd(x, y);
        let (overflows, limit) = match signed[0] {
            true => (
                b.ilt(b.iand(b.ixor(total, x), b.ixor(total, y)), 0),
                b.ixor(b.ishr(x, 31), i32::MAX),
            ),
            false => (b.ult(total, x), b.constant(u32::MAX)),
        };
        Ok(b.ushr(b.select(overflows, limit, total), spare_bits))
    }

    /// Translates a function of whole vectors or matrices; `None` for any other.
    pub(super) fn geometry(&self, op: Glsl, operands: &[Id]) -> Result<Option<Values>> {
        let b = self.b;
        let x = self.floats(operands, 0)?;
        let operand = |index| self.floats(operands, index);
        let plus_scaled = |base: &[Value], vector: &[Value], scale| -> Values {
            base.iter()
                .zip(vector)
                .map(|(&base, &v)| self.multiply_add(v, scale, base))
                .collect()
        };
        Ok(Some(match op {
            Glsl::Length => smallvec![self.length(&x)],
            Glsl::Distance => smallvec![
                self.length(
                    &x.iter()
                        .zip(operand(1)?)
                        .map(|(&x, y)| b.fsub(x, y))
                        .collect::<Values>()
                )
            ],
            Glsl::Normalize => self.scaled(&x, b.frsqrt(self.dot(&x, &x))),
            Glsl::Cross => {
                let y = operand(1)?;
                if (x.len(), y.len()) != (3, 3) {
                    return malformed("a cross product's operands do not have three components");
                }
                [(1, 2), (2, 0), (0, 1)]
                    .into_iter()
                    .map(|(i, j)| self.determinant(&[x[i], x[j], y[i], y[j]], 2))
                    .collect()
            }
            Glsl::FaceForward => self.scaled(
                &x,
                b.select(b.flt(self.dot(&operand(1)?, &operand(2)?), 0.0), 1.0, -1.0),
            ),
            Glsl::Reflect => {
                plus_scaled(&x, &operand(1)?, b.fmul(self.dot(&x, &operand(1)?), -2.0))
            }
            Glsl::Refract => {
                let (normal, eta) = (operand(1)?, operand(2)?[0]);
                let cosine = self.dot(&normal, &x);
                let k = b.fsub(
                    1.0,
                    b.fmul(b.fmul(eta, eta), b.fsub(1.0, b.fmul(cosine, cosine))),
                );
                let bent = plus_scaled(
                    &self.scaled(&x, eta),
                    &normal,
                    b.fneg(self.multiply_add(eta, cosine, b.fsqrt(k))),
                );
                bent.into_iter()
                    .map(|component| b.select(b.flt(k, 0.0), 0.0, component))
                    .collect()
            }
            Glsl::Determinant | Glsl::MatrixInverse => {
                let size = x.len().isqrt();
                if size < 2 || size * size != x.len() {
                    return malformed("a matrix is not square");
                }
                let determinant = self.determinant(&x, size);
                if op == Glsl::Determinant {
                    return Ok(Some(smallvec![determinant]));
                }
                let adjugate: Values = (0..x.len())
                    .map(|i| self.cofactor(&x, size, i % size, i / size))
                    .collect();
                self.scaled(&adjugate, b.frcp(determinant))
            }
            _ => return Ok(None),
        }))
    }

    /// Expands along the first column. The optimiser shares the minors that repeat.
    fn determinant(&self, matrix: &[Value], size: usize) -> Value {
        if size == 1 {
            return matrix[0];
        }
        let cofactors: Values = (0..size)
            .map(|row| self.cofactor(matrix, size, 0, row))
            .collect();
        let products = matrix
            .iter()
            .zip(cofactors)
            .map(|(&entry, cofactor)| self.b.fmul(entry, cofactor));
        products
            .reduce(|sum, product| self.b.fadd(sum, product))
            .unwrap_or(matrix[0])
    }

    fn cofactor(&self, matrix: &[Value], size: usize, column: usize, row: usize) -> Value {
        let minor: Values = (0..matrix.len())
            .filter(|i| i / size != column && i % size != row)
            .map(|i| matrix[i])
            .collect();
        let determinant = self.determinant(&minor, size - 1);
        if (column + row).is_multiple_of(2) {
            determinant
        } else {
            self.b.fneg(determinant)
        }
    }
}

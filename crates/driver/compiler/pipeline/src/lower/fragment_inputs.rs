//! Varyings, and the built-ins of fragment shaders.

use russet_ir::{
    Api, Axis, Builder, Builtin, INVERSE_W_COEFFICIENT, Interpolation, Machine, SamplePoint,
    SystemValue, Value,
};

use super::roots;
use crate::linkage::{Varying, varying_read_by};
use crate::tile::sample_positions;
use crate::{Linkage, Multisample};

/// One run of a fragment shader's body.
pub(super) struct Invocation<'a> {
    pub linkage: &'a Linkage,
    pub multisample: Multisample,
    /// The sample that the run stands for, or `None` for the whole pixel.
    pub sample: Option<Value>,
    /// The same, as a mask.
    pub samples: Value,
}

impl Invocation<'_> {
    /// The samples of this run that the primitive covers.
    pub fn coverage(&self, b: &Builder) -> Value {
        b.iand(
            b.system(SystemValue::Coverage),
            b.iand(self.samples, self.multisample.sample_mask),
        )
    }

    /// Where in the pixel the run lies, from 0 to 1.
    fn position(&self, b: &Builder, axis: u8) -> Value {
        let Some(sample) = self.sample else {
            return b.constant(0.5);
        };
        let positions = b.ushr(
            sample_positions(self.multisample.samples),
            b.imad(sample, 8, 4 * u32::from(axis)),
        );
        b.fmul(b.u2f(b.iand(positions, 0xf)), 1.0 / 16.0)
    }

    fn interpolate(
        &self,
        b: &Builder,
        coefficient: u8,
        perspective: bool,
        point: SamplePoint,
        args: &[Value],
    ) -> Value {
        match (point, self.sample) {
            (SamplePoint::Centroid | SamplePoint::Sample, _) if self.multisample.samples == 1 => {
                b.interpolate(coefficient, perspective, SamplePoint::Center, &[])
            }
            (SamplePoint::Center | SamplePoint::Centroid, Some(sample)) => {
                b.interpolate(coefficient, perspective, SamplePoint::Sample, &[sample])
            }
            _ => b.interpolate(coefficient, perspective, point, args),
        }
    }

    /// The value of an input, or `None` if the intrinsic is something else.
    pub fn input(&self, b: &Builder, api: &Api, args: &[Value]) -> Option<Value> {
        let flat = |coefficient| b.machine(Machine::LoadFlat { coefficient }, &[])[0];
        let linear =
            |coefficient| self.interpolate(b, coefficient, false, SamplePoint::Center, &[]);
        if let Some(varying) = varying_read_by(api) {
            let coefficient = self.linkage.coefficient(varying);
            let point = if let Api::LoadVarying { point, .. } = *api {
                point
            } else {
                SamplePoint::Center
            };
            return Some(match varying.0 {
                Interpolation::Flat => flat(coefficient),
                smooth => self.interpolate(
                    b,
                    coefficient,
                    smooth == Interpolation::Perspective,
                    point,
                    args,
                ),
            });
        }
        let Api::LoadBuiltin(builtin) = *api else {
            return None;
        };
        Some(match builtin {
            Builtin::FragCoord(axis @ 0..2) => b.fadd(
                b.u2f(b.system(SystemValue::Pixel(axis))),
                self.position(b, axis),
            ),
            Builtin::FragCoord(2) => linear(self.linkage.depth_coefficient()),
            Builtin::FragCoord(_) => linear(INVERSE_W_COEFFICIENT),
            Builtin::PointCoord(axis) => linear(self.linkage.point_coordinate_coefficient() + axis),
            Builtin::PrimitiveId => flat(self.linkage.primitive_id_coefficient()),
            Builtin::FrontFacing => b.ieq(b.system(SystemValue::BackFacing), 0),
            Builtin::SampleId => self.sample.unwrap_or(b.constant(0)),
            Builtin::SamplePosition(axis) => self.position(b, axis),
            Builtin::SampleMask => self.coverage(b),
            Builtin::Layer => b.system(SystemValue::Layer),
            Builtin::ViewIndex => roots::view_index(b),
            _ => return None,
        })
    }

    /// Whether a cull distance is negative at every vertex: then its varying is zero throughout.
    pub fn is_culled(&self, b: &Builder) -> Value {
        (0..self.linkage.cull_distances).fold(b.constant(false), |culled, index| {
            let coefficient = self
                .linkage
                .coefficient((Interpolation::Linear, Varying::Unculled(index)));
            let value = b.interpolate(coefficient, false, SamplePoint::Center, &[]);
            let [dx, dy] = [Axis::X, Axis::Y].map(|axis| {
                b.machine(
                    Machine::Derivative {
                        axis,
                        coarse: false,
                    },
                    &[value],
                )[0]
            });
            b.or(
                culled,
                b.feq(b.fadd(b.fabs(value), b.fadd(b.fabs(dx), b.fabs(dy))), 0.0),
            )
        })
    }
}

//! The registers of the primitive processing pipeline, which both generations update alike.
//!
//! Updates only store words. They are decoded into a [`DrawState`] when a draw needs them.

use std::sync::Arc;

use russet_memory::GpuVa;
use russet_streams::coefficients::{self, Binding, ShadeModel, Source};
use russet_streams::pass::{DepthBias, Scissor};
use russet_streams::ppp::{
    Cull, Cull2, Face, Face2, FragmentControl, Header, ObjectType, OcclusionQuery, OutputSelect,
    PassType, PolygonMode, RegionClip, Stencil, TableIndices, VaryingCounts, Viewport,
    VisibilityMode,
};

use super::Stream;
use crate::fault::Fault;
use crate::inspect::Log;
use crate::render::Frame;
use crate::render::space::{Rect, TILE_PX};
use crate::render::state::{
    self, Coefficient, Comparison, DrawState, FaceState, POSITION_WORDS, VertexLayout, View,
};

const MAX_VIEWPORTS: usize = 16;
const MAX_FRAGMENT_SHADER_WORDS: usize = 6;

/// How a generation lays out an update.
pub struct Dialect {
    /// Adds the flags that the generation implies.
    pub complete_header: fn(Header) -> Header,
    pub fragment_shader_words: usize,
    pub varying_unknown_words: usize,
}

/// The words that name a fragment shader, padded with zeros. Their meaning is the generation's.
pub type FragmentShaderWords = [u32; MAX_FRAGMENT_SHADER_WORDS];

#[derive(Default)]
pub struct Ppp {
    controls: [FragmentControl; 2],
    faces: [(Face, Face2, Stencil); 2],
    table_indices: TableIndices,
    regions: [RegionClip; MAX_VIEWPORTS],
    viewports: [Viewport; MAX_VIEWPORTS],
    viewport_count: usize,
    output_select: OutputSelect,
    varyings_32: VaryingCounts,
    varyings_16: VaryingCounts,
    cull: Cull,
    cull_2: Cull2,
    occlusion_query: OcclusionQuery,
    /// Where the bindings are, and how many.
    binding_table: (GpuVa, usize),
    coefficients: Option<Arc<[Coefficient]>>,
    decoded: Option<Arc<DrawState>>,
}

/// The words of one update.
struct Record<'a> {
    words: std::slice::Iter<'a, u32>,
    overrun: bool,
}

impl Record<'_> {
    fn next(&mut self) -> u32 {
        let word = self.words.next().copied();
        self.overrun |= word.is_none();
        word.unwrap_or(0)
    }

    fn take_if<T: From<u32>>(&mut self, present: bool, register: &mut T) {
        if present {
            *register = self.next().into();
        }
    }

    fn skip_if(&mut self, present: bool, words: usize) {
        for _ in 0..words * usize::from(present) {
            self.next();
        }
    }
}

impl Ppp {
    /// Applies the update at `at`. If it names a fragment shader, the caller starts that shader
    /// and calls [`Self::bind_coefficients`].
    pub fn update(
        &mut self,
        stream: &Stream,
        dialect: &Dialect,
        at: GpuVa,
        size_words: u8,
    ) -> Result<Option<FragmentShaderWords>, Fault> {
        let mut words = [0; u8::MAX as usize];
        let words = &mut words[..usize::from(size_words)];
        stream.read_words_at(at, words)?;
        let mut record = Record {
            words: words.iter(),
            overrun: false,
        };
        let header = (dialect.complete_header)(record.next().into());

        record.take_if(header.fragment_control(), &mut self.controls[0]);
        record.take_if(header.fragment_control_2(), &mut self.controls[1]);
        let [front, back] = &mut self.faces;
        record.take_if(header.front_face(), &mut front.0);
        record.take_if(header.front_face_2(), &mut front.1);
        record.take_if(header.front_stencil(), &mut front.2);
        record.take_if(header.back_face(), &mut back.0);
        record.take_if(header.back_face_2(), &mut back.1);
        record.take_if(header.back_stencil(), &mut back.2);
        record.take_if(header.table_indices(), &mut self.table_indices);
        self.take_viewports(header, &mut record);
        record.skip_if(header.w_clamp(), 1);
        record.take_if(header.output_select(), &mut self.output_select);
        record.take_if(header.varying_counts_32(), &mut self.varyings_32);
        record.take_if(header.varying_counts_16(), &mut self.varyings_16);
        record.take_if(header.cull(), &mut self.cull);
        record.take_if(header.cull_2(), &mut self.cull_2);
        let shader = header.fragment_shader().then(|| {
            std::array::from_fn(|index| {
                if index < dialect.fragment_shader_words {
                    record.next()
                } else {
                    0
                }
            })
        });
        record.take_if(header.occlusion_query(), &mut self.occlusion_query);
        record.skip_if(header.occlusion_query_2(), 1);
        record.skip_if(header.output_unknown(), 1);
        record.skip_if(header.output_size(), 1);
        record.skip_if(header.varying_unknown(), dialect.varying_unknown_words);

        stream.inspect(|log| self.note(log, at, header));
        if record.overrun || record.words.len() > 0 {
            return Err(stream.fault(format!("gives {size_words} words for the state at {at}, whose header announces another number")));
        }
        if header.output_select() || header.varying_counts_32() {
            self.coefficients = None;
        }
        self.decoded = None;
        Ok(shader)
    }

    /// Tells an inspection of the registers that an update has set.
    fn note(&self, log: &mut Log, at: GpuVa, header: Header) {
        macro_rules! announced {
            ($($flag:ident: $register:expr,)*) => {$(
                if header.$flag() {
                    log.note(stringify!($flag), at, &$register);
                }
            )*};
        }
        log.note("header", at, &header);
        let ([front, back], count) = (&self.faces, usize::from(header.viewport_count_minus_1()));
        announced! {
            fragment_control: self.controls[0],
            fragment_control_2: self.controls[1],
            front_face: front.0,
            front_face_2: front.1,
            front_stencil: front.2,
            back_face: back.0,
            back_face_2: back.1,
            back_stencil: back.2,
            table_indices: self.table_indices,
            region_clip: &self.regions[..=count],
            viewport: &self.viewports[..=count],
            output_select: self.output_select,
            varying_counts_32: self.varyings_32,
            varying_counts_16: self.varyings_16,
            cull: self.cull,
            cull_2: self.cull_2,
            occlusion_query: self.occlusion_query,
        }
    }

    fn take_viewports(&mut self, header: Header, record: &mut Record) {
        let count = usize::from(header.viewport_count_minus_1()) + 1;
        if header.region_clip() {
            for region in &mut self.regions[..count] {
                *region = (u64::from(record.next()) | u64::from(record.next()) << 32).into();
            }
        }
        if header.viewport() {
            record.skip_if(true, 1);
            for viewport in &mut self.viewports[..count] {
                let words: [u32; 6] = std::array::from_fn(|_| record.next());
                *viewport = zerocopy::transmute!(words);
            }
            self.viewport_count = count;
        }
    }

    /// Names the table of `bindings` coefficient bindings, which starts with its header.
    pub fn bind_coefficients(&mut self, table: GpuVa, bindings: u8) {
        self.binding_table = (table, bindings.into());
        self.coefficients = None;
        self.decoded = None;
    }

    /// The state for a draw that comes now.
    pub fn draw_state(&mut self, stream: &Stream, frame: &Frame) -> Result<Arc<DrawState>, Fault> {
        let state = match self.decoded.take() {
            Some(state) => state,
            None => Arc::new(self.decode(stream, frame)?),
        };
        Ok(self.decoded.insert(state).clone())
    }

    fn decode(&mut self, stream: &Stream, frame: &Frame) -> Result<DrawState, Fault> {
        let [control, shader_control] = self.controls;
        let pass_type = shader_control.pass_type();
        if let PassType::Reserved(code) = pass_type {
            return Err(stream.fault(format!("draws with the unknown pass type {code}")));
        }
        let layout = self.layout(stream)?;
        let writes_tags = !control.disable_tag_write() && !shader_control.disable_tag_write();
        let coefficients = match self.coefficients.take() {
            Some(coefficients) => coefficients,
            None => self.read_coefficients(stream, layout.varyings)?,
        };
        let bias_entry = frame.depth_biases
            + u64::from(self.table_indices.depth_bias()) * size_of::<DepthBias>() as u64;
        let view_count = if layout.view.is_some() {
            self.viewport_count.max(1)
        } else {
            1
        };
        let counts = control.visibility_mode() == VisibilityMode::Counting;
        Ok(DrawState {
            discards_primitives: self.cull.rasteriser_discard() || self.cull_2.rasteriser_discard(),
            faces: [
                self.face(stream, 0, self.cull.front())?,
                self.face(stream, 1, self.cull.back())?,
            ],
            front_is_counter_clockwise: self.cull.front_is_counter_clockwise(),
            clips_depth: self.cull.depth_clip(),
            covers_whole_pixels: self.cull.multisample_primitives(),
            sprite_v_rises: self.faces[0].1.object_type() != ObjectType::PointFallingV,
            depth_bias: control
                .depth_bias()
                .then(|| stream.read_at(bias_entry))
                .transpose()?,
            views: (0..view_count)
                .map(|index| self.view(stream, frame, index))
                .collect::<Result<_, _>>()?,
            layout,
            coefficients: self.coefficients.insert(coefficients).clone(),
            pass_type,
            writes_tags,
            occlusion_query: (control.visibility_mode() != VisibilityMode::Off).then(|| {
                state::OcclusionQuery {
                    index: self.occlusion_query.index(),
                    counts,
                }
            }),
        })
    }

    fn face(&self, stream: &Stream, side: usize, culled: bool) -> Result<FaceState, Fault> {
        let (face, face_2, _) = self.faces[side];
        if let PolygonMode::Reserved(code) = face.polygon_mode() {
            return Err(stream.fault(format!("draws with the unknown polygon mode {code}")));
        }
        let control = self.controls[0];
        let (stencil_face, _, stencil) =
            self.faces[if control.two_sided_stencil() { side } else { 0 }];
        Ok(FaceState {
            culled,
            polygon_mode: face.polygon_mode(),
            line_width_px: (f32::from(face.line_width_minus_1()) + 1.0) / 16.0,
            depth_test: Comparison::new(face.depth_function())
                .and(Comparison::new(face_2.depth_function())),
            writes_depth: !(face.disable_depth_write() && face_2.disable_depth_write()),
            stencil: control.stencil_test().then_some(stencil),
            stencil_reference: stencil_face.stencil_reference(),
        })
    }

    fn view(&self, stream: &Stream, frame: &Frame, index: usize) -> Result<View, Fault> {
        let mut view = View {
            transform: self.viewports[index],
            bounds: frame.bounds(),
            depth_range: [0.0, 1.0],
        };
        let region = self.regions[index];
        if region.enable() {
            let to_px = |tiles: u16| tiles * TILE_PX as u16;
            view.bounds = view.bounds.intersect(Rect {
                start: [region.first_x(), region.first_y()].map(to_px),
                end: [region.last_x() + 1, region.last_y() + 1].map(to_px),
            });
        }
        if self.controls[0].scissor() {
            let entry = usize::from(self.table_indices.scissor()) + index;
            let at = frame.scissors + (entry * size_of::<Scissor>()) as u64;
            let scissor: Scissor = stream.read_at(at)?;
            stream.note_at("scissor", at, &scissor);
            let bounds = Rect {
                start: [scissor.min_x, scissor.min_y],
                end: [scissor.max_x, scissor.max_y],
            };
            view.bounds = view.bounds.intersect(bounds);
            if self.cull.depth_clamp() && scissor.min_z <= scissor.max_z {
                view.depth_range = [scissor.min_z, scissor.max_z].map(|z| z.clamp(0.0, 1.0));
            }
        }
        Ok(view)
    }

    fn layout(&self, stream: &Stream) -> Result<VertexLayout, Fault> {
        let total = |counts: VaryingCounts| {
            [counts.smooth(), counts.flat(), counts.linear()]
                .into_iter()
                .map(usize::from)
                .sum::<usize>()
        };
        if total(self.varyings_16) > 0 {
            return Err(stream.fault(
                "draws with 16-bit varyings, which no known driver uses and the model lacks",
            ));
        }
        let select = self.output_select;
        let varyings = total(self.varyings_32);
        let point_size = POSITION_WORDS + varyings;
        let layer_and_view = point_size + usize::from(select.point_size());
        Ok(VertexLayout {
            varyings,
            point_size: select.point_size().then_some(point_size),
            layer: select.layer().then_some(layer_and_view),
            view: select.viewport_index().then_some(layer_and_view),
            first_clip_distance: layer_and_view
                + usize::from(select.layer() || select.viewport_index()),
            clip_distances: select.clip_distances().count_ones() as usize,
        })
    }

    /// Slots that the vertex lacks read as 1/W: a draw that shades nothing keeps a stale table.
    fn read_coefficients(
        &self,
        stream: &Stream,
        varyings: usize,
    ) -> Result<Arc<[Coefficient]>, Fault> {
        const RECIPROCAL_W: Coefficient = Coefficient {
            source: Source::Varying,
            model: ShadeModel::Linear,
            index: 0,
        };
        let (table, count) = self.binding_table;
        if count == 0 {
            return Ok(Arc::new([]));
        }
        let mut words = [0; u8::MAX as usize + 1];
        stream.read_words_at(table, &mut words[..=count])?;
        let mut registers =
            vec![RECIPROCAL_W; coefficients::Header::from_bits(words[0]).registers().into()];
        let has_z = self.output_select.fragment_z();
        for binding in words[1..=count].iter().copied().map(Binding::from_bits) {
            stream.note_at("coefficient_binding", table, &binding);
            let (source, model) = (binding.source(), binding.shade_model());
            let first = usize::from(binding.first_register());
            let known =
                !matches!(source, Source::Reserved(_)) && !matches!(model, ShadeModel::Reserved(_));
            let bound = registers
                .get_mut(first..=first + usize::from(binding.components_minus_1()))
                .filter(|_| known);
            let bad = || {
                stream.fault(format!(
                    "uses the bad coefficient binding {:#010x} at {table}",
                    binding.into_bits()
                ))
            };
            for (register, component) in bound.ok_or_else(bad)?.iter_mut().zip(0..) {
                *register = match (source, binding.first_slot().saturating_add(component)) {
                    (Source::Varying, 1) if has_z => Coefficient {
                        source: Source::FragmentZ,
                        model,
                        index: 0,
                    },
                    (Source::Varying, slot) => match slot.saturating_sub(has_z.into()) {
                        index if index > 0 && usize::from(index) <= varyings => Coefficient {
                            source,
                            model,
                            index,
                        },
                        _ => RECIPROCAL_W,
                    },
                    _ => Coefficient {
                        source,
                        model,
                        index: component,
                    },
                };
            }
        }
        Ok(registers.into())
    }
}

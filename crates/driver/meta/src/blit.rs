//! Transfers that filter or convert: blits and resolves. Each layer is drawn in a pass of its own.
//!
//! Depth and stencil are never filtered or converted, so their planes are drawn as integer colour.

use ash::vk;
use russet_commands::{Attachment, BindPoint, ColorAttachment, Load, Recorder, Rendering, Result};
use russet_ir::ScalarKind;
use russet_layout::image::minify;
use russet_layout::{
    Filter, NumberType, SamplerDescriptor, Surface, TextureDescriptor, VulkanFormat,
};
use russet_pipeline::abi::descriptor::{SampledImage, Sampler};
use russet_pipeline::tile::color_format;
use zerocopy::{Immutable, IntoBytes};

use crate::clear::cover;
use crate::image::{each_aspect, slice};
use crate::shaders::{DrawKey, Fragment, SOURCE_SET, TransferArguments};
use crate::{Image, Meta, record};

/// One level of a plane, seen as a colour format.
#[derive(Clone, Copy)]
struct View {
    surface: Surface,
    level: u32,
    format: &'static VulkanFormat,
}

impl View {
    /// Without a colour format, the plane is seen as integers.
    fn new(surface: Surface, level: u32, color: Option<&'static VulkanFormat>) -> Result<Self> {
        let format = match (color, surface.format.element_bytes()) {
            (Some(format), _) => format,
            (None, 1) => color_format(vk::Format::R8_UINT)?,
            (None, 2) => color_format(vk::Format::R16_UINT)?,
            (None, _) => color_format(vk::Format::R32_UINT)?,
        };
        Ok(Self {
            surface: Surface {
                format: format.pixel,
                ..surface
            },
            level,
            format,
        })
    }

    fn of_image(image: &Image, aspect: vk::ImageAspectFlags, level: u32) -> Result<Self> {
        Self::new(
            image.whole(aspect),
            level,
            (aspect == vk::ImageAspectFlags::COLOR).then_some(image.format),
        )
    }

    fn layer(&self, layer: u32) -> Result<Self> {
        let (surface, level) = slice(&self.surface, self.level, layer)?;
        Ok(Self {
            surface,
            level,
            ..*self
        })
    }

    fn texel(&self) -> ScalarKind {
        match self.format.pixel.number {
            NumberType::Uint => ScalarKind::Unsigned,
            NumberType::Sint => ScalarKind::Signed,
            _ => ScalarKind::Float,
        }
    }
}

/// One draw from a source into a rectangle of one layer.
struct Transfer {
    fragment: Fragment,
    source: View,
    filter: Filter,
    destination: View,
    area: vk::Rect2D,
    arguments: TransferArguments,
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct CombinedImageSampler(SampledImage, Sampler);

impl Meta {
    pub fn blit_image(
        &self,
        recorder: &mut Recorder,
        source: &Image,
        destination: &Image,
        region: &vk::ImageBlit2,
        filter: vk::Filter,
    ) {
        let filter = if filter == vk::Filter::LINEAR {
            Filter::Linear
        } else {
            Filter::Nearest
        };
        record(recorder, false, |recorder| {
            each_aspect(region.src_subresource.aspect_mask).try_for_each(|aspect| {
                self.blit_plane(recorder, [source, destination], aspect, region, filter)
            })
        });
    }

    fn blit_plane(
        &self,
        recorder: &mut Recorder,
        [source, destination]: [&Image; 2],
        aspect: vk::ImageAspectFlags,
        region: &vk::ImageBlit2,
        filter: Filter,
    ) -> Result<()> {
        let from = View::of_image(source, aspect, region.src_subresource.mip_level)?;
        let to = View::of_image(destination, aspect, region.dst_subresource.mip_level)?;
        let [from_corners, to_corners] = [region.src_offsets, region.dst_offsets]
            .map(|corners| corners.map(|corner| [corner.x, corner.y, corner.z]));
        let start: [i32; 3] =
            std::array::from_fn(|axis| to_corners[0][axis].min(to_corners[1][axis]));
        let extent: [u32; 3] =
            std::array::from_fn(|axis| to_corners[0][axis].abs_diff(to_corners[1][axis]));
        if extent.contains(&0) {
            return Ok(());
        }
        // On each axis, the line from destination pixels to normalised source coordinates.
        let source_size = [
            from.surface.width_px,
            from.surface.height_px,
            from.surface.layers,
        ];
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let [from_ends, to_ends] = [from_corners, to_corners]
                .map(|corners| corners.map(|corner| f64::from(corner[axis])));
            let size = f64::from(minify(source_size[axis], from.level));
            let scale = (from_ends[1] - from_ends[0]) / (to_ends[1] - to_ends[0]);
            (
                (scale / size) as f32,
                ((from_ends[0] - to_ends[0] * scale) / size) as f32,
            )
        });
        let area = vk::Rect2D {
            offset: vk::Offset2D {
                x: start[0],
                y: start[1],
            },
            extent: vk::Extent2D {
                width: extent[0],
                height: extent[1],
            },
        };
        for (index, layer) in
            (0..).zip(destination.layer_range(&region.dst_subresource, start[2], extent[2]))
        {
            let (centre, source_layer) = match destination.is_3d() {
                true => (layer as f32 + 0.5, region.src_subresource.base_array_layer),
                false => (0.5, region.src_subresource.base_array_layer + index),
            };
            let transfer = Transfer {
                fragment: Fragment::Blit {
                    is_3d: source.is_3d(),
                    texel: from.texel(),
                },
                source: if source.is_3d() {
                    from
                } else {
                    from.layer(source_layer)?
                },
                filter,
                destination: to.layer(layer)?,
                area,
                arguments: TransferArguments {
                    scale: [x.0, y.0],
                    offset: [x.1, y.1, centre * z.0 + z.1],
                },
            };
            self.draw_transfer(recorder, &transfer)?;
        }
        Ok(())
    }

    pub fn resolve_image(
        &self,
        recorder: &mut Recorder,
        source: &Image,
        destination: &Image,
        region: &vk::ImageResolve2,
    ) {
        let (from_offset, to_offset, extent) =
            (region.src_offset, region.dst_offset, region.extent);
        let area = vk::Rect2D {
            offset: vk::Offset2D {
                x: to_offset.x,
                y: to_offset.y,
            },
            extent: vk::Extent2D {
                width: extent.width,
                height: extent.height,
            },
        };
        let shift_px = [from_offset.x - to_offset.x, from_offset.y - to_offset.y];
        record(recorder, false, |recorder| {
            for aspect in each_aspect(region.src_subresource.aspect_mask) {
                let from = View::of_image(source, aspect, region.src_subresource.mip_level)?;
                let to = View::of_image(destination, aspect, region.dst_subresource.mip_level)?;
                let from_layers =
                    source.layer_range(&region.src_subresource, from_offset.z, extent.depth);
                let to_layers =
                    destination.layer_range(&region.dst_subresource, to_offset.z, extent.depth);
                for (from_layer, to_layer) in from_layers.zip(to_layers) {
                    self.resolve_layer(
                        recorder,
                        from.layer(from_layer)?,
                        to.layer(to_layer)?,
                        area,
                        shift_px,
                    )?;
                }
            }
            Ok(())
        });
    }

    /// Resolves an attachment of a pass that has ended, over the pass's area and layers. `color` is
    /// the view's format, or `None` for depth or stencil. Those and integers take sample 0.
    pub fn resolve_attachment(
        &self,
        recorder: &mut Recorder,
        pass: &Rendering,
        source: &Attachment,
        destination: &Attachment,
        color: Option<&'static VulkanFormat>,
    ) {
        let layers = (0..if pass.view_mask == 0 {
            pass.layers.max(1)
        } else {
            u32::BITS
        })
            .filter(|&layer| pass.view_mask == 0 || pass.view_mask >> layer & 1 != 0);
        record(recorder, false, |recorder| {
            let from = View::new(source.surface, source.level, color)?;
            let to = View::new(destination.surface, destination.level, color)?;
            layers.into_iter().try_for_each(|layer| {
                self.resolve_layer(
                    recorder,
                    from.layer(layer)?,
                    to.layer(layer)?,
                    pass.area,
                    [0; 2],
                )
            })
        });
    }

    fn resolve_layer(
        &self,
        recorder: &mut Recorder,
        source: View,
        destination: View,
        area: vk::Rect2D,
        shift_px: [i32; 2],
    ) -> Result<()> {
        let texel = source.texel();
        let samples = if texel == ScalarKind::Float {
            source.surface.samples
        } else {
            1
        };
        let arguments = TransferArguments {
            scale: [1.0; 2],
            offset: [shift_px[0] as f32, shift_px[1] as f32, 0.0],
        };
        let fragment = Fragment::Resolve { samples, texel };
        self.draw_transfer(
            recorder,
            &Transfer {
                fragment,
                source,
                filter: Filter::Nearest,
                destination,
                area,
                arguments,
            },
        )
    }

    fn draw_transfer(&self, recorder: &mut Recorder, transfer: &Transfer) -> Result<()> {
        let &Transfer {
            fragment,
            source,
            filter,
            destination,
            area,
            arguments,
        } = transfer;
        let texture = TextureDescriptor {
            surface: source.surface,
            swizzle: source.format.swizzle,
            first_level: source.level,
            last_level: source.level,
        };
        let sampler = SamplerDescriptor {
            magnify: filter,
            minify: filter,
            ..SamplerDescriptor::default()
        };
        let descriptor =
            CombinedImageSampler(SampledImage::new(&texture)?, Sampler::new(&sampler, 0.0)?);
        let format = vk::Format::from_raw(destination.format.number);
        self.bind_draw(recorder, DrawKey::transfer(fragment, format))?;
        recorder.push_descriptor_set(BindPoint::Graphics, SOURCE_SET, descriptor.as_bytes());
        recorder.push_constants(BindPoint::Graphics, 0, arguments.as_bytes());

        // The recorder loads instead whenever the area leaves part of the attachment out.
        let attachment = Attachment {
            surface: destination.surface,
            level: destination.level,
            load: Load::DontCare,
            store: true,
        };
        let mut pass = Rendering {
            area,
            layers: 1,
            ..Rendering::default()
        };
        pass.colors[0] = Some(ColorAttachment { format, attachment });
        self.begin_rendering(recorder, &pass);
        cover(recorder, area, 0.0, 0..1);
        recorder.end_rendering();
        Ok(())
    }
}

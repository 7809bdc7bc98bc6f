//! Transfers that keep their bits: copies between buffers and images, and fills.

use ash::vk;
use russet_commands::{BindPoint, Error, Recorder, Result};
use russet_drm::GpuVa;
use zerocopy::IntoBytes;

use crate::image::{NO_SUCH_LEVEL, each_aspect};
use crate::shaders::{MoveArguments, MoveKey, Order, Placement, Source};
use crate::{Image, Meta, record};

/// The units in which buffers are moved, largest first.
const BUFFER_UNITS_BYTES: [u32; 3] = [16, 4, 1];
/// The longest run of one dispatch, whose offsets have 32 bits.
const MAX_RUN_BYTES: u64 = 1 << 30;

/// What a run of bytes is set to.
#[derive(Clone, Copy)]
pub(crate) enum Contents {
    Copy(GpuVa),
    /// Repeats. Any unit's worth must look the same wherever it starts.
    Pattern([u32; 4]),
}

/// A run of bytes, repeated in evenly spaced layers.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pub start: GpuVa,
    pub size_bytes: u64,
    pub layers: u32,
    pub layer_stride_bytes: u64,
}

impl Runs {
    fn one(start: GpuVa, size_bytes: u64) -> Self {
        Self {
            start,
            size_bytes,
            layers: 1,
            layer_stride_bytes: 0,
        }
    }
}

impl Meta {
    pub fn copy_buffer(
        &self,
        recorder: &mut Recorder,
        source: GpuVa,
        destination: GpuVa,
        size_bytes: u64,
    ) {
        record(recorder, false, |recorder| {
            self.set_runs(
                recorder,
                Runs::one(destination, size_bytes),
                Contents::Copy(source),
            )
        });
    }

    pub fn update_buffer(&self, recorder: &mut Recorder, destination: GpuVa, bytes: &[u8]) {
        let source = recorder.upload(bytes);
        self.copy_buffer(recorder, source, destination, bytes.len() as u64);
    }

    /// The size is rounded down to whole words.
    pub fn fill_buffer(
        &self,
        recorder: &mut Recorder,
        destination: GpuVa,
        size_bytes: u64,
        word: u32,
    ) {
        let runs = Runs::one(destination, size_bytes / 4 * 4);
        record(recorder, false, |recorder| {
            self.set_runs(recorder, runs, Contents::Pattern([word; 4]))
        });
    }

    /// `buffer` is the start of the buffer, to which the region's offset is added.
    pub fn copy_buffer_to_image(
        &self,
        recorder: &mut Recorder,
        buffer: GpuVa,
        image: &Image,
        region: &vk::BufferImageCopy2,
    ) {
        record(recorder, false, |recorder| {
            let (buffer, image) = Side::of_buffer_copy(buffer, image, region)?;
            self.copy_box(recorder, buffer, image.placement, &image)
        });
    }

    /// `buffer` is the start of the buffer, to which the region's offset is added.
    pub fn copy_image_to_buffer(
        &self,
        recorder: &mut Recorder,
        image: &Image,
        buffer: GpuVa,
        region: &vk::BufferImageCopy2,
    ) {
        record(recorder, false, |recorder| {
            let (buffer, image) = Side::of_buffer_copy(buffer, image, region)?;
            self.copy_box(recorder, image.placement, buffer, &image)
        });
    }

    pub fn copy_image(
        &self,
        recorder: &mut Recorder,
        source: &Image,
        destination: &Image,
        region: &vk::ImageCopy2,
    ) {
        let (from, to) = (region.src_subresource, region.dst_subresource);
        record(recorder, false, |recorder| {
            each_aspect(from.aspect_mask)
                .zip(each_aspect(to.aspect_mask))
                .try_for_each(|(from_aspect, to_aspect)| {
                    let from = Side::new(
                        source,
                        &from.aspect_mask(from_aspect),
                        region.src_offset,
                        region.extent,
                    )?;
                    // The extent counts the source's pixels; the destination takes as many elements.
                    let endless = vk::Extent3D {
                        width: u32::MAX,
                        height: u32::MAX,
                        depth: u32::MAX,
                    };
                    let to = Side::new(
                        destination,
                        &to.aspect_mask(to_aspect),
                        region.dst_offset,
                        endless,
                    )?;
                    if from.pixel_bytes != to.pixel_bytes {
                        return Err(Error::Usage(
                            "a copy's images differ in texel size or sample count",
                        ));
                    }
                    let extent_el =
                        std::array::from_fn(|axis| from.extent_el[axis].min(to.extent_el[axis]));
                    self.copy_box(
                        recorder,
                        from.placement,
                        to.placement,
                        &Side { extent_el, ..from },
                    )
                })
        });
    }

    /// Moves as much as `size` spans.
    fn copy_box(
        &self,
        recorder: &mut Recorder,
        source: Placement,
        destination: Placement,
        size: &Side,
    ) -> Result<()> {
        let key = MoveKey {
            unit_bytes: size.pixel_bytes,
            source: Source::Memory(source.order()),
            destination: destination.order(),
            flat: false,
        };
        self.dispatch(
            recorder,
            key,
            MoveArguments {
                source,
                destination,
                ..Default::default()
            },
            size.extent_el,
        )
    }

    /// Uses the largest units that the addresses allow, with smaller ones at the ends.
    pub(crate) fn set_runs(
        &self,
        recorder: &mut Recorder,
        runs: Runs,
        contents: Contents,
    ) -> Result<()> {
        let (source, from, pattern) = match contents {
            Contents::Copy(from) => (Source::Memory(Order::Rows), from, [0; 4]),
            Contents::Pattern(pattern) => (Source::Pattern, runs.start, pattern),
        };
        let can_use_words = (from.0 ^ runs.start.0).is_multiple_of(4);
        let mut done_bytes = 0;
        while done_bytes < runs.size_bytes {
            let (to, mut left_bytes) = (
                runs.start + done_bytes,
                (runs.size_bytes - done_bytes).min(MAX_RUN_BYTES),
            );
            if can_use_words && !to.0.is_multiple_of(4) {
                left_bytes = left_bytes.min(4 - to.0 % 4);
            }
            let fits = |&unit_bytes: &u32| can_use_words && u64::from(unit_bytes) <= left_bytes;
            let unit_bytes = BUFFER_UNITS_BYTES.into_iter().find(fits).unwrap_or(1);
            let units = left_bytes as u32 / unit_bytes;
            let place = |at: GpuVa| Placement {
                address: at.0,
                layer_stride_bytes: runs.layer_stride_bytes,
                ..Default::default()
            };
            let arguments = MoveArguments {
                source: place(from + done_bytes),
                destination: place(to),
                pattern,
                ..Default::default()
            };
            let key = MoveKey {
                unit_bytes,
                source,
                destination: Order::Rows,
                flat: true,
            };
            self.dispatch(recorder, key, arguments, [units, 1, runs.layers])?;
            done_bytes += u64::from(units * unit_bytes);
        }
        Ok(())
    }

    fn dispatch(
        &self,
        recorder: &mut Recorder,
        key: MoveKey,
        arguments: MoveArguments,
        extent: [u32; 3],
    ) -> Result<()> {
        self.bind_kernel(recorder, key)?;
        let arguments = MoveArguments {
            extent: [extent[0], extent[1]],
            ..arguments
        };
        recorder.push_constants(BindPoint::Compute, 0, arguments.as_bytes());
        let group = key.workgroup_size();
        recorder.dispatch(
            [0; 3],
            std::array::from_fn(|axis| extent[axis].div_ceil(group[axis])),
        );
        Ok(())
    }
}

/// A box of elements in an image, clipped to it.
struct Side {
    placement: Placement,
    extent_el: [u32; 3],
    pixel_bytes: u32,
}

impl Side {
    fn new(
        image: &Image,
        subresource: &vk::ImageSubresourceLayers,
        offset: vk::Offset3D,
        extent: vk::Extent3D,
    ) -> Result<Self> {
        let plane = image.plane(subresource.aspect_mask);
        let (layout, shape) = (&plane.layout, plane.layout.shape());
        let level = layout
            .levels()
            .get(subresource.mip_level as usize)
            .ok_or(NO_SUCH_LEVEL)?;
        let layers = image.layer_range(subresource, offset.z, extent.depth);
        let (block_px, level_el) = (
            shape.channels.block_px(),
            shape.extent_el(subresource.mip_level),
        );
        let origin = [offset.x as u32 / block_px[0], offset.y as u32 / block_px[1]];
        let along = |axis: usize, size_px: u32| {
            size_px
                .div_ceil(block_px[axis])
                .min(level_el[axis].saturating_sub(origin[axis]))
        };
        let first_bytes = plane.offset_bytes
            + level.offset_bytes
            + u64::from(layers.start) * layout.layer_stride_bytes();
        Ok(Self {
            placement: Placement {
                address: (image.address + first_bytes).0,
                layer_stride_bytes: layout.layer_stride_bytes(),
                origin,
                row_bytes: (level.tiles_per_row << level.tile_area_log2()) * shape.pixel_bytes(),
                tile_width_log2: level.tile_width_log2,
                tile_height_log2: level.tile_height_log2,
                padding: 0,
            },
            extent_el: [
                along(0, extent.width),
                along(1, extent.height),
                layers.len() as u32,
            ],
            pixel_bytes: shape.pixel_bytes(),
        })
    }

    fn of_buffer_copy(
        buffer: GpuVa,
        image: &Image,
        region: &vk::BufferImageCopy2,
    ) -> Result<(Placement, Self)> {
        let side = Self::new(
            image,
            &region.image_subresource,
            region.image_offset,
            region.image_extent,
        )?;
        let block_px = image.format.pixel.channels.block_px();
        // A length of zero means that the rows or layers have no gaps.
        let row_el = region
            .buffer_row_length
            .max(region.image_extent.width)
            .div_ceil(block_px[0]);
        let rows = region
            .buffer_image_height
            .max(region.image_extent.height)
            .div_ceil(block_px[1]);
        let row_bytes = row_el
            .checked_mul(side.pixel_bytes)
            .ok_or(Error::Usage("a copy's rows span 4 GiB"))?;
        let placement = Placement {
            address: (buffer + region.buffer_offset).0,
            layer_stride_bytes: u64::from(row_bytes) * u64::from(rows),
            row_bytes,
            ..Default::default()
        };
        Ok((placement, side))
    }
}

//! Dynamic rendering, which render passes are built on too.

use ash::vk::{self, ImageAspectFlags as Aspect};
use russet_commands::{Attachment, ColorAttachment, Load, Rendering};
use russet_layout::VulkanFormat;
use russet_meta::AttachmentClears;
use smallvec::SmallVec;

use super::{CommandBuffer, Encoder};
use crate::abi::{In, List, array, object, pointee};
use crate::error::{Error, Result};
use crate::render_pass::Operations;
use crate::resource::view::ImageView;

const TOO_MANY_COLORS: Error = Error::Invalid("a colour attachment's index is past the limit");

/// A resolve that follows a rendering.
#[derive(Clone, Copy)]
pub struct Resolve {
    source: Attachment,
    destination: Attachment,
    /// `None` for depth or stencil.
    color: Option<&'static VulkanFormat>,
}

/// The words of a clear value: a colour, or a depth's bits and then a stencil value.
pub fn clear_words(value: &vk::ClearValue) -> [u32; 4] {
    // SAFETY: every member of the union is plain words, and the colour is the largest.
    unsafe { value.color.uint32 }
}

/// Which attachment of a rendering.
#[derive(Clone, Copy)]
pub enum Slot {
    Color(usize),
    Depth,
    Stencil,
}

/// A rendering and its resolves.
#[derive(Clone)]
pub struct Plan {
    rendering: Rendering,
    resolves: Vec<Resolve>,
}

impl Plan {
    pub fn new(area: vk::Rect2D, layers: u32, view_mask: u32) -> Self {
        Self {
            rendering: Rendering {
                area,
                layers,
                view_mask,
                ..Default::default()
            },
            resolves: Vec::new(),
        }
    }

    /// Puts a view in a slot, unless its format lacks that aspect.
    pub fn attach(
        &mut self,
        slot: Slot,
        view: &ImageView,
        operations: Operations,
        clear: [u32; 4],
        resolve: Option<&ImageView>,
    ) -> Result {
        let (aspect, clear) = match slot {
            Slot::Color(_) => (Aspect::COLOR, clear),
            Slot::Depth if view.format.has_depth() => (Aspect::DEPTH, [clear[0], 0, 0, 0]),
            Slot::Stencil if view.format.has_stencil() => (Aspect::STENCIL, [clear[1], 0, 0, 0]),
            _ => return Ok(()),
        };
        let resolve = resolve.filter(|resolve| match slot {
            Slot::Color(_) => true,
            Slot::Depth => resolve.format.has_depth(),
            Slot::Stencil => resolve.format.has_stencil(),
        });
        let attachment = Attachment {
            load: match operations.load {
                vk::AttachmentLoadOp::CLEAR => Load::Clear(clear),
                vk::AttachmentLoadOp::DONT_CARE => Load::DontCare,
                // With no load operation the contents must survive a store, so they are loaded.
                _ => Load::Load,
            },
            store: operations.store == vk::AttachmentStoreOp::STORE || resolve.is_some(),
            ..view.attachment(aspect)
        };
        let color = (aspect == Aspect::COLOR).then_some(view.format);
        self.resolves.extend(resolve.map(|to| Resolve {
            source: attachment,
            destination: to.attachment(aspect),
            color,
        }));
        match slot {
            Slot::Color(index) => {
                let format = vk::Format::from_raw(view.format.number);
                *self
                    .rendering
                    .colors
                    .get_mut(index)
                    .ok_or(TOO_MANY_COLORS)? = Some(ColorAttachment { format, attachment });
            }
            Slot::Depth => self.rendering.depth = Some(attachment),
            Slot::Stencil => self.rendering.stencil = Some(attachment),
        }
        Ok(())
    }
}

impl Encoder {
    pub(super) fn begin_rendering(&mut self, plan: &Plan) {
        self.resolves.clone_from(&plan.resolves);
        self.programs
            .meta
            .begin_rendering(&mut self.recorder, &plan.rendering);
    }

    pub(super) fn end_rendering(&mut self) {
        let Some(&rendering) = self.recorder.rendering() else {
            return;
        };
        self.recorder.end_rendering();
        for Resolve {
            source,
            destination,
            color,
        } in self.resolves.drain(..)
        {
            self.programs.meta.resolve_attachment(
                &mut self.recorder,
                &rendering,
                &source,
                &destination,
                color,
            );
        }
    }
}

/// A suspended rendering ends with every attachment stored, and a resumed one loads them.
fn plan(info: In<vk::RenderingInfo>) -> Result<Plan> {
    let (resuming, suspending) = (
        info.flags.contains(vk::RenderingFlags::RESUMING),
        info.flags.contains(vk::RenderingFlags::SUSPENDING),
    );
    let colors = array!(info, p_color_attachments, color_attachment_count)
        .iter()
        .enumerate();
    let planes = [
        (Slot::Depth, pointee!(info, p_depth_attachment)),
        (Slot::Stencil, pointee!(info, p_stencil_attachment)),
    ];
    let mut plan = Plan::new(info.render_area, info.layer_count, info.view_mask);
    for (slot, attachment) in colors
        .map(|(index, color)| (Slot::Color(index), Some(color)))
        .chain(planes)
    {
        let Some(attachment) = attachment else {
            continue;
        };
        let Some(view) = object!(attachment, image_view as Option<ImageView>) else {
            continue;
        };
        let operations = Operations {
            load: if resuming {
                vk::AttachmentLoadOp::LOAD
            } else {
                attachment.load_op
            },
            store: if suspending {
                vk::AttachmentStoreOp::STORE
            } else {
                attachment.store_op
            },
        };
        let resolves = !suspending && !attachment.resolve_mode.is_empty();
        let resolve = resolves
            .then(|| object!(attachment, resolve_image_view as Option<ImageView>))
            .flatten();
        plan.attach(
            slot,
            &view,
            operations,
            clear_words(&attachment.clear_value),
            resolve.as_deref(),
        )?;
    }
    Ok(plan)
}

pub fn begin_rendering(commands: &CommandBuffer, info: In<vk::RenderingInfo>) -> Result {
    let plan = plan(info)?;
    commands.encode(move |encoder| {
        encoder.begin_rendering(&plan);
        Ok(())
    });
    Ok(())
}

pub fn end_rendering(commands: &CommandBuffer) {
    commands.encode(|encoder| {
        encoder.end_rendering();
        Ok(())
    });
}

pub fn clear_attachments(
    commands: &CommandBuffer,
    count: u32,
    attachments: List<vk::ClearAttachment>,
    rect_count: u32,
    rects: List<vk::ClearRect>,
) -> Result {
    let mut clears = AttachmentClears::default();
    for attachment in attachments.with(count).iter() {
        let (aspects, words) = (attachment.aspect_mask, clear_words(&attachment.clear_value));
        if aspects.contains(Aspect::COLOR) && attachment.color_attachment != vk::ATTACHMENT_UNUSED {
            *clears
                .colors
                .get_mut(attachment.color_attachment as usize)
                .ok_or(TOO_MANY_COLORS)? = Some(words);
        }
        clears.depth = aspects
            .contains(Aspect::DEPTH)
            .then_some(f32::from_bits(words[0]))
            .or(clears.depth);
        clears.stencil = aspects
            .contains(Aspect::STENCIL)
            .then_some(words[1])
            .or(clears.stencil);
    }
    let rects = SmallVec::<[_; 1]>::from_slice(rects.with(rect_count).values());
    commands.transfer(move |meta, recorder| {
        meta.clear_attachments(recorder, &clears, &rects);
        Ok(())
    });
    Ok(())
}

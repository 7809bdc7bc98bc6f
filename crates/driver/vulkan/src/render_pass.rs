//! Render pass and framebuffer objects. Each subpass becomes one dynamic rendering.
//!
//! Everything that a subpass draws is in memory before the next begins, so dependencies and layouts
//! need no record, and input attachments are ordinary textures.

use std::sync::Arc;

use ash::vk;

use crate::abi::{Allocator, In, Out, array, objects, pointee, publish};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::resource::view::ImageView;

/// What happens to one aspect of an attachment before its first use and after its last.
#[derive(Clone, Copy)]
pub struct Operations {
    pub load: vk::AttachmentLoadOp,
    pub store: vk::AttachmentStoreOp,
}

pub struct Attachment {
    pub format: vk::Format,
    /// For colour or depth.
    pub operations: Operations,
    pub stencil_operations: Operations,
}

/// An attachment that a subpass draws to, by its index in the pass.
#[derive(Clone, Copy)]
pub struct Target {
    pub attachment: usize,
    pub resolve: Option<usize>,
}

#[derive(Default)]
pub struct Subpass {
    pub inputs: Vec<usize>,
    pub colors: Vec<Option<Target>>,
    pub depth_stencil: Option<Target>,
    pub resolves_depth: bool,
    pub resolves_stencil: bool,
    pub view_mask: u32,
}

impl Subpass {
    fn attachments(&self) -> impl Iterator<Item = usize> {
        let targets = self.colors.iter().chain([&self.depth_stencil]).flatten();
        let written = targets
            .flat_map(|target| [Some(target.attachment), target.resolve])
            .flatten();
        written.chain(self.inputs.iter().copied())
    }
}

pub struct RenderPass {
    pub attachments: Vec<Attachment>,
    pub subpasses: Vec<Subpass>,
}
objects!(RenderPass = vk::RenderPass);

impl RenderPass {
    fn new(attachments: Vec<Attachment>, subpasses: Vec<Subpass>) -> Result<Self> {
        if subpasses
            .iter()
            .flat_map(Subpass::attachments)
            .any(|index| index >= attachments.len())
        {
            return Err(Error::Invalid(
                "a subpass names an attachment that the pass lacks",
            ));
        }
        Ok(Self {
            attachments,
            subpasses,
        })
    }

    pub fn subpass(&self, index: usize) -> Result<&Subpass> {
        self.subpasses
            .get(index)
            .ok_or(Error::Invalid("the render pass has no such subpass"))
    }

    /// The views in which any of `subpasses` uses an attachment. No multiview counts as view 0.
    pub fn views_using(subpasses: &[Subpass], attachment: usize) -> u32 {
        let users = subpasses
            .iter()
            .filter(|subpass| subpass.attachments().any(|index| index == attachment));
        users.fold(0, |views, subpass| views | subpass.view_mask.max(1))
    }
}

fn used(attachment: u32) -> Option<usize> {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(attachment as usize)
}

fn target(attachment: u32, resolve: Option<u32>) -> Option<Target> {
    Some(Target {
        attachment: used(attachment)?,
        resolve: resolve.and_then(used),
    })
}

/// The two versions of `VkRenderPassCreateInfo` have these fields under the same names.
macro_rules! common_parts {
    ($info:ident) => {{
        let attachments = array!($info, p_attachments, attachment_count)
            .iter()
            .map(|attachment| Attachment {
                format: attachment.format,
                operations: Operations {
                    load: attachment.load_op,
                    store: attachment.store_op,
                },
                stencil_operations: Operations {
                    load: attachment.stencil_load_op,
                    store: attachment.stencil_store_op,
                },
            });
        let subpasses = array!($info, p_subpasses, subpass_count)
            .iter()
            .map(|subpass| {
                let inputs = array!(subpass, p_input_attachments, input_attachment_count);
                let colors = array!(subpass, p_color_attachments, color_attachment_count)
                    .iter()
                    .enumerate();
                let resolves = array!(subpass, p_resolve_attachments, color_attachment_count);
                Subpass {
                    inputs: inputs
                        .iter()
                        .filter_map(|input| used(input.attachment))
                        .collect(),
                    colors: colors
                        .map(|(index, color)| {
                            target(
                                color.attachment,
                                resolves.get(index).map(|resolve| resolve.attachment),
                            )
                        })
                        .collect(),
                    depth_stencil: pointee!(subpass, p_depth_stencil_attachment)
                        .and_then(|depth| target(depth.attachment, None)),
                    ..Default::default()
                }
            });
        (
            attachments.collect::<Vec<_>>(),
            subpasses.collect::<Vec<_>>(),
        )
    }};
}

pub fn create_render_pass(
    _: &Device,
    info: In<vk::RenderPassCreateInfo>,
    _: Allocator,
    out: Out<vk::RenderPass>,
) -> Result {
    let (attachments, mut subpasses) = common_parts!(info);
    if let Some(multiview) = info.next::<vk::RenderPassMultiviewCreateInfo>() {
        for (subpass, &mask) in subpasses
            .iter_mut()
            .zip(array!(multiview, p_view_masks, subpass_count).values())
        {
            subpass.view_mask = mask;
        }
    }
    out.write(publish(RenderPass::new(attachments, subpasses)?));
    Ok(())
}

pub fn create_render_pass2(
    _: &Device,
    info: In<vk::RenderPassCreateInfo2>,
    _: Allocator,
    out: Out<vk::RenderPass>,
) -> Result {
    let (attachments, mut subpasses) = common_parts!(info);
    for (subpass, description) in subpasses
        .iter_mut()
        .zip(array!(info, p_subpasses, subpass_count).iter())
    {
        subpass.view_mask = description.view_mask;
        if let Some(resolve) = description.next::<vk::SubpassDescriptionDepthStencilResolve>()
            && let Some(target) = &mut subpass.depth_stencil
        {
            target.resolve = pointee!(resolve, p_depth_stencil_resolve_attachment)
                .and_then(|to| used(to.attachment));
            subpass.resolves_depth = !resolve.depth_resolve_mode.is_empty();
            subpass.resolves_stencil = !resolve.stencil_resolve_mode.is_empty();
        }
    }
    out.write(publish(RenderPass::new(attachments, subpasses)?));
    Ok(())
}

/// A render area of whole tiles needs no loads around its edge.
const TILE: vk::Extent2D = vk::Extent2D {
    width: 32,
    height: 32,
};

pub fn get_render_area_granularity(_: &Device, _: &RenderPass, out: Out<vk::Extent2D>) {
    out.write(TILE);
}

pub fn get_rendering_area_granularity(
    _: &Device,
    _: In<vk::RenderingAreaInfoKHR>,
    out: Out<vk::Extent2D>,
) {
    out.write(TILE);
}

pub struct Framebuffer {
    /// Empty if the framebuffer is imageless.
    pub views: Vec<Arc<ImageView>>,
    pub layers: u32,
}
objects!(Framebuffer = vk::Framebuffer);

pub fn create_framebuffer(
    _: &Device,
    info: In<vk::FramebufferCreateInfo>,
    _: Allocator,
    out: Out<vk::Framebuffer>,
) -> Result {
    let mut views = Vec::new();
    if !info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
        for view in array!(info, p_attachments, attachment_count).iter() {
            views.push(view.object::<ImageView>()?.share());
        }
    }
    out.write(publish(Framebuffer {
        views,
        layers: info.layers,
    }));
    Ok(())
}

//! Render pass instances: one rendering for each subpass.

use std::sync::Arc;

use ash::vk;

use super::rendering::{Plan, Slot, clear_words};
use super::{CommandBuffer, Encoder};
use crate::abi::{In, array, object};
use crate::error::{Error, Result};
use crate::render_pass::{Framebuffer, Operations, RenderPass, Target};
use crate::resource::view::ImageView;

/// What `vkCmdBeginRenderPass` fixes.
struct Instance {
    pass: Arc<RenderPass>,
    views: Vec<Arc<ImageView>>,
    clears: Vec<[u32; 4]>,
    area: vk::Rect2D,
    layers: u32,
}

pub struct ActivePass {
    instance: Arc<Instance>,
    subpass: usize,
}

impl Instance {
    fn new(info: In<vk::RenderPassBeginInfo>) -> Result<Self> {
        let (pass, framebuffer) = (
            object!(info, render_pass as RenderPass)?,
            object!(info, framebuffer as Framebuffer)?,
        );
        let mut views = framebuffer.views.clone();
        if let Some(imageless) = info.next::<vk::RenderPassAttachmentBeginInfo>() {
            for view in array!(imageless, p_attachments, attachment_count).iter() {
                views.push(view.object::<ImageView>()?.share());
            }
        }
        if views.len() < pass.attachments.len() {
            return Err(Error::Invalid(
                "the framebuffer has fewer attachments than the render pass",
            ));
        }
        let clears = array!(info, p_clear_values, clear_value_count)
            .values()
            .iter()
            .map(clear_words)
            .collect();
        Ok(Self {
            pass: pass.share(),
            views,
            clears,
            area: info.render_area,
            layers: framebuffer.layers,
        })
    }

    fn begin_subpass(&self, encoder: &mut Encoder, index: usize) -> Result {
        let subpass = self.pass.subpass(index)?;
        let colors = subpass
            .colors
            .iter()
            .enumerate()
            .map(|(index, &color)| (Slot::Color(index), color, true));
        let planes = [
            (Slot::Depth, subpass.depth_stencil, subpass.resolves_depth),
            (
                Slot::Stencil,
                subpass.depth_stencil,
                subpass.resolves_stencil,
            ),
        ];
        let (earlier, later) = (
            &self.pass.subpasses[..index],
            &self.pass.subpasses[index + 1..],
        );
        let views = subpass.view_mask.max(1);

        let mut plan = Plan::new(self.area, self.layers, subpass.view_mask);
        for (slot, target, resolves) in colors.chain(planes) {
            let Some(Target {
                attachment,
                resolve,
            }) = target
            else {
                continue;
            };
            let (view, described) = (&*self.views[attachment], &self.pass.attachments[attachment]);
            let clear = self.clears.get(attachment).copied().unwrap_or_default();
            let mut operations = if matches!(slot, Slot::Stencil) {
                described.stencil_operations
            } else {
                described.operations
            };
            let new_views = views & !RenderPass::views_using(earlier, attachment);
            if new_views != views {
                // Views that this subpass is the first to use are cleared apart from the others.
                if new_views != 0 && operations.load == vk::AttachmentLoadOp::CLEAR {
                    let mut clearing = Plan::new(self.area, self.layers, new_views);
                    clearing.attach(
                        slot,
                        view,
                        Operations {
                            store: vk::AttachmentStoreOp::STORE,
                            ..operations
                        },
                        clear,
                        None,
                    )?;
                    encoder.begin_rendering(&clearing);
                    encoder.end_rendering();
                }
                operations.load = vk::AttachmentLoadOp::LOAD;
            }
            if RenderPass::views_using(later, attachment) != 0 {
                operations.store = vk::AttachmentStoreOp::STORE;
            }
            plan.attach(
                slot,
                view,
                operations,
                clear,
                resolve
                    .filter(|_| resolves)
                    .map(|resolve| &*self.views[resolve]),
            )?;
        }
        encoder.begin_rendering(&plan);
        // An input attachment is read from memory, so a clear of it must be there already.
        let mut targets = subpass
            .colors
            .iter()
            .chain([&subpass.depth_stencil])
            .flatten();
        if targets.any(|target| subpass.inputs.contains(&target.attachment)) {
            encoder.recorder.barrier();
        }
        Ok(())
    }
}

pub fn begin_render_pass<Contents>(
    commands: &CommandBuffer,
    info: In<vk::RenderPassBeginInfo>,
    _: Contents,
) -> Result {
    let instance = Arc::new(Instance::new(info)?);
    commands.encode(move |encoder| {
        encoder.pass = Some(ActivePass {
            instance: instance.clone(),
            subpass: 0,
        });
        instance.begin_subpass(encoder, 0)
    });
    Ok(())
}

pub fn next_subpass<Contents>(commands: &CommandBuffer, _: Contents) {
    commands.encode(|encoder| {
        encoder.end_rendering();
        let active = encoder
            .pass
            .as_mut()
            .ok_or(Error::Invalid("no render pass has begun"))?;
        active.subpass += 1;
        let (instance, subpass) = (active.instance.clone(), active.subpass);
        instance.begin_subpass(encoder, subpass)
    });
}

pub fn next_subpass2(
    commands: &CommandBuffer,
    begin: In<vk::SubpassBeginInfo>,
    _: In<vk::SubpassEndInfo>,
) {
    next_subpass(commands, begin);
}

pub fn end_render_pass(commands: &CommandBuffer) {
    commands.encode(|encoder| {
        encoder.end_rendering();
        encoder.pass = None;
        Ok(())
    });
}

pub fn end_render_pass2(commands: &CommandBuffer, _: In<vk::SubpassEndInfo>) {
    end_render_pass(commands);
}

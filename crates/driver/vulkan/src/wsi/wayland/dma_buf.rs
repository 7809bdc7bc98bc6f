//! Offers a swapchain's images to the compositor as they are.

use std::os::fd::AsFd;

use wayland_client::globals::GlobalList;
use wayland_client::protocol::wl_buffer::WlBuffer;
use wayland_client::{Connection, Dispatch, EventQueue, QueueHandle, event_created_child};
use wayland_protocols::wp::linux_dmabuf::zv1::client::zwp_linux_buffer_params_v1::{
    self as params, ZwpLinuxBufferParamsV1,
};
use wayland_protocols::wp::linux_dmabuf::zv1::client::zwp_linux_dmabuf_v1::{
    self as dmabuf, ZwpLinuxDmabufV1,
};

use super::{Events, Pending, failure};
use crate::error::Result;
use crate::resource::modifier::Modifier;
use crate::wsi::Frame;

/// The last version that lists its modifiers when it is bound.
const VERSION: u32 = 3;

impl Dispatch<ZwpLinuxDmabufV1, ()> for Events {
    fn event(
        events: &mut Self,
        _: &ZwpLinuxDmabufV1,
        event: dmabuf::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let dmabuf::Event::Modifier {
            format,
            modifier_hi,
            modifier_lo,
        } = event
            && u64::from(modifier_hi) << u32::BITS | u64::from(modifier_lo)
                == Modifier::Linear as u64
        {
            events.linear_formats.push(format);
        }
    }
}

impl Dispatch<ZwpLinuxBufferParamsV1, Pending> for Events {
    fn event(
        events: &mut Self,
        _: &ZwpLinuxBufferParamsV1,
        event: params::Event,
        pending: &Pending,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        pending.lower();
        if let params::Event::Created { buffer } = event {
            events.imported.push(buffer);
        }
    }

    event_created_child!(Events, ZwpLinuxBufferParamsV1, [params::EVT_CREATED_OPCODE => (WlBuffer, Pending::default())]);
}

/// A buffer for each frame, or `None` if the compositor cannot read them all.
pub fn import(
    globals: &GlobalList,
    queue: &mut EventQueue<Events>,
    frames: &[Frame],
    opaque: bool,
) -> Result<Option<Vec<WlBuffer>>> {
    let (handle, mut events) = (queue.handle(), Events::default());
    let Ok(importer) = globals.bind::<ZwpLinuxDmabufV1, _, _>(&handle, VERSION..=VERSION, ())
    else {
        return Ok(None);
    };
    queue.roundtrip(&mut events).map_err(failure)?;
    let format = u32::from_le_bytes(if opaque { *b"XR24" } else { *b"AR24" });
    for frame in if events.linear_formats.contains(&format) {
        frames
    } else {
        &[]
    } {
        let (answer, linear) = (Pending::default(), Modifier::Linear as u64);
        answer.raise();
        let request = importer.create_params(&handle, answer.clone());
        request.add(
            frame.dma_buf()?.as_fd(),
            0,
            0,
            frame.row_bytes as u32,
            (linear >> u32::BITS) as u32,
            linear as u32,
        );
        request.create(
            frame.extent.width as i32,
            frame.extent.height as i32,
            format,
            params::Flags::empty(),
        );
        while answer.is_raised() {
            queue.blocking_dispatch(&mut events).map_err(failure)?;
        }
        request.destroy();
    }
    importer.destroy();
    if events.imported.len() == frames.len() {
        return Ok(Some(events.imported));
    }
    events.imported.iter().for_each(WlBuffer::destroy);
    Ok(None)
}

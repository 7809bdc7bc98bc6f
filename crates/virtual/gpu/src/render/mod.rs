//! A render pass. Draws go through `geometry` into the vertex buffer; when the stream ends or the
//! buffer is full, `tile` renders what it holds.

mod active;
pub mod draw;
mod frame;
mod geometry;
mod pass;
mod primitive;
pub mod space;
pub mod state;
mod tile;
mod vertex_buffer;
mod zls;

use russet_memory::GpuVa;
use russet_streams::pass::{PppControl, ZlsControl};
use russet_uapi::asahi::CmdRender;

use active::ActiveDraw;
pub use frame::Frame;
pub use pass::Pass;
pub use vertex_buffer::VertexMemory;

use crate::fault::Fault;
use crate::job::Job;
use crate::pool::Spares;

/// Memory that passes reuse, so that a steady scene allocates nothing for its primitives.
#[derive(Default)]
pub struct Scratch {
    geometry: Spares<geometry::Workspace>,
    batches: Spares<primitive::Batch>,
    lists: Spares<vertex_buffer::TileLists>,
    tiles: Spares<Box<tile::Workspace>>,
}

pub fn run(job: &Job, command: &CmdRender, memory: Option<VertexMemory>) -> Result<(), Fault> {
    let frame = Frame::new(command)?;
    job.inspect(|log| {
        log.note_frame(frame.size_px);
        log.note(
            "zls_ctrl",
            GpuVa(0),
            &ZlsControl::from_bits(command.zls_ctrl),
        );
        log.note(
            "ppp_ctrl",
            GpuVa(0),
            &PppControl::from_bits(command.ppp_ctrl),
        );
    });
    let mut pass = Pass::new(job, command, &frame, memory)?;
    job.gpu
        .front_end
        .run_draws(job, GpuVa(command.vdm_ctrl_stream_base), &mut pass)?;
    pass.finish()
}

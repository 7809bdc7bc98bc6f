//! The Asahi driver's own calls and the commands that `SUBMIT` carries.
//!
//! Fields named `pad`, and flags with no defined bit, must be zero.

use crate::drm::KIND;

/// The name that [`drm::VERSION`](crate::drm::VERSION) reports.
pub const DRIVER_NAME: &str = "asahi";
/// The GPU's page size. Bind addresses, offsets and ranges are multiples of it.
pub const PAGE_BYTES: u64 = 0x4000;
/// The length of [`ParamsGlobal::core_masks`].
pub const MAX_CLUSTERS: usize = 64;

requests! {
    GET_PARAMS      = Write(0x40, GetParams)         == 0x4018_6440;
    GET_TIME        = ReadWrite(0x41, GetTime)       == 0xc010_6441;
    VM_CREATE       = ReadWrite(0x42, VmCreate)      == 0xc018_6442;
    VM_DESTROY      = Write(0x43, VmDestroy)         == 0x4008_6443;
    VM_BIND         = Write(0x44, VmBind)            == 0x4018_6444;
    GEM_CREATE      = ReadWrite(0x45, GemCreate)     == 0xc018_6445;
    GEM_MMAP_OFFSET = ReadWrite(0x46, GemMmapOffset) == 0xc010_6446;
    GEM_BIND_OBJECT = ReadWrite(0x47, GemBindObject) == 0xc028_6447;
    QUEUE_CREATE    = ReadWrite(0x48, QueueCreate)   == 0xc018_6448;
    QUEUE_DESTROY   = Write(0x49, QueueDestroy)      == 0x4008_6449;
    SUBMIT          = Write(0x4a, Submit)            == 0x4028_644a;
}

/// Shader loads from unmapped addresses give zero and shader stores to them vanish.
pub const FEATURE_SOFT_FAULTS: u64 = 1 << 0;
/// [`RENDER_VDM_BARRIER_FRAGMENT`] is accepted. Only GravityLinux's kernels have it.
pub const FEATURE_FRAGMENT_BARRIER: u64 = 1 << 1;

/// The CPU maps the buffer cached, not write-combined.
pub const GEM_WRITEBACK: u32 = 1 << 0;
/// The buffer belongs to one VM and cannot be exported.
pub const GEM_VM_PRIVATE: u32 = 1 << 1;

/// Remove whatever the range maps.
pub const BIND_UNBIND: u32 = 1 << 0;
/// The GPU may read.
pub const BIND_READ: u32 = 1 << 1;
/// The GPU may write.
pub const BIND_WRITE: u32 = 1 << 2;
/// Every page of the range maps the one page at the offset.
pub const BIND_SINGLE_PAGE: u32 = 1 << 3;

/// [`GemBindObject::op`]: make a special object.
pub const BIND_OBJECT_OP_BIND: u32 = 0;
/// [`GemBindObject::op`]: destroy one.
pub const BIND_OBJECT_OP_UNBIND: u32 = 1;
/// The firmware writes timestamps to the object.
pub const BIND_OBJECT_USAGE_TIMESTAMPS: u32 = 1 << 0;

/// The lowest [`QueueCreate::priority`].
pub const PRIORITY_LOW: u32 = 0;
/// The usual priority.
pub const PRIORITY_MEDIUM: u32 = 1;
/// Reserved.
pub const PRIORITY_HIGH: u32 = 2;
/// Reserved.
pub const PRIORITY_REALTIME: u32 = 3;

/// [`SyncItem::sync_type`] of a binary syncobj.
pub const SYNC_SYNCOBJ: u32 = 0;
/// [`SyncItem::sync_type`] of a point on a timeline.
pub const SYNC_TIMELINE_SYNCOBJ: u32 = 1;

/// A [`CmdRender`] follows the header.
pub const CMD_RENDER: u16 = 0;
/// A [`CmdCompute`] follows the header.
pub const CMD_COMPUTE: u16 = 1;
/// [`Attachment`]s follow: what later vertex work writes.
pub const SET_VERTEX_ATTACHMENTS: u16 = 2;
/// [`Attachment`]s follow: what later fragment work writes.
pub const SET_FRAGMENT_ATTACHMENTS: u16 = 3;
/// [`Attachment`]s follow: what later compute work writes.
pub const SET_COMPUTE_ATTACHMENTS: u16 = 4;
/// A barrier that waits for nothing.
pub const BARRIER_NONE: u16 = 0xffff;

/// A vertex shader uses scratch memory.
pub const RENDER_VERTEX_SCRATCH: u32 = 1 << 0;
/// Tiles with no primitive are processed too, as a clear needs.
pub const RENDER_PROCESS_EMPTY_TILES: u32 = 1 << 1;
/// Vertex work stays on one cluster.
pub const RENDER_NO_VERTEX_CLUSTERING: u32 = 1 << 2;
/// The render barrier holds back fragment work only. Needs [`FEATURE_FRAGMENT_BARRIER`].
pub const RENDER_VDM_BARRIER_FRAGMENT: u32 = 1 << 3;
/// Depth bias follows the formula for normalised depth buffers.
pub const RENDER_DBIAS_IS_INT: u32 = 1 << 18;

structures! {
    /// What the GPU is, and the kernel's limits.
    ParamsGlobal[592] {
        /// `FEATURE_*` bits.
        features: u64,
        gpu_generation: u32,
        /// A letter, such as `G`.
        gpu_variant: u32,
        gpu_revision: u32,
        chip_id: u32,
        num_dies: u32,
        num_clusters_total: u32,
        num_cores_per_cluster: u32,
        max_frequency_khz: u32,
        core_masks: [u64; MAX_CLUSTERS],
        vm_start: u64,
        vm_end: u64,
        /// The least that [`VmCreate`] must set aside for the kernel.
        vm_kernel_min_size: u64,
        max_commands_per_submission: u32,
        max_attachments: u32,
        command_timestamp_frequency_hz: u64,
    }

    /// Copies up to `size` bytes of [`ParamsGlobal`] to `pointer`.
    GetParams[24] {
        param_group: u32,
        pad: u32,
        pointer: u64,
        size: u64,
    }

    /// Reads the GPU's clock.
    GetTime[16] {
        flags: u64,
        /// Out, in nanoseconds.
        gpu_timestamp: u64,
    }

    /// Makes an address space, of which the kernel keeps the given range.
    VmCreate[24] {
        kernel_start: u64,
        kernel_end: u64,
        /// Out.
        vm_id: u32,
        pad: u32,
    }

    /// Destroys an address space.
    VmDestroy[8] {
        vm_id: u32,
        pad: u32,
    }

    /// Makes a buffer.
    GemCreate[24] {
        size: u64,
        /// `GEM_*` bits.
        flags: u32,
        /// The owner, with [`GEM_VM_PRIVATE`].
        vm_id: u32,
        /// Out.
        handle: u32,
        pad: u32,
    }

    /// Asks at which offset of the node a buffer can be mapped.
    GemMmapOffset[16] {
        handle: u32,
        flags: u32,
        /// Out.
        offset: u64,
    }

    /// One change to an address space.
    GemBindOp[32] {
        /// `BIND_*` bits.
        flags: u32,
        handle: u32,
        offset: u64,
        range: u64,
        addr: u64,
    }

    /// Applies `num_binds` [`GemBindOp`]s, `stride` bytes apart at `userptr`.
    VmBind[24] {
        vm_id: u32,
        num_binds: u32,
        stride: u32,
        pad: u32,
        userptr: u64,
    }

    /// Hands part of a buffer to the firmware, or takes it back.
    GemBindObject[40] {
        op: u32,
        flags: u32,
        handle: u32,
        /// Must be zero.
        vm_id: u32,
        offset: u64,
        range: u64,
        /// Out when binding, in when unbinding.
        object_handle: u32,
        pad: u32,
    }

    /// Makes a queue.
    QueueCreate[24] {
        flags: u32,
        vm_id: u32,
        priority: u32,
        /// Out.
        queue_id: u32,
        /// What 32-bit shader addresses are relative to.
        usc_exec_base: u64,
    }

    /// Destroys a queue.
    QueueDestroy[8] {
        queue_id: u32,
        pad: u32,
    }

    /// A syncobj that a submission waits for or signals (`drm_asahi_sync`).
    SyncItem[16] {
        sync_type: u32,
        handle: u32,
        timeline_value: u64,
    }

    /// Queues commands.
    Submit[40] {
        /// [`SyncItem`]s: the waits, then the signals.
        syncs: u64,
        /// [`CmdHeader`]s, each followed by its payload. One at least is a render or compute.
        cmdbuf: u64,
        flags: u32,
        queue_id: u32,
        in_sync_count: u32,
        out_sync_count: u32,
        cmdbuf_size: u32,
        pad: u32,
    }

    /// Opens a command.
    CmdHeader[8] {
        cmd_type: u16,
        /// Bytes of payload. A short payload is extended with zeros.
        size: u16,
        /// Waits for earlier submissions' renders and this many of this submission's.
        vdm_barrier: u16,
        /// The same for compute commands.
        cdm_barrier: u16,
    }

    /// A hint: memory that shaders write.
    Attachment[24] {
        pointer: u64,
        size: u64,
        pad: u32,
        flags: u32,
    }

    /// A depth or stencil buffer, with its compression metadata. Strides are between layers.
    ZlsBuffer[24] {
        base: u64,
        comp_base: u64,
        stride: u32,
        comp_stride: u32,
    }

    /// Where a timestamp goes.
    Timestamp[8] {
        /// A [`GemBindObject::object_handle`], or 0 for nowhere.
        handle: u32,
        offset: u32,
    }

    /// The timestamps around one stage.
    Timestamps[16] {
        start: Timestamp,
        end: Timestamp,
    }

    /// The program that hands out scratch memory.
    HelperProgram[16] {
        binary: u32,
        cfg: u32,
        data: u64,
    }

    /// A background or end-of-tile program.
    BgEot[8] {
        /// Offset in the USC heap, with tags in the low bits.
        usc: u32,
        rsrc_spec: u32,
    }

    /// One render pass. Most fields are the values of the hardware registers so named.
    CmdRender[240] {
        /// `RENDER_*` bits.
        flags: u32,
        isp_zls_pixels: u32,
        vdm_ctrl_stream_base: u64,
        vertex_helper: HelperProgram,
        fragment_helper: HelperProgram,
        isp_scissor_base: u64,
        isp_dbias_base: u64,
        isp_oclqry_base: u64,
        depth: ZlsBuffer,
        stencil: ZlsBuffer,
        zls_ctrl: u64,
        ppp_multisamplectl: u64,
        sampler_heap: u64,
        ppp_ctrl: u32,
        width_px: u16,
        height_px: u16,
        layers: u16,
        sampler_count: u16,
        utile_width_px: u8,
        utile_height_px: u8,
        samples: u8,
        /// Tile memory per sample (`sample_size_B`).
        sample_size_bytes: u8,
        isp_merge_upper_x: u32,
        isp_merge_upper_y: u32,
        bg: BgEot,
        eot: BgEot,
        partial_bg: BgEot,
        partial_eot: BgEot,
        /// The depth clear value, as a float or a 16-bit normalised number like the buffer.
        isp_bgobjdepth: u32,
        /// The stencil clear value is the low byte.
        isp_bgobjvals: u32,
        ts_vtx: Timestamps,
        ts_frag: Timestamps,
    }

    /// One stream of dispatches.
    CmdCompute[64] {
        flags: u32,
        sampler_count: u32,
        cdm_ctrl_stream_base: u64,
        /// The end of the stream's first segment.
        cdm_ctrl_stream_end: u64,
        sampler_heap: u64,
        helper: HelperProgram,
        ts: Timestamps,
    }
}

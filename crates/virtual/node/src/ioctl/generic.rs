//! Identity, capabilities, handles and PRIME.

use std::sync::Arc;

use russet_uapi::{asahi, drm};

use super::{Call, require};
use crate::buffer::Buffer;
use crate::client::BufferHandle;
use crate::{Errno, Result, descriptor};

pub fn version(call: &Call, version: &mut drm::Version) -> Result<()> {
    let texts = [
        (asahi::DRIVER_NAME, version.name, &mut version.name_len),
        ("0", version.date, &mut version.date_len),
        ("Apple AGX Graphics", version.desc, &mut version.desc_len),
    ];
    for (text, address, length) in texts {
        if address != 0 {
            call.user.write(
                address,
                &text.as_bytes()[..(*length).min(text.len() as u64) as usize],
            )?;
        }
        *length = text.len() as u64;
    }
    (
        version.version_major,
        version.version_minor,
        version.version_patchlevel,
    ) = (0, 0, 0);
    Ok(())
}

pub fn get_cap(_: &Call, cap: &mut drm::GetCap) -> Result<()> {
    cap.value = match cap.capability {
        drm::CAP_PRIME => drm::PRIME_CAP_IMPORT | drm::PRIME_CAP_EXPORT,
        drm::CAP_TIMESTAMP_MONOTONIC | drm::CAP_SYNCOBJ | drm::CAP_SYNCOBJ_TIMELINE => 1,
        _ => return Err(Errno::OPNOTSUPP),
    };
    Ok(())
}

pub fn gem_close(call: &Call, close: &mut drm::GemClose) -> Result<()> {
    call.client()
        .buffers
        .remove(close.handle)
        .map(drop)
        .map_err(|_| Errno::INVAL)
}

pub fn prime_handle_to_fd(call: &Call, prime: &mut drm::PrimeHandle) -> Result<()> {
    require(prime.flags & !(drm::PRIME_CLOEXEC | drm::PRIME_RDWR) == 0)?;
    let client = call.client();
    let file = client.buffers.get(prime.handle)?.buffer.file()?;
    prime.fd = descriptor::hand_out(file, prime.flags & drm::PRIME_CLOEXEC != 0)?;
    Ok(())
}

pub fn prime_fd_to_handle(call: &Call, prime: &mut drm::PrimeHandle) -> Result<()> {
    let buffer = Buffer::import(descriptor::borrow(prime.fd)?)?;
    let buffers = &mut call.client().buffers;
    let known = buffers.find(|handle| Arc::ptr_eq(&handle.buffer, &buffer));
    prime.handle = known.unwrap_or_else(|| {
        buffers.insert(BufferHandle {
            buffer,
            private_to: None,
        })
    });
    Ok(())
}

//! Runs a child and outlives it, whatever signal ends it, so that its statistics can be written.

use std::ffi::c_int;
use std::io::ErrorKind;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::Result;

/// The statuses that shells use.
pub const NOT_EXECUTABLE: u8 = 126;
pub const NOT_FOUND: u8 = 127;
const SIGNAL_BASE: i32 = 128;

static CHILD: AtomicI32 = AtomicI32::new(0);

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid description of the signal, and `kill` is safe in a handler.
    unsafe {
        // The terminal has already sent its signals to the child.
        if (*info).si_code != libc::SI_KERNEL {
            libc::kill(CHILD.load(Ordering::Relaxed), signal);
        }
    }
}

pub fn run(command: &mut Command) -> Result<ExitCode> {
    let die_with_parent = || {
        // SAFETY: the option takes one signal number.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        Ok(())
    };
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    let mut child = match unsafe { command.pre_exec(die_with_parent) }.spawn() {
        Ok(child) => child,
        Err(error) => {
            eprintln!(
                "russet: cannot run {}: {error}",
                command.get_program().display()
            );
            return Ok(if error.kind() == ErrorKind::NotFound {
                NOT_FOUND
            } else {
                NOT_EXECUTABLE
            }
            .into());
        }
    };
    CHILD.store(child.id().cast_signed(), Ordering::Relaxed);
    for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: zeros are a valid action, and the handler has the signature that the flag asks for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = forward as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
    let status = child.wait()?;
    let code = status
        .code()
        .or(status.signal().map(|signal| SIGNAL_BASE + signal));
    Ok(code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

//! What a guest is to do, and the shell scripts that say so.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A program that runs as root.
#[derive(Default)]
pub struct Job {
    /// With its arguments. It is looked for in the `PATH` of `variables`.
    pub program: Vec<OsString>,
    /// The whole environment.
    pub variables: Vec<(OsString, OsString)>,
    pub working_folder: PathBuf,
}

pub struct Streams<'a> {
    pub input: Box<dyn Read + Send>,
    pub output: &'a mut dyn Write,
    pub errors: &'a mut dyn Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// As a shell gives it.
    Status(u8),
    TimedOut,
    /// The caller wanted no more, or nobody reads the output.
    Stopped,
}

pub struct Outcome {
    pub ending: Ending,
    /// Each line starts with its level, as in `<4>`.
    pub kernel_log: String,
}

/// The system's own shell starts the program, since busybox's would prefer its applets.
const START: &str = r#"cd "$1" && shift && exec "$@""#;

impl Job {
    /// The script of the first process in the program's namespace. It must not be the program
    /// itself, which would then be deaf to signals, and it keeps its own remarks out of the errors.
    pub(super) fn script(&self) -> Vec<u8> {
        let variables = self
            .variables
            .iter()
            .map(|(name, value)| [name.as_os_str(), value].join(OsStr::new("=")));
        let start = ["/bin/chroot", "/root", "/bin/sh", "-c", START, "russet"].map(OsString::from);
        let words: Vec<_> = variables
            .chain(start)
            .chain([self.working_folder.clone().into()])
            .chain(self.program.iter().cloned())
            .collect();
        let head =
            "mount -t proc proc /root/proc\nexec 3>&2 2> /dev/null\n(exec 2>&3 3>&- env -i --";
        [head.as_bytes(), &quote(&words), b")\nexit\n"].concat()
    }
}

/// Gives words, each after a space, in a form that a shell takes as they are.
pub(super) fn quote(words: &[impl AsRef<OsStr>]) -> Vec<u8> {
    let quoted = words.iter().map(|word| {
        let parts: Vec<_> = word
            .as_ref()
            .as_bytes()
            .split(|&byte| byte == b'\'')
            .collect();
        [b" '", &parts.join(&br"'\''"[..])[..], b"'"].concat()
    });
    quoted.flatten().collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_back_every_byte() {
        let every_byte: Vec<u8> = (1..=255).collect();
        let words = [
            &every_byte[..],
            b"",
            b"'",
            b"$(false) `false` *\n",
            b"a'\\''b",
        ];
        let script = [b"printf '%s\\0'", &quote(&words.map(OsStr::from_bytes))[..]].concat();
        let output = Command::new("sh")
            .arg("-c")
            .arg(OsStr::from_bytes(&script))
            .output();
        assert_eq!(
            output.unwrap().stdout,
            [&words.join(&0)[..], b"\0"].concat()
        );
    }
}

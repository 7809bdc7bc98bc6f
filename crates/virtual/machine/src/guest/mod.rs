//! Runs a program in a Linux guest of stock QEMU. The guest has no disk and no network card: it sees
//! one of the host's folders as its system, read-only, and others at their own paths.

mod job;
mod qemu;

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

pub use job::{Ending, Job, Outcome, Streams};

use crate::{Flavour, Kernel, Root};

const INIT: &str = include_str!("init.sh");
const MODULES: [&str; 5] = [
    "virtio_pci",
    "virtio_console",
    "9pnet_virtio",
    "9p",
    "overlay",
];
/// The guest's own, which no folder of the host's may cover.
const MOUNT_POINTS: [&str; 5] = ["/", "/dev", "/proc", "/run", "/sys"];
const POLL: Duration = Duration::from_millis(50);

pub struct Machine {
    pub root: Root,
    pub kernel: Kernel,
    /// What the guest sees as `/`.
    pub system: PathBuf,
    /// What it sees at their own paths, and may write to.
    pub folders: Vec<PathBuf>,
    /// Files of kernel modules, to load in this order.
    pub modules: Vec<PathBuf>,
    /// The socket of a vfio-user device.
    pub device: Option<PathBuf>,
    /// Commands for busybox before and after the program, which must succeed.
    pub before: &'static str,
    pub after: &'static str,
    pub memory_mib: u32,
    pub cores: u32,
    pub seconds: u32,
    pub kernel_options: String,
    pub qemu_options: Vec<String>,
}

impl Machine {
    /// A guest whose system is the one that its kernel came with, and which sees the root's folders.
    pub fn new(root: Root, flavour: Flavour) -> Result<Self> {
        let kernel = Kernel::find(&root, flavour)?;
        Ok(Self {
            system: kernel.unpacked.as_ref().unwrap_or(&root.path).clone(),
            folders: root.folders.clone(),
            root,
            kernel,
            modules: Vec::new(),
            device: None,
            before: "true",
            after: "true",
            memory_mib: 2048,
            cores: 2,
            seconds: 600,
            kernel_options: String::new(),
            qemu_options: Vec::new(),
        })
    }

    /// Runs a shell script, and gives what it wrote. It is an error if the script fails.
    pub fn run(&self, script: &str) -> Result<String> {
        let variables = [("PATH", "/usr/sbin:/usr/bin"), ("HOME", "/tmp")];
        let job = Job {
            program: vec![
                "sh".into(),
                "-ec".into(),
                format!("exec 2>&1\n{script}").into(),
            ],
            variables: variables
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
            working_folder: "/".into(),
        };
        let mut output = Vec::new();
        let streams = Streams {
            input: Box::new(io::empty()),
            output: &mut output,
            errors: &mut io::stderr(),
        };
        let outcome = self.execute(&job, streams, &|| true);
        let output = String::from_utf8_lossy(&output).into_owned();
        let ending = outcome.with_context(|| output.clone())?.ending;
        ensure!(
            ending == Ending::Status(0),
            "the guest's script ended with {ending:?}:\n{output}"
        );
        Ok(output)
    }

    /// Runs a job while `goes_on` says so. It is an error if the guest fails, but not if the program does.
    pub fn execute(
        &self,
        job: &Job,
        streams: Streams,
        goes_on: &dyn Fn() -> bool,
    ) -> Result<Outcome> {
        // It holds the environment.
        let private = tempfile::Builder::new()
            .prefix("russet-guest-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot make a temporary folder")?;
        let file = |name| private.path().join(name);
        let folders = self.shared_folders()?;
        self.prepare(job, &folders, private.path())?;

        let (listener, mut input) = (UnixListener::bind(file("input"))?, streams.input);
        std::thread::spawn(move || {
            let (mut socket, _) = listener.accept()?;
            _ = io::copy(&mut input, &mut socket);
            // Were it closed, QEMU would drop what the guest has not read yet.
            socket.shutdown(Shutdown::Write)?;
            io::copy(&mut socket, &mut io::sink())
        });
        let follow = |name| File::create(file(name)).and_then(|_| File::open(file(name)));
        let mut relays: [(File, &mut dyn Write); 2] = [
            (follow("output")?, streams.output),
            (follow("errors")?, streams.errors),
        ];
        let console = File::create(file("console"))?;
        let folders: Vec<_> = folders.iter().map(PathBuf::as_path).collect();
        let mut qemu = qemu::command(self, private.path(), &folders)
            .stdin(Stdio::null())
            .stdout(console.try_clone()?)
            .stderr(console)
            .spawn()
            .context("cannot start QEMU")?;
        let cut_short = self.supervise(&mut qemu, &mut relays, goes_on);
        _ = qemu.kill();
        qemu.wait()?;

        let read =
            |name| String::from_utf8_lossy(&fs::read(file(name)).unwrap_or_default()).into_owned();
        let ending = match (cut_short?, read("status").trim().parse()) {
            (Some(ending), _) => ending,
            (None, Ok(status)) if file("done").exists() => Ending::Status(status),
            (None, Ok(_)) => bail!(
                "the guest failed after the program. Its console:\n{}",
                read("console")
            ),
            (None, Err(_)) => bail!("the guest failed. Its console:\n{}", read("console")),
        };
        let has_log = file("kernel-log").exists();
        Ok(Outcome {
            ending,
            kernel_log: read(if has_log { "kernel-log" } else { "console" }),
        })
    }

    /// Each comes before those inside it.
    fn shared_folders(&self) -> Result<Vec<PathBuf>> {
        let resolve = |folder: &PathBuf| {
            let path = folder.canonicalize().ok().filter(|path| path.is_dir());
            path.with_context(|| format!("{} is not a folder", folder.display()))
        };
        let mut folders = self
            .folders
            .iter()
            .map(resolve)
            .collect::<Result<Vec<_>>>()?;
        folders.retain(|folder| !MOUNT_POINTS.map(Path::new).contains(&folder.as_path()));
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(folders)
    }

    /// Writes the scripts, the kernel and the initramfs.
    fn prepare(&self, job: &Job, folders: &[PathBuf], private: &Path) -> Result<()> {
        let mut before = Vec::new();
        for (index, folder) in folders.iter().enumerate() {
            let rest = format!(" -o bind /shares/{index} &&\n");
            before.extend([b"place", &job::quote(&[folder])[..], rest.as_bytes()].concat());
        }
        before.extend(self.before.as_bytes());
        for (name, script) in [
            ("before", &before[..]),
            ("program", &job.script()),
            ("after", self.after.as_bytes()),
        ] {
            fs::write(private.join(name), script)?;
        }
        let modules = [&MODULES.map(PathBuf::from)[..], &self.modules].concat();
        self.kernel.pack(&self.root, INIT, &modules, private)
    }

    /// Passes on the program's output until QEMU ends, or says why it is to be ended.
    fn supervise(
        &self,
        qemu: &mut Child,
        relays: &mut [(File, &mut dyn Write)],
        goes_on: &dyn Fn() -> bool,
    ) -> Result<Option<Ending>> {
        let deadline = Instant::now() + Duration::from_secs(self.seconds.into());
        loop {
            let has_ended = qemu.try_wait()?.is_some();
            for (from, to) in &mut *relays {
                match io::copy(from, to).and_then(|_| to.flush()) {
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                        return Ok(Some(Ending::Stopped));
                    }
                    copied => copied.context("cannot write the program's output")?,
                }
            }
            if !goes_on() {
                return Ok(Some(Ending::Stopped));
            } else if has_ended {
                return Ok(None);
            } else if Instant::now() > deadline {
                return Ok(Some(Ending::TimedOut));
            }
            std::thread::sleep(POLL);
        }
    }
}

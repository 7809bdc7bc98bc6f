//! Reads the guest kernel's log, as `dmesg -r` writes it.

/// How the kernel starts its reports of bugs.
const ALARMS: [&str; 6] = [
    "BUG:",
    "WARNING:",
    "Oops",
    "Call Trace:",
    "Call trace:",
    "Kernel panic",
];
/// Lower levels are worse.
const WARNING_LEVEL: u8 = 4;

pub struct KernelLog<'a>(pub &'a str);

impl<'a> KernelLog<'a> {
    /// The log from the kernel's first report of a bug on.
    pub fn bug(&self) -> Option<&'a str> {
        let first = ALARMS.iter().filter_map(|alarm| self.0.find(alarm)).min()?;
        Some(&self.0[self.0[..first].rfind('\n').map_or(0, |end| end + 1)..])
    }

    /// The warnings and errors of our modules. That they taint the kernel is no news.
    pub fn complaints(&self) -> impl Iterator<Item = &'a str> {
        self.0.lines().filter_map(|line| {
            let (level, rest) = line.strip_prefix('<')?.split_once('>')?;
            let text = rest.split_once("] ")?.1;
            let is_ours = text.starts_with("russet") || text.contains("russet_dma:");
            (level.parse::<u8>().ok()? <= WARNING_LEVEL && is_ours && !text.contains("taint"))
                .then_some(text)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "<4>[    1.0] acpi: something odd\n\
        <4>[    2.0] russet_gpu: loading out-of-tree module taints kernel.\n\
        <6>[    2.1] russet_gpu 0000:00:04.0: ready\n";

    #[test]
    fn only_bugs_and_our_own_complaints_count() {
        assert_eq!(KernelLog(CLEAN).bug(), None);
        assert_eq!(KernelLog(CLEAN).complaints().count(), 0);

        let bug = "<4>[    3.0] WARNING: CPU: 0\n<3>[    3.1] russet_gpu: crashed\n";
        let log = format!("{CLEAN}{bug}");
        assert_eq!(KernelLog(&log).bug(), Some(bug));
        assert!(KernelLog(&log).complaints().eq(["russet_gpu: crashed"]));
    }
}

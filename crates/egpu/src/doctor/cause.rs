//! Every cause that the doctor names, with what it means and what to do.

macro_rules! causes {
    ($($variant:ident $name:literal $summary:literal $remedy:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Cause { $(#[doc = $summary] $variant,)* }

        impl Cause {
            /// The stable name that JSON reports use.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            pub fn remedy(self) -> &'static str {
                match self { $(Self::$variant => $remedy,)* }
            }
        }
    };
}

causes! {
    NoGpu "no-gpu"
    "No external GPU shows on the PCI bus."
    "Check the enclosure's power, the card's power leads and seating, and the cable. Plug it straight into the computer, and allow the accessory if the system asks."

    DriverNotBound "driver-not-bound"
    "The driver is not bound to the card."
    "On macOS, allow the driver extension in System Settings, check `systemextensionsctl list`, and replug the enclosure. On Linux, see which driver holds the card with `lspci -k`, and bind the right one."

    GpuUnsupported "gpu-unsupported"
    "The card is there, but the software does not accept its device id."
    "Use a version of the driver or of tinygrad that lists this card."

    FirmwareTooOld "firmware-too-old"
    "The GSP firmware is likely too old for this card."
    "Use a firmware release whose README lists the card's device id (tinygrad pins 570.144). No report confirms this cure yet."

    FirmwareMissing "firmware-missing"
    "The driver cannot load the GPU's firmware file."
    "Install the firmware package of the driver's own version, and rebuild the initramfs."

    LinkLost "link-lost"
    "The PCIe link to the card is lost, often at a change of link speed behind a Thunderbolt 5 bridge."
    "Power-cycle the enclosure and check its power and cable. For NVIDIA, set the registry keys RMPcieLinkSpeed=0x800002AA and PCIEPowerControl=0x3 (NVreg_RegistryDwords on Linux; measured on Ada, unproven for passthrough guests), or use an ASM2464 dock."

    StuckAfterReset "stuck-after-reset"
    "The card did not come out of a reset in a usable state."
    "Power-cycle the enclosure, or put the Mac to sleep and wake it. Do not retry in a loop."

    StrayDma "stray-dma"
    "The card reached for memory that the IOMMU does not map, as running firmware does after its program exits."
    "Power-cycle the enclosure before another try. Turn bus mastering off before memory is unmapped."

    DmaAlignment "dma-alignment"
    "NVIDIA's driver expects bus addresses aligned to 2 MiB, which DART does not give: the alignment workaround is missing."
    "In the guest, load russet_dma with nvidia_small_pages=1."

    DmaExhausted "dma-exhausted"
    "More DMA memory was asked for than the IOMMU can map (on a Mac, about 1.5 GB and 64k mappings)."
    "Pin less host memory, or lower --dma-bytes so that the server refuses first. Replug the card to undo fragmentation."

    GuestModuleMissing "guest-module-missing"
    "The guest asked for DMA without the russet_dma module."
    "Load russet_dma in the guest before the device's driver, or use window mode."

    BarUnassigned "bar-unassigned"
    "The system found no address space for one of the card's BARs."
    "Boot with the enclosure attached, enable Above 4G Decoding, turn Resizable BAR off, or add pci=realloc to the kernel's options."

    PowerCable "power-cable"
    "The card reports that its power leads are not connected."
    "Connect every power lead of the card, and check the rating of the enclosure's supply."

    BooterFailed "booter-failed"
    "The booter, a stage before the GSP firmware starts, failed. The meaning of its mailbox code is unknown."
    "Power-cycle the enclosure and try once more. Report the code with the card's device id."

    BootStalled "boot-stalled"
    "One of the card's boot processors failed or did not answer before the main firmware started. The cause is unknown."
    "Power-cycle the enclosure. If it repeats, try another cable or dock."

    GspInitFailed "gsp-init-failed"
    "The GSP firmware did not finish starting. The cause is unknown."
    "Power-cycle the enclosure, and try another firmware release. Give the doctor the log from its first line."

    GspCallFailed "gsp-call-failed"
    "The GSP firmware answered a call with an error, so the link and DMA work. The cause is unknown."
    "Check that driver and firmware are of one release, and report the call and the status."

    GspTimeout "gsp-timeout"
    "The GSP firmware stopped answering."
    "Reset or power-cycle the card. If it repeats, try another driver release, and suspect the link."

    GspCrashed "gsp-crashed"
    "The GSP firmware crashed."
    "Reset or power-cycle the card, and try another driver release."

    GpuError "gpu-error"
    "The driver reports an error on the GPU."
    "Look any Xid up in NVIDIA's catalogue. The fault may be a program's rather than the card's."

    InitFailed "init-failed"
    "The driver could not initialise the card. The input does not show why."
    "Give the doctor the log from its first line, with `lspci -nnk` or `system_profiler SPPCIDataType`."

    VersionMismatch "version-mismatch"
    "Parts of NVIDIA's driver are of different releases."
    "Install one release of the kernel module, the firmware and the libraries, then reboot."

    HostPanic "host-panic"
    "The host stopped on a PCIe or processor bus error. The cause is unknown."
    "Power-cycle the enclosure before another try. Reports from Intel Macs show this at every start of an NVIDIA card."
}

#!/bin/busybox sh
# shellcheck shell=sh disable=SC2154
# The guest's only program: does the steps that the kernel's option `steps` names.
/bin/busybox --install -s /bin
mkdir -p /dev /proc /sys
mount -t devtmpfs devtmpfs /dev
mount -t proc proc /proc
mount -t sysfs sysfs /sys
disk=/dev/nvme0n1

# Through the kernel's log, which unlike the terminal is flushed before the power goes.
say() { echo "<1>guest: $*" > /dev/kmsg; }

module() { insmod /modules/russet_dma.ko nvidia_small_pages=1; }

forgive() { dmesg -c > /dev/null && echo 120 > /sys/module/nvme_core/parameters/admin_timeout; }

driver() {
    while read -r name; do
        # A driver whose DMA is refused otherwise waits a minute for its first answer.
        case $name in *russet*) ;; *nvme?core*) insmod "$name" "admin_timeout=$patience" ;; *) insmod "$name" ;; esac
    done < /order
}

# Waits until the driver has found the disk or let go of the device.
probe() {
    until [ -b $disk ] || dmesg | grep -q 'nvme.*probe.* failed\|nvme.*Identify Controller failed'; do sleep 0.2; done
    [ -b $disk ] || say "no disk"
}

rebind() {
    for device in /sys/bus/pci/drivers/nvme/0*; do :; done
    echo "${device##*/}" > /sys/bus/pci/drivers/nvme/unbind
    echo 1 > "/sys/bus/pci/devices/${device##*/}/reset"
    echo "${device##*/}" > /sys/bus/pci/drivers/nvme/bind
}

# Direct I/O takes the pages of a process, and buffered I/O those of the page cache.
verify() {
    [ -b $disk ] && dd if=/dev/urandom of=/data bs=1M count=12 status=none &&
        dd if=/data of=$disk bs=1M oflag=direct status=none && cmp -n $((12 << 20)) /data $disk &&
        dd if=/data of=$disk bs=1M seek=100 conv=fsync status=none &&
        dd if=$disk bs=384k skip=$((100 << 20)) count=32 iflag=direct,skip_bytes status=none | cmp /data - &&
        say "verified"
}

busy() {
    dd if=$disk of=/dev/null bs=1M count=1 iflag=direct status=none && say "busy"
    while :; do dd if=$disk of=/dev/null bs=1M iflag=direct status=none; done
}

for step in $(echo "$steps" | tr , ' '); do $step; done
dmesg | grep -E 'BUG:|WARNING:|Oops' | while read -r line; do say "BUG: $line"; done
poweroff -f

#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process: mounts the host's folders, runs the job, and powers off.
/bin/busybox --install -s /bin
for module in /modules/*; do insmod "$module"; done
share() { mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$1" "$2" "$3"; }
share ro,cache=loose root /root
mount -t proc proc /root/proc
mount -t sysfs sysfs /root/sys
mount -t devtmpfs devtmpfs /root/dev
mkdir /root/dev/shm
for folder in tmp run dev/shm; do mount -t tmpfs tmpfs "/root/$folder"; done
mkdir /root/run/job
share rw folder0 /root/run/job
index=1
while read -r folder; do
    mkdir -p "/root$folder"
    share cache=mmap "folder$index" "/root$folder"
    index=$((index + 1))
done < /root/run/job/folders
PATH=/usr/sbin:/usr/bin HOME=/tmp /bin/chroot /root /bin/sh -e /run/job/script > /root/run/job/output 2>&1
echo $? > /root/run/job/status
poweroff -f

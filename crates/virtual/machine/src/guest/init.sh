#!/bin/busybox sh
# shellcheck shell=sh disable=SC1091
# The guest's first process: mounts the host's folders, runs the job's three scripts, and powers off.
/bin/busybox --install -s /bin
mkdir -p /dev /proc /sys /job /shares /system /changes /root
mount -t devtmpfs devtmpfs /dev
mount -t proc proc /proc
mount -t sysfs sysfs /sys
read -r options < /proc/cmdline
while read -r module; do
    set -- "$module"
    name=${module##*/}
    for option in $options; do
        case $option in "${name%ko}"*) set -- "$@" "${option#*.}" ;; esac
    done
    insmod "$@"
done < /order
share() { mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$1" "$2" "/$2"; }
share cache=mmap shares
share ro,cache=loose system
share cache=none job

# The overlay only takes the mount points that the system lacks.
mount -t tmpfs tmpfs /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/system,upperdir=/changes/upper,workdir=/changes/work overlay /root
place() { mkdir -p "/root$1" && folder=/root$1 && shift && mount "$@" "$folder"; }
place /proc -t proc proc
place /sys -t sysfs sysfs
place /sys/kernel/debug -t debugfs debugfs
place /dev -t devtmpfs devtmpfs
place /dev/pts -t devpts devpts
for folder in /tmp /run /dev/shm; do place $folder -t tmpfs tmpfs; done
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
ip link set lo up

if . /job/before; then
    mount -o remount,ro /root
    mkfifo /input /output /errors
    cat /dev/vport*p1 > /input &
    cat /output >> /job/output &
    output=$!
    cat /errors >> /job/errors &
    errors=$!
    # When the first process of a namespace ends, so does all that the program left running.
    # The subshell has no children, whose end would interrupt its wait for a pipe.
    (exec unshare -p -f sh /job/program < /input > /output 2> /errors)
    echo $? > /job/status
    wait $output $errors
    . /job/after && : > /job/done
fi
dmesg -r > /job/kernel-log
sync
poweroff -f

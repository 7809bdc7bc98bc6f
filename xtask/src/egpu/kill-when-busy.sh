#!/bin/sh
# Runs QEMU, and kills it when the guest is in the middle of its transfers.
"$@" -pidfile /tmp/qemu.pid | while read -r line; do
    echo "$line"
    case $line in *"guest: busy"*) kill -KILL "$(cat /tmp/qemu.pid)" ;; esac
done

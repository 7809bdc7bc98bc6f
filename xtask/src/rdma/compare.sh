# shellcheck shell=sh
# Prints lines of "CONTENDER OPERATION BYTES MICROSECONDS", with the contenders taking turns.
# The caller sets TOOLS, GLOO, LINK, SIZES, MILLISECONDS and ROUNDS.
set -e

ours() {
    "$TOOLS" bench --link "$LINK" --operations "$1" --sizes "$2" --milliseconds "$MILLISECONDS" --json >/tmp/ours
    awk -v operation="$1" -F '[:,] *' '/"bytes"/ { bytes = $2 } /"microseconds"/ { print "ours", operation, bytes, $2 }' /tmp/ours
}

gloo() {
    store=$(mktemp -d)
    # shellcheck disable=SC2086 # Each size is an argument.
    "$GLOO" "$LINK" 1 "$store" "$MILLISECONDS" $SIZES 2>/dev/null &
    # shellcheck disable=SC2086 # Each size is an argument.
    "$GLOO" "$LINK" 0 "$store" "$MILLISECONDS" $SIZES 2>/tmp/log | sed 's/^\([0-9]*\)/theirs all-reduce \1/'
    wait
}

perftest() {
    set -- ib_send_bw --ib-dev rxe0 --gid-index 1 --CPU-freq --size 65536 --iters 512 --noPeak --output bandwidth
    "$@" >/dev/null &
    until ss -ltn | grep -q :18515; do sleep 0.2; done
    "$@" 127.0.0.1 | awk 'END { print "theirs bandwidth 65536", 65536 / 1.048576 / $1 }'
    wait
}

for _ in $(seq "$ROUNDS"); do
    ours all-reduce "$(echo "$SIZES" | tr ' ' ,)"
    gloo
    if [ "$LINK" = verbs ]; then
        ours bandwidth 65536
        perftest
    fi
done

#!/usr/bin/env bash
# Encrypts and decrypts a file in virtines, checks both against the default provider, and compares
# the speed. Needs a finished build, and KVM.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

SIZE=$((4 * 1024 * 1024))
# `openssl enc` holds back a little of its input and output until the input ends.
HELD_BACK=16384
ISOLATED=(env OPENSSL_CONF="$ROOT/conf/openssl-virtine.cnf" OPENSSL_MODULES="$BUILD/provider"
    /usr/bin/openssl)
NATIVE=(env OPENSSL_CONF=/dev/null /usr/bin/openssl)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"${NATIVE[@]}" rand -out plain "$SIZE"
CIPHER=(-aes-128-cbc -K "$("${NATIVE[@]}" rand -hex 16)" -iv "$("${NATIVE[@]}" rand -hex 16)")

# transform -e|-d INPUT OUTPUT
# The counters end with the process, so its input stays open until they have been shown.
transform() {
    local pid input
    mkfifo pipe
    : >"$3"
    "${ISOLATED[@]}" enc "$1" "${CIPHER[@]}" -in pipe -out "$3" &
    pid=$!
    exec {input}>pipe
    cat "$2" >&"$input" || die "openssl stopped early"
    while kill -0 "$pid" && (($(stat -c %s "$3") < SIZE - HELD_BACK)); do
        sleep 0.05
    done
    "$BUILD/cli/virtinectl" status "$pid" || die "no call ran in a virtine"
    exec {input}>&-
    wait "$pid"
    rm pipe
}

# speed CIPHER BYTES OPENSSL...: prints bytes a second.
speed() {
    local figure
    figure=$("${@:3}" speed -mr -elapsed -seconds 1 -bytes "$2" -evp "$1" 2>speed.log |
        awk -F : '$1 == "+F" { print $4 }') || true
    [[ -n $figure ]] || die "openssl speed failed: $(<speed.log)"
    echo "$figure"
}

say "Encrypting $((SIZE >> 20)) MiB with AES-128-CBC, in virtines"
transform -e plain sealed
"${NATIVE[@]}" enc -e "${CIPHER[@]}" -in plain -out expected
cmp sealed expected || die "the ciphertext differs from the default provider's"
echo "The ciphertext is the same as the default provider's."

say "Decrypting it, in virtines"
transform -d sealed opened
cmp opened plain || die "decrypting did not give the file back"
echo "The file is back, byte for byte."

say "openssl speed, for one second each"
printf '%-12s %6s %13s %13s %6s\n' cipher bytes 'virtine MB/s' 'native MB/s' ratio
for cipher in aes-128-cbc aes-128-gcm; do
    for bytes in 1024 16384; do
        isolated=$(speed "$cipher" "$bytes" "${ISOLATED[@]}")
        native=$(speed "$cipher" "$bytes" "${NATIVE[@]}")
        awk -v name="$cipher" -v bytes="$bytes" -v ours="$isolated" -v native="$native" 'BEGIN {
            printf "%-12s %6d %13.1f %13.1f %6.2f\n", name, bytes, ours / 1e6, native / 1e6, ours / native
        }'
    done
done

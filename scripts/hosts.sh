#!/bin/bash
# Installs the other versions of OpenSSL that the tests load the provider into.
#
#   hosts.sh 3.5 SOURCE   builds SOURCE, the guest's OpenSSL, into $VIRTINE_DEPS/openssl-3.5
#   hosts.sh 4.0          installs conda-forge's build into $VIRTINE_DEPS/openssl-4.0
#
# Each has bin/openssl, include/ and lib/. 3.5 also has bin/evp_test, and its input in vectors/.
# A host that is up to date is left alone.

# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

# Builds only the targets that we install: the default goal compiles libcrypto twice.
install_3_5() {
    local source=$1 prefix=$2 work=$2.build
    rm -rf "$work"
    mkdir -p "$work" "$prefix"/{bin,lib,include/openssl,vectors}
    cd "$work"
    {
        CC=clang-19 perl "$source/Configure" linux-x86_64 --prefix="$prefix" --libdir=lib \
            --openssldir="$prefix/ssl" no-docs no-legacy -O2 "-Wl,-rpath,$prefix/lib" &&
            make -j"$(nproc)" build_generated &&
            make -j"$(nproc)" apps/openssl test/evp_test
    } >build.log 2>&1 || die "the build failed; see $work/build.log"
    cp -P libcrypto.so* libssl.so* "$prefix/lib"
    cp apps/openssl test/evp_test "$prefix/bin"
    cp "$source"/include/openssl/*.h include/openssl/*.h "$prefix/include/openssl"
    cp "$source"/test/recipes/30-test_evp_data/{evpciph_aes*,evpmac_common}.txt "$prefix/vectors"
    cd "$prefix"
    rm -rf "$work"
}

install_4_0() {
    command -v micromamba >/dev/null || die "OpenSSL 4.0 comes from conda-forge: install micromamba"
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge \
        'openssl=4.0'
}

prefix=$VIRTINE_DEPS/openssl-${1:-}
case "$#:${1:-}" in
2:3.5)
    [[ -f $2/VERSION.dat ]] || die "$2 is not an OpenSSL source tree"
    install=(install_3_5 "$(realpath "$2")")
    # The libraries' run path holds the prefix, so a tree that has moved is out of date.
    stamp="$prefix $(cat "$2/VERSION.dat")"
    ;;
1:4.0)
    install=(install_4_0)
    stamp=$prefix
    ;;
*) die "usage: hosts.sh 3.5 SOURCE | hosts.sh 4.0" ;;
esac

mkdir -p "$VIRTINE_DEPS"
exec 9>"$prefix.lock"
flock 9
if [[ ! -f $prefix/installed || $(<"$prefix/installed") != "$stamp" ]]; then
    say "Installing OpenSSL $1 into $prefix"
    rm -rf "$prefix"
    "${install[@]}" "$prefix"
    echo "$stamp" >"$prefix/installed"
fi

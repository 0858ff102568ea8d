# shellcheck shell=bash
# Configuring and building. Needs common.sh and apt.sh.

OPENSSL_SOURCE=$VIRTINE_DEPS/openssl-source
NEWLIB_SOURCE=$VIRTINE_DEPS/newlib-source

fetch_sources() {
    provide "$OPENSSL_SOURCE" unpack_openssl
    provide "$NEWLIB_SOURCE" unpack_newlib
}

# build [TARGET...]
build() {
    [[ $ROOT$VIRTINE_DEPS != *[[:space:]]* ]] ||
        die "newlib cannot be built under a path with a space; move the checkout from '$ROOT'"
    install_packages build
    if [[ ! -e $BUILD/build.ninja ]]; then
        fetch_sources
        CC=clang-19 CXX=clang++-19 meson setup "$BUILD" "$ROOT" --prefix=/usr --werror \
            -Dopenssl_source="$OPENSSL_SOURCE" -Dnewlib_source="$NEWLIB_SOURCE" >&2
    fi
    ninja -C "$BUILD" "$@" >&2
}

# Builds what `meson install` needs, and none of the tests and benchmarks.
build_product() {
    local targets
    build build.ninja
    targets=$(meson introspect "$BUILD" --targets | /usr/bin/python3 -c '
import json, os, sys
for target in json.load(sys.stdin):
    if target["installed"]:
        print(os.path.relpath(target["filename"][0], sys.argv[1]))' "$BUILD")
    mapfile -t targets <<<"$targets"
    build "${targets[@]}"
}

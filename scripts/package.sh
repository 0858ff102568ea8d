#!/usr/bin/env bash
# Makes Debian packages of a finished build, in build/packages/, and checks them with lintian.

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

PACKAGES=$BUILD/packages

# dpkg-buildpackage writes into debian/ and above the source tree, so it gets a stand-in for both.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/source"
cp -r "$ROOT"/{debian,docs} "$work/source"
ln -s "$BUILD" "$work/source"

version=$(dpkg-parsechangelog --file "$ROOT/debian/changelog" --show-field Version)
[[ $("$BUILD/cli/virtinectl" --version) == "virtinectl $version "* ]] ||
    die "debian/changelog has version $version, which is not meson.build's"

say "Packaging version $version"
if ! (cd "$work/source" && dpkg-buildpackage --build=binary --no-sign) >"$work/log" 2>&1; then
    cat "$work/log" >&2
    die "dpkg-buildpackage failed"
fi
rm -rf "$PACKAGES"
mkdir "$PACKAGES"
mv "$work"/*.deb "$PACKAGES"

say "Running lintian"
lintian --allow-root --fail-on error "$PACKAGES"/*.deb
ls "$PACKAGES"/*.deb

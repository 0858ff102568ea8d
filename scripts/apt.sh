# shellcheck shell=bash
# Getting Debian's packages and sources. Needs common.sh.

# The first Debian release with OpenSSL 3.5.
OPENSSL_SUITE=trixie

# install_packages PURPOSE...
# Installs whatever packages.txt lists for these purposes and the machine lacks.
install_packages() {
    command -v apt-get >/dev/null ||
        die "this is not Debian; docs/development.md shows how to build with Meson alone"
    local missing
    mapfile -t missing < <(comm -23 <(listed_packages "$@") <(installed_packages))
    ((${#missing[@]} > 0)) || return 0

    say "Installing ${missing[*]}"
    # An unreachable source of someone else's need not stop us; a missing package will.
    as_root apt-get -qq update || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
        -o Dpkg::Use-Pty=0 install --no-install-recommends --no-remove "${missing[@]}" >&2
}

listed_packages() {
    awk -v wanted=" $* " 'index(wanted, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
        "$ROOT/scripts/packages.txt" | sort -u
}

installed_packages() {
    dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
        awk '$1 == "installed" { print $2 }' | sort -u
}

# The address of the Debian archive that this machine uses.
debian_mirror() {
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' \
        'Identifier: Packages' | sed -n 1p
}

# Refreshes the machine's package lists if it has none, as in a new container.
need_package_lists() {
    [[ -n $(debian_mirror) ]] || as_root apt-get -qq update || true
    [[ -n $(debian_mirror) ]] || die "apt knows no Debian archive; check its sources and the network"
}

# private_apt TYPE SUITE COMMAND ARGUMENT...
# Runs an apt command in the current folder, on fresh lists of one suite of the machine's Debian
# archive. TYPE is deb or deb-src. It needs no root and changes nothing in the machine's apt.
private_apt() (
    local type=$1 suite=$2 command=$3 state
    shift 3
    need_package_lists
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    mkdir -p "$state/lists/partial"
    echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "$(debian_mirror) $suite main" >"$state/sources.list"
    local options=(
        -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o Acquire::Languages=none
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3
    )
    apt-get "${options[@]}" --error-on=any update >&2
    "$command" "${options[@]}" "$@"
)

# unpack_packages PACKAGE...
# Unpacks packages, without their dependencies, into the current folder. None of their scripts runs.
unpack_packages() {
    local download=(apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "$@") package
    # Old lists name versions that the archive no longer has.
    "${download[@]}" 2>/dev/null || { as_root apt-get -qq update || true; "${download[@]}"; }
    for package in ./*.deb; do
        dpkg-deb --extract "$package" .
        rm "$package"
    done
}

unpack_openssl() {
    say "Fetching the source of OpenSSL 3.5"
    private_apt deb-src "$OPENSSL_SUITE" apt-get source --download-only openssl >&2
    tar --extract --no-same-owner --strip-components=1 --file openssl_3.5.*.orig.tar.gz
    rm openssl_3.5.*
}

unpack_newlib() {
    tar --extract --no-same-owner --strip-components=1 --file /usr/src/newlib/newlib-*.tar.xz
}

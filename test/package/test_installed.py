import json
import random
import re
import subprocess
from pathlib import Path

import support

CONFIG = "/etc/ssl/openssl-virtine.cnf"

FIBONACCI = """
#include <stdio.h>
#include <virtine.h>
static int calls;
virtine int fib(int n) { calls++; return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) { int result = fib(20); printf("%d, %d calls on the host", result, calls); }
"""


def test_the_demo_runs_in_a_fresh_clone(products):
    assert len(re.findall(r"openssl +active +aes +[1-9]", products.demo)) == 2, products.demo
    assert re.search(r"aes-128-cbc +16384( +[\d.]+){3}", products.demo), products.demo


def test_building_and_packaging_leave_the_checkout_clean(products):
    assert products.litter == ""


def test_meson_install_keeps_an_edited_config(products):
    assert products.edited_config.read_text() == "# edited\n"


def test_the_runtime_package_needs_only_libc_and_libcrypto_and_runs_no_script(products):
    package = products.package("openssl-virtine")
    depends = support.run("dpkg-deb", "--field", package, "Depends", text=True).stdout
    names = {item.split()[0].removesuffix("t64") for item in depends.split(",")}
    assert names == {"libc6", "libssl3"}
    control = support.run("dpkg-deb", "--ctrl-tarfile", package).stdout
    members = set(support.run("tar", "--list", input=control).stdout.decode().split())
    assert members == {"./", "./conffiles", "./control", "./md5sums"}


def test_installing_changes_no_existing_file_and_enables_nothing(installed):
    written = {file for file in installed.changed_files() if not file.is_relative_to("/var")}
    assert Path(CONFIG) in written
    assert {file for file in written if file.exists() and "virtine" not in str(file)} == set()
    assert {file for file in written if file.is_relative_to("/etc")} == {Path(CONFIG)}
    assert "virtine" not in installed.run("openssl", "list", "-providers").stdout


def test_manuals_notices_and_drop_ins_are_installed(installed):
    names = {file.name.removesuffix(".gz") for file in installed.changed_files()}
    assert {"virtinectl.1", "openssl-virtine.cnf.5", "NOTICE", "COPYING.NEWLIB"} <= names
    for service in ("nginx", "openvpn"):
        text = installed.path(f"/usr/share/openssl-virtine/systemd/{service}.conf").read_text()
        settings = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
        doctor = installed.run(settings["Environment"], *settings["ExecStartPre"].split())
        assert doctor.stdout.endswith("AES is isolated.\n")


def test_the_provider_lists_its_version_and_its_guests(installed):
    version = installed.run("virtinectl", "--version").stdout.split()[1]
    listing = installed.run(f"OPENSSL_CONF={CONFIG}", "openssl", "list", "-providers", "-verbose")
    pattern = rf"version: {re.escape(version)}\n.*\n +build info: .*OpenSSL 3\.5\."
    assert re.search(pattern, listing.stdout), listing.stdout


def test_it_can_be_enabled_for_the_whole_system(installed):
    installed.run("tee", "-a", "/etc/ssl/openssl.cnf", input=f".include {CONFIG}\n")
    assert installed.run("virtinectl", "doctor").stdout.endswith("AES is isolated.\n")


def test_a_tls_server_serves_a_file_from_virtines(installed, tmp_path):
    content = random.Random(5).randbytes(1 << 20)
    (tmp_path / "file").write_bytes(content)
    here = ("env", f"--chdir={tmp_path}")
    request = "openssl req -x509 -newkey ed25519 -noenc -subj /CN=test -keyout key -out cert"
    installed.run(*here, *request.split())
    serve = (
        "virtinectl run -- openssl s_server -unix socket -cert cert -key key -WWW"
        " -ciphersuites TLS_AES_256_GCM_SHA384"
    )
    fetch = "openssl s_client -unix socket -quiet"

    with subprocess.Popen([*installed.prefix, *here, *serve.split()]) as server:
        try:
            support.wait_until((tmp_path / "socket").exists, "the server")
            reply = installed.run(*here, *fetch.split(), input=b"GET /file \r\n\r\n", text=False)
            status = installed.run("virtinectl", "status", "--json", server.pid)
        finally:
            server.terminate()
    assert reply.stdout.partition(b"\r\n\r\n")[2] == content
    counters = json.loads(status.stdout)["processes"][0]["pools"]["aes"]
    assert counters["bytes"] >= len(content)
    assert counters["faults"] == 0


def test_virtine_cc_builds_a_program(system, install, tmp_path):
    install(system, compiler=True)
    (tmp_path / "fib.c").write_text(FIBONACCI)
    system.run("virtine-cc", "-O2", tmp_path / "fib.c", "-o", tmp_path / "fib")
    assert system.run(tmp_path / "fib").stdout == "6765, 0 calls on the host"

"""The `openssl` command with the provider, and how it fails when the provider cannot work."""

import random
import re

import host
import pytest

import support

DATA = random.Random(1).randbytes(50_003 if support.EMULATED else 1_000_003)
KEY_AND_IV = ("-K", "01" * 16, "-iv", "02" * 16)
SPEED = ("-elapsed", "-seconds", "1", "-bytes", "16384", "-evp")
LOAD = ("-provider-path", support.MODULE.parent, "-provider", "virtine")


def assert_speed_table(result, cipher):
    rate = re.search(rf"^{cipher}\s+([\d.]+)k$", result.stdout, re.MULTILINE | re.IGNORECASE)
    assert rate, result.stdout + result.stderr
    assert float(rate[1]) > 0
    assert "error" not in result.stderr.lower()


def test_speed_prints_its_table_with_an_empty_config():
    assert_speed_table(
        host.openssl("speed", *LOAD, *SPEED, "aes-128-cbc", text=True), "aes-128-cbc"
    )


@pytest.mark.parametrize("cipher", ["aes-128-cbc", "aes-256-gcm"])
def test_speed_prints_its_table_with_the_shipped_config(config, cipher):
    result = host.openssl("speed", "-provider", "virtine", *SPEED, cipher, config=config, text=True)
    assert_speed_table(result, cipher)


@pytest.mark.parametrize("mode", ["cbc", "ctr", "cfb", "cfb8", "ofb"])
def test_enc_matches_the_default_provider(config, mode):
    command = ("enc", f"-aes-128-{mode}", *KEY_AND_IV)
    sealed = host.openssl(*command, input=DATA, config=config).stdout
    assert sealed == host.openssl(*command, input=DATA).stdout
    assert host.openssl(*command, "-d", input=sealed, config=config).stdout == DATA


def test_enc_takes_a_passphrase_and_refuses_a_cut_file(config):
    command = ("enc", "-aes-256-cbc", "-pbkdf2", "-k", "a passphrase")
    sealed = host.openssl(*command, input=DATA, config=config).stdout
    assert host.openssl(*command, "-d", input=sealed).stdout == DATA
    cut = host.openssl(*command, "-d", input=sealed[:-1], config=config, check=False)
    assert cut.returncode != 0
    assert b"wrong final block length" in cut.stderr


def test_module_exports_only_its_entry_point():
    symbols = support.run("nm", "-D", "--defined-only", "-j", support.MODULE, text=True)
    assert symbols.stdout.split() == ["OSSL_provider_init"]


# Each changes only a mount namespace made for the command.
NO_KVM = "mount -t tmpfs none /dev"
FORBIDDEN_KVM = "mount --bind /dev/kvm /dev/kvm && mount -o remount,bind,nodev /dev/kvm"

# (mounts, settings, patterns for the cause and the remedy)
OBSTACLES = {
    "missing /dev/kvm": (NO_KVM, {}, ["/dev/kvm", "kvm_intel|kvm_amd|virtuali[sz]ation"]),
    "forbidden /dev/kvm": (FORBIDDEN_KVM, {}, ["/dev/kvm", "[Pp]ermission", "group"]),
    "bad crossing": (
        "true",
        {"crossing": "fastest"},
        ["crossing", "fastest", "auto.*direct.*polled"],
    ),
    "bad poll_cpus": ("true", {"poll_cpus": "1-x"}, ["poll_cpus", "1-x", "give CPU numbers"]),
}
USES = {
    "enc": ("enc", "-aes-128-ctr", *KEY_AND_IV),
    "cmac": ("mac", "-cipher", "AES-128-CBC", "-macopt", "hexkey:" + "01" * 16, "CMAC"),
}


def run_with(obstacle, folder, *arguments):
    mounts, settings, _ = OBSTACLES[obstacle]
    config = support.write_config(folder / "config", **{"crossing": host.CROSSING, **settings})
    namespace = ("unshare", "--mount", "sh", "-c", f'{mounts} && exec "$@"', "sh")
    program = host.PREFIX / "bin" / "openssl"
    return support.run(*namespace, program, *arguments, config=config, input=b"data", check=False)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_aes_fails_naming_cause_and_remedy(tmp_path, obstacle, use):
    result = run_with(obstacle, tmp_path, *USES[use])
    assert (result.returncode, result.stdout) == (1, b""), result.stderr
    for pattern in OBSTACLES[obstacle][2]:
        assert re.search(pattern, result.stderr.decode()), result.stderr.decode()


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_no_cipher_falls_back_and_the_rest_still_works(tmp_path, obstacle):
    def offered(config_result):
        return set(re.findall(rb"(AES-\d+[-\w]+).* @ virtine", config_result.stdout))

    listing = ("list", "-cipher-algorithms")
    working = host.openssl(*listing, config=support.write_config(tmp_path / "working"))
    assert len(offered(working)) >= 50
    assert offered(run_with(obstacle, tmp_path, *listing)) == offered(working)
    assert len(run_with(obstacle, tmp_path, "rand", "16").stdout) == 16

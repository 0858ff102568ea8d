import re

import pytest

import support


def failures(result):
    """{topic: the finding and its fix}, having checked the verdict against them."""
    found = re.findall(r"^FAIL +(\S+) +(.*\n +Fix: .*)", result.stdout, re.MULTILINE)
    assert len(found) == result.stdout.count("FAIL "), f"a failure has no fix:\n{result.stdout}"
    assert result.returncode == (1 if found else 0), result.stdout + result.stderr
    assert result.stdout.endswith("AES is NOT isolated.\n" if found else "AES is isolated.\n")
    return dict(found)


def test_the_shipped_config_passes_and_both_crossings_are_timed(ctl, config):
    result = ctl("doctor", config=config)
    assert failures(result) == {}
    assert re.search(r"^ok +self-test", result.stdout, re.MULTILINE)
    assert re.search(r"^ok +direct +[\d.]+ us", result.stdout, re.MULTILINE), result.stdout
    assert re.search(r"polled +([\d.]+ us|.*no second CPU)", result.stdout), result.stdout
    assert "sshd" in result.stdout


def test_a_config_without_the_provider_fails_and_the_fix_works(ctl):
    found = failures(ctl("doctor"))
    assert list(found) == ["config"]
    assert "virtinectl run" in found["config"]
    assert failures(ctl("run", support.VIRTINECTL, "doctor")) == {}


def test_the_shipped_config_can_be_included_at_the_end_of_another(ctl, config, tmp_path):
    system = tmp_path / "openssl.cnf"
    system.write_text(f"[req]\ndefault_bits = 2048\n.include {config}\n")
    assert failures(ctl("doctor", config=system)) == {}


def test_a_misspelt_key_is_pointed_out(ctl, tmp_path):
    result = ctl("doctor", config=support.write_config(tmp_path / "c", pol_cpus="1"))
    assert re.findall(r"'(\w+)' is not a setting", result.stdout) == ["pol_cpus"]


def test_ciphers_that_miss_the_provider_are_listed(ctl, tmp_path):
    extra = "[algorithm_sect]\ndefault_properties = ?provider=default"
    found = failures(ctl("doctor", config=support.write_config(tmp_path / "c", extra=extra)))
    assert {"AES-128-CBC", "AES-256-XTS"} <= set(re.split(r"[, \n]+", found["ciphers"]))


@pytest.mark.parametrize(
    ("change", "topic", "cause"),
    [
        ({"crossing": "sideways"}, "self-test", "sideways"),
        ({"module": "/no/such.so"}, "module", "/no/such.so"),
        ({"module": "/no/such.so"}, "config", "went on without it"),
        ({"extra": "[oops"}, "config", "missing close square bracket"),
        ({"extra": "[openssl_init]\nproviders = nowhere"}, "config", "nowhere"),
        (
            {"extra": "[openssl_init]\nssl_conf=a\n[a]\nsystem_default=b\n[b]\nOptions=KTLS"},
            "bypass",
            "KTLS",
        ),
    ],
)
def test_a_fault_in_the_config_is_named(ctl, tmp_path, change, topic, cause):
    found = failures(ctl("doctor", config=support.write_config(tmp_path / "c", **change)))
    assert cause in found[topic]


@pytest.mark.parametrize(
    ("mount", "cause"),
    [
        ("mount -t tmpfs none /dev", "No such file"),
        ("mount --bind /dev/null /dev/kvm", "cannot make a virtual machine"),
        ("mount --bind -o nodev /dev/kvm /dev/kvm", "Permission denied"),
    ],
)
def test_unusable_kvm_is_named(ctl_after_mount, config, mount, cause):
    assert cause in failures(ctl_after_mount(mount, "doctor", config=config))["kvm"]


@pytest.mark.parametrize(
    ("group", "fix"),
    [("daemon", "usermod -aG daemon"), (54321, "--group-add 54321"), (65534, "keep-groups")],
)
def test_the_fix_for_a_closed_device_suits_its_group(ctl_after_mount, config, group, fix):
    steps = [
        "mount -t tmpfs none /dev",
        f"install --mode=660 --owner=1 --group={group} /proc/version /dev/kvm",
        'set -- setpriv --bounding-set=-dac_override --inh-caps=-dac_override "$@"',
    ]
    assert fix in failures(ctl_after_mount(" && ".join(steps), "doctor", config=config))["kvm"]

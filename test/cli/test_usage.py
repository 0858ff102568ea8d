import re

import pytest

import support


def test_help_names_every_command_and_each_has_its_own_help_and_manual_section(ctl):
    commands = re.findall(r"^  (\w+) ", ctl("--help", check=True).stdout, re.MULTILINE)
    assert {"doctor", "run", "status"} <= set(commands)
    manual = (support.SOURCE / "cli/virtinectl.1").read_text()
    for command in commands:
        assert ctl(command, "--help", check=True).stdout.startswith(f"usage: virtinectl {command}")
        assert f".SS {command}\n" in manual


def test_version_is_the_providers(ctl, config):
    version = ctl("--version", check=True).stdout.split()[1]
    listing = support.openssl("list", "-providers", "-verbose", config=config, text=True).stdout
    ours = listing[listing.index("  virtine\n") :]
    assert f"version: {version}\n" in ours
    assert re.search(r"build info: .*OpenSSL 3\.5\.\d+", ours), ours


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "usage"),
        (["stats"], 2, "no command 'stats'"),
        (["doctor", "extra"], 2, "no arguments"),
        (["status", "--jason"], 2, "--jason"),
        (["status", "nginx"], 2, "'nginx' is not a process number"),
        (["status", "99999999999999999999"], 2, "not a process number"),
        (["status", "2147483647"], 2, "no process 2147483647"),
        (["status", "1", "2"], 2, "one process number"),
        (["run"], 125, "needs a command"),
        (["run", "--set", "crossing", "true"], 125, "KEY=VALUE"),
        (["run", "--set", "[x]\ncrossing=1", "true"], 125, "no setting"),
        (["run", "--set", "crosing=direct", "true"], 125, "no setting 'crosing'"),
        (["run", "--", "/no/such/program"], 127, "/no/such/program"),
        (["run", "--", "/dev/null"], 126, "Permission denied"),
    ],
)
def test_misuse_names_its_cause(ctl, arguments, status, cause):
    result = ctl(*arguments)
    assert cause in result.stderr
    assert (result.returncode, result.stdout) == (status, "")

import pytest

import support


@pytest.fixture
def ctl(tmp_path):
    """Runs virtinectl, keeping its generated configs in the test's folder."""

    def run(*arguments, env=None, **options):
        env = {"XDG_STATE_HOME": tmp_path / "state", **(env or {})}
        options = {"check": False, "text": True, **options}
        return support.run(support.VIRTINECTL, *arguments, env=env, **options)

    return run


@pytest.fixture
def ctl_after_mount(tmp_path):
    """Runs virtinectl in a mount namespace of its own, after a shell command has changed it."""

    def run(mount, *arguments, **options):
        return support.run(
            *("unshare", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh"),
            *(support.VIRTINECTL, *arguments),
            env={"XDG_STATE_HOME": tmp_path / "state"},
            check=False,
            text=True,
            **options,
        )

    return run

"""Fixtures for every test folder."""

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402


@pytest.fixture(params=support.CROSSINGS)
def crossing(request):
    """Runs the test once for each crossing."""
    return request.param


@pytest.fixture
def config(tmp_path):
    """The shipped config, with the module that was just built."""
    return support.write_config(tmp_path / "virtine.cnf")


@pytest.fixture
def crossing_config(tmp_path, crossing):
    """As `config`, once for each crossing."""
    return support.write_config(tmp_path / f"virtine-{crossing}.cnf", crossing=crossing)

"""Each run of these tests has one host and one crossing; see ./on-host."""

import pytest

import support

pytest.register_assert_rewrite("evp", "tls")

import host  # noqa: E402
from evp import Library  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs in the suite `ci` alone")
    config.addinivalue_line("markers", "soak: runs in the suite `soak` alone")


@pytest.fixture(autouse=True)
def _empty_error_queue():
    host.c.ERR_clear_error()


@pytest.fixture(scope="session")
def config(tmp_path_factory):
    """The shipped config, with this run's crossing."""
    path = tmp_path_factory.mktemp("config") / "virtine.cnf"
    return support.write_config(path, crossing=host.CROSSING)


@pytest.fixture(scope="session")
def virtine(config):
    return Library("virtine", config)


@pytest.fixture(scope="session")
def native():
    return Library("default", support.NATIVE_CONFIG)


@pytest.fixture(scope="session")
def credentials(tmp_path_factory):
    """{algorithm: a PEM file of a key and its certificate}. Small keys keep handshakes quick."""
    folder = tmp_path_factory.mktemp("credentials")
    host.openssl("dsaparam", "-out", folder / "parameters", "1024")
    kinds = {
        "rsa": ["rsa:1024"],
        "ec": ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
        "dsa": [f"dsa:{folder / 'parameters'}"],
    }
    for name, key in kinds.items():
        request = ["req", "-x509", "-noenc", "-subj", "/CN=test", "-keyout", "-", "-newkey", *key]
        (folder / name).write_bytes(host.openssl(*request).stdout)
    return {name: folder / name for name in kinds}

"""Keys to protect, made once, and the versions of OpenSSL to use them with."""

import functools

import pytest

import support
from keys import KINDS, Protected, host, protect


@pytest.fixture(scope="session")
def protected(tmp_path_factory):
    """Gives the Protected key of a kind in KINDS. Tests must not change its files."""
    folder = tmp_path_factory.mktemp("keys")

    @functools.cache
    def of_kind(kind):
        key, certificate = folder / f"{kind}.key", folder / f"{kind}.crt"
        openssl = host("3.5")
        support.run(openssl, "genpkey", *KINDS[kind], "-out", key)
        names = ["-subj", f"/CN={kind}", "-addext", "subjectAltName=DNS:localhost"]
        names += ["-addext", "basicConstraints=CA:TRUE"]
        support.run(openssl, "req", "-x509", "-key", key, *names, "-out", certificate)
        return Protected(key, protect(key), certificate)

    return of_kind


@pytest.fixture(params=["system", "3.5", "4.0"], ids=["system", "host_3_5", "host_4_0"])
def version(request):
    return request.param

"""The provider's names, constants and lists of parameters against the host's default provider."""

import ctypes
import itertools

import host
import pytest
from evp import Param, get_numbers, provider_of
from host import c, c_text, c_word

import support

Visitor = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)

CONSTANTS = ("mode", "keylen", "ivlen", "blocksize", "aead", "custom-iv", "cts", "tls-multi")
LISTS = ("gettable_params", "gettable_ctx_params", "settable_ctx_params")


def names_of(cipher):
    """Its names and OID. libcrypto pools them by library context, so ask one with one provider."""
    names = set()
    visit = Visitor(lambda name, _: names.add(ctypes.string_at(name).decode().upper()))
    c.EVP_CIPHER_names_do_all(cipher, visit, None)
    return names


def catalog(provider, folder=None):
    """{first name: cipher} for the AES ciphers of `provider`, loaded alone."""
    context = c_word.OSSL_LIB_CTX_new()
    c.OSSL_PROVIDER_set_default_search_path(context, folder)
    host.check(c_word.OSSL_PROVIDER_load(context, provider))
    ciphers = {}

    def add(cipher, _):
        if provider_of(cipher) == provider and any("AES" in name for name in names_of(cipher)):
            c.EVP_CIPHER_up_ref(cipher)
            ciphers[c_text.EVP_CIPHER_get0_name(cipher).decode()] = cipher

    c.EVP_CIPHER_do_all_provided(context, Visitor(add), None)
    return ciphers


THEIRS = catalog("default")


@pytest.fixture(scope="module")
def ours(virtine):
    """`virtine` comes first so that the module is loaded with this run's settings."""
    return catalog("virtine", support.MODULE.parent)


def listed(cipher, which):
    array = ctypes.cast(getattr(c_word, f"EVP_CIPHER_{which}")(cipher), ctypes.POINTER(Param))
    return {(p.key, p.type, p.size) for p in itertools.takewhile(lambda p: p.key, array)}


def listed_since_4_0(name, which):
    """The provider's lists are those of 3.5. It takes the two settable ones all the same."""
    if host.VERSION < (4, 0):
        return set()
    if which == "settable_ctx_params":
        return {b"keylen"} if "WRAP" in name else {b"tls-version"} if "HMAC" in name else set()
    return {b"encrypt-then-mac"} if which == "gettable_params" else set()


def test_every_aes_cipher_of_the_default_provider_is_offered(ours):
    assert len(THEIRS) >= 50
    assert set(THEIRS) - set(ours) == set()
    if host.VERSION == (3, 5):
        assert set(ours) == set(THEIRS)


@pytest.mark.parametrize("name", sorted(THEIRS))
def test_cipher_is_described_as_by_the_default_provider(virtine, ours, name):
    def constants(cipher):
        return get_numbers(c.EVP_CIPHER_get_params, cipher, (*CONSTANTS, "has-randkey"))

    assert names_of(ours[name]) == names_of(THEIRS[name])
    for alias in names_of(THEIRS[name]):
        assert c.EVP_CIPHER_is_a(virtine.fetch(alias), name)
    assert constants(ours[name]) == constants(THEIRS[name])
    for function in (c.EVP_CIPHER_get_nid, c.EVP_CIPHER_get_type, c_word.EVP_CIPHER_get_flags):
        assert function(ours[name]) == function(THEIRS[name])
    for which in LISTS:
        mine, theirs = listed(ours[name], which), listed(THEIRS[name], which)
        if host.VERSION == (3, 5):
            assert mine == theirs, which
        lacking = {key for key, *_ in theirs} - {key for key, *_ in mine}
        assert lacking <= listed_since_4_0(name, which), which

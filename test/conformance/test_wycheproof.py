"""Project Wycheproof's AES vectors, from the folder that $VIRTINE_WYCHEPROOF names."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import host
import pytest
from evp import BYTES, Cipher, mac
from host import Refused

FOLDER = os.environ.get("VIRTINE_WYCHEPROOF")
FIELDS = ("key", "iv", "aad", "msg", "ct", "tag")


def start(library, mode, case, encrypt, keys=1):
    return Cipher(library, f"AES-{len(case.key) * 8 // keys}-{mode}", encrypt=encrypt)


def finish_aead(cipher, case, encrypt):
    if encrypt:
        output = cipher.update(case.msg) + cipher.final()
        return (output, cipher.get("tag", len(case.tag))) == (case.ct, case.tag)
    return cipher.set({"tag": case.tag}).update(case.ct) + cipher.final() == case.msg


def aead(mode):
    def run(library, case, encrypt):
        cipher = start(library, mode, case, encrypt).set({"ivlen": len(case.iv)})
        if mode == "CCM":
            cipher.set({"tag": (BYTES, None, len(case.tag))})
        cipher.init(case.key, case.iv)
        if mode == "CCM":
            cipher.update_into(None, None, len(case.msg if encrypt else case.ct))
        cipher.aad(case.aad)
        return finish_aead(cipher, case, encrypt)

    return run


def siv(library, case, encrypt):
    """Without a nonce, the vectors put the tag before the ciphertext."""
    cipher = start(library, "SIV", case, encrypt, keys=2).init(case.key)
    cipher.aad(case.aad)
    if hasattr(case, "iv"):
        cipher.aad(case.iv)
    else:
        case = SimpleNamespace(msg=case.msg, tag=case.ct[:16], ct=case.ct[16:])
    return finish_aead(cipher, case, encrypt)


def unauthenticated(mode, keys=1):
    def run(library, case, encrypt):
        iv = case.iv.ljust(16, b"\0") if hasattr(case, "iv") else None
        cipher = start(library, mode, case, encrypt, keys).init(case.key, iv)
        given, wanted = (case.msg, case.ct) if encrypt else (case.ct, case.msg)
        output = cipher.update(given) + cipher.final()
        return output == wanted and (given or wanted) != b""  # to EVP, no input is no call

    return run


def cmac(library, case, _):
    settings = {"cipher": f"AES-{len(case.key) * 8}-CBC"}
    return mac(library, "CMAC", case.key, case.msg, settings) == case.tag


def gmac(library, case, _):
    settings = {"cipher": f"AES-{len(case.key) * 8}-GCM", "iv": case.iv}
    return mac(library, "GMAC", case.key, case.msg, settings) == case.tag


# Each function tells whether one direction reproduces the case, or raises Refused.
SUITES = {
    "aead_aes_siv_cmac": (900, siv),
    "aes_cbc_pkcs5": (216, unauthenticated("CBC")),
    "aes_ccm": (552, aead("CCM")),
    "aes_cmac": (311, cmac),
    "aes_gcm": (316, aead("GCM")),
    "aes_gcm_siv": (202, aead("GCM-SIV")),
    "aes_gmac": (414, gmac),
    "aes_kwp": (254, unauthenticated("WRAP-PAD")),
    "aes_siv_cmac": (442, siv),
    "aes_wrap": (165, unauthenticated("WRAP")),
    "aes_xts": (123, unauthenticated("XTS", keys=2)),
}

# Valid cases that OpenSSL refuses: GCM with an IV of more than 128 bytes, and XTS with AES-192.
UNSUPPORTED = {"aes_gcm": 3, "aes_xts": 41}


def outcomes(run, library, case):
    """For each direction True, False, or the error codes of a refusal."""

    def attempt(encrypt):
        try:
            return run(library, case, encrypt)
        except Refused as refusal:
            return refusal.codes

    return [attempt(True), attempt(False)]


@pytest.mark.skipif(not FOLDER, reason="VIRTINE_WYCHEPROOF does not name the vectors' folder")
@pytest.mark.parametrize("suite", SUITES)
def test_every_case_gives_its_result_or_openssls_own_refusal(virtine, native, suite):
    count, run = SUITES[suite]
    groups = json.loads((Path(FOLDER) / f"{suite}_test.json").read_text())["testGroups"]
    tests = [test for group in groups for test in group["tests"]]
    assert len(tests) == count

    unsupported = 0
    with virtine.serving():
        for test in tests:
            case = SimpleNamespace(**{f: bytes.fromhex(test[f]) for f in FIELDS if f in test})
            ours = outcomes(run, virtine, case)
            where = f"case {test['tcId']}, {test['result']}: {test['comment']}"
            if host.VERSION == (3, 5):
                assert ours == outcomes(run, native, case), where
            if test["result"] == "invalid":
                assert True not in ours, where
            elif test["result"] == "valid":
                assert False not in ours, where
                unsupported += ours != [True, True]
    assert unsupported == UNSUPPORTED.get(suite, 0)

"""The `openssl` commands of each version, given a reference in place of a key."""

import contextlib
import itertools
import shutil
import subprocess

import pytest

import support
from apps import total_work
from keys import KINDS, host

CLASSIC = [kind for kind in KINDS if kind != "ML-DSA-65"]


def kinds_for(version):
    listing = support.run(host(version), "list", "-key-managers").stdout
    return list(KINDS) if b"ML-DSA-65" in listing else CLASSIC


@pytest.fixture
def native(version):
    return lambda *words, **options: support.run(host(version), *words, **options)


@pytest.fixture
def ours(native, config):
    return lambda *words, **options: native(*words, config=config, **options)


@pytest.fixture
def message(tmp_path):
    (tmp_path / "message").write_text("hello\n")
    return tmp_path / "message"


@pytest.fixture
def serve(version, config, tmp_path, monkeypatch):
    """Starts s_server with the provider. Gives its process, and a function that connects."""
    monkeypatch.chdir(tmp_path)
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def start(*options):
            socket = f"socket{next(numbers)}"  # s_server fails on a long path
            command = [host(version), "s_server", "-unix", socket, "-www", *options]
            server = stack.enter_context(
                subprocess.Popen(command, env=support.environment(config), stdout=subprocess.PIPE)
            )
            stack.callback(server.kill)
            while not (line := server.stdout.readline()).startswith(b"ACCEPT"):
                assert line, "s_server did not start"

            def connect(authority, *more, **options):
                trust = ["-CAfile", authority, "-verify_return_error"]
                client = [host(version), "s_client", "-unix", socket, "-ign_eof", *trust, *more]
                return support.run(*client, input="GET /\r\n", text=True, **options)

            return server, connect

        yield start


def test_req_signs_what_the_default_provider_accepts(version, native, ours, protected, tmp_path):
    request, issued = tmp_path / "request", tmp_path / "issued"
    for kind in support.sampled(kinds_for(version), 1):
        _, reference, authority = protected(kind)
        ours("req", "-new", "-key", reference, "-subj", "/CN=leaf", "-verify", "-out", request)
        checked = native("req", "-in", request, "-verify", "-noout")
        assert b"verify OK" in checked.stdout + checked.stderr
        ours("req", "-in", request, "-CA", authority, "-CAkey", reference, "-out", issued)
        native("verify", "-CAfile", authority, issued)
        ours("verify", "-CAfile", authority, issued)
        ours("req", "-x509", "-key", reference, "-subj", "/CN=root", "-out", issued)
        native("verify", "-check_ss_sig", "-CAfile", issued, issued)


def test_pkeyutl_and_dgst_sign(version, native, ours, protected, message, tmp_path):
    signature = tmp_path / "signature"
    for kind in support.sampled(kinds_for(version), 2):
        key, reference, _ = protected(kind)
        ours("pkeyutl", "-sign", "-rawin", "-inkey", reference, "-in", message, "-out", signature)
        for judge, file in (native, key), (ours, reference):
            judge(
                "pkeyutl",
                "-verify",
                "-rawin",
                "-inkey",
                file,
                "-in",
                message,
                "-sigfile",
                signature,
            )
    for kind, options in ("P-521", []), ("RSA", ["-sigopt", "rsa_padding_mode:pss"]):
        key, reference, _ = protected(kind)
        ours("dgst", "-sha512", "-sign", reference, *options, "-out", signature, message)
        native("dgst", "-sha512", "-prverify", key, *options, "-signature", signature, message)


def test_pkeyutl_decrypts_and_recovers(native, ours, protected, message):
    key, reference, _ = protected("RSA")
    oaep = ["-pkeyopt", "rsa_padding_mode:oaep", "-pkeyopt", "rsa_oaep_label:0102"]
    secret = native("pkeyutl", "-encrypt", "-inkey", key, *oaep, "-in", message).stdout
    assert (
        ours("pkeyutl", "-decrypt", "-inkey", reference, *oaep, input=secret).stdout == b"hello\n"
    )
    signed = ours("pkeyutl", "-sign", "-inkey", reference, "-in", message).stdout
    assert ours("pkeyutl", "-verifyrecover", "-inkey", reference, input=signed).stdout == b"hello\n"


def test_cms_signs_and_decrypts(native, ours, protected, message):
    _, reference, certificate = protected("RSA")
    signer = ["-signer", certificate, "-inkey", reference, "-keyopt", "rsa_padding_mode:pss"]
    signed = ours("cms", "-sign", "-in", message, *signer).stdout
    assert b"hello" in native("cms", "-verify", "-CAfile", certificate, input=signed).stdout
    secret = native("cms", "-encrypt", "-aes128", "-in", message, certificate).stdout
    assert b"hello" in ours("cms", "-decrypt", "-inkey", reference, input=secret).stdout


def test_only_the_public_half_comes_out(native, ours, protected):
    key, reference, certificate = protected("RSA")
    public = native("pkey", "-in", key, "-pubout").stdout
    assert ours("pkey", "-in", reference, "-pubout").stdout == public
    for command in (
        ["pkey", "-in"],
        ["pkey", "-noout", "-text", "-in"],
        ["rsa", "-traditional", "-in"],
        ["pkcs12", "-export", "-in", certificate, "-passout", "pass:", "-inkey"],
    ):
        result = ours(*command, reference, check=False)
        assert result.returncode != 0, command
        assert b"cannot be exported" in result.stderr, result.stderr
        assert result.stdout == b"" or "-text" in command


def test_a_failure_to_load_names_the_file(ours, protected, tmp_path):
    key = shutil.copy(protected("P-256").key, tmp_path / "gone.key")
    support.run(support.VIRTINECTL, "protect", key, tmp_path / "gone.ref")
    key.unlink()
    result = ours("pkey", "-in", tmp_path / "gone.ref", check=False, text=True)
    assert f"{key}: cannot open it: No such file" in result.stderr

    # Whoever wants only the certificate has no need of the key.
    both = tmp_path / "both"
    both.write_text((tmp_path / "gone.ref").read_text() + protected("RSA").certificate.read_text())
    assert b"RSA" in ours("x509", "-in", both, "-noout", "-subject").stdout


def test_ml_dsa_works_or_is_refused_by_name(version, ours, protected):
    result = ours("pkey", "-in", protected("ML-DSA-65").reference, "-pubout", check=False)
    known = "ML-DSA-65" in kinds_for(version)
    assert known or version == "system"
    assert (b"cannot use this ML-DSA-65 key" in result.stderr) != known
    assert (result.returncode == 0) == known


def test_the_provider_may_be_named_on_the_command_line(native, protected, message):
    key, reference, _ = protected("RSA")
    expected = native("dgst", "-sign", key, message).stdout
    for names in ("virtine", "default"), ("default", "virtine"):
        options = [word for name in names for word in ("-provider", name)]
        options = ["-provider-path", support.MODULE.parent, *options]
        assert native("dgst", *options, "-sign", reference, message).stdout == expected


def test_keys_are_generated_and_agreed_as_ever(native, ours, tmp_path):
    first, second, public = (tmp_path / name for name in ("first", "second", "public"))
    for path in first, second:
        ours("genpkey", *KINDS["P-256"], "-out", path)
    ours("pkey", "-in", second, "-pubout", "-out", public)
    derive = ["pkeyutl", "-derive", "-inkey", first, "-peerkey", public]
    assert ours(*derive).stdout == native(*derive).stdout
    ours("req", "-x509", "-newkey", "rsa:1024", "-noenc", "-keyout", first, "-subj", "/CN=new")
    native("pkey", "-in", first, "-check")


def test_s_server_serves_every_kind_of_key(version, serve, protected):
    for kind in kinds_for(version):
        _, reference, certificate = protected(kind)
        server, connect = serve("-cert", certificate, "-key", reference)
        ways = [["-tls1_3"]] + [["-tls1_2"]] * (kind != "ML-DSA-65")
        ways += [["-tls1_2", "-cipher", "AES128-GCM-SHA256"]] * (kind == "RSA")
        for way in ways:
            assert "200 ok" in connect(certificate, *way).stdout, (kind, way)
        # One call loads the key.
        assert total_work([server.pid], "keys")["calls"] == 1 + len(ways), kind


def test_one_server_has_a_protected_key_and_an_ordinary_one(serve, protected):
    rsa, ec = protected("RSA"), protected("P-256")
    server, connect = serve(
        *(
            "-cert",
            rsa.certificate,
            "-key",
            rsa.reference,
            "-dcert",
            ec.certificate,
            "-dkey",
            ec.key,
        )
    )
    connect(ec.certificate, "-sigalgs", "ecdsa_secp256r1_sha256")
    assert total_work([server.pid], "keys")["calls"] == 1
    connect(rsa.certificate, "-sigalgs", "rsa_pss_rsae_sha256")
    assert total_work([server.pid], "keys")["calls"] == 2


def test_both_ends_check_certificates(serve, protected, config):
    own, client, stranger = protected("P-384"), protected("Ed25519"), protected("RSA")
    demand = ["-Verify", "1", "-verify_return_error", "-CAfile", client.certificate]
    _, connect = serve("-cert", own.certificate, "-key", own.reference, *demand)

    def welcome(authority, identity):
        options = ["-cert", identity.certificate, "-key", identity.reference]
        result = connect(authority.certificate, *options, config=config, check=False)
        return "200 ok" in result.stdout

    assert welcome(own, client)
    assert not welcome(own, stranger)
    assert not welcome(stranger, client)


def test_a_key_that_is_not_the_certificates_is_refused(ours, protected, tmp_path):
    other = tmp_path / "other.crt"
    ours(
        "req",
        "-x509",
        "-newkey",
        "ed25519",
        "-noenc",
        "-keyout",
        tmp_path / "other.key",
        "-subj",
        "/CN=other",
        "-out",
        other,
    )
    options = ["-unix", tmp_path / "socket", "-cert", other, "-key", protected("Ed25519").reference]
    assert b"key values mismatch" in ours("s_server", *options, check=False).stderr

"""Signing a plain DSSE envelope with a PEM key. It needs the `attest` extra."""

import json
import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from securesystemslib.dsse import Envelope
from securesystemslib.signer import CryptoSigner  # type: ignore[attr-defined]

from evidence.model.errors import InvalidInput
from evidence.packet.envelope import PAYLOAD_TYPE

PASSPHRASE = "EVIDENCE_ATTEST_PASSPHRASE"
_LONGER_THAN_ANY_KEY = 64 * 1024
_MAKE_ONE = "Make one: openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out KEY.pem"
_MISTAKEN_FOR_ONE = {
    b"OPENSSH PRIVATE KEY": "is in OpenSSH's format",
    b"SIGSTORE PRIVATE KEY": "is in cosign's own format",
    b"COSIGN PRIVATE KEY": "is in cosign's own format",
    b"BEGIN PUBLIC KEY": "is a public key",
    b"BEGIN CERTIFICATE": "is a certificate",
}
_PrivateKey = ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey


class AttestationKey:
    """An ECDSA P-256 or Ed25519 private key, read from a PEM file."""

    def __init__(self, path: Path) -> None:
        self._signer = CryptoSigner(_load(path))

    @property
    def keyid(self) -> str:
        return self._signer.public_key.keyid

    def seal(self, statement: bytes) -> bytes:
        """An envelope of this Statement, on one line."""
        envelope = Envelope(statement, PAYLOAD_TYPE, {})
        envelope.sign(self._signer)
        return json.dumps(envelope.to_dict(), separators=(",", ":")).encode() + b"\n"


def _load(path: Path) -> _PrivateKey:
    try:
        with path.open("rb") as file:
            pem = file.read(_LONGER_THAN_ANY_KEY)
    except OSError as error:
        raise InvalidInput(f"Can't read the key {path}: {error.strerror}.", _MAKE_ONE) from None
    passphrase = None
    if b"BEGIN ENCRYPTED PRIVATE KEY" in pem or b"Proc-Type: 4,ENCRYPTED" in pem:
        passphrase = os.fsencode(os.environ.get(PASSPHRASE, ""))
        if not passphrase:
            raise InvalidInput(f"The key {path} is encrypted.", f"Set {PASSPHRASE} to open it.")
    try:
        key = serialization.load_pem_private_key(pem, passphrase)
    except UnsupportedAlgorithm:
        key = None
    except (ValueError, TypeError):
        if passphrase:
            raise InvalidInput(
                f"{PASSPHRASE} doesn't open the key {path}.", "Check the passphrase and the file."
            ) from None
        what = next((w for mark, w in _MISTAKEN_FOR_ONE.items() if mark in pem), "holds none")
        raise InvalidInput(
            f"--key needs a private key in PEM, and {path} {what}.", _MAKE_ONE
        ) from None
    if isinstance(key, ed25519.Ed25519PrivateKey) or (
        isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1)
    ):
        return key
    raise InvalidInput(f"The key {path} is neither ECDSA P-256 nor Ed25519.", _MAKE_ONE)

import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packet_parts import statement

from evidence.history.keys import Role, signer_of
from evidence.model.errors import Refused
from evidence.packet.envelope import Envelope, armor, pae, seal


@pytest.fixture(scope="module")
def sealed(key):
    return seal(statement({"a": "0" * 64}), key.sign)


def signer(data):
    return signer_of(Envelope.parse(data, "envelope.json"), Role.RUN)


def test_the_signed_bytes_are_dsse_encoded():
    assert pae("é".encode()) == b"DSSEv1 28 application/vnd.in-toto+json 2 \xc3\xa9"


def test_a_key_hint_and_another_layout_are_accepted(sealed, key):
    document = json.loads(sealed)
    document["signatures"][0]["keyid"] = "a hint"
    assert signer(sealed) == key.public
    assert signer(json.dumps(document, indent=2, sort_keys=True).encode()) == key.public


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_one_changed_byte_is_refused(sealed, data):
    place = data.draw(st.integers(0, len(sealed) - 1))
    byte = data.draw(st.integers(0, 255).filter(lambda byte: byte != sealed[place]))
    with pytest.raises(Refused, match=r"envelope\.json"):
        signer(sealed[:place] + bytes([byte]) + sealed[place + 1 :])


def blob_of(sealed):
    return base64.b64decode(Envelope.parse(sealed, "").signature.split(b"-----")[2])


def with_signature(sealed, armored):
    return seal(Envelope.parse(sealed, "").payload, lambda _: armored)


def test_every_byte_of_the_signature_counts(sealed):
    blob = blob_of(sealed)
    assert with_signature(sealed, armor(blob)) == sealed
    for place in range(len(blob)):
        spoiled = blob[:place] + bytes([blob[place] ^ 1]) + blob[place + 1 :]
        with pytest.raises(Refused):
            signer(with_signature(sealed, armor(spoiled)))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda blob: armor(blob) + b"more", "not an intact envelope"),
        (lambda blob: armor(blob).replace(b"\n", b"\r\n"), "not an intact envelope"),
        (lambda blob: armor(blob)[:40] + b"\n" + armor(blob)[40:], "not armored"),
        (lambda blob: armor(blob.replace(b"SSHSIG\0\0\0\1", b"SSHSIG\0\0\0\0")), "version 1"),
        (lambda blob: armor(blob.replace(b"run\0\0\0\0", b"run\0\0\0\1x")), "unexpected fields"),
        (lambda blob: armor(blob[:-1]), "cut short"),
    ],
)
def test_a_signature_has_one_spelling(sealed, spoil, cause):
    with pytest.raises(Refused, match=cause):
        signer(with_signature(sealed, spoil(blob_of(sealed))))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data + b"\n", "white space"),
        (lambda data: b" " + data, "white space"),
        (lambda data: b"\xef\xbb\xbf" + data, "BOM"),
        (lambda data: b"", "not valid JSON"),
        (lambda data: b"[" * 100_000, "not valid JSON"),
        (lambda data: b"[]", "must be a table"),
        (lambda data: b'{"payload":"",' + data[1:], "repeated"),
    ],
)
def test_other_bytes_are_refused(sealed, spoil, cause):
    with pytest.raises(Refused, match=cause):
        signer(spoil(sealed))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda e: e.update(note="x"), "unknown key `note`"),
        (lambda e: e["signatures"][0].update(cert="x"), "unknown key `cert`"),
        (lambda e: e.update(signatures=[]), "one signature, not 0"),
        (lambda e: e.update(signatures=e["signatures"] * 2), "one signature, not 2"),
        (lambda e: e.update(payloadType="text/plain"), "payloadType"),
        (lambda e: e.update(payload="YR=="), "not canonical"),
        (lambda e: e.update(payload="YQ=="), "does not hold"),
    ],
)
def test_an_edited_envelope_is_refused(sealed, edit, cause):
    document = json.loads(sealed)
    edit(document)
    with pytest.raises(Refused, match=cause):
        signer(json.dumps(document).encode())

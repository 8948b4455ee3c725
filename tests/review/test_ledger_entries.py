import attrs
import pytest

from evidence.history.keys import Role, signing_key
from evidence.history.packets import open_packet
from evidence.history.project import Project
from evidence.model.codec import dump, sha256
from evidence.packet.envelope import Envelope, Statement, predicate_type, seal
from evidence.packet.writing import PacketWriter


@pytest.mark.parametrize(
    ("words", "role", "other_key", "changes"),
    [
        ("not `evidence-review`", Role.RUN, False, {}),
        ("not signed by the key that it names", Role.REVIEW, True, {}),
        ("unknown type", Role.REVIEW, False, {"predicate_type": predicate_type("pardon")}),
        ("not its packet", Role.REVIEW, False, {"subjects": {"packet": "0" * 64}}),
    ],
)
def test_an_entry_signed_again_with_one_thing_changed(site, words, role, other_key, changes):
    site.run()
    path = site.entry(site.review().decision.entry)
    statement = Statement.parse(Envelope.parse(path.read_bytes(), "").payload, "")
    data = attrs.evolve(statement, **changes).data
    key = signing_key(role, site.key("other") if other_key else signing_key(Role.REVIEW).path)
    path.unlink()
    path.with_stem(f"decision-{sha256(data)}").write_bytes(seal(data, key.sign))
    site.refuses(words, site.promote)


def test_a_stray_file_in_the_ledger_is_named(site):
    site.advance()
    site.write({".evidence/ledger/notes.txt": ""})
    site.refuses("notes.txt is not a ledger entry", site.run)


def test_a_try_packet_is_reviewed_and_never_promoted(site):
    site.run()
    packet, _ = open_packet(None, Project(site.root))
    tried = {"run.json": dump(attrs.evolve(packet.run, command="try"))}
    with PacketWriter(site.root / "build") as writer:
        for name in packet.names:
            writer.add(name, tried.get(name) or packet.read(name))
        writer.seal(signing_key(Role.RUN).sign)
    assert site.review().view.review == "accepted"
    site.refuses("never promoted", site.promote)

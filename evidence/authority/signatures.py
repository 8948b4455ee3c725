"""Who signed an envelope. Whether that key counts is for the policy to say."""

import tempfile

from evidence.authority.keys import PublicKey, Role
from evidence.authority.openssh import INSTALL, openssh
from evidence.model.errors import CouldNotMeasure, Refused
from evidence.model.text import shown
from evidence.packet.envelope import Envelope
from evidence.packet.sshsig import claim_of


def signer_of(envelope: Envelope, role: Role) -> PublicKey:
    claim = claim_of(envelope.signature)
    if claim.namespace != role:
        raise Refused(
            f"The signature of {envelope.where} is for `{shown(claim.namespace):.60}`, "
            f"not `{role}`.",
            "A signature counts only in the role that it was made for.",
        )
    with tempfile.NamedTemporaryFile() as file:
        file.write(envelope.signature)
        file.flush()
        done = openssh(
            "ssh-keygen", "-Y", "check-novalidate", "-n", role, "-s", file.name, stdin=envelope.pae
        )
    if b"usage: ssh-keygen" in done.stderr:
        raise CouldNotMeasure("This ssh-keygen is too old to check signatures.", INSTALL)
    if done.returncode:
        raise Refused(
            f"The signature of {envelope.where} does not hold: it changed after signing.",
            "Get an intact copy.",
        )
    # A certificate, or a second encoding of a key, would let one key pass for two.
    key = PublicKey(claim.key)
    if key.fingerprint.encode() not in done.stdout.split():
        raise Refused(f"{envelope.where} was not signed with a plain SSH key.")
    return key

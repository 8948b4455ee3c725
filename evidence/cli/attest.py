"""The command `attest`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import evidence
from evidence.cli import options
from evidence.cli.output import print_json


def attest(
    key: Annotated[
        Path, typer.Option(metavar="KEY.pem", help="An ECDSA P-256 or Ed25519 private key, in PEM.")
    ],
    to: Annotated[Path, typer.Option(metavar="FILE", help="The new file to write.")],
    packet: options.Packet = None,
    subjects: Annotated[
        options.Many, options.many("--subject", "FILE", "Also a subject, such as a built package.")
    ] = None,
    predicate: Annotated[
        Literal["evidence", "test-result"],
        typer.Option(help="The status and the review, or in-toto's test result."),
    ] = "evidence",
    timestamp: options.Timestamp = None,
    signers: options.Signers = None,
    as_json: options.Json = False,
) -> None:
    """Write an attestation that cosign can verify.

    Verifies the packet and its decisions, then signs an in-toto Statement of
    where it stands, in a plain DSSE envelope. That grants nothing and is no
    decision: a failed or rejected packet is attested as such.

    An encrypted key is opened with EVIDENCE_ATTEST_PASSPHRASE.

    \b
    Examples:
      evidence attest --key key.pem --to attestation.json
      evidence attest 3f9c2a --key key.pem --to app.json --subject app.whl
      evidence attest --key key.pem --to tests.json --predicate test-result
    """
    from evidence.report import attestations
    from evidence.report.screen import Screen

    result = evidence.attest(
        packet,
        key=key,
        to=to,
        subjects=subjects or (),
        predicate=predicate,
        timestamp=timestamp,
        signers=signers,
    )
    if as_json:
        print_json(attestations.document(result))
    else:
        attestations.attested(Screen(), result)

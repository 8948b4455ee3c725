"""A timestamp authority on 127.0.0.1: `openssl ts` behind HTTP, with keys made on the spot."""

import secrets
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

_CONFIG = """[tsa]
default_tsa = own
[own]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = chain.pem
signer_digest = sha256
default_policy = 1.2.3.4
ess_cert_id_alg = sha256
digests = {digests}
"""


def _certificate(name, issuer, extension):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    above, signing = (issuer[0].subject, issuer[1]) if issuer else (subject, key)
    now, day = datetime.now(UTC), timedelta(days=1)
    serial = x509.random_serial_number()
    builder = x509.CertificateBuilder(
        above, subject, key.public_key(), serial, now - day, now + day
    )
    return builder.add_extension(extension, critical=True).sign(signing, hashes.SHA256()), key


class Authority:
    """Use it in a `with`. `answer` turns a query into the reply, or into an HTTP status."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.root, self.answer = folder, folder / "root.pem", self.reply
        issuing = x509.BasicConstraints(ca=True, path_length=None)
        stamping = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
        made = None
        for name, extension in (("root", issuing), ("middle", issuing), ("signer", stamping)):
            made = _certificate(f"{name} {secrets.token_hex(4)}", made, extension)
            (folder / f"{name}.pem").write_bytes(made[0].public_bytes(Encoding.PEM))
        # Replies hold the root too, which a verifier must not trust for being there.
        chain = (folder / "middle.pem").read_bytes() + self.root.read_bytes()
        (folder / "chain.pem").write_bytes(chain)
        key = made[1].private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (folder / "signer.key").write_bytes(key)

    def reply(self, query, digests="sha256"):
        (self.folder / "config").write_text(_CONFIG.format(digests=digests))
        (self.folder / "query").write_bytes(query)
        command = ["openssl", "ts", "-reply", "-config", "config", "-queryfile", "query"]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout

    def accepts(self, data, token):
        """Whether `openssl ts -verify` takes the file `token` as a timestamp of `data`."""
        command = ["openssl", "ts", "-verify", "-data", data, "-in", token, "-CAfile", self.root]
        return subprocess.run(command, capture_output=True).returncode == 0

    def __enter__(self):
        authority = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                answer = authority.answer(self.rfile.read(int(self.headers["Content-Length"])))
                status, body = (answer, b"") if isinstance(answer, int) else (200, answer)
                self.send_response(status)
                self.send_header("Content-Type", "application/timestamp-reply")
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

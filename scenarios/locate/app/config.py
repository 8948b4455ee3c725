"""Settings."""

import os

HOST = "localhost"
PORT = int(os.environ.get("PORT", "8000"))
DATABASE_PATH = os.environ.get("DATABASE_PATH", "members.db")
MAX_LOGIN_ATTEMPTS = 5
MIN_PASSWORD_LENGTH = 10
HASH_ROUNDS = 600_000

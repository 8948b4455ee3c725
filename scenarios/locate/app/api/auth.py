"""Accounts and sessions."""

import hashlib
import secrets

import config
from core import database, validators

SESSIONS = {}


class BadCredentials(Exception):
    pass


class AccountLocked(Exception):
    pass


def hash_password(password, salt):
    return hashlib.pbkdf2_hmac("sha256", password.encode(), salt, config.HASH_ROUNDS)


def register_user(name, email, password):
    validators.validate_name(name)
    validators.validate_email(email)
    validators.validate_password(password)
    if database.find_user(email=email):
        raise validators.Invalid("That address already has an account.")
    salt = secrets.token_bytes(16)
    return database.insert_user(name, email, salt, hash_password(password, salt))


def login_user(email, password):
    user = database.find_user(email=email)
    if user is None:
        raise BadCredentials
    if user["failed_attempts"] >= config.MAX_LOGIN_ATTEMPTS:
        raise AccountLocked
    if not secrets.compare_digest(user["password_hash"], hash_password(password, user["salt"])):
        database.update_user(user["id"], failed_attempts=user["failed_attempts"] + 1)
        raise BadCredentials
    token = secrets.token_urlsafe()
    SESSIONS[token] = user["id"]
    return token


def current_user(token):
    return SESSIONS.get(token)

"""Checks on what people type."""

import re

import config


class Invalid(Exception):
    pass


def validate_name(name):
    if not name.strip():
        raise Invalid("Enter your name.")


def validate_email(email):
    if not re.fullmatch(r"[^@\s]+@[^@\s]+", email):
        raise Invalid("Enter a valid e-mail address.")


def validate_password(password):
    if len(password) < config.MIN_PASSWORD_LENGTH:
        raise Invalid(f"Use at least {config.MIN_PASSWORD_LENGTH} characters.")

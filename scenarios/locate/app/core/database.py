"""Storage, in SQLite."""

import functools
import sqlite3

import config


@functools.cache
def connect():
    connection = sqlite3.connect(config.DATABASE_PATH, isolation_level=None)
    connection.row_factory = sqlite3.Row
    return connection


def create_tables():
    connect().execute(
        """CREATE TABLE IF NOT EXISTS users (
            id INTEGER PRIMARY KEY, name TEXT, email TEXT UNIQUE, salt BLOB, password_hash BLOB,
            bio TEXT DEFAULT '', failed_attempts INTEGER DEFAULT 0)"""
    )


def find_user(user_id=None, email=None):
    query = "SELECT * FROM users WHERE id = ? OR email = ?"
    return connect().execute(query, (user_id, email)).fetchone()


def insert_user(name, email, salt, password_hash):
    query = "INSERT INTO users (name, email, salt, password_hash) VALUES (?, ?, ?, ?)"
    return connect().execute(query, (name, email, salt, password_hash)).lastrowid


def update_user(user_id, **columns):
    assignments = ", ".join(f"{column} = ?" for column in columns)
    connect().execute(f"UPDATE users SET {assignments} WHERE id = ?", (*columns.values(), user_id))

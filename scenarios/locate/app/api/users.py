"""Reading and editing members."""

from core import database, validators


def get_profile(user_id):
    user = database.find_user(user_id=user_id)
    return {key: user[key] for key in ("name", "email", "bio")}


def update_profile(user_id, name, bio):
    validators.validate_name(name)
    database.update_user(user_id, name=name.strip(), bio=bio.strip())

"""The profile page."""

from html import escape

from api import auth, users
from core.validators import Invalid

TO_LOGIN = "303 See Other", [("Location", "/login")], ""


def render_profile(form, token, error=""):
    if (user_id := auth.current_user(token)) is None:
        return TO_LOGIN
    user = users.get_profile(user_id)
    html = f"""<h1>{escape(user["email"])}</h1><p role="alert">{escape(error)}</p>
    <form method="post">
      <input name="name" value="{escape(user["name"])}">
      <textarea name="bio">{escape(user["bio"])}</textarea> <button>Save</button>
    </form>"""
    return "200 OK", [], html


def handle_edit(form, token):
    if (user_id := auth.current_user(token)) is None:
        return TO_LOGIN
    try:
        users.update_profile(user_id, form.get("name", ""), form.get("bio", ""))
    except Invalid as problem:
        return render_profile(form, token, str(problem))
    return render_profile(form, token)

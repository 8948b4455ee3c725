"""The sign-up page."""

from html import escape

from api import auth
from core.validators import Invalid


def render_form(form, token, error=""):
    html = f"""<h1>Sign up</h1><p role="alert">{escape(error)}</p>
    <form method="post">
      <input name="name"> <input name="email" type="email">
      <input name="password" type="password"> <button>Create account</button>
    </form>"""
    return "200 OK", [], html


def handle_submit(form, token):
    try:
        auth.register_user(form.get("name", ""), form.get("email", ""), form.get("password", ""))
    except Invalid as problem:
        return render_form(form, token, str(problem))
    return "303 See Other", [("Location", "/login")], ""

"""The login page."""

from html import escape

from api import auth


def render_form(form, token, error=""):
    html = f"""<h1>Log in</h1><p role="alert">{escape(error)}</p>
    <form method="post">
      <input name="email" type="email"> <input name="password" type="password">
      <button>Log in</button>
    </form>"""
    return "200 OK", [], html


def handle_submit(form, token):
    try:
        token = auth.login_user(form.get("email", ""), form.get("password", ""))
    except auth.AccountLocked:
        return render_form(form, token, "This account is locked.")
    except auth.BadCredentials:
        return render_form(form, token, "Login failed.")
    cookie = f"session={token}; HttpOnly; SameSite=Strict"
    return "303 See Other", [("Location", "/profile"), ("Set-Cookie", cookie)], ""

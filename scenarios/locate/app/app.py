"""A small membership site. It is synthetic, and lacks what the suite's requests ask for."""

from http.cookies import SimpleCookie
from urllib.parse import parse_qsl
from wsgiref.simple_server import make_server

import config
from core import database
from pages import login, profile, signup

ROUTES = {
    ("GET", "/login"): login.render_form,
    ("POST", "/login"): login.handle_submit,
    ("GET", "/signup"): signup.render_form,
    ("POST", "/signup"): signup.handle_submit,
    ("GET", "/profile"): profile.render_profile,
    ("POST", "/profile"): profile.handle_edit,
}


def application(environ, start_response):
    handler = ROUTES.get((environ["REQUEST_METHOD"], environ["PATH_INFO"]))
    if handler is None:
        start_response("404 Not Found", [])
        return [b"Not found"]
    body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
    cookie = SimpleCookie(environ.get("HTTP_COOKIE", "")).get("session")
    status, headers, html = handler(dict(parse_qsl(body.decode())), cookie and cookie.value)
    start_response(status, [("Content-Type", "text/html; charset=utf-8"), *headers])
    return [html.encode()]


def main():
    database.create_tables()
    make_server(config.HOST, config.PORT, application).serve_forever()


if __name__ == "__main__":
    main()

"""Renders a template as one file that loads nothing else, and escapes the text in it."""

import base64
import functools
import hashlib
import re
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from evidence.model import text as plain
from evidence.model.text import counted
from evidence.report import wording

# Controls, odd spaces, and what Unicode lets a font draw as nothing. Tabs and line ends are apart.
HIDDEN = (
    "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u2000-\u200f\u2028-\u202f\u205f-\u206f\u2800\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    "\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_IN_A_NAME = re.compile(f"[\t\n\r{HIDDEN}]")
_IN_A_BLOCK = re.compile(f"[\r{HIDDEN}]")
_CODE = re.compile(r"`([^`\n]+)`")
_TEMPLATES = Path(__file__).with_name("templates")


def visible(value: object) -> object:
    """Clip a value and spell out its hidden characters. Every value in a template passes here."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return _IN_A_NAME.sub(plain.escape, wording.clipped(value, 1_000))


def block(text: str) -> Markup:
    """Escape text, keeping its lines and tabs. Each hidden character is spelled out in a box."""
    return Markup(_IN_A_BLOCK.sub(_boxed, str(escape(text))))


def _boxed(match: re.Match[str]) -> str:
    return f'<span class="{"cr" if match[0] == chr(13) else "ctl"}">{plain.escape(match)}</span>'


def prose(text: str, limit: int = 1_000) -> Markup:
    """Escape a message, and mark its code spans. The backticks stay: a name may hold them."""
    html = str(block(wording.clipped(text.strip(), limit)))
    return Markup(_CODE.sub(r'<code class="quoted"><i>`</i>\1<i>`</i></code>', html))


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
        auto_reload=False,
    )
    environment.filters.update(
        prose=prose, block=block, counted=counted, number="{:,}".format, when=_when
    )
    environment.globals["wording"] = wording
    return environment


def _when(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC"


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def render(template: str, **values: object) -> bytes:
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    assets = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    return _environment().get_template(template).render(values | assets).encode()

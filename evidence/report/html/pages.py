"""A template, its style and its script as one file that can load nothing else."""

import base64
import functools
import hashlib
from pathlib import Path

import jinja2
from markupsafe import Markup

from evidence.model.text import counted
from evidence.report import wording
from evidence.report.html import text

_TEMPLATES = Path(__file__).with_name("templates")


@functools.cache
def _environment() -> jinja2.Environment:
    # Compiling is most of the time, so each part of a page is a file, compiled only if it is used.
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=text.visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
        auto_reload=False,
    )
    environment.filters.update(
        prose=text.prose, block=text.block, counted=counted, number="{:,}".format, when=_when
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
        "base-uri 'none'; form-action 'none'"
    )
    assets = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    return _environment().get_template(template).render(values | assets).encode()

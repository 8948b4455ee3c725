"""Node: the `test` script, run by the project's package manager."""

import re

from evidence.model.results import Toolchain
from evidence.scaffold.survey import ASIDES, TEST_FOLDERS, Survey, table, tops

MANIFESTS = ("package.json",)
_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_TEST = re.compile(r"(?:.*[./-])?(?:test|spec)s?\.\w+")
_TOOLING = re.compile(r".*\.(?:config|conf|min)\.\w+|(?:gulp|grunt)file\.\w+", re.IGNORECASE)
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}
_FORMATTERS = {
    "prettier": ("prettier", "--write", "--ignore-unknown"),
    "@biomejs/biome": ("biome", "format", "--write"),
}


def detect(survey: Survey) -> Toolchain | None:
    if not survey.has("package.json"):
        return None
    manifest, notes = survey.manifest("package.json"), []
    names = [name for name in tops(survey.ending(*_SUFFIXES)) if not _TOOLING.fullmatch(name)]
    tests = [name for name in names if name in TEST_FOLDERS or _TEST.fullmatch(name)]
    sources = [name for name in names if name not in {*tests, *ASIDES}]
    declared = str(manifest.get("packageManager", "")).partition("@")[0]
    locked = [name for lock, name in _LOCKS.items() if survey.has(lock)]
    manager = declared if declared in _LOCKS.values() else [*locked, "npm"][0]
    script = str(table(manifest, "scripts").get("test", ""))
    needs = table(manifest, "dependencies") | table(manifest, "devDependencies")
    above = (folder / "node_modules" for folder in (survey.root, *survey.root.parents))
    if needs and not survey.has(".pnp.cjs") and not any(folder.is_dir() for folder in above):
        notes.append(f"Run `{manager} install` first: a sandbox has no network.")
    formatter = None
    for package, (tool, *arguments) in _FORMATTERS.items():
        if package in needs and sources:
            start = ("yarn", tool) if survey.has(".pnp.cjs") else (f"node_modules/.bin/{tool}",)
            formatter = (*start, *arguments, *sources)
    install: tuple[str, ...] = ("corepack enable", f"{manager} install")
    if manager == "npm":
        install = ("npm ci" if "npm" in locked else "npm install",)
    return Toolchain(
        language="node",
        scope=survey.patterns([*sources, *tests]) if sources else (),
        test=(manager, "test") if script and "no test specified" not in script else None,
        formatter=formatter,
        # Without it, some runners wait for files to change.
        env=("CI=true",),
        install=install,
        notes=tuple(notes),
    )

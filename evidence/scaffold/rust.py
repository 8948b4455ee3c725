"""Rust: a crate, or the members of a Cargo workspace."""

import shutil

from evidence.model.results import Toolchain
from evidence.scaffold.survey import Survey, tops

MANIFESTS = ("Cargo.toml",)


def detect(survey: Survey) -> Toolchain | None:
    if not survey.has("Cargo.toml"):
        return None
    whole = "workspace" in survey.manifest("Cargo.toml")
    formatter = ("cargo", "fmt", *(["--all"] if whole else []))
    built = survey.has("Cargo.lock") and survey.has("target")
    return Toolchain(
        language="rust",
        scope=survey.patterns(tops(survey.ending(".rs"))),
        test=("cargo", "test", *(["--workspace"] if whole else []), "--offline", "--no-fail-fast"),
        formatter=formatter if shutil.which("cargo-fmt") else None,
        # `cargo fmt` writes a lock file where there is none.
        caches=("target/**", "Cargo.lock"),
        install=("cargo fetch",),
        notes=() if built else ("Run `cargo fetch` if you haven't: a sandbox has no network.",),
    )

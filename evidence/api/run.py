"""`evidence run`: suites to a packet."""

from collections.abc import Iterable

from evidence.api.arguments import StrPath, at_least, many
from evidence.api.project import Project
from evidence.api.recording import Recording
from evidence.authority.baselines import current_baselines
from evidence.model.contract import Isolation
from evidence.model.errors import InvalidInput
from evidence.model.progress import Progress
from evidence.model.results import PacketView
from evidence.model.run import RunOptions
from evidence.runner.plan import choose_suites, plan_suite, require_room
from evidence.runner.suites import Suite, load_suite


def run(
    *,
    project: StrPath | None = None,
    out_dir: StrPath | None = None,
    suites: Iterable[str] = (),
    only: Iterable[str] = (),
    smoke: bool = False,
    key: StrPath | None = None,
    contract: StrPath | None = None,
    isolation: Isolation | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    repeat: int = 1,
    skip_setup: bool = False,
    pr_number: int | None = None,
    progress: Progress | None = None,
) -> PacketView:
    """Measure the project's suites and write a signed packet, whatever its status."""
    at_least(1, jobs=jobs, repeat=repeat)
    suites, only = many(suites), many(only)
    found = Project.find(project)
    applied, files = found.contract(contract), found.suite_files()
    baselines = current_baselines(found.store)
    known = {*files, *baselines, *applied.rules.required}
    if not known:
        raise InvalidInput(
            f"There is no suite in {found.root}.",
            "Run `evidence init` to write scenarios/NAME/suite.toml, or `evidence init --example`.",
        )
    plans = []
    for name in choose_suites(known, suites):
        if name in files:
            suite = load_suite(files[name], found.root)
        else:
            suite = Suite(name=name, kind=baselines[name][0].kind if name in baselines else "")
        baseline = baselines.get(name)
        plans.append(
            plan_suite(suite, only, applied.rules, baseline, smoke=smoke, skip_setup=skip_setup)
        )
        require_room(plans)
    if smoke and not (plans := [plan for plan in plans if plan.selected]):
        raise InvalidInput(
            "No selected scenario is a smoke test.", "Mark some with `smoke = true`."
        )
    if only and not (plans := [plan for plan in plans if plan.selected or plan.absent]):
        raise InvalidInput(
            f"No scenario matches {', '.join(only)}.", "Give --only an ID, SUITE/ID or a glob."
        )
    return Recording(
        command="run",
        project=found,
        contract=applied,
        out_dir=out_dir,
        key=key,
        isolation=isolation,
        pr_number=pr_number,
        progress=progress,
        jobs=jobs,
        cluster=cluster,
        options=RunOptions(repeat=repeat, skip_setup=skip_setup),
    ).make(plans)

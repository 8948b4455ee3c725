from typing import Annotated

import typer

import evidence
from evidence.cli import options
from evidence.cli.concluding import conclude


def run(
    out_dir: options.OutDir = None,
    suites: options.Suites = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Only scenarios whose ID or SUITE/ID match. Repeatable."),
    ] = None,
    smoke: Annotated[
        bool, typer.Option("--smoke", help="Only scenarios with `smoke = true`.")
    ] = False,
    skip_setup: Annotated[
        bool, typer.Option("--skip-setup", help="Don't run `setup`. The run can't be promoted.")
    ] = False,
    repeat: Annotated[
        int, typer.Option(metavar="N", help="Ask N times, to find flaky answers.")
    ] = 1,
    key: options.Key = None,
    contract: options.Contract = None,
    isolation: options.Isolation = None,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", metavar="N", help="Scenarios to run at once.")
    ] = 1,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Measure on the workers of this dask scheduler. "
            "They are sent ignored files too, such as .env.",
        ),
    ] = None,
    pr_number: options.PrNumber = None,
    as_json: options.Json = False,
) -> None:
    """Run the suites and write a signed packet.

    Exits 0 if the run passed, 1 if it failed and 3 if something could not be
    measured. In each case the packet is written.

    \b
    Examples:
      evidence run --out-dir build/
      evidence run --suite formatter --only 'no_*'
      evidence run --cluster tls://scheduler:8786
      evidence run --json | jq .counters
    """
    from evidence.report.screen import progress_bar

    with progress_bar() as progress:
        view = evidence.run(
            out_dir=out_dir,
            suites=suites or (),
            only=only or (),
            smoke=smoke,
            skip_setup=skip_setup,
            repeat=repeat,
            key=key,
            contract=contract,
            isolation=isolation,
            jobs=jobs,
            cluster=cluster,
            pr_number=pr_number,
            progress=progress,
        )
    conclude(view, as_json)

"""From plans to a sealed packet: what `run` and `try` share."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, get_args

from attrs import evolve, field, frozen

from evidence import __version__
from evidence.api import answers
from evidence.api.arguments import StrPath, at_least, one_of
from evidence.api.kept_answers import KeptAnswers
from evidence.api.packets import view_of
from evidence.api.pages import StoredPage
from evidence.api.project import ContractFile, Project
from evidence.authority.entries import now
from evidence.authority.keys import Role, secret_paths, signing_key
from evidence.authority.signers import Signers
from evidence.model.codec import dump
from evidence.model.contract import Isolation
from evidence.model.errors import InvalidInput
from evidence.model.progress import Progress
from evidence.model.records import Record
from evidence.model.results import PacketView
from evidence.model.run import NO_AUTHORITY, Run, RunOptions, Source
from evidence.model.verdicts import counters_of, results_digest, status_of
from evidence.packet.listing import Exclusions
from evidence.packet.writing import PacketWriter
from evidence.report import junit, markdown
from evidence.runner.execution import Execution, MeasureAll, locally
from evidence.runner.plan import SuitePlan
from evidence.runner.summary import describe_source, general_limitations
from evidence.workspace.lab import Lab
from evidence.workspace.site import Site


@frozen(kw_only=True)
class Recording:
    command: Literal["run", "try"]
    project: Project
    contract: ContractFile
    out_dir: StrPath | None
    key: StrPath | None
    isolation: Isolation | None
    pr_number: int | None
    progress: Progress | None
    jobs: int = 1
    cluster: str | None = None
    options: RunOptions = field(factory=RunOptions)
    base: str | None = None
    signers: Signers | None = None
    """In place of the project's."""
    not_source: tuple[Path, ...] = ()
    """Inputs that may lie in the project, and are no part of it unless git tracks them."""
    limitations: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        one_of(get_args(Isolation), isolation=self.isolation)
        at_least(1, pr_number=self.pr_number)

    def make(self, plans: Sequence[SuitePlan]) -> PacketView:
        out_dir, isolation, started = self._out_dir(), self._isolation(), now()
        key = signing_key(Role.RUN, Path(self.key) if self.key else None)
        with (
            self._lab(Site(isolation, self.project.root, secret_paths(key)), out_dir) as lab,
            PacketWriter(out_dir) as writer,
        ):
            kept = KeptAnswers(writer.add)
            page = StoredPage(kept.add)
            execution = Execution(
                lab, page.add, lambda record: writer.put(record.file, dump(record)), self.progress
            )
            source = describe_source(lab, self.pr_number, self.base)
            execution.store_inventory(lab.source(lab.project).snapshot.stored.inventory)
            with self._measuring(lab, plans, execution.limitations) as measure_all:
                records = execution.run(plans, measure_all)
            for baseline in filter(None, (plan.baseline for plan in plans)):
                execution.limitations += answers.keep_old_answers(
                    self.project, baseline, records, page.add
                )
            run = self._summary(lab, plans, records, source, started, execution.limitations)
            writer.add("run.json", dump(run))
            writer.add("contract.toml", self.contract.data)
            writer.add("report.md", markdown.render(run, records, kept.diffs(records)).encode())
            writer.add("junit.xml", junit.render(run, records))
            page.write(run, records, self.project, out_dir)
            path = writer.seal(key.sign)
        return view_of(path, run, records, self.contract.rules, key, self.project, self.signers)

    def _out_dir(self) -> Path:
        out_dir = Path(self.out_dir or self.project.out_dir).resolve()
        if out_dir in (self.project.root, *self.project.root.parents):
            raise InvalidInput(
                f"The output folder {out_dir} holds the project.",
                "Give --out-dir a folder of its own, such as build/.",
            )
        if out_dir.exists() and not out_dir.is_dir():
            raise InvalidInput(f"{out_dir} is not a folder.", "Choose a folder with --out-dir.")
        return out_dir

    def _isolation(self) -> Isolation:
        demanded = self.contract.rules.isolation
        if demanded == "sandbox" and self.isolation == "copy":
            raise InvalidInput("The contract demands a sandbox.", "Leave out --isolation copy.")
        return demanded if self.isolation in (None, "auto") else self.isolation

    @contextlib.contextmanager
    def _lab(self, site: Site, out_dir: Path) -> Iterator[Lab]:
        root, path = self.project.root, self.contract.path
        with contextlib.closing(site):
            rule_files = (root / path,) if path else ()
            exclusions = evolve(Exclusions.of(root, out_dir), files=self.not_source)
            lab = Lab(root, self.contract.rules, rule_files, exclusions, site)
            lab.options = self.options
            with lab.cleanup:
                yield lab

    def _measuring(
        self, lab: Lab, plans: Sequence[SuitePlan], limitations: list[str]
    ) -> contextlib.AbstractContextManager[MeasureAll | None]:
        if self.cluster is None:
            return locally(lab, self.jobs) if self.jobs > 1 else contextlib.nullcontext()
        from evidence.runner.cluster import on_cluster

        return on_cluster(self.cluster, lab, self.jobs, plans, limitations)

    def _summary(
        self,
        lab: Lab,
        plans: Sequence[SuitePlan],
        records: Sequence[Record],
        source: Source,
        started: str,
        limitations: Sequence[str],
    ) -> Run:
        suites = tuple(plan.summary for plan in plans)
        general = general_limitations(lab.site, suites, compared=self.command == "run")
        return Run(
            evidence_version=__version__,
            command=self.command,
            started=started,
            finished=now(),
            status=status_of(records),
            results_digest=results_digest(records),
            source=source,
            contract=self.contract.path,
            tools=tuple(lab.tools[path] for path in sorted(lab.tools)),
            isolation="copy" if lab.site.mode == "copy" else "sandbox",
            workspace=lab.site.mode,
            isolation_reason=lab.site.reason,
            suites=suites,
            counters=counters_of(records),
            authority=NO_AUTHORITY,
            limitations=tuple(dict.fromkeys([*self.limitations, *limitations, *general])),
        )

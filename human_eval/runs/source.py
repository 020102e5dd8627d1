"""What the user has given to be scored: a sample file, rows in memory, or an earlier run."""

from __future__ import annotations

from contextlib import ExitStack, closing

from ..benchmarks.task import Benchmark
from ..core.errors import IncompleteError, UsageError, note
from ..inputs.in_memory import Source, as_file
from ..samples import own_tests
from ..samples.file import SampleFile
from ..scoring.findings import about_filtered
from ..settings import Keywords, Settings, TaskSettings, switch
from . import omissions, stored
from .manifest import Provenance

_OWN_KEYWORDS = "completion_key", "model", "greedy"


class SampleSource:
    """Making one checks the settings. Raises InputError.

    Attributes:
        path: The file or the run folder.
        is_a_run: Whether it is a run folder.
        settings: The user's `keywords`, over those of the earlier run if there is one.
        provenance: What is known of where the samples came from.
    """

    def __init__(self, source: Source, keywords: Keywords) -> None:
        self._given = {name: value for name, value in keywords.items() if value is not None}
        label = keywords.get("model")
        if label is not None and not isinstance(label, str):
            raise UsageError(f"`model` is a label here, so it must be text, not {label!r}")
        self.provenance = Provenance(
            None, label, switch("greedy", self._given.get("greedy", False))
        )
        self.path = as_file(source)
        self._run = stored.open_if_a_run_folder(self.path)
        if self._run is not None:
            self.provenance = self._run.provenance(self.provenance)
            keywords = self._run.keywords(self._given)
        self.is_a_run = self._run is not None
        self.settings = Settings.of(keywords, also=_OWN_KEYWORDS)
        self._is_set_named = self.is_a_run or self.settings.tasks != TaskSettings()
        if not self._is_set_named and "completion_key" not in self._given:
            self._use_own_tests(keywords)

    def _use_own_tests(self, keywords: Keywords) -> None:
        if selection := own_tests.selection_for(self.path):
            self.settings = Settings.of({**keywords, **selection}, _OWN_KEYWORDS)
            self._is_set_named = True

    def read(self, stack: ExitStack, benchmark: Benchmark, may_be_partial: bool) -> SampleFile:
        """The checked samples, which stay open until `stack` closes."""
        run = self._run
        if run is not None:
            run.check_problems(benchmark, self._given)
        samples = SampleFile(
            self.path if run is None else run.samples,
            benchmark,
            self.settings.judging,
            self._given.get("completion_key"),
            may_be_partial,
            self._is_set_named,
        )
        stack.enter_context(closing(samples))
        samples.require_one_model()
        if self.provenance.is_greedy and samples.models.was_sampled:
            raise UsageError(f"{samples.path} says that it was sampled. Leave out `greedy`")
        self._report_omissions(samples, may_be_partial)
        if run is not None and run.is_finished:
            may_be_partial = True  # if it is on a subset, its user has chosen that already
        samples.require_every_task(may_be_partial)
        return samples

    def _report_omissions(self, samples: SampleFile, may_be_partial: bool) -> None:
        """Raises IncompleteError for an unfinished run's samples, unless `may_be_partial`."""
        if self._run is None:
            omitted = omissions.of_file(samples)
            findings = []
        else:
            omitted = omissions.of_run(self._run)
            findings = self._run.lasting_findings()
        if omitted.is_unfinished:
            if not may_be_partial:
                raise IncompleteError(
                    f"{self.path} is from an unfinished run, so samples may be missing. Finish "
                    "the run, or score what it has with `ignore_incomplete=True`"
                )
            findings.append(omissions.UNFINISHED)
        filtered = omitted.filtered_in(samples.benchmark)
        self.provenance = self.provenance._replace(filtered=filtered)
        findings += about_filtered(filtered, len(samples))
        for finding in findings:
            note(finding.message)
        samples.findings += findings

"""An analysis that simulates, from its first check to its finished folder."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from drosim.analysis.analysis import Analysis
from drosim.analysis.columns import with_units
from drosim.analysis.fingerprint import FINGERPRINT_VERSION, Fingerprint
from drosim.analysis.journal import Journal
from drosim.analysis.remarks import Remarks
from drosim.analysis.running import Options, Runner
from drosim.analysis.setups import Setups
from drosim.analysis.tasks import Measurement
from drosim.base.errors import sorted_remarks, warn
from drosim.base.folders import ANALYSIS_RECORD
from drosim.connectome.connectome import Connectome
from drosim.connectome.provenance import describe_origin
from drosim.experiment.experiment import Experiment
from drosim.experiment.stored import to_record
from drosim.results.analysis_data import (
    FORMAT,
    TRIALS,
    AnalysisData,
    Part,
    read_analysis_data,
    read_analysis_record,
    write_analysis,
)
from drosim.results.readouts import Readouts, recorded_readouts
from drosim.results.records import AnalysisRecord, Question
from drosim.results.storm_warnings import StormTally
from drosim.results.upgrading import STATISTICS


class Study:
    """One analysis from start to finish.

    Add its `setups`, `open` it, have its `runner` do the trials, and `finish`.
    """

    def __init__(self, kind: str, fly: Connectome, options: Options) -> None:
        self.fly = fly
        self.options = options
        self.parts: dict[str, Part] = {}  # further files of its folder
        self.remarks = Remarks()
        self._kind = kind
        self._folder = None if options.out is None else Path(options.out).expanduser()
        self._journal: Journal | None = None
        self.fingerprint = Fingerprint(kind, fly.content_hash, self._fingerprint_version())
        self.setups = Setups(fly, self.fingerprint, self.remarks)

    @contextlib.contextmanager
    def open(
        self,
        experiment: Experiment,
        question: Question,
        files: Sequence[str],
        readouts: Readouts | None = None,
    ) -> Iterator[Analysis | None]:
        """Yields the analysis if its folder has it already, and otherwise None.

        The first of `files` is its table. `readouts` are those that all its setups share.
        """
        # The candidates count, however they were chosen.
        self.fingerprint.add({key: value for key, value in question.items() if key != "among"})
        setups = self.setups
        self._readouts = readouts
        self._record: AnalysisRecord = {
            "format": FORMAT,
            "kind": self._kind,
            "finished": False,
            "fingerprint": str(self.fingerprint),
            "fingerprint_version": self.fingerprint.version,
            **describe_origin(self.fly, experiment.model.version),
            "question": question,
            "statistics": STATISTICS,
            "readouts": recorded_readouts(readouts, self.fly.annotations, setups.graded)
            if readouts
            else [],
            "experiment": to_record(experiment, self.fly)[0],
            "stormed": False,
            **sorted_remarks([]),  # type: ignore[typeddict-item]
            "paper_names": {},
            "table_file": files[0],
            "files": dict.fromkeys((*files, TRIALS, *self.parts)),
        }
        assert setups.latest_plan, "a setup is added first"
        with Runner(self.fly, setups.latest_plan, self.options, self.remarks) as self.runner:
            if self._folder:
                journal = Journal(self._folder, self._record, self.options.force)
                self._journal = self.runner.enter_context(journal)
                if journal.is_finished:
                    yield _told(read_analysis_data(self._folder))
                    return
                self.runner.keep_in(journal)
            self.remarks.tell_held()
            try:
                yield None
            except KeyboardInterrupt as interrupt:
                if self._folder:
                    interrupt.add_note(f"The same command goes on from what {self._folder} holds.")
                raise

    def tell_of_storms(self, measurements: Iterable[Measurement] | None = None) -> None:
        """Warns of the storms in these trials; by default, in all that have run."""
        storms = self.runner.storms if measurements is None else StormTally(measurements)
        for warning in storms.warnings(self._record["experiment"].get("expanded_profile")):
            self.remarks.tell(f"{warning} The column stormed marks the rows.")

    def finish(self, table: pa.Table, trials: pa.Table, **more: object) -> Analysis:
        """Returns the answer, and writes it to the folder. `more` goes into its record."""
        record = {
            **self._record,
            "finished": True,
            "backends": sorted(self.runner.backends),
            "simulated_trials": self.runner.simulated,
            "resumed_trials": self.runner.resumed,
            "stormed": bool(pc.any(table["stormed"].cast(pa.bool_())).as_py()),
            **sorted_remarks(self.remarks),
            "paper_names": self.fly.selecting.lexicon.paper_names,
            **more,
        }
        if self._readouts:
            table = with_units(table, self._readouts)
        parts = {self._record["table_file"]: table, TRIALS: trials, **self.parts}
        analysis = AnalysisData(cast(AnalysisRecord, record), parts)
        if self._folder and self._journal:
            write_analysis(self._folder, analysis)
            self._journal.discard()
        return Analysis(analysis)

    def _fingerprint_version(self) -> int:
        """Returns that of the folder, if this call may go on with what that holds."""
        folder = self._folder
        if not folder or self.options.force or not (folder / ANALYSIS_RECORD).is_file():
            return FINGERPRINT_VERSION
        return read_analysis_record(folder).get("fingerprint_version", FINGERPRINT_VERSION)


def _told(analysis: AnalysisData) -> Analysis:
    for warning in analysis.record["warnings"]:
        warn(warning)
    return Analysis(analysis)

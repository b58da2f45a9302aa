"""Sets recordings against the time of their experiments: frames, baselines and durations."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from drosim.analysis.kinds.score.conditions import Conditions
from drosim.analysis.kinds.score.recordings import Recordings
from drosim.analysis.kinds.score.resampling import as_dff, cropped, looks_raw, on_shared_frames
from drosim.analysis.kinds.score.subjects import Subject, Trace
from drosim.analysis.study import Study
from drosim.base.arrays import Doubles
from drosim.base.errors import InputError, Note
from drosim.base.memo import content_of
from drosim.base.units import ends_of, format_time, parse_time, stretch_of_run, to_steps
from drosim.base.words import spoken_time
from drosim.connectome.connectome import Connectome
from drosim.experiment.experiment import Experiment
from drosim.experiment.sources import Request
from drosim.inputs.current import Current
from drosim.inputs.drive import Drive
from drosim.results.frames import Frames
from drosim.results.measures.calcium import Calcium
from drosim.results.measures.measure import AboveBaseline
from drosim.results.setting import Setting
from drosim.results.timeline import Window

_DELAY_IT = (
    'Give the stimulus the start that it had in the recording, as in start = "2s", or name a '
    "stretch as the baseline."
)


@dataclass(frozen=True)
class Timing:
    """When things happen in one condition, in steps."""

    dt: float
    steps: int
    stimulus: Window | None  # from the first input that begins later, to the end of the last
    before: Window | None
    is_at_rest: bool
    background: frozenset[Hashable]  # the inputs that are on from the start

    @classmethod
    def of(cls, experiment: Experiment, fly: Connectome) -> "Timing":
        setting = Setting.of(experiment, fly)
        timeline = setting.timeline()
        later = [s for spans in timeline.spans.values() for s in spans if 0 < s[0] < s[1]]
        stimulus = (min(later)[0], max(stop for _, stop in later)) if later else None
        background = frozenset(
            (
                entry.name,
                content_of(entry.cells.indices),
                entry.steady_level,
                getattr(entry, "sensed", None),
            )
            for section in (Drive, Current)
            if any(start == 0 < stop for start, stop in timeline.spans[section])
            for entry in experiment.each(section)
            if entry.start == 0 and entry.steady_level != 0
        )
        is_at_rest = setting.rest_seconds is not None
        return cls(
            setting.parameters.dt, setting.steps, stimulus, timeline.before, is_at_rest, background
        )


class Alignment:
    """Gives the recordings' subjects their frames and baselines, and has their conditions.

    `others` are the timings of further conditions of the same experiment. The traces in the rows
    `from_onset` count their time from the stimulus, even if none of it is negative.
    """

    def __init__(
        self,
        study: Study,
        request: Request,
        recordings: Recordings,
        baseline: object = None,
        others: Sequence[Timing] = (),
        from_onset: Iterable[int] = (),
    ) -> None:
        self._study = study
        self._recordings = recordings
        self._named = None if baseline is None else ends_of(baseline, "baseline")
        self._traced = [row for row, trace in enumerate(recordings.traces) if trace]
        self._others = others
        self.from_onset = set(from_onset)
        self.timings: list[Timing] = []  # by condition, if anything needs them
        self.shifts: dict[int, float] = {}  # from the lab's time to the simulation's, by row
        needs_baseline = any(isinstance(s.measure, AboveBaseline) for s in recordings.subjects)
        if self._named and not needs_baseline:
            raise InputError("A baseline applies to the measures dff and change. Leave it out.")
        self.conditions = Conditions(study, request, recordings)
        if self._traced:
            self._cover_frames(request)
        elif needs_baseline:
            self._read_timings()
        if needs_baseline:
            self._set_baselines()
        if self._traced:
            self._settle_traces()

    def timing_of(self, subject: Subject) -> Timing:
        return self.timings[self.conditions.numbers[subject.condition]]

    def stimulus_of(self, row: int) -> tuple[float, float] | None:
        """Returns when the stimulus of a trace begins and ends, in the lab's own seconds."""
        timing = self.timing_of(self._recordings.subjects[row])
        if not timing.stimulus:
            return None
        start, stop = (round((s * timing.dt - self.shifts[row]) / 1000, 9) for s in timing.stimulus)
        return start, stop

    def _read_timings(self) -> None:
        conditions = self.conditions
        experiments = (conditions.experiment(number, {}) for number in range(len(conditions)))
        self.timings = [Timing.of(experiment, self._study.fly) for experiment in experiments]
        later = [timing for timing in (*self.timings, *self._others) if timing.stimulus]
        self._first = min(later, key=lambda timing: timing.stimulus or (0, 0), default=None)
        self._background = frozenset[Hashable]().union(*(timing.background for timing in later))

    def _as_stimulated(self, timing: Timing) -> Timing:
        """Returns the timing that gives a condition its onset and its baseline.

        A blank trial has no stimulus of its own, and is measured as the others are.
        """
        is_blank = not timing.stimulus and timing.background <= self._background
        return self._first if is_blank and self._first else timing

    def _trace(self, row: int) -> Trace:
        trace = self._recordings.traces[row]
        assert trace
        return trace

    def _cover_frames(self, request: Request) -> None:
        """Finds each trace's place in its run, and lengthens the runs if that is called for."""
        recordings = self._recordings
        frames = {row: self._trace(row).frames for row in self._traced}
        # Where times are negative, 0 is when the stimulus begins.
        around = {recordings.subjects[row].set for row, own in frames.items() if own.first < 0}
        self.from_onset |= {row for row in frames if recordings.subjects[row].set in around}
        is_open = request.keys.get("duration") is None
        if is_open:
            self._last(request, max(own.stop - min(own.first, 0) for own in frames.values()))
        self._read_timings()
        for row, own in frames.items():
            self.shifts[row] = self._shift(row, own) if row in self.from_onset else 0
        ends = {row: self._end(row) for row in frames}
        for row, end in ends.items():
            timing = self.timing_of(recordings.subjects[row])
            has_own = "duration" in dict(recordings.subjects[row].condition)
            spare = 0 if has_own else math.inf if is_open else frames[row].period
            if to_steps(max(end - spare, 0), timing.dt) > timing.steps:
                raise InputError(
                    f"{recordings.places[row]}: this trace lasts until {end:g} ms, and its run "
                    f"only {timing.steps * timing.dt:g} ms. Lengthen the duration, or leave it "
                    "out."
                )
            if frames[row].period < timing.dt:
                raise InputError(f"{recordings.places[row]}: its frames are shorter than a step.")
        timings = ((self.timing_of(recordings.subjects[row]), end) for row, end in ends.items())
        if any(to_steps(end, timing.dt) > timing.steps for timing, end in timings):
            self._last(request, max(ends.values()))
            self._read_timings()
        if self.conditions.request is not request:
            duration = spoken_time(self.conditions.request.keys["duration"])
            recordings.remarks.append(Note(f"Each run lasts {duration}, to cover the traces."))
        if around:
            recordings.remarks.append(
                Note("Some times are negative, so 0 is the stimulus's onset.")
            )

    def _last(self, request: Request, ms: float) -> None:
        lasting = replace(
            request, keys={**request.keys, "duration": format_time(math.ceil(ms - 1e-3))}
        )
        self.conditions = Conditions(self._study, lasting, self._recordings)

    def _end(self, row: int) -> float:
        """Returns the ms until which a trace is used."""
        end = self._trace(row).frames.stop + self.shifts[row]
        stop = self._recordings.subjects[row].stop
        return min(end, parse_time(stop, "stop")) if stop else end

    def _shift(self, row: int, frames: Frames) -> float:
        timing = self._as_stimulated(self.timing_of(self._recordings.subjects[row]))
        onset = timing.stimulus[0] * timing.dt if timing.stimulus else 0
        if onset + frames.first < -timing.dt / 2:
            has = f"only {onset:g} ms" if onset else "no time"
            raise InputError(
                f"{self._recordings.places[row]}: this trace begins {-frames.first:g} ms before "
                f"the stimulus, and the experiment has {has} before the stimulus.\nGive that a "
                f"start of {math.ceil(-frames.first)}ms or later, within the duration."
            )
        return round(onset, 6)

    def _set_baselines(self) -> None:
        recordings = self._recordings
        for row, subject in enumerate(recordings.subjects):
            if not isinstance(subject.measure, AboveBaseline):
                continue
            own = self.timing_of(subject)
            timing = own if subject.versus else self._as_stimulated(own)
            baseline = None if timing is own else timing.before
            if self._named:
                baseline = stretch_of_run(*self._named, own.steps, own.dt, "baseline")
            elif recordings.traces[row] and not (timing.before or own.is_at_rest):
                raise InputError(
                    f"{recordings.places[row]}: the {subject.measure.title} is relative to the "
                    "time before the stimulus, and this condition has no time before the "
                    f"stimulus, or under 100 ms.\n{_DELAY_IT}"
                )
            measure = replace(subject.measure, baseline=baseline)
            recordings.subjects[row] = subject._replace(measure=measure)

    def _settle_traces(self) -> None:
        recordings = self._recordings
        by_set: dict[str, list[int]] = {}
        by_subject: dict[tuple[Subject, float], list[int]] = {}
        for row in self._traced:
            subject = recordings.subjects[row]
            by_subject.setdefault((subject, self.shifts[row]), []).append(row)
            if isinstance(subject.measure, Calcium):
                by_set.setdefault(subject.set, []).append(row)
        for rows in by_set.values():
            self._turn_into_dff(rows)
        for (subject, shift), rows in by_subject.items():
            given = [self._cropped(row) for row in rows]
            traces = on_shared_frames(given, recordings.remarks.append)
            frames = traces[0].frames._replace(first=max(0, traces[0].frames.first + shift))
            for row, trace in zip(rows, traces, strict=True):
                recordings.traces[row] = trace
                recordings.values[row] = float(np.nanmean(trace.values))
                recordings.subjects[row] = subject._replace(frames=frames)

    def _cropped(self, row: int) -> Trace:
        subject = self._recordings.subjects[row]
        start = parse_time(subject.start, "start") if subject.start else -math.inf
        stop = parse_time(subject.stop, "stop") if subject.stop else math.inf
        trace = cropped(self._trace(row), start - self.shifts[row], stop - self.shifts[row])
        if np.isnan(trace.values).all():
            raise InputError(
                f"{self._recordings.places[row]}: this trace has no frame from start to stop."
            )
        return trace

    def _turn_into_dff(self, rows: list[int]) -> None:
        """Turns those traces of one set into ΔF/F that are fluorescence."""
        recordings = self._recordings
        before = {row: self._values_before(row) for row in rows}
        unsure = [row for row in rows if not self._trace(row).is_raw]
        is_raw = recordings.has_values and looks_raw([before[row] for row in unsure])
        if is_raw:
            recordings.remarks.append(
                f"The traces at {recordings.places[unsure[0]]} are far from 0 before the stimulus, "
                "so they are taken for fluorescence, and turned into ΔF/F. Say --measure "
                "fluorescence if that is right, and else subtract their baseline."
            )
        for row in rows:
            if is_raw or self._trace(row).is_raw:
                recordings.traces[row] = as_dff(
                    self._trace(row), before[row], recordings.places[row]
                )

    def _values_before(self, row: int) -> Doubles:
        """Returns a trace's values in the named baseline, or else before the stimulus."""
        timing = self._as_stimulated(self.timing_of(self._recordings.subjects[row]))
        start, stop = 0.0, timing.stimulus[0] * timing.dt if timing.stimulus else 0.0
        if self._named:
            start, stop = (parse_time(end, "baseline") for end in self._named)
        values = cropped(self._trace(row), start - self.shifts[row], stop - self.shifts[row]).values
        present: Doubles = values[~np.isnan(values)]
        return present

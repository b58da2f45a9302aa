"""The thread that runs the brain against the clock, and does what the pages ask of it."""

import collections
import contextlib
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from drosim.base.cancelling import cancelled_by
from drosim.base.errors import DrosimError, Note, Remark, hearing_remarks, text_of
from drosim.kernels.native import ieee_floats
from drosim.live_view.bench import Bench
from drosim.live_view.pokes import Wish
from drosim.live_view.saving import write_experiment, write_result
from drosim.live_view.session import Recording
from drosim.live_view.watching import Change
from drosim.plan.caveats import NOTHING_DRIVEN

_FRAME_S = 0.04
_READING_S = 0.25
_KEEPING_UP = 0.9  # of the wanted speed
_Done = TypeVar("_Done")


@dataclass(frozen=True)
class Reading:
    """The brain at one moment, for the pages."""

    seconds: float
    is_paused: bool
    speed: float  # as wanted
    slowed_to: float | None  # if it cannot keep up
    profile: str
    storm: str
    background: list[str]
    wishes: list[Wish]
    changes: list[Change]
    curves: dict[str, list[tuple[float, float]]]
    has_earlier: bool


@dataclass
class Board:
    """What is told to every page."""

    busy: str = ""
    saved: str = ""
    remarks: list[str] = field(default_factory=list)  # the latest few

    def tell(self, remarks: list[Remark]) -> None:
        # The page itself says that nothing is driven yet.
        texts = [text_of(r) for r in remarks if not isinstance(r, Note) and r != NOTHING_DRIVEN]
        if texts:
            self.remarks = [*(old for old in self.remarks if old not in texts), *texts][-3:]


class Pacer:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.board = Board()
        self.frame = b""  # the count of finished requests, and then a word for each lit cell
        self.listeners: set[Callable[[], Any]] = set()  # of new frames
        self.speed = 1.0
        self.is_paused = False
        self.saved: list[Path] = []
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._answered = 0
        self._stopping = threading.Event()
        self._abandoning = threading.Event()
        self._saver = ThreadPoolExecutor(1, "drosim-save")
        self._cost = 0.0  # seconds of work for one simulated
        self._pace = collections.deque[tuple[float, float]](maxlen=50)  # clock and simulated times
        self._read_at = 0.0
        self._publish(reads=True)
        self._thread = threading.Thread(target=self._run, name="drosim-live", daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def ask(self, work: Callable[[], _Done], busy: str = "") -> "Future[_Done]":
        """Has the brain's thread do something. `busy` is shown meanwhile, if it takes long."""
        future: Future[_Done] = Future()

        def answer() -> None:
            if busy:
                self.board.busy = busy
                self._pace.clear()
            try:
                done = work()
            except Exception as error:
                future.set_exception(error)
            else:
                self._answered += 1
                self._read()
                future.set_result(done)
            finally:
                self.board.busy = ""

        future.set_running_or_notify_cancel()  # a tab that closes does not take it back
        self._requests.put(answer)
        return future

    def set_pace(self, speed: float, is_paused: bool) -> None:
        self.speed = speed
        self.is_paused = is_paused
        self._pace.clear()

    def step(self, ms: float) -> None:
        self.set_pace(self.speed, is_paused=True)
        self.bench.advance(max(1, round(ms / self.bench.session.dt)))

    def save(self, name: str, earlier: bool = False) -> "Future[None]":
        """Writes the experiment at once, and its result while the brain goes on."""
        bench = self.bench
        recording = bench.earlier if earlier and bench.earlier else bench.recording()
        folder = write_experiment(bench.out, name, recording)
        bench.note_saved(recording)
        self.saved.append(folder)
        self.board.saved = f"Saved the experiment in {folder}. Writing its result…"
        return self._saver.submit(self._write_result, folder, recording)

    def close(self) -> None:
        """Stops the brain, and waits for what is being saved. A second Ctrl-C gives that up."""
        self._stopping.set()
        self._requests.put(lambda: None)
        try:
            self._thread.join()
            self._saver.shutdown()
        finally:
            self._abandoning.set()

    def _write_result(self, folder: Path, recording: Recording) -> None:
        try:
            with cancelled_by(self._abandoning):
                write_result(folder, self.bench.fly, recording, self.bench.engine.backend)
        except (DrosimError, OSError, MemoryError) as error:
            self.board.saved = f"Saved only the experiment in {folder}. {error}"
            raise
        self.board.saved = (
            f"Saved {recording.seconds:.3g} s in {folder}, with the very spikes that were shown."
        )

    def _run(self) -> None:
        with contextlib.suppress(CancelledError):
            self._keep_pace()

    def _keep_pace(self) -> None:
        due = time.perf_counter()
        while not self._stopping.is_set():
            with hearing_remarks() as remarks, cancelled_by(self._stopping), ieee_floats():
                asked = self._answer(None if self.is_paused else due - time.perf_counter())
                if self._stopping.is_set():
                    return
                began = time.perf_counter()
                if not self.is_paused:
                    # A request is shown at once, and the next frame is as much later.
                    due = min(max(due, began - _FRAME_S), began + _FRAME_S) + _FRAME_S
                    self._advance()
                self._publish(reads=asked or began > self._read_at + _READING_S)
            self.board.tell(remarks)

    def _answer(self, seconds: float | None) -> bool:
        """Waits so long for a request, and does all that there are. Returns whether there were."""
        try:
            self._requests.get(timeout=seconds and max(seconds, 1e-4))()
        except queue.Empty:
            return False
        while not self._requests.empty() and not self._stopping.is_set():
            self._requests.get()()
        return True

    def _advance(self) -> None:
        session = self.bench.session
        # Frames keep their rate where the brain is slow, and each has less of its time.
        seconds = min(self.speed * _FRAME_S, 1.1 * _FRAME_S / max(self._cost, 1e-9))
        steps = max(1, round(1000 * seconds / session.dt))
        began = time.perf_counter()
        try:
            self.bench.advance(steps)
        except (DrosimError, MemoryError) as error:
            self.is_paused = True
            self.board.tell([f"The brain has stopped. {error}"])
            return
        now = time.perf_counter()
        cost = (now - began) / (steps * session.dt / 1000)
        # One slow frame, as after a poke, says little of the next.
        self._cost += (min(cost, 2 * self._cost + 0.5) - self._cost) / 4
        self._pace.append((now, session.step * session.dt / 1000))

    def _publish(self, reads: bool) -> None:
        self.frame = np.uint32(self._answered).tobytes() + self.bench.watch.lights().tobytes()
        for listener in list(self.listeners):
            listener()
        if reads:
            self._read()

    def _read(self) -> None:
        bench = self.bench
        session = bench.session
        self._read_at = time.perf_counter()
        slowed_to = None
        if len(self._pace) > 20 and not self.is_paused:
            clock, simulated = np.subtract(self._pace[-1], self._pace[0])
            slowed_to = (
                simulated / clock if 0 < simulated / clock < _KEEPING_UP * self.speed else None
            )
        storm = ""
        if (onset := session.simulation.storm_onset_ms) is not None:
            storm = (
                f"The network stormed, from {onset / 1000:.3g} s. Rates in a storm are runaway "
                "activity."
            )
        elif bench.sustains_itself:
            storm = "A storm: this activity sustains itself, and would go on without any input."
        self.reading = Reading(
            seconds=session.step * session.dt / 1000,
            is_paused=self.is_paused,
            speed=self.speed,
            slowed_to=slowed_to,
            profile=bench.profile,
            storm=storm,
            background=session.background,
            wishes=[poke.wish for poke in session.pokes.values()],
            changes=bench.watch.changes(session.plan),
            curves={name: list(curve) for name, curve in bench.watch.curves.items()},
            has_earlier=bench.earlier is not None,
        )

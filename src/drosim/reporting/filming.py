"""`drosim.film`: a video of a run's activity, or of its body."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base import limits
from drosim.base.arrays import Doubles
from drosim.base.extras import require
from drosim.base.film import film as frames_of
from drosim.base.keywords import explaining_keywords
from drosim.base.progress import progress_bar, showing_progress
from drosim.bodies.arenas import BuiltInArena
from drosim.bodies.making import START, TICK_S
from drosim.bodies.neuromechfly import renderer
from drosim.bodies.protocols import Arena, Pose
from drosim.engine.embodiment import checked_panorama
from drosim.engine.result import Result, run_data
from drosim.inputs.fields import Fields
from drosim.inputs.own_class import OwnClass
from drosim.plots import behaviour, figures
from drosim.plots.brain import frames_of_activity
from drosim.reporting.files import output_file
from drosim.results.run_data import RunData, decoder_cells

_FRAMES_A_SECOND = 25
_FRAMES_AT_ONCE = 32
_FADING_MS = 100
_BRIGHTEST_HZ = 200
_INCHES = (9.6, 5.4)
_RENDERED = (400, 300)


@explaining_keywords()
def film(
    result: Result | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    trial: int = 0,
    speed: float = 0.5,
    start: str | None = None,
    stop: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> Path:
    """Write a video of the activity in the brain; with a body, of that and what it sees.

    Args:
        result: A run, or its folder.
        out: The file, ending in .gif, or with the `video` extra in .mp4.
        trial: Which to show, from 0.
        speed: As a share of real time.
        start: The time from which to show it, with its unit. By default 0.
        stop: The time until which. By default the end.
        force: Replace that file.
        progress: Show a progress bar.

    Returns:
        The file's path.

    Examples:
        >>> turn = {"DNa02 and side:R": 50}
        >>> walk = drosim.run("flywire", body={"kind": "point"}, drive=turn, duration="200ms")
        >>> drosim.film(walk, "walk.gif").name
        'walk.gif'
    """
    run = run_data(result)
    path = Path(out).expanduser()
    asked = Fields({"trial": trial, "speed": speed}, "film", ("trial", "speed"))
    trial = asked.integer("trial", None, 0, len(run.trials) - 1)
    if not 0.01 <= asked.number("speed") <= 100:
        raise asked.fault("speed", "must be from 0.01 to 100 times real time.")
    first, end = run.stretch(start, stop, "film")
    steps = np.arange(first, end, max(1, 1000 * speed / _FRAMES_A_SECOND / run.dt))
    draw = (
        _frames_of_body if run.protocol.has_body else functools.partial(_frames_of_brain, end=end)
    )
    with output_file(path, (".mp4", ".gif"), force) as temporary, showing_progress(progress):
        if temporary.suffix == ".mp4":
            require("av", "video", "An MP4 file")
            _write_mp4(temporary, draw(run, trial, steps))
        else:
            limits.refuse_above(limits.GIF_FRAMES, len(steps), "frames of a GIF", "film")
            frames = draw(run, trial, steps)
            next(frames).save(
                temporary,
                save_all=True,
                append_images=frames,
                duration=1000 / _FRAMES_A_SECOND,
                loop=0,
            )
    return path


def _frames_of_brain(run: RunData, trial: int, steps: Doubles, end: int) -> Iterator[Any]:
    edges = np.append(steps.astype(np.int64), end)
    everyone = np.arange(len(run.ids))

    def rates() -> Iterator[Doubles]:
        """Yields each frame's rates. They fade slowly, or single spikes would flicker."""
        shown = np.zeros(len(everyone))
        with progress_bar("Filming", len(steps), " frames") as advance:
            for first in range(0, len(steps), _FRAMES_AT_ONCE):
                own = edges[first : first + _FRAMES_AT_ONCE + 1]
                counts = run.activity.binned_counts([trial], own, everyone, len(everyone))
                for spikes, ms in zip(counts, np.diff(own) * run.dt, strict=True):
                    shown += (1000 * spikes / ms - shown) * -np.expm1(-ms / _FADING_MS)
                    yield np.where(shown < 1, 0, shown)
                    advance(1)

    axes = figures.mark_origin(figures.new_axes(*_INCHES), run.synthetic, run.stormed)
    return frames_of_activity(axes, run, edges, rates(), _BRIGHTEST_HZ, is_paletted=False)


def _frames_of_body(run: RunData, trial: int, steps: Doubles) -> Iterator[Any]:
    path = run.path_of(trial)
    ticks = (steps * run.dt / 1000 / TICK_S + 1e-9).astype(np.int64)
    rows = path.take(np.minimum(ticks, len(path) - 1))
    record: Any = run.experiment
    arena = _arena_of(record)
    body = record["body"]
    render = renderer(*_RENDERED) if body["kind"] == "flygym" else None
    figure = figures.new_axes(*_INCHES).figure
    figure.clear()
    axes = figure.subplot_mosaic([["body" if render else "path", "eye"], ["path", "cells"]])
    behaviour.draw_paths(run, axes["path"], trial)
    fly = axes["path"].plot(0, 0, color="black", ms=12)[0]
    view = axes["eye"].imshow([[0]], "gray", vmin=0, vmax=1, extent=(-180, 180, -90, 90))
    axes["eye"].set(
        title="What it sees" if body["eye"] else "It has no eye",
        xticks=[-180, -90, 0, 90, 180],
        yticks=[],
    )
    if decoder_cells(run):
        behaviour.draw_decoder(run, axes["cells"], trial)
    changing = [fly, view, now := axes["cells"].axvline(0, color=figures.STORM)]
    if render:
        changing.append(axes["body"].imshow(np.zeros((*_RENDERED[::-1], 3))))
        axes["body"].axis("off")

    def changes() -> Iterator[None]:
        with progress_bar("Filming", len(rows), " frames") as advance:
            for row in (rows.slice(number, 1).to_pylist()[0] for number in range(len(rows))):
                pose = Pose(row["x"], row["y"], row["heading"])
                fly.set(xdata=[pose.x], ydata=[pose.y], marker=behaviour.arrow(pose.heading))
                view.set_data(
                    checked_panorama(
                        arena.panorama(START if body["loop"] == "open" else pose, row["time"])
                    )
                )
                now.set_xdata([row["time"]] * 2)
                if render:
                    changing[-1].set_data(render(np.array(row["posture"])))
                advance(1)
                yield

    return frames_of(figure, changing, changes(), is_paletted=False)


def _arena_of(record: Any) -> Arena:
    keys = record.get("arena", {})
    if "kind" not in keys:
        return BuiltInArena(keys, record["body"]["antennae"])
    own: Arena = OwnClass.stored(keys).made(Arena)
    return own


def _write_mp4(path: Path, frames: Iterator[Any]) -> None:
    import av

    with av.open(str(path), "w") as video:
        width, height = (round(100 * inches) for inches in _INCHES)
        stream = video.add_stream("h264", _FRAMES_A_SECOND, width=width, height=height)
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")))
        video.mux(stream.encode())

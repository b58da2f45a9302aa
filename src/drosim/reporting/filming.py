"""`drosim.film`: a video of a body, drawn afterwards from its trajectory."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from drosim.base import limits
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
from drosim.reporting.files import output_file
from drosim.results.run_data import RunData, decoder_cells

_FRAMES_A_SECOND = 25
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
    """Write a video of a body, what it sees, and the cells that move it.

    Args:
        result: A run with a body, or its folder.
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
    rows = run.path_of(asked.integer("trial", None, 0, len(run.trials) - 1))
    if not 0.01 <= asked.number("speed") <= 100:
        raise asked.fault("speed", "must be from 0.01 to 100 times real time.")
    first, end = (step * run.dt / 1000 / TICK_S for step in run.stretch(start, stop, "film"))
    shown = np.minimum(
        np.arange(first, end, speed / _FRAMES_A_SECOND / TICK_S).astype(np.int64), len(rows) - 1
    )
    with output_file(path, (".mp4", ".gif"), force) as temporary, showing_progress(progress):
        if temporary.suffix == ".mp4":
            require("av", "video", "An MP4 file")
            _write_mp4(temporary, _frames(run, trial, rows.take(shown)))
        else:
            limits.refuse_above(limits.GIF_FRAMES, len(shown), "frames of a GIF", "film")
            frames = _frames(run, trial, rows.take(shown))
            next(frames).save(
                temporary,
                save_all=True,
                append_images=frames,
                duration=1000 / _FRAMES_A_SECOND,
                loop=0,
            )
    return path


def _frames(run: RunData, trial: int, rows: pa.Table) -> Iterator[Any]:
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

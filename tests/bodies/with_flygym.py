"""Checks of the walking body. test_installing.py runs them in an environment that has FlyGym."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import drosim
from drosim.bodies.neuromechfly import NeuroMechFly

DRUM = {"connectome": "fw", "profile": "adult-2", "body": {"kind": "flygym"}, "duration": "1.5s"}


def turning(drum, **keys):
    vary = {"arena.drum": drum}
    found = drosim.sweep(experiment=DRUM, vary=vary, readout="body.turning", start="500ms", **keys)
    return found.table["rate"].tolist()


def it_follows_a_drum_only_through_the_wiring():
    left, right = turning([-60, 60])
    assert -60 < left < -15, left
    assert 15 < right < 60, right
    for control in ({"silence": "type:T4*,T5*"}, {"wiring": {"relabel": 1}}):
        left, right = turning([-60, 60], **control)
        assert right - left < 10, (control, left, right)
        assert max(abs(left), abs(right)) < 15, (control, left, right)


def a_fork_and_a_checkpoint_walk_as_the_run_does():
    keys = {"body": {"kind": "flygym"}, "drive": {"DNa02 and side:R": 200}}
    last = drosim.run("fw", keys, duration="400ms", out="walk").trajectory.iloc[-1]
    assert last["heading"] > 5, last
    assert last["y"] > 2, last
    with drosim.Simulation("fw", keys) as sim:
        sim.advance("150ms")
        sim.save("fly.checkpoint")
        for twin in (sim.fork(), drosim.Simulation.resume("fly.checkpoint")):
            twin.advance("250ms")
            assert list(twin.pose) == last[["x", "y", "heading"]].tolist()


def it_turns_on_the_spot_about_as_it_is_told():
    for told in (0, 60, -120, 240):
        body = NeuroMechFly()
        *_, pose = (body.move(0, told, 0.01) for _ in range(100))
        assert abs(pose.heading - told) < 5 + 0.15 * abs(told), (told, pose)
        assert np.hypot(pose.x, pose.y) < 3, (told, pose)


def a_film_shows_it_or_says_what_is_missing():
    def film(renderer):
        command = [sys.executable, "-m", "drosim", "film", "walk", "-o", "walk.gif"]
        environment = os.environ | {"MUJOCO_GL": renderer}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    refused = film("disabled")
    assert "MUJOCO_GL=osmesa" in refused.stderr, refused.stderr
    assert "Traceback" not in refused.stderr
    assert not Path("walk.gif").exists()
    assert (done := film("osmesa")).returncode == 0, done.stderr
    with Image.open("walk.gif") as frames:
        first = np.array(frames.convert("L"))
        frames.seek(frames.n_frames - 1)
        assert (first != np.array(frames.convert("L"))).mean() > 0.02


if __name__ == "__main__":
    it_follows_a_drum_only_through_the_wiring()
    a_fork_and_a_checkpoint_walk_as_the_run_does()
    it_turns_on_the_spot_about_as_it_is_told()
    a_film_shows_it_or_says_what_is_missing()

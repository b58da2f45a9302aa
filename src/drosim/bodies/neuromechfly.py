"""NeuroMechFly walking in MuJoCo, through FlyGym. Its gait is a table of recorded steps."""

import functools
import logging
import math
import sys
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from drosim.base.arrays import Doubles, Longs
from drosim.base.errors import DrosimError, InputError
from drosim.base.extras import require
from drosim.bodies.protocols import Body, Pose

_CONTROL_S = 0.001
_STRIDE_HZ = 12
_EASING_S = 0.05
_PHASES = 360  # in the table of steps
_TRIPOD = np.array([0, 0.5, 0, 0.5, 0, 0.5])  # of a stride: the left legs, then the right
# What a drive of 1 in both sides gives, and a difference of 1 between them.
_MM_A_SECOND = 14.5
_DEGREES_A_SECOND = 240
_MOST_DRIVE = 1.3
_SETTLING_S = 0.1
# Steps too short lift no foot, so on the spot each side's drive starts from here. Walking faster
# than `_SPOT_DRIVE` makes them long enough.
_LEAST_STEP = 0.35
_SPOT_DRIVE = 0.35
# The turn that is still owed adds to the command, at this many °/s a degree, up to so many degrees.
_CATCHING_UP = 6.0
_MOST_OWED = 40.0
_building = threading.Lock()


class _Rig(NamedTuple):
    model: Any
    standing: Doubles  # MuJoCo's state
    root: int  # the thorax, among its bodies
    joints: Longs  # their actuators, by leg
    feet: Longs
    neutral: Doubles  # by leg and joint
    steps: Doubles  # less the neutral angles, by leg, phase and joint
    grips: Doubles  # by leg and phase


class NeuroMechFly(Body):
    """FlyGym's walking fly.

    Its pose is the mean over a stride, as a fly's head steadies its gaze.
    """

    def __init__(self) -> None:
        self._rig, self._data = _rig_and_data()
        self._drives = np.zeros(2)
        self._phase = 0.0
        self._owed = 0.0  # degrees
        self._origin = self._raw_pose(0)
        self._recent = np.tile(self._origin, (round(1 / _STRIDE_HZ / _CONTROL_S), 1))

    def move(self, speed: float, turning: float, seconds: float) -> Pose:
        import mujoco

        rig = self._rig
        data = self._data
        legs = np.arange(6)
        on_the_spot = max(0.0, 1 - abs(speed) / _MM_A_SECOND / _SPOT_DRIVE)
        catching_up = 1.0 if speed < 0 else on_the_spot  # backwards, the steps hardly steer either
        difference = (turning + catching_up * _CATCHING_UP * self._owed) / _DEGREES_A_SECOND / 2
        difference += on_the_spot * np.clip(10 * difference, -_LEAST_STEP, _LEAST_STEP)
        difference = np.clip(difference, -_MOST_DRIVE, _MOST_DRIVE)
        heading = self._recent[:, 2].mean()
        room = _MOST_DRIVE - abs(difference)  # a turn comes before speed
        wanted = np.clip(speed / _MM_A_SECOND, -room, room) + np.array([difference, -difference])
        poses = [self._recent[-1]]
        for _ in range(round(seconds / _CONTROL_S)):
            self._drives += (wanted - self._drives) * (_CONTROL_S / _EASING_S)
            self._phase = (self._phase + _STRIDE_HZ * _CONTROL_S) % 1
            drives = self._drives.repeat(3)
            phases = (np.copysign(self._phase + _TRIPOD, drives) * _PHASES).astype(int) % _PHASES
            data.ctrl[rig.joints] = (
                rig.neutral + np.abs(drives)[:, np.newaxis] * rig.steps[legs, phases]
            )
            data.ctrl[rig.feet] = rig.grips[legs, phases]
            mujoco.mj_step(rig.model, data, round(_CONTROL_S / rig.model.opt.timestep))
            poses.append(self._raw_pose(poses[-1][2]))
        # MuJoCo starts again from rest when a value is no longer a number, and counts that.
        if data.warning.number[
            mujoco.mjtWarning.mjWARN_BADQPOS : mujoco.mjtWarning.mjWARN_BADQACC + 1
        ].any():
            return Pose(math.nan, math.nan, math.nan)
        self._recent = np.vstack([self._recent, *poses[1:]])[-len(self._recent) :]
        owed = self._owed + turning * seconds - (self._recent[:, 2].mean() - heading)
        self._owed = float(np.clip(owed, -_MOST_OWED, _MOST_OWED)) if catching_up else 0.0
        return Pose(*(self._recent.mean(axis=0) - self._origin).tolist())

    def state(self) -> Mapping[str, Any]:
        physics = _state_of(self._rig.model, self._data)
        return {
            "physics": physics,
            "drives": self._drives.copy(),
            "phase": self._phase,
            "owed": self._owed,
            "recent": self._recent,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        _set_state(self._rig.model, self._data, state["physics"])
        self._drives = state["drives"].copy()
        self._phase = float(state["phase"])
        self._recent = state["recent"]
        self._owed = float(state.get("owed", 0))

    def posture(self) -> Any:
        return self._data.qpos

    def _raw_pose(self, heading_before: float) -> Doubles:
        """Returns the pose of the simulated fly.

        MuJoCo's fly starts along x, with y to its left.
        """
        (forwards, left, _) = self._data.xpos[self._rig.root]
        axes = self._data.xmat[self._rig.root]
        turn = -math.degrees(math.atan2(axes[3], axes[0])) - heading_before
        return np.array([-left, forwards, heading_before + (turn + 180) % 360 - 180])


def renderer(width: int, height: int) -> Callable[[Doubles], Any]:
    """Returns a function from a posture to a picture."""
    try:
        rig, data = _rig_and_data()
        import mujoco

        scene = mujoco.Renderer(rig.model, height, width)
        camera = mujoco.MjvCamera()
    except InputError:
        raise
    except Exception as error:  # each OpenGL library fails in its own way
        raise DrosimError(
            f"MuJoCo cannot draw here ({error}).\nWithout a screen, install OSMesa (on Debian, "
            "libosmesa6) and set MUJOCO_GL=osmesa, or set MUJOCO_GL=egl with a GPU."
        ) from error
    camera.distance = 7
    camera.elevation = -35
    camera.azimuth = 30

    def draw(posture: Doubles) -> Any:
        data.qpos[:] = posture
        mujoco.mj_forward(rig.model, data)
        camera.lookat[:2] = data.xpos[rig.root][:2]
        camera.lookat[2] = 0.8
        scene.update_scene(data, camera)
        for slow in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            scene.scene.flags[int(slow)] = False
        return scene.render()

    weakref.finalize(draw, scene.close)  # while OpenGL is still loaded
    return draw


def check_installed() -> None:
    if sys.version_info < (3, 12):
        raise InputError(
            'The body "flygym" needs Python 3.12 or later, and this is 3.11. Install drosim '
            'with its extra flygym in such an environment, or use kind = "point".'
        )
    require("flygym", "flygym", 'The body "flygym"')


def _rig_and_data() -> tuple[_Rig, Any]:
    check_installed()
    import mujoco

    with _building:
        rig = _built()
    _set_state(rig.model, data := mujoco.MjData(rig.model), rig.standing)
    mujoco.mj_kinematics(rig.model, data)
    return rig, data


@functools.cache
def _built() -> _Rig:
    import mujoco
    from flygym import Simulation
    from flygym.compose import ActuatorType, FlatGroundWorld
    from flygym.utils.math import Rotation3D
    from flygym_demo import complex_terrain as walking

    mujoco.set_mju_user_warning(logging.getLogger(__name__).debug)  # or it writes a file of its own
    fly = walking.make_locomotion_fly(colorize=True)
    world = FlatGroundWorld()
    steps = walking.PreprogrammedSteps()
    world.add_fly(fly, (0, 0, 0.8), Rotation3D("quat", (1, 0, 0, 0)))
    sim = Simulation(world)
    order = fly.get_actuated_jointdofs_order(ActuatorType.POSITION)
    model = sim.mj_model
    data = sim.mj_data
    # Each input is given its own number, to see which actuator takes it.
    data.ctrl[:] = len(order) + 6
    sim.set_actuator_inputs(fly.name, ActuatorType.POSITION, np.arange(len(order), dtype=float))
    sim.set_leg_adhesion_states(fly.name, np.arange(6.0) + len(order))
    actuators = np.argsort(data.ctrl)
    dofs = [
        [order.index(walking.dof_spec_to_jointdof(leg, dof)) for dof in steps.dofs_per_leg]
        for leg in steps.legs
    ]
    joints = actuators[dofs]
    feet = actuators[len(order) :][:6]
    phases = np.arange(_PHASES) * 2 * np.pi / _PHASES
    neutral = np.array([steps.get_joint_angles(leg, 0.0, 0) for leg in steps.legs])
    angles = np.array([steps.get_joint_angles(leg, phases).T for leg in steps.legs])
    grips = np.array(
        [[steps.get_adhesion_onoff(leg, phase) for phase in phases] for leg in steps.legs], float
    )
    data.ctrl[joints] = neutral
    data.ctrl[feet] = 1
    mujoco.mj_step(model, data, round(_SETTLING_S / model.opt.timestep))
    root = int(
        np.flatnonzero([model.body(n).name.endswith("c_thorax") for n in range(model.nbody)])[0]
    )
    return _Rig(
        model,
        _state_of(model, data),
        root,
        joints,
        feet,
        neutral,
        angles - neutral[:, np.newaxis],
        grips,
    )


def _state_of(model: object, data: object) -> Doubles:
    import mujoco

    state = np.empty(mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_INTEGRATION))
    mujoco.mj_getState(model, data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
    return state


def _set_state(model: object, data: object, state: Doubles) -> None:
    import mujoco

    mujoco.mj_setState(model, data, np.array(state), mujoco.mjtState.mjSTATE_INTEGRATION)

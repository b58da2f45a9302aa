"""What a lab's own body or arena implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Pose(NamedTuple):
    """Where a body is. Every trial starts at 0, 0, heading along y, with x to its right.

    Attributes:
        x: In mm.
        y: In mm.
        heading: In degrees, which grow without end as the fly turns right.

    Examples:
        >>> drosim.Pose(x=0, y=5, heading=90).heading
        90
    """

    x: float
    y: float
    heading: float


class Body(ABC):
    """Subclass this for a body of your own, and name it as `kind` under `[body]`.

    Each trial makes a new one, with the `options` of that section as its keywords.

    Examples:
        >>> class Spinner(drosim.Body):
        ...     heading = 0.0
        ...     def move(self, speed, turning, seconds):
        ...         self.heading += turning * seconds
        ...         return drosim.Pose(0, 0, self.heading)
        >>> result = drosim.run("flywire", body={"kind": Spinner}, drive={"DNa02 and side:R": 50})
        >>> bool(result.trajectory["heading"].iloc[-1] > 5)
        True
    """

    @abstractmethod
    def move(self, speed: float, turning: float, seconds: float) -> Pose:
        """Follow the decoder's command for a short time. It must always do the same for the same.

        Args:
            speed: In mm a second; negative is backwards.
            turning: In degrees a second, to the right.
            seconds: How long.

        Returns:
            Where the body is then.
        """

    def state(self) -> Mapping[str, ArrayLike]:
        """Returns all that changes as it moves, for a fork or a checkpoint.

        Returns:
            Numbers or arrays by name; by default, those among its attributes.
        """
        return {
            n: v
            for n, v in vars(self).items()
            if isinstance(v, int | float | np.number | np.ndarray)
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on from an earlier `state`.

        Args:
            state: What `state` gave, as arrays.
        """
        vars(self).update(
            {name: value.copy() if value.ndim else value.item() for name, value in state.items()}
        )

    def posture(self) -> ArrayLike:
        """Returns what a result keeps of it beside the pose, such as its joints' angles.

        Returns:
            As many numbers at every call; by default none.
        """
        return ()


class Arena:
    """Subclass this for an arena of your own, and name it as `kind` under `[arena]`.

    Its methods must depend on their arguments alone. A body gets an eye if `panorama` gives a
    picture at the start, and a nose if `odours` names any.

    Examples:
        >>> class Breeze(drosim.Arena):
        ...     def odours(self, pose, seconds):
        ...         return {"ethyl acetate": (1.0, 0.2)}
        >>> keys = {"body": {"kind": "point"}, "arena": {"kind": Breeze}, "duration": "100ms"}
        >>> drosim.run("flywire", keys, profile="adult-2").trials[0].n_spikes > 0
        True
    """

    def panorama(self, pose: Pose, seconds: float) -> ArrayLike | None:
        """What the fly sees.

        Args:
            pose: Where it is.
            seconds: Since the start of the trial.

        Returns:
            Linear brightness from 0 to 1, in 180 rows × 360 columns of one degree. The top row is
            straight up, and the middle straight ahead. One row stands for all.
        """
        return None

    def odours(self, pose: Pose, seconds: float) -> Mapping[str, tuple[float, float]]:
        """What the fly smells.

        Args:
            pose: Where it is.
            seconds: Since the start of the trial.

        Returns:
            By each odour's name, its strength at the left and at the right antenna; 1 is full.
        """
        return {}

    def target(self, seconds: float) -> tuple[float, float] | None:
        """What `body.distance` is measured from.

        Args:
            seconds: Since the start of the trial.

        Returns:
            Its x and y in mm, or None.
        """
        return None

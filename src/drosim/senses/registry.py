"""The list of senses. A new one goes last, since drives are recorded in this order."""

from drosim.senses.hearing.sense import Listening
from drosim.senses.sense import Sense
from drosim.senses.sight.sense import Seeing
from drosim.senses.smell.sense import Smelling

SENSES: list[Sense] = [Seeing(), Listening(), Smelling()]

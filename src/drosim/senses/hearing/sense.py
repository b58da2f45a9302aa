"""[[sound]], and the ear of a `Simulation`."""

from drosim.base.arrays import Arrays, spooled_table
from drosim.base.errors import Remark
from drosim.base.units import to_steps
from drosim.inputs.drive import Drive
from drosim.inputs.entry import Cells, Entry
from drosim.inputs.section import Context
from drosim.inputs.time_tables import TimeTable
from drosim.senses.hearing.clip_keys import CLIP_KEYS, HEARING_KEYS, parse_clip, parse_hearing
from drosim.senses.hearing.ear import Hearing, auditory_cells
from drosim.senses.hearing.live import LiveEar
from drosim.senses.sense import PLACING_KEYS, Sense, chosen_cells, length_of


class Listening(Sense):
    name = "sound"
    keys = (*CLIP_KEYS, *PLACING_KEYS)
    organ = "ear"
    organ_keys = HEARING_KEYS

    def parse(self, entry: Entry, context: Context) -> Drive:
        dt = context.parameters.dt
        clip = parse_clip(entry, entry.folder, dt)
        steps = max(1, to_steps(length_of(entry, context.duration), dt))
        neurons, channel, remarks = auditory_cells(entry.fly, chosen_cells(entry))
        table = TimeTable(spooled_table(clip.rates(steps, remarks)), dt, channel)
        return self.drive(entry, Cells(neurons, "auditory cells"), table, remarks)

    def live(self, entry: Entry, context: Context, remarks: list[Remark]) -> LiveEar:
        neurons, channel, said = auditory_cells(entry.fly, chosen_cells(entry))
        remarks += said
        hearing = parse_hearing(entry, context.parameters.dt)
        return LiveEar(neurons, channel, hearing, context.parameters)

    def unpack(self, packed: Arrays, context: Context) -> LiveEar:
        hearing = Hearing(*packed["hearing"].tolist())
        ear = LiveEar(packed["neurons"], packed["channel"], hearing, context.parameters)
        ear.unpack(packed)
        return ear

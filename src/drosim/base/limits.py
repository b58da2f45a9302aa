"""The largest inputs that drosim takes. docs/reference/limits.md lists them for users."""

from drosim.base.errors import InputError

NEURONS = 2**24
EDGES = 2**31 - 1
ID = 2**63 - 1
# In 256ths of a synapse, an edge must fit 32 bits.
SYNAPSES_PER_EDGE = 8_000_000

STEPS = 2_000_000_000
PAUSE_STEPS = 1_000_000  # the delay and the refractory period
TRIALS = 2**24
SEED = 2**64 - 1
THREADS = 1024
# Millivolts, milliseconds and factors. Within this no float32 of the model can overflow, so no
# NaN arises, whose bits would differ between machines.
MAGNITUDE = 1e6
TRACE_VALUES = 2**31 - 1  # traced neurons × steps of one trial
TIME_CONSTANT_STEPS = 1_000_000  # in model 2
GAP_LINKS = 2**24
PLASTIC_EDGES = 2**26

PHOTONS = 1_000_000  # a second, in one photoreceptor
PIXELS = 100_000_000  # of a picture or a frame
SAMPLE_RATES = (1_000, 1_000_000)  # the least and the most, in Hz
SENSE_VALUES = 2**31  # photoreceptors × milliseconds

GRID_POINTS = 100_000
SCREEN_VALUES = 2**28  # candidates × points × rates × read-outs × trials
SCREEN_TRIALS = 2**24  # of those, the ones that must be simulated

SCREEN_PAIRS = 200_000
SET_MEMBERS = 8  # of a design
DESIGN_SHORTLIST = 100_000
DESIGN_TRIALS = 1_000
DESIGN_READOUTS = 50
WIRINGS = 10_000
RECORDED_CELLS = 20_000_000  # rows × columns of a table of recordings
RECORDED_FRAMES = 100_000_000  # the values in a table of traces
TRACES = 100_000  # in one table
PREDICTED_VALUES = 2**24  # sets of values × rows or frames
PREDICTION_TRIALS = 2**21
RECORDED_VALUE = 1e30  # in size; the squares of squares of larger ones would overflow
FREE_VALUES = 100
ROUNDS = 10_000  # of a fit, and the proposals in one
ARENA_THINGS = 100  # of each kind
GIF_FRAMES = 1_000  # which are all in memory at once
HOPS = 8
PATHS = 1_000
GRAPH_EDGES = 5_000_000  # networkx takes some 400 bytes for each
BINNED_VALUES = 2**28  # neurons or groups × bins, and in an array × trials

SELECTOR_DEPTH = 50
TABLE_VALUES = 2**28  # cells of a rate table read from a file
EXPERIMENT_FILE_BYTES = 2**26
DOWNLOAD_BYTES = 2**32  # of a file whose size is not published
UNPACKED_BYTES = 2**35  # of a gzipped table
UNPACKED_ARCHIVE_BYTES = 2**30  # of a workbook or a zip file's member, read into memory whole


def refuse_above(limit: int, count: int, what: str, place: str) -> None:
    if count > limit:
        raise InputError(f"{place}: {count:,} {what} is more than drosim's limit of {limit:,}.")

"""The records in results and analyses. docs/reference/formats.md says what each key means.

A key that is not required is missing from some kinds. `upgrade` adds what old records lack.
"""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from drosim.connectome.provenance import ConnectomeRecord, Provenance
from drosim.experiment.stored import ExperimentRecord
from drosim.models.constants import ConstantsRecord


class TypeShare(TypedDict):
    type: str
    share: float
    cells: int


class SustainedBy(TypedDict):
    kind: str
    cells: int
    driven_cells: int
    rate: float
    types: list[TypeShare]


class TrialSummary(TypedDict):
    trial: int
    n_spikes: int
    n_active: int
    spikes_sha256: str
    state_sha256: str | None
    storm_onset_ms: float | None
    storm_types: list[TypeShare]
    seconds: float
    self_sustained: bool | None
    sustained_by: SustainedBy | None
    stormed: bool
    factors_sha256: NotRequired[str]


class FolderRecord(Provenance):
    format: int
    experiment: ExperimentRecord
    warnings: list[str]
    notes: list[str]
    standing_notes: list[str]
    files: Mapping[str, str | None]  # their checksums, once they are written
    checksum: NotRequired[str]


class RunRecord(FolderRecord):
    backend: str
    engine: Mapping[str, object]
    constants: ConstantsRecord
    steps: int
    trials: list[TrialSummary]


class Question(TypedDict, total=False):
    start: str | None
    stop: str | None
    vary: list[str]
    action: str
    method: str
    each: str | None
    among: str
    top: int | None
    rates: list[float] | None
    by: str | None
    target: float | None
    tolerance: float
    silenced: int  # how many candidates of a design may be
    activated: int
    pairs: bool
    wirings: int
    redraw: str
    is_paired: bool
    scale: str | None
    control: bool
    free: dict[str, list[Any]]
    search: dict[str, float]
    shortlist: int
    noise: float | None
    indicator: dict[str, float | None]
    baseline: list[str]
    sets: int
    increase: list[str]
    decrease: list[str]
    spare: list[str]
    most: int


class ReadoutRecord(TypedDict):
    name: str
    n_neurons: int
    label: NotRequired[str]  # of a single neuron
    measure: NotRequired[str]  # these four if it is not the rate
    quantity: NotRequired[str]
    unit: NotRequired[str]
    holds_where: NotRequired[str]
    indicator: NotRequired[dict[str, float | None]]
    graded: NotRequired[bool]
    is_difference: NotRequired[bool]


class Calibration(TypedDict):
    w_syn: float
    low: float | None
    high: float | None
    stormed: bool
    rate: NotRequired[float]
    has_interval: NotRequired[bool]
    persistence_chance_below: NotRequired[float]


class BalanceRecord(TypedDict):
    settled: bool
    cells: int
    near_aim: float  # the share of them
    running_away: int
    lasting_after_kicks: int  # cells
    scaled: int
    extreme: int


class DesignRecord(TypedDict):
    sets_tried: int
    is_exhaustive: bool
    finalists: int
    best_single: str | None


class AnalysisRecord(FolderRecord):
    kind: str
    finished: bool
    question: Question
    stormed: bool
    statistics: str
    table_file: str
    paper_names: dict[str, str]
    readouts: list[ReadoutRecord]
    fingerprint: NotRequired[str]
    fingerprint_version: NotRequired[int]
    flies: NotRequired[int | None]
    beats_the_mean: NotRequired[bool]
    control_connectome: NotRequired[ConnectomeRecord]
    recordings: NotRequired[list[str]]
    conditions: NotRequired[int]
    key_columns: NotRequired[list[str]]
    keys_of_sets: NotRequired[dict[str, list[str]]]
    labels: NotRequired[list[list[Any]]]  # each a column's heading, a text and its meaning
    note_columns: NotRequired[list[str]]
    fit: NotRequired[str]  # the fingerprint of the fit that a prediction is from
    sets: NotRequired[int]
    silent: NotRequired[list[str]]
    proposals: NotRequired[int]
    backends: NotRequired[list[str]]
    simulated_trials: NotRequired[int]
    resumed_trials: NotRequired[int]
    candidates: NotRequired[int]
    calibration: NotRequired[Calibration]
    balance: NotRequired[BalanceRecord]
    design: NotRequired[DesignRecord]
    control_experiment: NotRequired[ExperimentRecord]
    digests: NotRequired[list[list[str]]]


class Response(TypedDict):
    """The response of the cells of one type and role."""

    type: str
    side: str | None  # of a type that is shown by side
    group: int  # in its `TypeGroups`
    role: str
    graded: bool
    stimulated: bool
    verdict: str | None  # in a brain at rest: excited or inhibited, beyond chance
    n_neurons: int
    n_active: int
    rate: float
    rate_sd: float | None
    baseline: float | None
    change: float | None
    latency: float | None

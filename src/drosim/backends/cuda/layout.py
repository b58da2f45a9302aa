"""The structs of kernels/cuda/job.cuh, field for field."""

import numpy as np

MAX_WINDOW_STEPS = 32
MAX_STATE_ARRAYS = 12

CLOCK = np.dtype([("logged", "i8"), ("emit_logged", "i8"), ("step", "i4"), ("emit_steps", "i4")])

_FIELDS = (
    ("u8", "ids row_start targets weights sign w drive_channel current_channel trace_column"),
    (f"({MAX_STATE_ARRAYS},)u8", "state"),
    ("u8", "clock kicks spiked counts silenced input in_flight sent_count places log"),
    ("u8", "chance current kick_start kick_neuron spikes_in_step trace"),
    (
        "u8",
        "kinds kind graded coupled is_coupled link_start links senders plastic_targets teachers",
    ),
    ("u8", "edges edge_start is_counted held amounts released gaps dopamine"),
    ("u8", "seed"),
    ("i8", "neurons log_capacity chance_stride current_stride traced"),
    ("f4", "a b c theta u_reset kick unit"),
    ("u4", "trial"),
    ("i4", "delay refractory window_steps update_blocks long_row first_step steps"),
    ("i4", "is_noisy graded_count coupled_count sender_count target_count edge_count"),
)
JOB = np.dtype([(name, kind) for kind, names in _FIELDS for name in names.split()], align=True)

"""The published parameter dict, in SI units, and its translation into drosim's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from drosim.base.errors import InputError, shown
from drosim.inputs.fields import Fields, Keys

Hz = 1.0
ms = 1e-3
mV = 1e-3

default_params: dict[str, Any] = {
    "t_run": 1000 * ms,
    "n_run": 30,
    "v_0": -52 * mV,
    "v_rst": -52 * mV,
    "v_th": -45 * mV,
    "t_mbr": 20 * ms,
    "tau": 5 * ms,
    "t_rfc": 2.2 * ms,
    "t_dly": 1.8 * ms,
    "w_syn": 0.275 * mV,
    "r_poi": 150 * Hz,
    "r_poi2": 0 * Hz,
    "f_poi": 250,
    "eqs": (
        "dv/dt = (v_0 - v + g) / t_mbr : volt (unless refractory)\n"
        "dg/dt = -g / tau : volt (unless refractory)\n"
        "rfc : second\n"
    ),
    "eq_th": "v > v_th",
    "eq_rst": "v = v_rst; w = 0; g = 0 * mV",
}
_PUBLISHED = dict(default_params)  # the user may change the other

# Brian2's exponents of metre, kilogram, second and ampere.
_DIMENSIONS = {"s": (0, 0, 1, 0), "V": (2, 1, -3, -1), "Hz": (0, 0, -1, 0), "": (0, 0, 0, 0)}
_MODEL = {
    "v_0": ("v_rest", "V"),
    "v_rst": ("v_reset", "V"),
    "v_th": ("v_threshold", "V"),
    "w_syn": ("w_syn", "V"),
    "t_mbr": ("tau_membrane", "s"),
    "tau": ("tau_synapse", "s"),
    "t_rfc": ("refractory", "s"),
    "t_dly": ("delay", "s"),
}


def to_si(value: object, name: str, unit: str) -> float:
    """Converts a Brian2 quantity, known by its interface, or a plain number in SI units."""
    if hasattr(value, "dim"):
        exponents = tuple(value.dim.get_dimension(base) for base in ("m", "kg", "s", "A"))
        if exponents != _DIMENSIONS[unit]:
            wanted = f"in {unit}" if unit else "a plain number"
            raise InputError(f"params: {name} = {shown(value)} must be {wanted}.")
    if isinstance(value, np.ndarray) and value.size == 1:
        value = np.asarray(value).item()
    return Fields({name: value}, "params", [name]).number(name, unit=unit)


def checked(params: Keys) -> Keys:
    """Checks the parameters, and adds the published value for each missing key."""
    Fields(params, "params", _PUBLISHED)
    for name in ("eqs", "eq_th", "eq_rst"):
        if str(params.get(name, _PUBLISHED[name])).split() != _PUBLISHED[name].split():
            raise InputError(
                f"params: {name} has been changed, and drosim runs only the published equations.\n"
                f"Leave {name} as it is in default_params, or use Brian2 for this experiment."
            )
    return {**_PUBLISHED, **params}


def to_model(params: Mapping[str, Any]) -> dict[str, float]:
    model = {}
    for name, (ours, unit) in _MODEL.items():
        value = to_si(params[name], name, unit)
        if abs(value) >= (0.1 if name == "w_syn" else 1):
            raise InputError(
                f"params: {name} = {value:g} means {value:g} {unit}, since plain numbers are in SI "
                f"units. Write {value:g} * m{unit}."
            )
        model[ours] = tidy(value * 1000)
    return {**model, "kick": tidy(model["w_syn"] * to_si(params["f_poi"], "f_poi", ""))}


def tidy(value: float) -> float:
    """Removes the last digits' error from changing units, so that 2.2 * ms is drosim's 2.2."""
    return float(f"{value:.14g}")

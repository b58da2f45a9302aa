"""`drosim.export`: a result as CSV, NWB or NetCDF."""

import os
from pathlib import Path

import pyarrow as pa

from drosim.base.errors import InputError
from drosim.base.extras import require
from drosim.base.keywords import explaining_keywords
from drosim.connectome.connectome import Selection
from drosim.engine.result import Result
from drosim.reporting.files import Source, opened, output_file
from drosim.reporting.hdf5 import for_hdf5
from drosim.reporting.table_files import write_table
from drosim.results.analysis_data import AnalysisData
from drosim.results.time_courses import USUAL_BIN

_OPTIONS = {
    ".csv": ("neurons", "start", "stop"),
    ".nwb": (),
    ".nc": ("neurons", "start", "stop", "bin"),
}


@explaining_keywords()
def export(
    source: Source,
    out: str | os.PathLike[str],
    *,
    neurons: Selection | None = None,
    bin: str | None = None,
    start: str | None = None,
    stop: str | None = None,
    force: bool = False,
) -> Path:
    """Write a run's rates or an analysis's table as CSV, or a run's spikes as NWB or netCDF.

    Args:
        source: A `Result`, an `Analysis` or a folder.
        out: The file, ending in .csv, .nwb or .nc. The last two need the `nwb` or the `arrays`
            extra.
        neurons: A selector or a list of IDs, to write only those of a run.
        bin: For a .nc file, the width of a bin, as in "10ms".
        start: The time from which to measure, with its unit, as in "200ms". By default 0.
        stop: The time before which to measure. By default the end.
        force: Replace that file.

    Returns:
        The file's path.

    Examples:
        >>> drosim.export(drosim.run("standin", "sugar-100hz"), "sugar.csv", neurons="sugar").name
        'sugar.csv'
    """
    path = Path(out).expanduser()
    found = opened(source)
    with output_file(path, tuple(_OPTIONS), force) as temporary:
        ending = temporary.suffix
        given = {"neurons": neurons, "start": start, "stop": stop, "bin": bin}
        taken = () if isinstance(found, AnalysisData) else _OPTIONS[ending]
        if unused := [name for name in given if given[name] is not None and name not in taken]:
            raise InputError(f"{unused[0]} does not apply to this {ending} file. Leave it out.")
        if isinstance(found, AnalysisData):
            if ending != ".csv":
                raise InputError(f"A {found.kind} keeps no spikes, only its table. Export a .csv.")
            write_table(temporary, found.table, found.synthetic)
        elif ending == ".csv":
            chosen = "all" if neurons is None else neurons
            rates = Result(found).rates(chosen, by=["id", "type", "side"], start=start, stop=stop)
            frame = rates.drop(columns="n_neurons").reset_index().assign(stormed=found.stormed)
            write_table(temporary, pa.Table.from_pandas(frame), found.synthetic)
        elif ending == ".nc":
            require("h5netcdf", "arrays", "A NetCDF file")
            spikes = Result(found).to_xarray(neurons, bin=bin or USUAL_BIN, start=start, stop=stop)
            with for_hdf5(temporary) as file:
                spikes.to_netcdf(file, engine="h5netcdf", encoding={"spikes": {"zlib": True}})
        else:
            require("pynwb", "nwb", "An NWB file")
            from drosim.reporting.nwb import write_nwb

            write_nwb(temporary, found)
    return path

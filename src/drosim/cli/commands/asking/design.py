"""Find the few cell types to activate or silence, to get this and spare that.

Example: drosim design -c flywire --increase DNp09 --spare DNp01 --activate-each type --most 3
"""

from argparse import ArgumentParser, Namespace

import drosim
from drosim.cli import flags
from drosim.cli.analyses import measure_options, say_analysis, study_options

_GOALS = {"increase": "rise", "decrease": "fall", "spare": "not change"}


def add_flags(parser: ArgumentParser) -> None:
    flags.add_experiment(parser)
    for word, change in _GOALS.items():
        parser.add_argument(
            f"--{word}",
            action="append",
            metavar="READOUT",
            help=f"cells or a behaviour that should {change}; may be repeated",
        )
    parser.add_argument(
        "--activate-each",
        metavar="WHAT",
        help="the candidates to drive, such as type; as in screen",
    )
    parser.add_argument(
        "--silence-each", metavar="WHAT", help="those to silence; both may be given"
    )
    flags.add_method_and_among(parser)
    parser.add_argument("--rate", type=float, metavar="HZ", help="of an activation; default: 100")
    parser.add_argument("--most", type=int, metavar="N", help="candidates in a set; default: 3")
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="X",
        help="how far what is spared may change, in its unit",
    )
    flags.add_lines(parser)
    parser.add_argument(
        "--shortlist", type=int, metavar="N", help="candidates to try alone; default: 1000 or 100"
    )
    flags.add_measure(parser)
    flags.add_stretch(parser)
    flags.add_scheduler(parser)


def run(arguments: Namespace) -> None:
    names = ("activate_each", "silence_each", "method", "among", "rate", "most", "tolerance")
    own = flags.given(arguments, *_GOALS, *names, "lines", "shortlist")
    shared = study_options(
        arguments, needs_input=bool(own.keys() & _GOALS) and not arguments.activate_each
    )
    say_analysis(arguments, drosim.design(**own, **measure_options(arguments), **shared))

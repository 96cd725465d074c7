#!/usr/bin/env python3
"""Convert a benchmark's files to a stream, with its ground truth."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

VERSION = "0.7.0"
# Imported on use, so that help needs no library and TAP-Vid needs no h5py.
CONVERTERS = {
    "spelkebench": ("spelkebench", "records"),
    "tapvid": ("tapvid", "records"),
    "3deditbench": ("editbench", "records"),
    "nyu": ("depth", "nyu_records"),
    "bonn": ("depth", "bonn_records"),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def convert(benchmark: str, paths: list[str], **choices: bool) -> Iterator[dict[str, Any]]:
    module, function = CONVERTERS[benchmark]
    records = getattr(importlib.import_module(f"psi_benchmarks.{module}"), function)
    for path in paths:
        try:
            os.close(os.open(path, os.O_RDONLY))  # for a plainer message than h5py's
            for record in records(path, **choices):
                yield {**record, "source": path.encode(errors="backslashreplace").decode()}
        except (OSError, ValueError) as error:
            raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def parse_options() -> argparse.Namespace:
    usage = f"%(prog)s [OPTION...] {'|'.join(CONVERTERS)} FILE..."
    parser = Parser(prog="psi-convert", usage=usage, description=__doc__, allow_abbrev=False)
    parser.add_argument("benchmark", choices=CONVERTERS)
    parser.add_argument("paths", metavar="FILE", nargs="+")
    parser.add_argument(
        "--mode",
        choices=["first", "strided"],
        metavar="first|strided",
        help="tapvid: query a track where it first shows (default), or every fifth frame",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write to FILE, which appears only when it is whole"
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    options = parser.parse_intermixed_args()
    if options.mode and options.benchmark != "tapvid":
        parser.error(f"--mode does not go with {options.benchmark}")
    return options


def main() -> None:
    options = parse_options()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGTERM):  # unwinding removes the draft
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        import psi_stream

        choices = {"strided": True} if options.mode == "strided" else {}
        records = convert(options.benchmark, options.paths, **choices)
        if options.output in (None, "-"):
            psi_stream.write(records, sys.stdout.buffer)
        else:
            psi_stream.save(records, options.output)
    except (ImportError, OSError, ValueError) as error:
        sys.exit("psi-convert: " + "".join(c if c.isprintable() else "?" for c in str(error)))


if __name__ == "__main__":
    main()

"""Runs the make recipes at their smoke size, and reads what they leave."""

import json
import re

from support import BUILD, ROOT, run


def make(recipe, out, *variables, call=run):
    """Through the checkout's Makefile, as the README does, but with nothing rebuilt."""
    command = "MAKEFLAGS= make --no-print-directory -o all -C {} BUILD={} {} SIZE=smoke {}"
    words = [ROOT, BUILD.relative_to(ROOT), recipe, f"OUT={out}", *variables]
    return call(command + " {}" * len(variables), *words)


def table(text):
    """Each row's cells by its label."""
    rows = [re.split(r" {2,}", line) for line in text.splitlines() if line and line[0] != " "]
    return {label: cells for label, *cells in rows}


def scores(path, name):
    return [json.loads(line)["scores"][name] for line in path.read_text().splitlines()]


def modalities(model):
    return list(json.loads(run("psi-model --json {}", model))["quantizers"])

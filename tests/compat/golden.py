# SPDX-License-Identifier: MIT
"""Golden files, their corrections, and the comparison.

A scenario's facts map (run, section, name) to a value, all of them text. A run is one way of
starting the product. A section is a format, followed by the subject or the labels in that format.
"""
import collections
import itertools
import re
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
ABSENT = "absent"
# In these formats a value is a set of words, which may grow.
GROWING = ("explain", "table")
LABELLED = ("influx", "prometheus")


def path_of(scenario):
    return FOLDER / "golden" / f"{scenario}.txt"


def dump(facts, commit):
    """The text of a golden file. A section that repeats an earlier run's only refers to it."""
    runs = collections.defaultdict(lambda: collections.defaultdict(list))
    for (run, section, name), value in facts.items():
        runs[run][section].append(f"{name} = {value}")
    lines, first_run = [f"# Recorded from {commit} by tests/compat/record. Do not edit."], {}
    for run, sections in runs.items():
        lines += ["", f"== {run}"]
        for section, body in sorted(sections.items()):
            earlier = first_run.setdefault((section, *sorted(body)), run)
            lines += ([f"[{section}]", *sorted(body)] if earlier == run
                      else [f"[{section}] as in: {earlier}"])
    return "\n".join(lines) + "\n"


def parse(text):
    facts = {}
    for line in filter(None, text.splitlines()[1:]):
        if line.startswith("== "):
            run = line[3:]
        elif heading := re.fullmatch(r"\[(.*)\](?: as in: (.*))?", line):
            section, earlier = heading.groups()
            if earlier:
                facts.update({(run, *key[1:]): value for key, value in facts.items()
                              if key[:2] == (earlier, section)})
        else:
            name, value = line.split(" = ", 1)
            facts[run, section, name] = value
    return facts


def parse_corrections(text):
    """Yield (scenario, run, section, name, value)."""
    for paragraph in re.split(r"\n\s*\n", text.strip()):
        lines = paragraph.splitlines()
        entries = list(itertools.dropwhile(lambda line: line.startswith("#"), lines))
        assert not entries or entries != lines, f"a correction has no reason: {lines[0]}"
        for entry in entries:
            fields = re.fullmatch(r"(.+?) \| (.+?) \| (.+?) \| (.+?) = (.+)", entry)
            assert fields, f"not a correction: {entry}"
            assert path_of(fields[1]).exists(), f"a correction names no scenario: {entry}"
            yield fields.groups()


def corrected(scenario, facts, corrections):
    result = dict(facts)
    for owner, run, section, name, value in parse_corrections(corrections):
        if owner != scenario:
            continue
        runs = {key[0] for key in facts if key[1:] == (section, name)}
        # A named run may lack the fact: the release then left it out wrongly.
        keys = [(one, section, name) for one in (runs if run == "*" or not runs else [run])]
        assert any(facts.get(key, ABSENT) != value for key in keys), (
            f"a correction changes nothing: {scenario} | {run} | {section} | {name}")
        result.update(dict.fromkeys(keys, value))
    return result


def load(scenario):
    return corrected(scenario, parse(path_of(scenario).read_text()),
                     (FOLDER / "corrections.txt").read_text())


def _family(section, name):
    """What a labelled series is called apart from its labels, and the labels' names."""
    form, *words = section.split(" ", 2)
    if form not in LABELLED:
        return None, None
    labels = frozenset(re.findall(r'(\w+)="(?:[^"\\]|\\.)*"', f"{section} {name}"))
    return (form, words[0] if form == "influx" else "", name.split(" ")[0]), labels


def differences(expected, seen, only_run=None):
    """List (key, expected value, seen value) for all that is not a mere addition.

    A fact that the release gave only in other runs must stay out of this one, or an option that
    no longer leaves anything out would pass.
    """
    found = []
    for key, value in expected.items():
        now = seen.get(key, ABSENT)
        has_grown = key[1].split()[0] in GROWING and set(value.split()) <= set(now.split())
        if only_run in (None, key[0]) and now != value and not has_grown:
            found.append((key, value, now))

    released = {key[1:] for key in expected}
    label_sets = collections.defaultdict(set)
    for family, labels in itertools.starmap(_family, released):
        label_sets[family].add(labels)
    for key in sorted(seen.keys() - expected.keys()):
        family, labels = _family(*key[1:])
        if key[1:] in released or labels not in label_sets.get(family, [labels]):
            found.append((key, ABSENT, seen[key]))
    return found


def describe(scenario, found, limit=40):
    lines = [f"{len(found)} facts differ from the release. If the release was wrong, put the line "
             "after \"now\" into tests/compat/corrections.txt, under its reason."]
    for key, value, now in found[:limit]:
        lines += [f"was {value}", f"now {' | '.join((scenario, *key))} = {now}"]
    return "\n".join(lines)

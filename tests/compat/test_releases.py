"""Today's pmp does what each release did. README.md says what is saved, and how."""
import json
import shlex
from pathlib import Path

import pytest

from harness import PMP
from observe import (essence, exit_status, json_type, live_documents, output_of, parse_answers,
                     status_of_answer, types_by_path, values_by_path)

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers"))
UNKNOWN = {"null", "absent"}


def saved(name):
    """Test parameters: each member of NAME.json, in each release."""
    return [pytest.param(key, value, id=f"{release.name}-{key}") for release in RELEASES
            for key, value in json.loads((release / f"{name}.json").read_text()).items()]


def without_new_keys(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_new_keys(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_new_keys, new, old))
    return new


def typed(answer):
    """To Python, true equals 1."""
    return [(path, json_type(value), None if isinstance(value, (dict, list)) else value)
            for path, value in values_by_path(answer)]


def test_the_first_release_is_among_them():
    assert "0.1.0" in [release.name for release in RELEASES]


@pytest.mark.parametrize("answers", [pytest.param(path, id=f"{release.name}-{path.stem}")
                                     for release in RELEASES
                                     for path in sorted((release / "answers").iterdir())])
def test_a_saved_profile_gives_the_same_answers(answers):
    questions = list(parse_answers(answers.read_text()))
    assert questions
    for words, old in questions:
        folder = answers.parents[1] / "profiles"
        new = essence(output_of(PMP, words, folder, status_of_answer(words)))
        if isinstance(old, str):
            assert new == old, f"pmp {shlex.join(words)}"
        else:
            assert typed(without_new_keys(new, old)) == typed(old), f"pmp {shlex.join(words)}"


@pytest.mark.parametrize("command, spellings", saved("options"))
def test_a_command_takes_the_same_options(command, spellings, tmp_path):
    usage = output_of(PMP, [command, "--help"], tmp_path)
    version = output_of(PMP, ["--version"], tmp_path)
    for spelling in spellings:
        # An option that has come to want a value would swallow --help.
        output = output_of(PMP, [command, *spelling.split(), "--help"], tmp_path)
        assert output == (version if spelling in ("-V", "--version") else usage), spelling


@pytest.mark.parametrize("words, status", saved("exit_statuses"))
def test_the_exit_status_is_the_same(words, status, tmp_path):
    assert exit_status(PMP, shlex.split(words), tmp_path) == status


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    """Also checks that dump exits with 3 for a deadlock, and otherwise with 0."""
    return live_documents(PMP, tmp_path_factory.mktemp("live"))


@pytest.mark.parametrize("kind, old_types", saved("json_types"))
def test_no_json_key_is_lost_or_changes_its_type(kind, old_types, documents):
    new_types = types_by_path(documents[kind])
    for path, names in old_types.items():
        # An array may be empty: only root sees kernel frames.
        if path.endswith("[]") and path not in new_types:
            continue
        assert path in new_types, f"{path} is lost"
        old, new = set(names.split()), set(new_types[path])
        assert "absent" in old or "absent" not in new, f"{path} is lost from some objects"
        # Which values are unknown depends on the machine, as with source lines in libc.
        assert new - UNKNOWN == old - UNKNOWN, f"{path} was {names}"

"""Kept recordings give the same reports as ever. tests/fixtures/recordings/renew accepts a change."""

import difflib
import json

import pytest

import golden


@pytest.fixture(scope="module", params=golden.NAMES)
def recording(request, tmp_path_factory):
    return request.param, golden.unpack(request.param, tmp_path_factory.mktemp("golden"))


def kept_and_new(recording, suffix):
    name, ws = recording
    return (golden.FOLDER / f"{name}.{suffix}").read_text(encoding="utf-8"), golden.OUTPUTS[suffix](ws)


def changes(kept, new, path=""):
    """Where `new` differs from `kept`. An object may gain fields, unless its keys are reasons that it counts."""
    if isinstance(kept, dict) and isinstance(new, dict) and not path.endswith("_reasons"):
        for key, value in kept.items():
            yield from changes(value, new[key], f"{path}/{key}") if key in new else [f"{path}/{key} is gone"]
    elif isinstance(kept, list) and isinstance(new, list) and len(kept) == len(new):
        for index, pair in enumerate(zip(kept, new)):
            yield from changes(*pair, f"{path}/{index}")
    elif kept != new:
        yield f"{path} was {kept!r}, and is {new!r}"


@pytest.mark.parametrize("suffix", ["txt", "folded"])
def test_text_is_unchanged(recording, suffix):
    kept, new = kept_and_new(recording, suffix)
    if kept != new:
        difference = difflib.unified_diff(kept.splitlines(), new.splitlines(), "kept", "new", n=1, lineterm="")
        pytest.fail("\n".join(list(difference)[:60]), pytrace=False)


def test_json_keeps_every_field_and_value(recording):
    if found := list(changes(*map(json.loads, kept_and_new(recording, "json")))):
        pytest.fail("\n".join(found[:30]), pytrace=False)


def test_only_new_fields_are_no_change():
    kept = {"rows": [{"samples": 1}], "skipped_reasons": {}}
    assert not list(changes(kept, {"rows": [{"samples": 1, "tier": "C2"}], "skipped_reasons": {}}))
    for changed in ({"rows": [{"samples": 2}]}, {"rows": [{}]}, {"rows": []}, {"skipped_reasons": {"malformed": 1}}):
        assert len(list(changes(kept, kept | changed))) == 1

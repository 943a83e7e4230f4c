"""The `report` fixture validates each file that it returns against the schema."""

import json
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

SCHEMA = json.loads(files("pytest_ecgen.report").joinpath("schema.json").read_text())


def test_json_records_settings_and_fingerprints(report, synth):
    content = json.loads(report("--ecgen-seed=7", "--ecgen-train=real.npy", gen=synth).json)
    assert content["settings"]["seed"] == 7
    sets = content["compared"]["gen"]["sets"]
    assert sets["train"]["fingerprint"] == sets["real"]["fingerprint"]
    assert sets["synth"]["fingerprint"] != sets["real"]["fingerprint"]
    assert content["gates"][0]["best"] is None

    content["gates"][0]["undocumented"] = 1
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(content, SCHEMA)


def test_docs_list_every_json_field():
    manual = (Path(__file__).parents[2] / "docs" / "reports.md").read_text(encoding="utf-8")
    fields = [name for part in (SCHEMA, *SCHEMA["$defs"].values()) for name in part["properties"]]
    assert [name for name in fields if f"`{name}`" not in manual] == []

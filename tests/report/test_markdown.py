import re

import pytest
from markdown_it import MarkdownIt

from pytest_ecgen.gates.result import GateResult
from pytest_ecgen.report.markdown import format_markdown
from pytest_ecgen.run.record import RunRecord

NAMES = [
    "a|b",
    "`x` ``y",
    "[a](b) ![c](d)",
    "<img src=x> </details> &amp;",
    "@octocat #123 GH-123 org/repo#1 deadbeef1",
    "https://example.org www.example.org me@example.org",
    "*a* _b_ __c__ ~~d~~ $e$ :smile: \\",
    "# heading",
    "1. item",
    "--- x",
]


def render_markdown(record):
    return format_markdown(record)


def named(name):
    texts = {"reason": name, "findings": [name], "per_lead": {name: 2.0, "II": 1.0}}
    gates = [GateResult(name=name, generator=g, status="failed", **texts) for g in (name, "é")]
    record = RunRecord(gates=gates, problems=[name])
    record.get_candidate(name).header = [name]
    return MarkdownIt().enable(["table", "strikethrough"]).parse(render_markdown(record))


@pytest.mark.parametrize("name", NAMES)
def test_names_are_escaped(name):
    tokens, plain_tokens = named(name), named("word")
    assert [token.type for token in tokens] == [token.type for token in plain_tokens]
    for token, expected_token in zip(tokens, plain_tokens, strict=True):
        actual, expected = (
            "".join(part.content for part in t.children or []) for t in (token, expected_token)
        )
        assert actual == expected.replace("word", name)
        # GitHub links these in any text outside code, after backslashes have been removed.
        for part in token.children or []:
            assert part.type == "code_inline" or not re.search(
                r"[@#$]|://|www\.|GH-|deadbeef|:smile:", part.content
            )


def test_causes_come_first_and_passing_gates_are_folded(report, synth):
    text = report(gen=3 * synth, metrics="copies,mmd").markdown
    visible, _, folded = text.partition("<details>")
    assert visible.startswith("## ❌ ecgen failed\n\nGates: 1 failed, 1 passed.")
    assert visible.index("- mmd: ") < visible.index("| **FAIL** | `mmd` |")
    assert "copies" not in visible
    assert "| ok | `copies` |" in folded


def test_several_sets_are_compared_in_one_table(report, synth):
    text = report(good=synth, loud=3 * synth, metrics="mmd").markdown
    assert "| gate | floor | `good` | `loud` |" in text
    assert re.search(r"\| `mmd` \| \S+ \| \S+ ok \| \S+ \*\*FAIL\*\* \|", text)


def test_failure_outside_gates_is_explained():
    gates = [GateResult(name="mmd", generator="default", status="passed")]
    assert "No gate failed, but" in render_markdown(RunRecord(gates=gates, passed=False))
    assert "No gate failed" not in render_markdown(RunRecord(gates=gates, passed=True))

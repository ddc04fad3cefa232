from pathlib import Path

import pytest
from lxml import html
from span_files import story

import mcqa_kit

MARKUP = "<b>Which</b> </script> {{ name }} ${name} =1+1 [SEP] </s> & 50% \\input{x} a_b"


@pytest.fixture
def marked(write_json):
    context = f" {MARKUP}\n\nThe red 😀 barn.  "
    turns = [
        (MARKUP, ("red barn", "The red 😀 barn")),
        ("Is it?", ("yes", "barn.")),
        ("Who?", ("unknown", None)),
    ]
    write_json("p.json", {"s_1": "barn", "s_2": MARKUP})
    return write_json("a.json", {"data": [story("s", context, turns)]}), context


def test_a_page_shows_the_passage_unchanged_with_its_marks_and_scores(marked):
    file, context = marked
    page = html.fromstring(mcqa_kit.show(file, predictions="p.json").path.read_text())
    (passage,) = page.find_class("passage")

    def marks(kind, turn):
        return "".join(p.text for p in passage if str(turn) in p.get(f"data-{kind}", "").split())

    assert passage.text_content() == context
    assert (marks("answer", 1), marks("rationale", 1)) == ("red 😀 barn", "The red 😀 barn")
    assert (marks("prediction", 1), marks("prediction", 2)) == ("barn", MARKUP)
    assert page.find_class("question")[0].text == MARKUP
    assert [each.text for each in page.find_class("f1")] == ["F1 67", "F1 0", "F1 0"]
    assert len(page.findall(".//script")) == 1
    assert [link for _, _, link, _ in page.iterlinks()] == ["data:,"]


def test_a_choice_table_shows_its_questions(own_table, cli):
    table = own_table("t.parquet", [{"choices": ["a", MARKUP], "label": 1}] * 3)
    page = html.fromstring(
        Path(cli(f"show --dataset {table} --limit 2 --json").json["path"]).read_text()
    )
    assert [each.text for each in page.find_class("right")] == [MARKUP] * 2
    assert "2 of 3 questions" in page.text_content()


def test_a_figure_escapes_what_latex_would_run(marked):
    text = mcqa_kit.show(marked[0], out="figure.tex").path.read_text()
    assert r"\& 50\% \textbackslash{}input\{x\} a\_b" in text
    assert r"\input" not in text
    assert text.count(r"\begin{figure}") == text.count(r"\end{figure}") == 1


def test_ids_pick_dialogs_and_only_a_page_of_ours_is_replaced(cli):
    assert cli("show --dataset sample_dialogs --id kite_2 --out a.html --json").json["shown"] == 1
    assert "ferry" not in Path("a.html").read_text()
    cli("show --dataset sample_dialogs --out a.html")
    Path("a.html").write_text("mine")
    assert "--overwrite" in cli("show --dataset sample_dialogs --out a.html", status=2).stderr
    assert "has no id" in cli("show --dataset sample_dialogs --id x", status=2).stderr

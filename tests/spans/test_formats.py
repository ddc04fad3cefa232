import itertools
import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from span_files import documents, story

import mcqa_kit

NAMES = ("coqa", "quac", "squad2")


def exported(dataset, to, **options):
    path = mcqa_kit.convert(dataset, to=to, out="out.json", overwrite=True, **options).path
    return json.loads(path.read_bytes())


def stated_spans(document):
    """Each context, with the start and the text of every span that the file states in it."""
    for article in document["data"]:
        if "story" in article:
            answers = itertools.chain(article["answers"], *article["additional_answers"].values())
            spans = [a for a in answers if a["span_start"] >= 0]
            assert all(a["span_end"] == a["span_start"] + len(a["span_text"]) for a in spans)
            yield article["story"], [(a["span_start"], a["span_text"]) for a in spans]
        for paragraph in article.get("paragraphs", ()):
            answers = [a for q in paragraph["qas"] for a in [*q["answers"], q.get("orig_answer")]]
            yield paragraph["context"], [(a["answer_start"], a["text"]) for a in answers if a]


def check_export(document, source, to, table):
    contexts = [context.removesuffix(" CANNOTANSWER") for context, _ in stated_spans(source)]
    marker = " CANNOTANSWER" if to == "quac" else ""
    written = list(stated_spans(document))
    assert [context for context, _ in written] == [context + marker for context in contexts]
    for context, spans in written:
        assert [context[start:][: len(text)] for start, text in spans] == [t for _, t in spans]
    again = mcqa_kit.load(Path("out.json"))
    assert list(again["question"]) == list(table["question"])
    assert [kind == "unanswerable" for kind in again["answer_type"]] == [
        start is None for start in table["span_start"]
    ]


@pytest.mark.parametrize("layout", NAMES)
def test_the_way_back_gives_the_source(both_sources, layout):
    files = sorted((both_sources / layout).glob("*.json"))
    assert len(files) == 2
    for name, file in zip(("one", "other"), files, strict=True):
        mcqa_kit.convert(file, name=name)
        assert exported(name, layout) == json.loads(file.read_bytes())


@pytest.mark.parametrize(
    ("file", "layout"),
    [
        ("_layouts/coqa_original/coqa-dev-v1.0.json", "coqa"),
        ("_layouts/doqa/doqa_dev_cooking.json", "quac"),
    ],
)
def test_the_way_back_gives_other_real_files(data, file, layout):
    mcqa_kit.convert(data / file, name="mine")
    assert exported("mine", layout) == json.loads((data / file).read_bytes())


@pytest.mark.parametrize(("name", "to"), list(itertools.permutations(NAMES, 2)))
def test_exports_keep_contexts_and_offsets(both_sources, name, to):
    file = {"coqa": "coqa-dev-v1.0.json", "quac": "val_v0.2.json", "squad2": "dev-v2.0.json"}[name]
    source = json.loads((both_sources / name / file).read_bytes())
    check_export(exported(name, to, split="dev"), source, to, mcqa_kit.load(name))


@pytest.mark.parametrize("layout", NAMES)
@settings(max_examples=30)
@given(drawn=st.data())
def test_odd_files_go_in_every_direction(write_json, layout, drawn):
    source = drawn.draw(documents(layout))
    file = write_json("dev.json", source)
    assert exported(file, layout) == source
    for to in sorted(set(NAMES) - {layout}):
        check_export(exported(file, to), source, to, mcqa_kit.load(file))


def test_no_coqa_target_lies_outside_its_rationale(data):
    (table,) = mcqa_kit.convert("coqa", split="dev").tables
    stories = json.loads((data / "coqa" / "coqa-dev-v1.0.json").read_bytes())["data"]
    answers = [answer for each in stories for answer in each["answers"]]
    for row, answer in zip(pd.read_parquet(table.path).itertuples(), answers, strict=True):
        if row.answer_type != "unanswerable":
            assert answer["span_start"] <= row.span_start < row.span_end <= answer["span_end"]
    assert list(table.remarks.values()) == [394]


def test_an_export_has_what_the_targets_tools_expect(both_sources):
    (paragraph,) = exported("sample_dialogs", "quac", split="dev")["data"][0]["paragraphs"]
    assert [each["id"] for each in paragraph["qas"]] == [f"ferry_q#{n}" for n in range(7)]
    assert "".join(each["yesno"] for each in paragraph["qas"]) == "xxnxxxy"
    questions = exported("sample_dialogs", "squad2", split="dev")["data"][0]["paragraphs"][0]["qas"]
    assert [each["is_impossible"] for each in questions] == [n == 4 for n in range(7)]
    for each in exported("quac", "coqa", split="dev")["data"]:
        turns = list(range(1, len(each["questions"]) + 1))
        assert each["source"] == "wikipedia"
        for entries in (each["questions"], each["answers"], *each["additional_answers"].values()):
            assert [entry["turn_id"] for entry in entries] == turns


def test_an_export_says_what_it_cannot_hold(cli):
    shown = cli("convert sample_dialogs --to squad2 --split dev --out a.json").stdout
    assert "3 yes/no answers keep only their span" in shown
    assert "11 questions lose the turns before them" in shown
    assert "not official scores of sample_dialogs" in shown
    line = "convert sample_dialogs --to quac --split dev --out a.json"
    assert "--overwrite" in cli(line, status=2).stderr


def test_history_and_a_limit_on_contexts(cli):
    line = "convert sample_dialogs --to squad2 --split dev --history 1 --max-context 60 --json"
    (table,) = cli(line).json["tables"]
    (article,) = json.loads(Path(table["path"]).read_bytes())["data"]
    assert (table["rows"], table["dropped"]) == (6, 7)
    assert [each["question"] for each in article["paragraphs"][0]["qas"][:2]] == [
        "What did the boy build?",
        "What did the boy build?\na kite\nFrom what?",
    ]


def squad(context, *questions, **heading):
    asked = [{"id": n, "question": "Why?"} | each for n, each in enumerate(questions)]
    return heading | {"data": [{"title": "t", "paragraphs": [{"context": context, "qas": asked}]}]}


def test_squad_1_1_with_a_paragraph_that_has_no_question(write_json):
    source = squad(" A cat.", {"answers": [{"text": "cat", "answer_start": 3}]}, {"answers": []})
    source["version"] = "1.1"
    source["data"][0]["paragraphs"].insert(0, {"context": "Unasked.", "qas": []})
    assert exported(write_json("a.json", source), "squad2") == source
    assert list(mcqa_kit.load("a.json")["answer_type"]) == ["span", None]
    with pytest.raises(mcqa_kit.UsageError, match="cannot hold"):
        exported("a.json", "coqa")


def test_in_squad_2_no_answers_mean_unanswerable_whatever_the_flag(write_json):
    cat = {"answers": [{"text": "cat", "answer_start": 2}]}
    file = write_json("a.json", squad("A cat.", {"answers": [], "is_impossible": False}, cat))
    assert mcqa_kit.load(file)[0]["answer_type"] == "unanswerable"


def test_an_empty_first_article_does_not_decide_the_layout(write_json):
    source = exported("sample_dialogs", "quac", split="dev")
    source["data"].insert(0, {"title": "Filtered out", "paragraphs": []})
    assert not mcqa_kit.load(write_json("a.json", source))[0]["context"].endswith("CANNOTANSWER")


@pytest.mark.parametrize(("text", "stated", "true"), [("dog", 0, 34), ("cat", 27, 26)])
def test_a_wrong_offset_is_repaired_and_counted_where_its_text_is_plain(
    write_json, text, stated, true
):
    answers = [{"text": text, "answer_start": stated}]
    write_json("a.json", squad("A cat sat and looked at a cat and dog.", {"answers": answers}))
    (table,) = mcqa_kit.convert("a.json", name="mine").tables
    assert (mcqa_kit.load("mine")[0]["span_start"], list(table.remarks.values())) == (true, [1])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (squad("cat", {"answers": [{"text": "dog", "answer_start": 0}]}), "qas[0]: the text 'dog'"),
        (squad("x x", {"answers": [{"text": "x", "answer_start": 1}]}), "several other places"),
        (squad("cat", {"answers": [{"text": "cat"}]}), "qas[0].answers[0]: object missing"),
        (squad("cat", {"id": 1}, {"id": 1}), "also that of an earlier row"),
        ({"data": [story("s", "cat", [("Q", ("a", "cat"))]) | {"questions": []}]}, "turn_ids"),
        ({"data": [{"text": "cat"}]}, "no choices are among the columns 'text'"),
        ({"data": []}, "no rows"),
        ([1], "record 1: this is not a whole JSON object"),
        ('{"data": [\n{"story": ', "line 2: this is not whole JSON"),
        ("<html>", "web page"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(cli, content, cause):
    Path("a.json").write_text(content if isinstance(content, str) else json.dumps(content))
    assert cause in cli("convert a.json --name mine", status=1).stderr
    assert not list(Path("mcqa_work").rglob("*.parquet"))


def test_a_file_of_another_layout_is_not_taken_for_the_dataset(sources, cli):
    line = f"convert squad2 --from {sources}/quac/val_v0.2.json"
    assert "the layout of QuAC, and not that of SQuAD" in cli(line, status=1).stderr


def test_an_own_table_follows_its_file_and_is_not_replaced_from_another(write_json, cli):
    for name in ("a", "b"):
        write_json(f"{name}.json", squad(name, {"answers": []}))
    cli("convert a.json --name mine")
    assert "--overwrite" in cli("convert b.json --name mine", status=2).stderr
    write_json("a.json", squad("changed", {"answers": []}))
    assert mcqa_kit.load("mine")[0]["context"] == "changed"
    assert "known dataset" in cli("convert a.json --name coqa", status=2).stderr


def test_a_table_whose_contexts_were_shifted_is_refused():
    path = mcqa_kit.convert("sample_dialogs", split="dev").path
    frame = pd.read_parquet(path)
    frame.to_parquet("same.parquet")
    frame.assign(context=" " + frame.context).to_parquet("shifted.parquet")
    assert mcqa_kit.load("same.parquet").to_list() == mcqa_kit.load(path).to_list()
    with pytest.raises(mcqa_kit.DataError, match=r"row 1: .*do not fit its text"):
        mcqa_kit.load("shifted.parquet")


def hub_squad(article):
    for paragraph in article["paragraphs"]:
        for each in paragraph["qas"]:
            answers = {k: [a[k] for a in each["answers"]] for k in ("text", "answer_start")}
            asked = {"id": each["id"], "question": each["question"], "answers": answers}
            yield asked | {"title": article["title"], "context": paragraph["context"]}


def hub_quac(article):
    def columns(answers):
        return {f"{key}s": [a[key] for a in answers] for key in ("text", "answer_start")}

    (paragraph,) = article["paragraphs"]
    asked = paragraph["qas"]
    answers = [columns(each["answers"]) for each in asked]
    yield {
        "dialogue_id": paragraph["id"],
        "wikipedia_page_title": article["title"],
        "background": article["background"],
        "section_title": article["section_title"],
        "context": paragraph["context"],
        "turn_ids": [each["id"] for each in asked],
        "questions": [each["question"] for each in asked],
        "followups": ["ynm".index(each["followup"]) for each in asked],
        "yesnos": ["ynx".index(each["yesno"]) for each in asked],
        "answers": {key: [each[key] for each in answers] for key in answers[0]},
        "orig_answers": columns([each["orig_answer"] for each in asked]),
    }


@pytest.mark.parametrize(
    ("name", "file", "flat"),
    [("squad2", "dev-v2.0.json", hub_squad), ("quac", "val_v0.2.json", hub_quac)],
)
def test_the_hubs_columns_give_the_same_turns(both_sources, name, file, flat):
    articles = json.loads((both_sources / name / file).read_bytes())["data"]
    pd.DataFrame([row for each in articles for row in flat(each)]).to_parquet("validation.parquet")
    mcqa_kit.convert(name, source="validation.parquet", workdir="hub")
    first, second = (mcqa_kit.load(name, workdir=w).remove_columns("meta") for w in ("hub", None))
    assert first.to_list() == second.to_list()

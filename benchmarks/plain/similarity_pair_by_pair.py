"""Measures a table's answer similarity with the libraries' own calls: TABLE [PRECISION].

With a precision, it also embeds the answers: as sentence-transformers does by default if that is
float32, and otherwise with the model's weights in that precision.
"""

import json
import sys
from statistics import fmean

import pyarrow.parquet as pq
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

bleu, rouge = sacrebleu.BLEU(effective_order=True), RougeScorer(["rougeL"])
by_row: dict[str, list[float]] = {"bleu": [], "rouge_l": []}
answers = []
for row in pq.ParquetFile(sys.argv[1]).read().to_pylist():
    right = row["choices"][row["label"]]
    if wrong := set(row["choices"]) - {right}:
        answers.append([right, *wrong])
        by_row["bleu"].append(fmean(bleu.sentence_score(text, [right]).score for text in wrong))
        by_row["rouge_l"].append(
            fmean(100 * rouge.score(right, text)["rougeL"].fmeasure for text in wrong)
        )
for precision in sys.argv[2:]:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(
        "sentence-transformers/all-mpnet-base-v2", model_kwargs={"dtype": precision}
    )
    vectors = iter(model.encode([text for each in answers for text in each]))
    by_row["embedding"] = []
    for each in answers:
        first, *others = (next(vectors).astype(float) for _ in each)
        cosines = (first @ other / (first @ first * (other @ other)) ** 0.5 for other in others)
        by_row["embedding"].append(100 * fmean(cosines))
print(json.dumps({name: fmean(values) for name, values in by_row.items()}))

"""Renews the table of facts in docs/datasets.md, from the converters."""

import re
from pathlib import Path

import mcqa_kit
from mcqa_kit.tables.splits import SPLITS

PAGE = Path(__file__).parents[1] / "docs" / "datasets.md"


def renewed(page: str) -> str:
    lines, notes = [["name", "task", *SPLITS, "licence", "cite"], ["---"] * 7], []
    for facts in mcqa_kit.datasets().datasets:
        counts = [
            (f"{facts.rows[split]:,}" if facts.rows[split] else "?") + "†" * (split in facts.hidden)
            if split in facts.rows
            else ""
            for split in SPLITS
        ]
        names = ", ".join(f"`{name}`" for name in (facts.name, *facts.aliases))
        lines.append([names, facts.summary, *counts, facts.licence, facts.citation])
        notes += [f"- `{facts.name}`: {facts.note}\n"] * bool(facts.note)
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    text = f"{table}\n† The labels are hidden. ? No count is on record.\n\n{''.join(notes)}"
    return re.sub(r"(?s)(?<=<!-- facts -->\n).*(?=<!-- end -->)", lambda _: text, page)


if __name__ == "__main__":
    PAGE.write_text(renewed(PAGE.read_text("utf-8")), "utf-8")

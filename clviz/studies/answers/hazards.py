"""Which cases gave wrong or unsafe output on each device, in the verdict's own words."""

from collections.abc import Iterator

from clviz.studies.answers.evidence import PartEvidence, by_device, listed


def answer(evidence: PartEvidence) -> Iterator[str]:
    for tag, rows in by_device(evidence.measured).items():
        sentences = []
        for verdict in ("corrupt", "unsafe", "ok", "unchecked"):
            if chosen := [row for row in rows if row.point.verdict == verdict]:
                cases = list(dict.fromkeys(f"“{row.case}”" for row in chosen))
                subject = "every case" if len(chosen) == len(rows) > 1 else listed(cases)
                if verdict == "ok" and len(cases) > 3 and len(chosen) < len(rows):
                    subject = f"{len(cases)} other cases"
                verb = "are" if len(cases) > 1 and subject != "every case" else "is"
                which = f" In {cases[0]}:" * (len(cases) > 1)
                why = f"{which} {chosen[0].point.remark}" if chosen[0].point.faulty else ""
                sentences.append(f"{subject} {verb} {verdict}.{why}")
        yield f"On the {tag}, {' '.join(sentences)}"

"""The `case` commands."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import connectionlens
from connectionlens.cli.options import DbOption, FormatOption
from connectionlens.cli.output import OutputFormat, print_json, print_message, print_rows
from connectionlens.model.errors import UsageError

if TYPE_CHECKING:
    from connectionlens.investigation.results import Case

CaseArgument = Annotated[str, Argument(help="The case's name.")]
ItemOption = Annotated[int | None, Option(min=1, help="An item's number, from `case list CASE`.")]

_MIN_ANSWER_COUNT = 10
_CASE_COLUMNS = ["item", "step", "kind", "status", "text", "source", "location"]


def run_add(
    case: CaseArgument,
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME]...",
            help="One name or id:ID pins an entity. Two to five pin an answer of `connect`.",
        ),
    ] = None,
    db: DbOption = None,
    answer: Annotated[int, Option(min=1, help="The rank of the answer to pin.")] = 1,
    record: Annotated[
        str | None, Option(metavar="ID", help="Pin the record with this id, or with this node.")
    ] = None,
    avoid: Annotated[list[str] | None, Option(metavar="NAME", help="As for `connect`.")] = None,
    source: Annotated[
        list[str] | None, Option("--source", metavar="SOURCE", help="As for `connect`.")
    ] = None,
    stated_only: Annotated[bool, Option("--stated-only", help="As for `connect`.")] = False,
    weak: Annotated[bool, Option("--weak", help="As for `connect`.")] = False,
) -> None:
    """Pin an answer, an entity or a record. The case is created if it does not exist."""
    if bool(names) == bool(record):
        raise UsageError("Expected either names or --record.")
    with connectionlens.open(db) as lens:
        if not names:
            number = lens.case.add(case, lens.record(record or ""))
        elif len(names) == 1:
            number = lens.case.add(case, names[0])
        else:
            answers = lens.connect(
                *names,
                k=max(answer, _MIN_ANSWER_COUNT),
                avoid=avoid or (),
                sources=source or (),
                stated_only=stated_only,
                weak=weak,
            ).answers
            if answer > len(answers):
                raise UsageError(
                    f"Cannot pin answer {answer}: `connect` returns {len(answers)} for these names."
                )
            number = lens.case.add(case, answers[answer - 1])
    print_message(f"Added item {number} to case {case!r}.")


def run_note(
    case: CaseArgument,
    text: Annotated[str, Argument(help="The note.", show_default=False)] = "",
    db: DbOption = None,
    item: ItemOption = None,
    step: Annotated[int | None, Option(min=1, help="A step's number in that item.")] = None,
    verdict: Annotated[
        str | None,
        Option(metavar="verified|false|unchecked", help="Mark the step. Later answers avoid a false one."),
    ] = None,
) -> None:
    """Add a note to a case, an item or a step, or mark a step verified or false."""
    with connectionlens.open(db) as lens:
        lens.case.note(case, text, item=item, step=step, verdict=verdict)
    print_message(f"Updated case {case!r}.")


def run_list(
    case: Annotated[str | None, Argument(help="List this case's items, steps and notes instead.")] = None,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
) -> None:
    """List the cases, or the contents of one."""
    with connectionlens.open(db) as lens:
        if case is None:
            print_rows(lens.case.list(), output_format, ["case", "items", "notes", "created"])
        elif output_format is OutputFormat.JSON:
            print_json(lens.case.show(case))
        else:
            rows = (dict.fromkeys(_CASE_COLUMNS) | row for row in _iter_case_rows(lens.case.show(case)))
            print_rows(
                rows, output_format, _CASE_COLUMNS[: 5 if output_format is OutputFormat.TABLE else None]
            )


def _iter_case_rows(case: "Case") -> Iterator[dict[str, object]]:
    """Yield a row for each item, step, quotation and note, in reading order."""

    def iter_note_rows(position: dict[str, object]) -> Iterator[dict[str, object]]:
        for note in case.notes:
            if (note.item, note.step) == (position.get("item"), position.get("step")):
                yield position | {"kind": f"note {note.id}", "text": note.text}

    yield from iter_note_rows({})
    for item in case.items:
        yield {"item": item.number, "kind": item.kind, "status": item.status, "text": item.title}
        yield from iter_note_rows({"item": item.number})
        labels = {node.id: node.label for node in item.content.nodes}
        for number, (step, verdict) in enumerate(zip(item.content.steps, item.verdicts, strict=True), 1):
            position: dict[str, object] = {"item": item.number, "step": number}
            yield position | {
                "kind": step.kind,
                "status": verdict,
                "text": " · ".join(map(labels.__getitem__, step.ends)),
            }
            for edge in {edge.quotation: edge for edge in step.edges if edge.quotation}.values():
                yield position | {
                    "kind": "quotation",
                    "text": edge.quotation,
                    "source": edge.source,
                    "location": edge.location,
                }
            yield from iter_note_rows(position)


def run_export(
    case: CaseArgument, file: Annotated[Path, Argument(help="The HTML file to write.")], db: DbOption = None
) -> None:
    """Write a case as one evidence file, with its diagram, quotations, verdicts and notes."""
    with connectionlens.open(db) as lens:
        print_message(f"Wrote {lens.case.export(case, file)}.")


def run_remove(
    case: CaseArgument,
    db: DbOption = None,
    item: ItemOption = None,
    note: Annotated[int | None, Option(min=1, help="A note's number, from `case list CASE`.")] = None,
) -> None:
    """Delete an item or a note; with neither option, the whole case."""
    with connectionlens.open(db) as lens:
        lens.case.remove(case, item=item, note=note)
    print_message(f"{'Updated' if item or note else 'Removed'} case {case!r}.")

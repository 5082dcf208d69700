"""Case operations: pinned answers, entities and records, with notes and a verdict on each step."""

import builtins
from pathlib import Path
from typing import TYPE_CHECKING

from connectionlens.model.errors import UsageError, validate_choice

if TYPE_CHECKING:
    from connectionlens.api.query import QueryOperations
    from connectionlens.explore.results import Answer, EntityProfile, Record
    from connectionlens.investigation.results import Case, CaseSummary

_ENTITY_MENTION_LIMIT = 5


class CaseApi:
    """`lens.case`. A case is identified by its name, and is created by the first `add` or `note`."""

    def __init__(self, lens: "QueryOperations") -> None:
        self._lens = lens

    def add(self, case: str, item: "Answer | Record | str") -> int:
        """Pin an answer of `connect`, a result of `record`, or the entity with a name or `id:ID`. Return its number."""
        from connectionlens.explore.results import Answer, Record
        from connectionlens.investigation import cases, item_content
        from connectionlens.investigation.results import ItemKind

        if isinstance(item, Answer):
            kind, content = ItemKind.ANSWER, item_content.copy_answer(item)
        elif isinstance(item, Record):
            kind, content = ItemKind.RECORD, item_content.copy_record(item)
        elif isinstance(item, str):
            kind, content = ItemKind.ENTITY, item_content.copy_entity(self._get_unique_entity(item))
        else:
            raise UsageError(f"Expected an answer, a record or an entity name; got {type(item).__name__}.")
        db = self._lens._db
        with db.transaction():
            return cases.add_item(db, cases.find_case(db, case, create=True), kind, content)

    def note(
        self,
        case: str,
        text: str = "",
        *,
        item: int | None = None,
        step: int | None = None,
        verdict: str | None = None,
    ) -> None:
        """Add a note to `case`, to its item number `item`, or to that item's step number `step`.

        `verdict` marks the step `verified`, `false` or `unchecked`. `connect` avoids the steps marked false.
        """
        from connectionlens.investigation import cases
        from connectionlens.investigation.results import Verdict

        parsed_verdict = Verdict(validate_choice("verdict", verdict, Verdict)) if verdict else None
        db = self._lens._db
        with db.transaction():
            cases.annotate_case(
                db, cases.find_case(db, case, create=item is None), text, item, step, parsed_verdict
            )

    def list(self) -> "builtins.list[CaseSummary]":
        """Return the cases, with their numbers of items and notes."""
        from connectionlens.investigation.results import CaseSummary
        from connectionlens.storage import cases

        return [
            CaseSummary(
                row.name, row.item_count, row.note_count, row.created_at.isoformat(timespec="seconds")
            )
            for row in cases.list_cases(self._lens._db)
        ]

    def show(self, case: str) -> "Case":
        """Return the items, notes and diagram of `case`, with current ids and entity names."""
        from connectionlens.investigation import cases

        db = self._lens._db
        with db.transaction(snapshot=True):
            return cases.read_case(db, cases.find_case(db, case))

    def export(self, case: str, file: str | Path) -> Path:
        """Write `case` as one self-contained HTML evidence file."""
        from connectionlens.investigation.case_report import render_case_report
        from connectionlens.model.atomic_write import write_atomically
        from connectionlens.storage.relative_paths import get_relative_paths

        report = render_case_report(self.show(case), get_relative_paths(self._lens._db))
        with write_atomically(path := self._lens._resolve_output_path(file)) as temp_file:
            temp_file.write_text(report, "utf-8")
        return path

    def remove(self, case: str, *, item: int | None = None, note: int | None = None) -> None:
        """Delete the item number `item` or the note with the id `note`; with neither, the whole case."""
        from connectionlens.investigation.cases import find_case
        from connectionlens.storage import cases

        db = self._lens._db
        with db.transaction():
            case_id = find_case(db, case).id
            if note is not None and not cases.delete_note(db, case_id, note):
                raise UsageError(f"Case {case!r} has no note {note}.")
            if item is not None and not cases.delete_item(db, case_id, item):
                raise UsageError(f"Case {case!r} has no item {item}.")
            if item is None and note is None:
                cases.delete_case(db, case_id)

    def _get_unique_entity(self, name: str) -> "EntityProfile":
        profiles = self._lens.show(name, limit=_ENTITY_MENTION_LIMIT).entities
        if len(profiles) != 1:
            choices = "".join(
                f"\n  id:{profile.id}  {profile.name} ({profile.type})" for profile in profiles[:10]
            )
            raise UsageError(
                f"Name {name!r} matches {len(profiles)} entities; expected exactly one.{choices}"
            )
        return profiles[0]

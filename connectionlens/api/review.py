"""Review decisions. They take effect immediately and survive reloads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from connectionlens.api.session import Session
from connectionlens.model.identity import DuplicateCandidate
from connectionlens.model.results import Decision

if TYPE_CHECKING:
    from connectionlens.storage.database import Database


class ReviewApi:
    """`lens.review`."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def null(self, value: str, *, field: str | None = None) -> Decision:
        """Mark `value` as a disguised missing value, in `field` or in all fields. It loses its links and mentions."""
        with self._session._open_pipeline() as pipeline:
            return pipeline.override_null_status("null", value, field)

    def keep(self, value: str, *, field: str | None = None) -> Decision:
        """Mark `value` as real, and extract its entities with the models that the graph was built with."""
        with self._session._open_pipeline() as pipeline:
            return pipeline.override_null_status("keep", value, field)

    def merge(self, first: int | str, *others: int | str) -> Decision:
        """Merge entities, each given by name or id. A single name selects all entities with that name."""
        from connectionlens.pipeline import entity_review

        with self._apply_change() as db:
            return entity_review.merge_entities(db, (first, *others))

    def split(
        self,
        name: int | str,
        other: int | str | None = None,
        *,
        source: str | None = None,
        location: str = "",
    ) -> Decision:
        """Separate `name` from `other`, or move its mentions in `source` or at `location` to a new entity."""
        from connectionlens.pipeline import entity_review
        from connectionlens.storage import resolution_input
        from connectionlens.storage.source_lookup import match_source_paths

        with self._apply_change() as db:
            known_paths = [row.name for row in resolution_input.list_sources(db)]
            paths = () if source is None else match_source_paths(source, known_paths)
            return entity_review.split_entity(db, name, other, paths, location)

    def ignore(self, name: int | str) -> Decision:
        """Mark `name`, such as a job title, as generic. It stays searchable and links no records."""
        from connectionlens.pipeline import entity_review

        with self._apply_change() as db:
            return entity_review.ignore_name(db, name)

    def key(
        self, source: str, field: str, target_source: str, target_field: str, *, reject: bool = False
    ) -> Decision:
        """Confirm or declare that `field` of `source` references `target_field`, or with `reject` that it does not.

        A table or sheet of a file is given as `file#table`.
        """
        with self._session._open_pipeline() as pipeline:
            return pipeline.decide_key(source, field, target_source, target_field, reject)

    def queue(self, limit: int | None = None) -> list[DuplicateCandidate]:
        """Return the undecided pairs of probable duplicates, the most useful first."""
        from connectionlens.pipeline import review_queue

        with self._session._read_transaction() as db:
            return review_queue.list_review_queue(db, limit)

    def undo(self, number: int | None = None) -> Decision:
        """Revert decision `number`, by default the latest active one."""
        with self._session._open_pipeline() as pipeline:
            return pipeline.undo_decision(number)

    def log(self) -> list[Decision]:
        """Return every decision, oldest first."""
        from connectionlens.storage import decisions

        return decisions.list_decisions(self._session._db)

    @contextmanager
    def _apply_change(self) -> Iterator["Database"]:
        with self._session._open_pipeline() as pipeline, pipeline.apply_change() as db:
            yield db

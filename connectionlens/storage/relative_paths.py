"""Source paths relative to what the user loaded. Exports use them, since an absolute path can identify a source."""

from collections.abc import Collection, Iterable
from pathlib import Path

from connectionlens.storage.database import Database


def record_load_roots(db: Database, roots: Collection[str], paths: Iterable[str]) -> None:
    """Store the length of the prefix to omit from each of `paths`, which were found under the absolute `roots`.

    A root that is a directory is omitted. One that is a file or an archive keeps its own name.
    """
    prefixes = {root: root if Path(root).is_dir() else str(Path(root).parent) for root in roots}
    root_lengths = {}
    for path in paths:
        if root := next((str(parent) for parent in Path(path).parents if str(parent) in prefixes), None):
            root_lengths[path] = len(prefixes[root].rstrip("/")) + 1
    db.execute(
        """UPDATE source_path p SET root_length = new.root_length
           FROM unnest(%(paths)s::text[], %(lengths)s::integer[]) AS new (path, root_length)
           WHERE p.path = ANY(%(paths)s) AND p.path = new.path AND p.root_length IS NULL""",
        {"paths": list(root_lengths), "lengths": list(root_lengths.values())},
    )


def get_relative_paths(db: Database, paths: Collection[str] | None = None) -> dict[str, str]:
    """Return the relative form of all stored paths, or of `paths`. Without a recorded root it is the file name."""
    rows = db.fetch_rows(
        """SELECT path, max(root_length) FROM source_path
           WHERE %(paths)s::text[] IS NULL OR path = ANY(%(paths)s) GROUP BY path""",
        {"paths": None if paths is None else list(paths)},
    )
    return {
        path: path[root_length:] if root_length else path.rpartition("/")[2] for path, root_length in rows
    }

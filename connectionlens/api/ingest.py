"""The operations that add, remove, back up and restore sources."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from connectionlens.api.session import Session, ignore_progress
from connectionlens.model.errors import LensError, UsageError, build_unknown_name_error
from connectionlens.model.results import ProgressCallback, Report

Paths = str | Path | Iterable[str | Path]


class IngestApi(Session):
    def load(
        self,
        paths: Paths,
        *,
        entities: bool = True,
        filter: str | None = None,
        sample_size: int | None = None,
        models: Mapping[str, str] | None = None,
        engine: str = "compiled",
        rules: str | Path | None = None,
        presets: bool | None = None,
        encoding: str | None = None,
        again: bool = False,
        jobs: int | None = None,
        cluster: str | None = None,
        insecure_cluster: bool = False,
        progress: ProgressCallback = ignore_progress,
    ) -> Report:
        """Load files, directories and archives, and extract and resolve their entities.

        A file that fails is listed in the report, and the others load. An already loaded file keeps the options
        that are not given, and is skipped if none changes; `again` reparses it with only the given options.
        `filter` defaults to `auto` and `presets` to true. `models` maps a language code to a model.
        """
        from connectionlens.pipeline.settings import ModelOptions, validate_options

        model_options = ModelOptions.from_arguments(models, engine)
        options = validate_options(filter, sample_size, encoding, presets, rules)
        input_paths = [Path(path).expanduser() for path in _to_list(paths)]
        with self._open_pipeline(progress, jobs, cluster, insecure_cluster, create=True) as pipeline:
            return pipeline.load(input_paths, options, again, model_options if entities else None, rules)

    def extract(
        self,
        *,
        models: Mapping[str, str] | None = None,
        engine: str = "compiled",
        again: bool = False,
        jobs: int | None = None,
        cluster: str | None = None,
        insecure_cluster: bool = False,
        progress: ProgressCallback = ignore_progress,
    ) -> Report:
        """Finish extraction and every other pending stage. With `again`, extract from all text with `models`."""
        from connectionlens.pipeline.settings import ModelOptions

        model_options = ModelOptions.from_arguments(models, engine)._replace(again=again)
        with self._open_pipeline(progress, jobs, cluster, insecure_cluster) as pipeline:
            return pipeline.extract(model_options)

    def remove(
        self, source: Paths, *, superseded: bool = False, progress: ProgressCallback = ignore_progress
    ) -> list[str]:
        """Remove files, their earlier versions and all data derived only from them. Return the removed paths.

        A directory or an archive selects the files in it. With `superseded`, only earlier versions are removed.
        """
        with self._open_pipeline(progress) as pipeline:
            return pipeline.remove(_to_list(source), superseded)

    def recover(self, source: str | Path, out: str | Path, *, checksum: str = "") -> Path:
        """Write the stored bytes of `source` to the new file `out`: its latest superseded version if it has one.

        A `checksum` prefix selects another version.
        """
        from connectionlens.storage import sources
        from connectionlens.storage.source_lookup import match_source_path

        versions = [row for row in sources.list_sources(self._db, superseded=True) if row.checksum]
        path = match_source_path(source, {row.source for row in versions})
        versions.sort(key=lambda row: row.status != sources.PathState.SUPERSEDED)
        checksums = [str(row.checksum) for row in versions if row.source == path]
        if not (matches := [candidate for candidate in checksums if candidate.startswith(checksum)]):
            raise build_unknown_name_error("checksum", checksum, checksums, path)
        try:
            with Path(out).open("xb") as file:
                file.writelines(self.content(matches[0]))
        except OSError as error:
            raise LensError(f"Cannot write {out}: {error.strerror}.") from error
        return Path(out)

    def content(self, checksum: str) -> Iterator[bytes]:
        """Yield the bytes of the loaded file with `checksum`, in chunks."""
        from connectionlens.storage import blobs

        return blobs.iter_blob_chunks(self._db, checksum)

    def backup(self, file: str | Path) -> None:
        """Write the whole graph to `file`, which `restore` reads on any machine and PostgreSQL version."""
        from connectionlens.storage import backup

        backup.write_backup(self._db, self._resolve_output_path(file))

    def restore(self, file: str | Path) -> None:
        """Restore the backup `file` into this graph, which must be new or empty."""
        from connectionlens.storage import backup

        if not Path(file).is_file():
            raise UsageError(f"Backup file {file} does not exist.")
        backup.restore_backup(self._open_database(create=True), Path(file))


def _to_list(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)

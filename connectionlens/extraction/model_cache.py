"""Locates model files, on disk or on the Hugging Face Hub, and caches what is compiled from them."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from connectionlens.model.errors import ModelUnavailableError

SPACY_PREFIX = "spacy:"
#: Increment it whenever compiled output changes, so that older cache entries are not used.
_CACHE_FORMAT_VERSION = 4
_FLAIR_FILE_NAMES = ("pytorch_model.bin", "final-model.pt", "best-model.pt")
_METADATA_PATTERNS = ["*.json", "*.txt", "*.model"]
BERT_REPOSITORY, BERT_REVISION = "dslim/bert-base-NER", "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"


def resolve_model_name(name: str) -> str:
    """Make a user's `name` absolute if it is written as a path.

    Any other name refers to the Hub or to a package, even if the working directory has a file of that name:
    it may be a directory of untrusted documents, and loading a model can run code.
    """
    prefix = SPACY_PREFIX if name.startswith(SPACY_PREFIX) else ""
    location = name.removeprefix(prefix)
    return prefix + str(Path(location).expanduser().absolute()) if _is_path(location) else name


def locate_model(name: str) -> Path:
    """Return the directory of a token classifier or the file of a Flair tagger, downloading it if needed."""
    if not _is_path(name):
        # Flair accepts `ner-french` for `flair/ner-french`.
        return _download_model(name if "/" in name else f"flair/{name}")
    if not Path(name).is_absolute():
        raise ModelUnavailableError("the graph stores it as a relative path, so pass it to --model again")
    if not Path(name).exists():
        raise ModelUnavailableError("there is no such file or directory")
    if model_path := _find_model(Path(name)):
        return model_path
    raise ModelUnavailableError("it contains neither a Hugging Face token classifier nor a Flair tagger")


def get_cache_directory(name: str) -> Path:
    """Return the directory for a model's compiled form. It changes when the files of a local model change."""
    path = Path(name)
    files = [] if not path.is_absolute() else sorted(path.iterdir()) if path.is_dir() else [path]
    signature = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
    digest = hashlib.sha256(repr((_CACHE_FORMAT_VERSION, signature or name)).encode()).hexdigest()[:16]
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(os.environ.get("CONNECTIONLENS_CACHE") or cache_home / "connectionlens")
    return root / f"{path.name[:60]}-{digest}"


def build_directory_once(directory: Path, build: Callable[[Path], None]) -> None:
    """Create `directory` atomically by calling `build`, unless it exists. Concurrent callers wait."""
    if directory.exists():
        return
    from filelock import FileLock

    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{directory}.lock"):
        if not directory.exists():
            temporary_directory = Path(f"{directory}.tmp")
            shutil.rmtree(temporary_directory, ignore_errors=True)
            temporary_directory.mkdir()
            build(temporary_directory)
            temporary_directory.rename(directory)


def download_verified_file(repository: str, revision: str, file_name: str, sha256: str) -> Path:
    """Return a file of the Hub. A cached copy that is truncated or corrupt is downloaded again."""
    from huggingface_hub import hf_hub_download

    for force_download in (False, True):
        with _translate_download_errors():
            path = Path(
                hf_hub_download(repository, file_name, revision=revision, force_download=force_download)
            )
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == sha256:
                return path
    raise ModelUnavailableError(f"the download of {repository}/{file_name} has the wrong SHA-256 digest")


def _is_path(name: str) -> bool:
    return name.startswith((".", "~")) or Path(name).is_absolute() or name.endswith((".pt", ".bin"))


def _find_model(path: Path) -> Path | None:
    if path.is_file():
        return path
    if (path / "config.json").exists():
        return path if any(path.glob("*.safetensors")) or any(path.glob("pytorch_model*.bin")) else None
    return next((path / file_name for file_name in _FLAIR_FILE_NAMES if (path / file_name).exists()), None)


def _download_model(repository: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    revision = BERT_REVISION if repository == BERT_REPOSITORY else None
    local_hint = (
        f". For the local path of that name, write ./{repository}" if Path(repository).exists() else ""
    )
    with _translate_download_errors(local_hint):
        for file_name in ("model.safetensors", "pytorch_model.bin"):
            cached_file = try_to_load_from_cache(repository, file_name, revision=revision)
            if isinstance(cached_file, str) and (model_path := _find_model(Path(cached_file).parent)):
                return model_path
        # Metadata is downloaded first, so cached weights imply a complete download.
        for patterns in (_METADATA_PATTERNS, "model*.safetensors", "pytorch_model*.bin"):
            directory = Path(snapshot_download(repository, revision=revision, allow_patterns=patterns))
            if model_path := _find_model(directory):
                return model_path
    raise ModelUnavailableError(
        "no weights were downloaded: Hugging Face is unreachable, or the model has none"
    )


@contextmanager
def _translate_download_errors(hint: str = "") -> Iterator[None]:
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()  # They would overwrite our progress display.
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0].partition(". ")[0][:120]
        raise ModelUnavailableError(
            f"its download from Hugging Face failed or was interrupted ({cause}){hint}"
        ) from error

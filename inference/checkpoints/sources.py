"""Bringing a checkpoint's files to this machine, and knowing exactly which they are."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path, PurePosixPath
from typing import Any

from inference.catalog import Source
from inference.errors import CheckpointError

logger = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    revision: str  # a Hub commit, or the digest of a folder's weights
    written_ns: int

    @property
    def weights(self) -> Path:
        """Weights are read again after each unload, and must still be the ones that `revision` names."""
        path = self.folder / WEIGHTS
        if path.stat().st_mtime_ns != self.written_ns:
            raise CheckpointError(f"{path} has changed since it was first read")
        return path

    @property
    def written(self) -> date:
        return datetime.fromtimestamp(self.written_ns / 1e9, UTC).date()

    def read_json(self, file: str) -> dict[str, Any]:
        try:
            content = json.loads((self.folder / file).read_bytes())
        except ValueError as error:
            raise CheckpointError(f"{self.folder / file} is not valid JSON ({error})") from None
        if not isinstance(content, dict):
            raise CheckpointError(f"{self.folder / file} is not a JSON object")
        return content


def fetch(source: Source, files: Sequence[str], digests: Mapping[str, str]) -> Snapshot:
    """The checkpoint's folder, with `files` in it and `digests` checked."""
    root = Path(source.location).expanduser() if source.is_folder else _download(source, files)
    folder = root / source.subfolder
    if not folder.is_dir():
        raise CheckpointError(f"there is no folder {folder}")
    if missing := [file for file in (*files, *digests) if not (folder / file).is_file()]:
        raise CheckpointError(f"{folder} lacks {', '.join(missing)}")
    written_ns = (folder / WEIGHTS).stat().st_mtime_ns
    found = {file: _sha256(folder / file) for file in {*digests, *([WEIGHTS] if source.is_folder else [])}}
    for file, digest in digests.items():
        if found[file] != digest.lower():
            raise CheckpointError(f"{file} has the SHA-256 digest {found[file]}, but LAYA_SHA256_DIGESTS has {digest}")
    return Snapshot(folder, found[WEIGHTS] if source.is_folder else root.name, written_ns)


def _download(source: Source, files: Sequence[str]) -> Path:
    """The Hub cache's folder for one commit. Without a revision, the commit that it already holds is kept."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to import, and folders never need it

    paths = [PurePosixPath(source.subfolder, file) for file in files]
    revision = source.revision or _cached_commit(source.location)
    for path in paths:
        found = try_to_load_from_cache(source.location, str(path), revision=revision)
        if not isinstance(found, str):
            logger.info("Downloading %s from %s", path, source.location)
            try:
                found = hf_hub_download(source.location, str(path), revision=revision)
            except Exception as error:
                raise CheckpointError(
                    f"{path} could not be downloaded from {source.location} ({_root_cause(error)})"
                ) from error
        root = Path(found).parents[len(path.parts) - 1]
        revision = root.name  # a branch may move between two files
    return root


def _cached_commit(repo: str) -> str | None:
    from huggingface_hub import constants
    from huggingface_hub.file_download import repo_folder_name

    ref = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repo, repo_type="model"), "refs", "main")
    return ref.read_text().strip() if ref.is_file() else None


def _root_cause(error: BaseException) -> str:
    """The Hub's client reports a refusal as a lost connection, and keeps what really happened as the cause."""
    cause = error.__cause__ or error
    return next(iter(str(cause).strip().splitlines()), type(cause).__name__).rstrip(".")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

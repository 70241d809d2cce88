"""A recording inside a .sigmf archive, which is read in place: nothing is unpacked."""

import itertools
import tarfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

from nrwatch.errors import InputError
from nrwatch.io.metadata import META_SUFFIX, Metadata, check_size, parse_metadata

_MAX_MEMBERS = 10_000


def read_archive(path: Path, name: str | None) -> Metadata:
    """`name` chooses among several recordings."""
    try:
        with tarfile.open(path, "r:") as archive:
            members = {
                PurePosixPath(each.name): each
                for each in itertools.islice(archive, _MAX_MEMBERS)
                if each.isfile() and not each.issparse()
            }
            meta = _choose(path, list(members), name)
            check_size(path, members[meta].size)
            file = archive.extractfile(members[meta])
            metadata = parse_metadata(path / meta.name, file.read() if file else b"")
    except tarfile.TarError as error:
        raise InputError(
            f"{path}: is not a whole, uncompressed SigMF archive ({error}); unpack it with tar"
        ) from error
    data = members.get(meta.with_name(metadata.data_path.name))
    if data is None:
        raise InputError(f"{path}: the archive lacks {metadata.data_path.name}")
    after = max(path.stat().st_size - data.offset_data - data.size, 0)
    return replace(
        metadata,
        data_path=path,
        header_bytes=metadata.header_bytes + data.offset_data,
        trailing_bytes=metadata.trailing_bytes + after,
    )


def _choose(path: Path, members: list[PurePosixPath], name: str | None) -> PurePosixPath:
    # macOS adds a "._" twin of each file.
    metas = [m for m in members if m.suffix == META_SUFFIX and not m.name.startswith("._")]
    if not metas:
        raise InputError(f"{path}: the archive holds no SigMF recording")
    matches = [meta for meta in metas if name in (None, meta.stem, str(meta.with_suffix("")))]
    if len(matches) != 1:
        listed = ", ".join(str(meta.with_suffix("")) for meta in metas)
        raise InputError(f"{path}: choose a recording with --variable: {listed:.200}")
    return matches[0]

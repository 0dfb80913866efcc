"""The Parquet schema of each record type. A field that is not listed here is kept in the column `extra`."""

import pyarrow as pa

_TEXT = pa.string()
_TEXTS = pa.list_(_TEXT)
_NUMBER = pa.int64()
_FLAG = pa.bool_()


def _object(**fields: pa.DataType) -> pa.DataType:
    return pa.struct(list(fields.items()))


def _each(kind: pa.DataType, names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names.split(), kind)


_POSITION = _object(line=_NUMBER, column=_NUMBER)
_POSITIONS = pa.list_(_POSITION)
_SITES = pa.list_(_object(value=_TEXT, partial=_FLAG, file=_TEXT, line=_NUMBER, column=_NUMBER))

_COMMON: dict[str, pa.DataType] = {"reason": _TEXT, "confidence": pa.float64(), "resolverTrace": _TEXTS}

FIELDS: dict[str, dict[str, pa.DataType]] = {
    "component": {
        **_each(_TEXT, "componentType path format package name version purl license integrity resolved sha256"),
        **_each(_TEXT, "reference bundler mapStatus arch platform soname libc glibcMin glibcxxMin abi"),
        **_each(_TEXTS, "versions scopes offers offeredTestFiles needs exports imports"),
        **_each(_NUMBER, "bytes bundledBytes fileBytes"),
        "fromBundle": _FLAG,
        "accountedShare": pa.float64(),
        "parts": pa.list_(_object(start=_POSITION, end=_POSITION)),
        "embeds": pa.list_(_object(name=_TEXT, versions=_TEXTS)),
        "obfuscation": _object(line=_NUMBER, column=_NUMBER, decoded=_NUMBER, undecoded=_NUMBER),
    },
    "diagnostic": _each(_TEXT, "path code message package fileSha256"),
    "edge": {
        **_each(_TEXT, "edgeType from to resolution package"),
        **_each(_TEXTS, "scopes arguments"),
        **_each(_POSITIONS, "evidence ownEvidence atLoad"),
        **_each(_SITES, "argumentSites urls"),
        "inPackages": pa.list_(_object(name=_TEXT, version=_TEXT, evidence=_POSITIONS)),
        "constantCode": _FLAG,
    },
    "entrypoint": {**_each(_TEXT, "path format command package"), "runs": _TEXTS},
    "summary": {
        **_each(_NUMBER, "schema records files analysis"),
        "features": _object(**{"scanner:node:phase22": _TEXT}),
        "emit": _TEXTS,
        "filtered": _FLAG,
    },
}


def record_fields(record_type: str) -> dict[str, pa.DataType]:
    """Returns the fields of a record that have a column. A type of a later release has only the common ones."""
    return FIELDS.get(record_type, {}) | _COMMON


def schema(record_type: str) -> pa.Schema:
    """Returns the schema of each file in a partition. The type itself is in the name of the partition's folder."""
    return pa.schema({"scan": _TEXT, **record_fields(record_type), "extra": _TEXT})


INPUTS = pa.schema(
    {"line": _NUMBER, **_each(_TEXT, "input scan status error"), "seconds": pa.float64()},
)

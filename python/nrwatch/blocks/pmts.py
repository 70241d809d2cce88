"""Sightings, observations and records as PMTs. Keys are the names of the dataclass fields."""

import dataclasses
import enum
import functools
import math
import struct
import types
import typing
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import pmt

from nrwatch.blocks.streams import Tag
from nrwatch.receiver.continuity import Mark
from nrwatch.receiver.preamble import Preamble
from nrwatch.receiver.snippet import FFT_SIZE
from nrwatch.receiver.types import Observation, Samples, Sighting

T = TypeVar("T")

SSB_TAG = pmt.intern("ssb")
PREAMBLE_TAG = pmt.intern("preamble")
JAMMER_TAG = pmt.intern("jammer")
SSB_POWER_TAG = pmt.intern("ssb_power")
RATE_TAG = pmt.intern("rx_rate")
FREQUENCY_TAG = pmt.intern("rx_freq")
TIME_TAG = pmt.intern("rx_time")
GAP_TAG = pmt.intern("gap")
SAMPLE_RATE_KEY = "sample_rate"

# PMT's wire format for a complex vector: two type bytes, the length, and one byte of padding.
# The bindings convert vectors one Python number at a time; going this way round is ten times
# quicker.
_C32_HEADER = struct.Struct(">BBIBx")
_C32_TYPE = (0x0A, 0x0A)

# `pmt.to_pmt` and `pmt.to_python` try every type in turn.
_SCALARS = {float: pmt.from_double, int: pmt.from_long, bool: pmt.from_bool}

_symbol = functools.cache(pmt.intern)
_field_types: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


@dataclasses.dataclass(frozen=True, slots=True)
class Progress:
    """How far the stream has come, which lets a detector notice that SSBs have stopped."""

    sample_count: int
    rate_hz: float
    time_s: float = 0.0
    alive: bool = False  # whether the input has been more than a constant


def encode(value: Any) -> Any:
    """The PMT for a scalar, array, list, dict or dataclass. A matrix is a tuple of its rows."""
    if scalar := _SCALARS.get(type(value)):
        return scalar(value)
    if isinstance(value, np.ndarray):
        if value.ndim > 1:
            return pmt.make_tuple(*map(encode, value))
        if value.dtype == np.complex64:
            header = _C32_HEADER.pack(*_C32_TYPE, len(value), 1)
            return pmt.deserialize_str(header + value.astype(">c8").tobytes())
    elif isinstance(value, np.generic):
        value = value.item()
    elif isinstance(value, enum.Enum):
        value = value.value
    elif dataclasses.is_dataclass(value):
        return encode(_fields(value))
    elif isinstance(value, dict):
        result = pmt.make_dict()
        for key, item in value.items():
            result = pmt.dict_add(result, _symbol(key), encode(item))
        return result
    return pmt.to_pmt(value)


def decode(kind: type[T], message: Any, **given: Any) -> T:
    """The dataclass `kind`, from the dictionary `message` and the fields `given`."""
    for name, hint in _field_types(kind).items():
        if name not in given:
            if not pmt.dict_has_key(message, _symbol(name)):
                raise ValueError(f"the message is no {kind.__name__}: it lacks '{name}'")
            given[name] = _decode_field(hint, pmt.dict_ref(message, _symbol(name), pmt.PMT_NIL))
    return kind(**given)


def to_pdu(observation: Observation) -> Any:
    metadata = _fields(observation) | {SAMPLE_RATE_KEY: float(FFT_SIZE * observation.scs_hz)}
    samples = metadata.pop("samples")
    return pmt.cons(encode(metadata), encode(samples))


def from_pdu(pdu: Any) -> Observation:
    return decode(Observation, pmt.car(pdu), samples=_decode_array(pmt.cdr(pdu)))


def observation_in(message: Any) -> Observation | None:
    """The SSB in a subscriber's message, whether published or confided, if it holds one."""
    if isinstance(message, Observation):
        return message
    return from_pdu(message) if isinstance(message, pmt.pmt_base) and pmt.is_pdu(message) else None


def make_tag(offset: float, key: Any, value: Any) -> Tag:
    return Tag(max(round(offset), 0), key, encode(value), _symbol("nrwatch"))


def mark_tags(mark: Mark) -> list[Tag]:
    """Tags in UHD's convention, in which rx_time is whole seconds and their fraction."""
    numbers = [(RATE_TAG, mark.rate_hz), (FREQUENCY_TAG, mark.frequency_hz)]
    tags = [make_tag(mark.sample, key, float(value)) for key, value in numbers if value]
    if mark.clock_s is not None and mark.clock_s >= 0:
        whole, fraction = divmod(mark.clock_s, 1)
        value = pmt.make_tuple(pmt.from_uint64(int(whole)), pmt.from_double(fraction))
        tags.append(Tag(mark.sample, TIME_TAG, value, _symbol("nrwatch")))
    return tags + ([make_tag(mark.sample, GAP_TAG, mark.cause)] if mark.cause else [])


def marks_in(tags: Iterable[Tag]) -> list[Mark]:
    """What a radio's tags say, sample by sample. A value of the wrong kind says nothing."""
    said: dict[int, dict[str, Any]] = {}
    for tag in tags:
        fields: dict[str, Any] = {}
        if pmt.eq(tag.key, TIME_TAG):
            value = pmt.to_python(tag.value)
            if isinstance(value, tuple) and len(value) == 2 and all(map(_is_quantity, value)):
                fields["clock_s"] = sum(value)
        elif pmt.eq(tag.key, RATE_TAG) or pmt.eq(tag.key, FREQUENCY_TAG):
            if _is_quantity(value := pmt.to_python(tag.value)):
                fields["rate_hz" if pmt.eq(tag.key, RATE_TAG) else "frequency_hz"] = float(value)
        elif pmt.eq(tag.key, GAP_TAG):
            fields["cause"] = "dropped" if str(tag.value) == "dropped" else "overflow"
        if fields:
            said.setdefault(tag.offset, {}).update(fields)
    return [Mark(sample, **fields) for sample, fields in sorted(said.items())]


def _is_quantity(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value < math.inf


def sighting_tags(sightings: list[Sighting]) -> list[Tag]:
    return [make_tag(sighting.sample, SSB_TAG, sighting) for sighting in sightings]


def preamble_tags(preambles: list[Preamble]) -> list[Tag]:
    return [make_tag(preamble.sample, PREAMBLE_TAG, preamble) for preamble in preambles]


def split_sightings(tags: list[Tag]) -> tuple[list[Sighting], list[Tag]]:
    """The sightings among `tags`, and the other tags."""
    sightings = [decode(Sighting, tag.value) for tag in tags if pmt.eq(tag.key, SSB_TAG)]
    return sightings, [tag for tag in tags if not pmt.eq(tag.key, SSB_TAG)]


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}


def _decode_field(hint: Any, value: Any) -> Any:
    if hint is float and pmt.is_real(value):
        return pmt.to_double(value)
    if hint is int and pmt.is_integer(value):
        return pmt.to_long(value)
    if typing.get_origin(hint) in (types.UnionType, typing.Union):
        return None if pmt.is_null(value) else _decode_field(typing.get_args(hint)[0], value)
    if typing.get_origin(hint) is np.ndarray:
        return _decode_array(value)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return decode(hint, value)
    if isinstance(hint, enum.EnumMeta):
        return hint(pmt.to_python(value))
    return pmt.to_python(value)


def _decode_array(value: Any) -> Samples:
    if pmt.is_c32vector(value):
        wire = np.frombuffer(pmt.serialize_str(value), ">c8", offset=_C32_HEADER.size)
        return wire.astype(np.complex64)
    if pmt.is_tuple(value):
        return np.stack([_decode_array(pmt.tuple_ref(value, i)) for i in range(pmt.length(value))])
    return pmt.to_python(value)

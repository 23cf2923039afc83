"""The schema section."""

import math
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum

from .cursor import Cursor
from .values import Type, Value, read_optional, read_type


class Role(IntEnum):
    DIMENSION = 0
    METRIC = 1
    TIME = 2


# What stands for a null where the schema gives no default: in a metric, and in any other column.
IMPLIED_DEFAULTS: dict[Type, tuple[Value, Value]] = {
    Type.INT: (0, -(2**31)),
    Type.LONG: (0, -(2**63)),
    Type.FLOAT: (0.0, -math.inf),
    Type.DOUBLE: (0.0, -math.inf),
    Type.BOOLEAN: (0, 0),
    Type.TIMESTAMP: (0, 0),
    Type.STRING: ("null", "null"),
    Type.JSON: ("null", "null"),
    Type.BYTES: (b"", b""),
    Type.BIG_DECIMAL: (Decimal(0), Decimal(0)),
    Type.DATE: (0, 0),
    Type.TIMESTAMP_MICROS: (0, 0),
    Type.DECIMAL: (0, 0),
}


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    role: Role
    multi_value: bool
    nullable: bool
    default: Value
    precision: int = 0
    scale: int = 0  # a DECIMAL is read as its value times ten to this power

    @property
    def type_name(self) -> str:
        names = {Type.DECIMAL: f"DECIMAL({self.precision},{self.scale})", Type.TIMESTAMP_MICROS: "TIMESTAMP(6)"}
        return names.get(self.type, self.type.name)


def read_schema(cursor: Cursor) -> list[Field]:
    fields = [_read_field(cursor) for _ in range(cursor.u32())]
    cursor.require(len(fields) > 0, "there are no columns")
    cursor.require(len({field.name for field in fields}) == len(fields), "two columns have the same name")
    return fields


def _read_field(cursor: Cursor) -> Field:
    name, of = cursor.text(), read_type(cursor)
    precision, scale = (cursor.u8(), cursor.u8()) if of is Type.DECIMAL else (0, 0)
    cursor.require(scale <= precision <= 18, f"there is no DECIMAL({precision},{scale})")
    role = cursor.u8()
    cursor.require(role <= Role.TIME, f"unknown role {role}")
    multi_value, nullable, default = cursor.flag(), cursor.flag(), read_optional(cursor, of)
    if default is None:
        in_metric, elsewhere = IMPLIED_DEFAULTS[of]
        default = in_metric if role == Role.METRIC else elsewhere
    return Field(name, of, Role(role), multi_value, nullable, default, precision, scale)

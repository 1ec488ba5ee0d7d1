"""A strict reader of perf's jitdump, apart from the product's own, so that tests can check both."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Load:
    name: str
    address: int
    size: int
    time_ns: int
    lines: list[tuple[int, str, int]]  # offset, file, line
    trailer: bytes

    @property
    def tier(self) -> str | None:
        block = _blocks(self.trailer).get(7)
        if block is None:
            return None
        block.number()  # the grade
        return block.text()


@dataclass(frozen=True)
class Method:
    """One that may be interpreted."""

    address: int
    time_ns: int
    bytecode: range
    is_native: bool
    name: str
    lines: list[tuple[int, str, int]]  # offset, file, line


class _Fields:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def number(self) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at, value, shift = self.at + 1, value | (byte & 127) << shift, shift + 7
            if byte < 128:
                return value

    def part(self) -> "_Fields":
        size = self.number()
        self.at += size
        return _Fields(self.data[self.at - size : self.at])

    def text(self) -> str:
        return self.part().data.decode()


def _blocks(trailer: bytes) -> dict[int, _Fields]:
    fields = _Fields(trailer[9:] if trailer.startswith(b"JITAGENT\1") else b"")
    blocks = {}
    while fields:
        tag = fields.number()
        blocks[tag] = fields.part()
    return blocks


def _methods(fields: _Fields, time_ns: int) -> Iterator[Method]:
    files = ["", *(fields.text() for _ in range(fields.number()))]
    for _ in range(fields.number()):
        address, start, size, flags = (fields.number() for _ in range(4))
        name, own_file, rows = fields.text(), fields.number(), fields.part()
        lines = []
        while rows:
            offset, line, file = (rows.number() for _ in range(3))
            lines.append((offset, files[file or own_file], line))
        yield Method(address, time_ns, range(start, start + size), flags == 1, name, lines)


@dataclass
class Dump:
    loads: list[Load] = field(default_factory=list)
    unloads: list[tuple[Load, int]] = field(default_factory=list)  # each with the time of its end
    duplicates: list[Load] = field(default_factory=list)  # equal to a load that is still live
    methods: list[Method] = field(default_factory=list)
    thread_names: list[tuple[int, str]] = field(default_factory=list)
    shadow_count: int = 0
    has_loss: bool = False
    closed: bool = False
    torn: bool = False

    def named(self, part: str) -> list[Load]:
        return [load for load in self.loads if part in load.name]


def _debug_info(record: bytes) -> tuple[int, list[tuple[int, str, int]], bytes]:
    address, count = struct.unpack_from("QQ", record, 16)
    lines, at = [], 32
    for _ in range(count):
        line_address, line = struct.unpack_from("QI", record, at)
        end = record.index(0, at + 16)
        lines.append((line_address - address, record[at + 16 : end].decode(), line))
        at = end + 1
    return address, lines, record[at:]


def read_dump(path: Path) -> Dump:
    data = path.read_bytes()
    magic, version, at = struct.unpack_from("III", data)
    assert (magic, version) == (0x4A695444, 1)
    dump = Dump()
    live: dict[int, Load] = {}
    lines: list[tuple[int, str, int]] = []
    trailer = b""
    shadow_is_next = False
    while at < len(data):
        assert not dump.closed, "a record follows the closing one"
        kind, size, time_ns = struct.unpack_from("IIQ", data[at : at + 16].ljust(16, b"\xff"))
        if at + size > len(data):
            dump.torn = True
            break
        assert kind in (0, 2, 3, 4) and size >= 16, "a move record crashes newer perfs"
        record = data[at : at + size]
        at += size
        if kind == 0 and shadow_is_next:
            dump.shadow_count += 1
        elif kind == 0:
            address, code_size = struct.unpack_from("QQ", record, 32)
            load = Load(record[56 : size - code_size - 1].decode(), address, code_size, time_ns, lines, trailer)
            if address in live and (live[address].name, live[address].size) == (load.name, code_size):
                dump.duplicates.append(load)
            live[address] = load
            dump.loads.append(load)
            lines, trailer = [], b""
        elif kind == 2:
            address, lines, trailer = _debug_info(record)
            if trailer.startswith(b"JITAGENT\1\1"):
                dump.unloads.append((live.pop(address), time_ns))
            dump.has_loss |= trailer.startswith(b"JITAGENT\1\5")
            blocks = _blocks(trailer)
            if 10 in blocks:
                dump.methods += _methods(blocks[10], time_ns)
            if 11 in blocks:
                dump.thread_names.append((blocks[11].number(), blocks[11].text()))
        dump.closed = kind == 3
        shadow_is_next = kind == 4 and record[40:] == b"JITAGENT"
    return dump

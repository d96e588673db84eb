"""Turns api/mpi.table into the descriptions of probe/backends/mpi/function.h, and a stub per symbol."""

import re
from typing import Dict, Iterator, List, Tuple

from api_table import Argument, Function

# The arguments that patterns use, by their names in the standard. The first name present wins.
SLOTS = {
    "BUFFER": "sendbuf",
    "COUNT": "sendcount sendcounts origin_count count incount",
    "TYPE": "sendtype sendtypes origin_datatype newtype datatype",
    "RECV_COUNT": "recvcount recvcounts result_count count",
    "RECV_TYPE": "recvtype recvtypes result_datatype datatype",
    "PARTITIONS": "partitions",
    "PEER": "dest root target_rank",
    "TAG": "sendtag tag",
    "SOURCE": "source",
    "RECV_TAG": "recvtag tag",
    "OP": "op",
    "REQUEST": "request array_of_requests",
    "MESSAGE": "message",
    "SESSION": "session",
    "STATUS": "status array_of_statuses",
    "FLAG": "flag",
    "INDEX": "indx array_of_indices",
    "OUTCOUNT": "outcount",
}
OBJECTS = ("comm", "win", "file")
TYPE_LETTERS = {"int": "i", "long": "l", "int*": "I", "long*": "L", "string": "s", "chars": "c", "handle": "h"}
C_ONLY = re.compile(r"MPI_T_|.*_(c2f|f2c|toint|fromint|c2f08|f082c)$")
# Calls that Fortran has without `ierror`.
NO_ERROR_ARGUMENT = ("MPI_Pcontrol", "MPI_Wtime", "MPI_Wtick", "MPI_Aint_add", "MPI_Aint_diff")
C_POINTER_FORMS = ("MPI_Alloc_mem", "MPI_Win_allocate", "MPI_Win_allocate_shared", "MPI_Win_shared_query")
# The calls from C that try a shorter path than mpi_dispatch, by their pattern and arguments.
SHORT_PATHS = {
    ("send", "pointer int handle int int comm"): "mpi_straight_send",
    ("receive", "pointer int handle int int comm status"): "mpi_straight_receive",
    ("complete", "pointer int* status"): "mpi_retest",
    ("complete", "int pointer int* int* status"): "mpi_retest_any",
}
WORD_COUNTS = (6, 8, 14)  # The signatures that mpi_call_forward knows.


def slots(f: Function) -> Dict[str, int]:
    names = [a.name for a in f.arguments]
    found = {}
    for slot, candidates in SLOTS.items():
        present = [names.index(name) for name in candidates.split() if name in names]
        if present:
            found[slot] = present[0]
    for index, argument in enumerate(f.arguments):
        if argument.type in OBJECTS:
            found.setdefault("OBJECT", index)
        elif argument.type.rstrip("*") in OBJECTS:
            found["NEW_OBJECT"] = index
    return found


def traits(f: Function) -> List[str]:
    types = {a.name: a.type for a in f.arguments}
    counts = (SLOTS["COUNT"] + " " + SLOTS["RECV_COUNT"]).split()
    tests = {
        "WIDE": any(types.get(name) in ("long", "long[]") for name in counts),
        "SEND_COUNTS": "sendcounts" in types,
        "RECV_COUNTS": "recvcounts" in types,
        "TYPES": "recvtypes" in types,
        "PERSISTENT": "request" in types and bool(re.search(r"_init(_c)?$", f.name)),
        "STATUSES": "array_of_statuses" in types,
    }
    return [f"MPI_TRAIT_{name}" for name, holds in tests.items() if holds]


def fortran_arguments(f: Function) -> List[Argument]:
    takes_command_line = f.arguments and f.arguments[0].name == "argc"
    return f.arguments[2:] if takes_command_line else f.arguments


def describe(f: Function, number: int) -> str:
    places = slots(f)
    kinds = [
        f"MPI_KIND_{f.arguments[places[slot]].type.rstrip('*').upper()}" if slot in places else "0"
        for slot in ("OBJECT", "NEW_OBJECT")
    ]
    letters = "".join(TYPE_LETTERS.get(a.type, "h" if a.type in OBJECTS else "p") for a in f.arguments)
    positions = ", ".join(f"[MPI_SLOT_{slot}] = {index + 1}" for slot, index in places.items())
    fortran = len(fortran_arguments(f))
    return (
        f"{{mpi_pattern_{f.pattern}, {number}, EVENT_CLASS_{f.cls.upper()}, {' | '.join(traits(f)) or 0}, "
        f"{kinds[0]}, {kinds[1]}, MPI_RESULT_{f.result.upper()}, {len(f.arguments) - fortran}, "
        f'{0 if f.name in NO_ERROR_ARGUMENT else fortran + 1}, {{{positions or 0}}}, "{letters}"}}'
    )


def symbols(f: Function) -> Iterator[Tuple[str, str, int]]:
    """Each name that the function is linked by, with its binding and its number of arguments."""
    yield f.name, "C", len(f.arguments)
    if f.role == "collective" and f.name.endswith("_init"):  # Open MPI 4 has these as extensions.
        yield f.name.replace("MPI_", "MPIX_"), "C", len(f.arguments)
    if C_ONLY.match(f.name):
        return
    arguments = fortran_arguments(f)
    count = len(arguments) + 1 + sum(a.type in ("string", "chars") for a in arguments)
    stem = f.name.lower()
    has_buffer = any(re.search("buf|addr|base|location", a.name) for a in arguments)
    for form, binding in [("f08", "F08")] + [("f08ts", "DESCRIPTORS")] * has_buffer:
        yield f"{stem}_{form}_", binding, count
        if stem.endswith("_c"):
            yield f"{stem[:-2]}_{form}_large_", binding, count
    if not stem.endswith("_c"):
        for ending in ("_", "__") + ("_cptr_", "_cptr__") * (f.name in C_POINTER_FORMS):
            yield stem + ending, "FORTRAN", count


def dispatcher(f: Function, binding: str) -> str:
    types = " ".join("status" if a.name == "status" else a.type for a in f.arguments)
    return SHORT_PATHS.get((f.pattern, types), "mpi_dispatch") if binding == "C" else "mpi_dispatch"


def generate(functions: List[Function], first: int) -> Iterator[str]:
    yield '#include "probe/backends/mpi/patterns.h"'
    yield "const struct mpi_function mpi_functions[] = {"
    for index, f in enumerate(functions):
        yield f"    {describe(f, first + index)},"
    yield "};"

    table: List[str] = []
    stubs = []
    for index, f in enumerate(functions):
        for name, binding, count in symbols(f):
            taken = max(count, WORD_COUNTS[0])
            words = min(n for n in WORD_COUNTS if n >= taken)
            values = [f"a{i}" for i in range(taken)]
            call = f"{dispatcher(f, binding)}({len(table)}, args, __builtin_return_address(0))"
            result, call = ("double", f"mpi_word_to_double({call})") if f.result == "double" else ("word", call)
            stubs.append(
                f"PROBE_EXPORT {result} {name}({', '.join('word ' + v for v in values)}) "
                f"{{ word args[{words}] = {{{', '.join(values)}}}; return {call}; }}"
            )
            table.append(f"    {{{index}, MPI_BINDING_{binding}, {0 if f.result == 'double' else words}}},")
    yield from ["const struct mpi_symbol mpi_symbols[] = {", *table, "};"]
    yield f"const size_t mpi_symbol_count = {len(table)};"
    yield "const char mpi_symbol_names[][MPI_MAX_SYMBOL_NAME] = {"
    yield from (f'    "{name}",' for f in functions for name, _, _ in symbols(f))
    yield "};"
    yield from stubs

"""Calls functions of the real cuBLAS through dlsym, with a blank handle, so that each fails.

Reads a JSON list of [name, parameters, values], and prints each status. Other values are blank.
"""

import ctypes
import json
import sys

library = ctypes.CDLL(sys.argv[1])
blank = ctypes.create_string_buffer(1 << 16)  # some functions follow a pointer before any check
for name, parameters, values in json.load(sys.stdin):
    arguments = []
    for declaration, parameter in parameters:
        is_pointer = parameter == "handle" or "*" in declaration
        value = values.get(parameter, ctypes.addressof(blank) if is_pointer else 0)
        element = ctypes.c_int64 if "int64_t" in declaration else ctypes.c_int
        is_array = isinstance(value, list)
        arguments.append((element * len(value))(*value) if is_array else ctypes.c_int64(value))
    status = getattr(library, name)(*arguments)
    print(status if parameters[0][1] == "handle" else "no status")

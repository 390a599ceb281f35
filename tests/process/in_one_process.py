"""Loads test programs as libraries, and runs their scenarios: SCOPE LIBRARY SCENARIO ..."""

import ctypes
import os
import sys

scope = getattr(os, sys.argv[1])
libraries = [ctypes.CDLL(path, scope) for path in sys.argv[2::2]]
for library, scenario in zip(libraries, sys.argv[3::2]):
    assert library.main(2, (ctypes.c_char_p * 2)(b"", scenario.encode())) == 0

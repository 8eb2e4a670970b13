"""The one way that hot loops are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from cohortpath.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, cache on disk and release the GIL. NaN and infinity keep working."""
    options |= {"cache": True, "nogil": True, "no_cfunc_wrapper": True}
    compiler = numba.njit(error_model="numpy", fastmath={"reassoc", "contract"}, **options)
    return cast(Function, compiler(function))


def loop(function: Function, **options: Any) -> Function:
    """A kernel that allocates nothing, so counts no references and takes slices for free."""
    return kernel(function, _nrt=False, **options)


def inner(function: Function, **options: Any) -> Function:
    """A loop that only kernels may call, which is quicker to compile."""
    return loop(function, no_cpython_wrapper=True, **options)


def inlined(function: Function) -> Function:
    """The same, written into each kernel that calls it."""
    return inner(function, forceinline=True)


def contiguous(array: Array) -> Array:
    """One memory layout for a kernel's arguments, so that it is compiled once."""
    flags = array.flags
    return array if flags.c_contiguous and flags.writeable else array.copy()


class _Notice(event.Listener):
    """Explains the pause, once."""

    given = False

    def on_start(self, event: Any) -> None:
        # It hears every library's kernels, and a generated one may have no module.
        module = event.data["dispatcher"].py_func.__module__ or ""
        if not self.given and module.startswith("cohortpath"):
            self.given = True
            print("Compiling numerical kernels; later runs reuse them.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        return


event.register("numba:compile", _Notice())

# Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise every
# iteration faults its work arrays in afresh, which takes a third of the smoother's time.
np.empty(30_000_000, dtype=np.uint8)

"""A device that computes on the CPU, refuses what CUDA refuses, and counts where CUDA would wait.

Its tensors wrap CPU ones and take the name of torch's unused `lazy` device. They see every
operator below autograd, so backward passes are checked too.
"""

import sys
from collections import Counter
from pathlib import Path

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

import lightgntk_core

DEVICE, CPU = torch.device("lazy", 0), torch.device("cpu")
OURS = str(Path(lightgntk_core.__file__).parent), str(Path(__file__).parent)

COPIES = {"_to_copy", "copy_"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
PRODUCTS = {"mm", "bmm", "mv", "dot", "addmm", "addmm_", "addmv", "addmv_", "baddbmm"}
WAITING = {
    "_local_scalar_dense",
    "equal",
    "allclose",
    "nonzero",
    "masked_select",
    "bincount",
    "isin",
    "_unique2",
    "unique_dim",
    "unique_consecutive",
    "_linalg_check_errors",
    "_linalg_eigh",
    "_linalg_svd",
    "linalg_lstsq",
}
"""Operators whose answer, output size or error code the host must read."""
RACING = {"index_add", "index_add_", "scatter_add", "scatter_add_"}
"""Operators that CUDA sums in no fixed order."""


class Simulated(Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        self = Tensor._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=DEVICE
        )
        self.held = held
        return self

    def __repr__(self):
        return f"Simulated({self.held})"

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self):
        raise TypeError("can't convert a device tensor to numpy. Use Tensor.cpu() first.")

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        """Reached only from other threads, which do not inherit the simulation."""
        return Simulation.current.__torch_dispatch__(operator, types, args, kwargs)


class Simulation(TorchDispatchMode):
    """Inside the block `DEVICE` exists.

    By source line, `waits` counts host synchronisations, and `races` sums that would not repeat.
    `launches` counts the operators that do work, and `bytes_back` what is copied to the host.
    """

    @classmethod
    def _should_skip_dynamo(cls):
        """Nothing is compiled here, and guarding against it takes seconds of imports."""
        return False

    def __enter__(self):
        Simulation.current, self.waits, self.races = self, Counter(), Counter()
        self.launches = self.bytes_back = 0
        self.lifting = torch._C._only_lift_cpu_tensors()
        torch._C._set_only_lift_cpu_tensors(True)  # Else `torch.tensor` copies out of our sight.
        return super().__enter__()

    def __exit__(self, *error):
        torch._C._set_only_lift_cpu_tensors(self.lifting)
        return super().__exit__(*error)

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operator._opname
        here, target = Simulated in types, kwargs.get("device")
        there = target.type == DEVICE.type if target else here
        if not (here or there):
            return operator(*args, **kwargs)
        _refuse(name, args, kwargs)
        self.launches += not operator.is_view
        if name == "_to_copy" and not there:
            self.bytes_back += args[0].nbytes
        if _waits(name, args, kwargs, there):
            self.waits[_line()] += 1
        if name in RACING and args[0].is_floating_point():
            self.races[_line()] += 1
        options = {key: CPU if key == "device" else _held(v) for key, v in kwargs.items()}
        result = operator(*_held(args), **options)
        if torch.Tag.inplace_view in operator.tags:
            return return_and_correct_aliasing(operator, args, kwargs, args[0])
        if name.endswith("_") and not name.endswith("__") and result is not None:
            return args[0]
        return kwargs["out"] if "out" in kwargs else _wrapped(result) if there else result


def _refuse(name, args, kwargs):
    if kwargs.get("generator") is not None:
        raise RuntimeError(f"{name} expected a generator on the device, but found the CPU's")
    if name in PRODUCTS and not args[0].is_floating_point():
        raise RuntimeError(f"{name} is not implemented for {args[0].dtype} on the device")
    if name == "_fused_adam_" and not all(t.is_contiguous() for t in _tensors(args)):
        raise RuntimeError(f"{name} needs its tensors to share one layout on the device")
    if name in COPIES:
        return
    operands = (args[0], *args[2:]) if name in INDEXING else args
    strays = [t for t in _tensors((*operands, *kwargs.values())) if not isinstance(t, Simulated)]
    first = name.endswith("_") or name in INDEXING
    if any(t.dim() or (first and t is args[0]) for t in strays):
        raise RuntimeError(f"{name} expected all tensors on the same device, but found the CPU")


def _waits(name, args, kwargs, there):
    """A plain copy blocks in either direction, and a CPU index is such a copy."""
    if name == "_to_copy":
        return isinstance(args[0], Simulated) != there
    if name == "copy_":
        return isinstance(args[0], Simulated) != isinstance(args[1], Simulated)
    if name in INDEXING:
        return any(i.dtype == torch.bool or not isinstance(i, Simulated) for i in _tensors(args[1]))
    if name == "repeat_interleave":
        return kwargs.get("output_size") is None
    if name == "segment_reduce":
        return kwargs.get("lengths") is not None and not kwargs.get("unsafe")
    return name in WAITING


def _line():
    """The innermost line of this project that is running."""
    frame = sys._getframe()
    while (path := frame.f_code.co_filename) == __file__ or not path.startswith(OURS):
        if not (frame := frame.f_back):
            return "another thread"
    return f"{'/'.join(Path(path).parts[-2:])}:{frame.f_lineno}"


def _tensors(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _held(value):
    if isinstance(value, list | tuple):
        return [_held(each) for each in value]
    return value.held if isinstance(value, Simulated) else value


def _wrapped(value):
    if isinstance(value, list | tuple):
        return type(value)(map(_wrapped, value))
    return Simulated(value) if isinstance(value, Tensor) else value

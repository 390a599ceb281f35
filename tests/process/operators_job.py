"""Runs operators on the CPU that launch kernels on the stand-in driver."""

import ctypes
import os
import sys
import threading

import torch
from torch.utils._python_dispatch import TorchDispatchMode

driver = ctypes.CDLL("libcuda.so.1")
library = torch.library.Library("job", "DEF")


def start_runtime():
    function = ctypes.c_void_p()
    driver.cuGetProcAddress(b"cuLaunchKernel", ctypes.byref(function), 12000, ctypes.c_uint64(0))


def launch(name, blocks=1):
    kernel = ctypes.c_void_p()
    driver.cuModuleGetFunction(ctypes.byref(kernel), None, name.encode())
    driver.cuLaunchKernel(kernel, blocks, 1, 1, 1, 1, 1, 0, None, None, None)


def operator(schema):
    def define(function):
        library.define(function.__name__ + schema)
        library.impl(function.__name__, function, "CompositeExplicitAutograd")
        return getattr(torch.ops.job, function.__name__)

    return define


@operator("(Tensor a, Tensor? b) -> ()")
def pair(a, b):
    launch("pair")


@operator("(Tensor?[] tensors, int[] axes, bool flag, float scale, str mode) -> ()")
def mixed(*_):
    launch("mixed")


@operator("(Tensor[] a, Tensor[] b, Tensor[] c) -> ()")
def lists(*_):
    launch("lists")


@operator("(Tensor a, int blocks) -> ()")
def sized(a, blocks):
    launch("sized", blocks)


@operator("(Tensor a, bool throws) -> ()")
def outer(a, throws):
    launch("before")
    pair(a[0], None)
    if throws:
        raise ValueError
    launch("after")


def arguments():
    x = torch.zeros(4, 6, dtype=torch.bfloat16)
    pair(x, torch.tensor(1))
    pair(x, x)
    pair(x.t(), x[0].expand(4, 6))
    pair(torch.zeros(10).unfold(0, 4, 1), torch.zeros(0, 3))
    pair(torch.zeros(2, 1, 3, 1, 1, 2).expand(2, 5, 3, 1, 1, 2), torch.zeros([1] * 9))
    pair(x, x.to_sparse())
    mixed([x, None, x > 0], [0, -1], True, 0.5, "mean")
    mixed([x] * 9 + [torch.zeros(5)] * 2, [], False, 0.5, "mean")
    lists([x], [x], [x + 1])
    outer(x, False)
    try:
        outer(x, True)
    except ValueError:
        launch("alone")


def steps(*lengths):
    """Each is a tensor's length, and a block takes ten elements."""
    for length in map(int, lengths):
        ctypes.CDLL(None).nvtxauto_v1_step()
        sized(torch.zeros(length), length // 10)
        pair(torch.zeros(2), None)


def logging(*steps):
    """Each is a length in the forward pass, and after a + the lengths that are logged."""

    class Model(torch.nn.Linear):
        def forward(self, length):
            sized(torch.zeros(length), length // 10)
            return self.weight.sum()

    class Optimizer(torch.optim.Optimizer):
        def step(self):
            pair(torch.zeros(2), None)

    model = Model(1, 1)
    model.weight.register_hook(lambda _: pair(torch.zeros(3), None))
    optimizer = Optimizer(model.parameters(), {})
    for step in steps:
        length, *logged = map(int, step.split("+"))
        model(length).backward()
        optimizer.step()
        for length in logged:
            sized(torch.zeros(length), length // 10)


def taking_turns(every):
    """One of two models runs in each step, and the second in one step of `every`."""

    class Model(torch.nn.Linear):
        def forward(self):
            sized(self.weight, self.in_features)

    models = Model(1, 1), Model(2, 1)
    for step in range(1, 60):
        ctypes.CDLL(None).nvtxauto_v1_step()
        models[step % int(every) == 0]()


def profiling_and_forking():
    with torch.profiler.profile(record_shapes=True) as profiler:
        pair(torch.zeros(3), None)
    print([event.input_shapes for event in profiler.events() if event.name == "job::pair"])
    sys.stdout.flush()
    if not os.fork():
        print(torch.ones(3).sum().item(), flush=True)
        os._exit(0)
    os.wait()
    pair(torch.zeros(3), None)


def ending_elsewhere():
    record = torch._C._profiler._RecordFunctionFast("job::request")
    with torch.profiler.profile():  # without which it records nothing
        record.__enter__()
        launch("inside")
        thread = threading.Thread(target=record.__exit__, args=(None, None, None))
        thread.start()
        thread.join()
    launch("later")
    pair(torch.zeros(3), None)


def has_callbacks():
    return ctypes.CDLL("libtorch_cpu.so")._ZN2at18hasGlobalCallbacksEv() & 1


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def late_destructor(_):
    """Runs after the library's exit handlers, and just before libtorch frees its callbacks."""
    before = has_callbacks()
    driver.cuCtxSynchronize()
    launch("late")
    print(before, has_callbacks(), flush=True)


def exiting():
    steps(*[10] * 5)
    ctypes.CDLL(None).exit(0)


class Refusing(TorchDispatchMode):
    def __torch_dispatch__(self, operator, *_, **__):
        sys.exit(f"the job's mode saw {operator}")


if sys.argv[1] == "exiting" and not has_callbacks():
    ctypes.CDLL(None)["__cxa_atexit"](late_destructor, None, None)
with Refusing(), torch.device("meta"):
    start_runtime()
    launch("first")
globals()[sys.argv[1]](*sys.argv[2:])

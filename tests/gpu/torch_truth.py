"""Prints, as JSON, what PyTorch itself says of one step of a job. Runs with no preload."""

import json
import sys

import torch
from jobs import JOBS
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode


class Convolutions(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def note(self, direction, x, w, y, stride, pad):
        sizes = [*x.shape, w.shape[0], *w.shape[2:], *y.shape[2:], stride[0], pad[0]]
        self.seen.append([direction, *sizes])

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if func is torch.ops.aten.convolution.default:
            self.note("fwd", args[0], args[1], result, args[3], args[4])
        if func is torch.ops.aten.convolution_backward.default:
            for direction, wanted in zip(["dgrad", "wgrad"], args[-1]):
                if wanted:
                    self.note(direction, args[1], args[2], args[0], args[4], args[5])
        return result


with FlopCounterMode(display=False) as set_up:
    step = JOBS[sys.argv[1]]()
with FlopCounterMode(display=False) as counter:
    step()
with Convolutions() as convolutions:
    step()
flops = {"set_up_flops": set_up.get_total_flops(), "flops": counter.get_total_flops()}
print(json.dumps(flops | {"convolutions": convolutions.seen}))

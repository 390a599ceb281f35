"""Makes, through PyTorch, the kinds of call that the seven jobs do not."""

import torch
import torch.distributed
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.set_default_device("cuda")


def train(module, *shape):
    output = module(torch.randn(shape, requires_grad=True))
    (output[0] if isinstance(output, tuple) else output).sum().backward()


train(nn.LSTM(24, 32, num_layers=2, bidirectional=True), 7, 5, 24)
train(nn.BatchNorm2d(6), 4, 6, 10, 12)
train(nn.Conv3d(8, 16, (1, 3, 5), stride=(1, 2, 2), groups=2), 2, 8, 4, 9, 11)
for allow_tf32, width in [(True, 256), (False, 128)]:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allow_tf32
    torch.randn(512, width) @ torch.randn(width, 384)
    nn.Conv2d(width, 64, 3)(torch.randn(8, width, 16, 16))

q, k, v = (
    torch.randn(2, heads, length, depth, dtype=torch.bfloat16, requires_grad=True)
    for heads, length, depth in [(8, 128, 128), (2, 256, 128), (2, 256, 64)]
)
with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
    nn.functional.scaled_dot_product_attention(q, k, v, enable_gqa=True).sum().backward()

torch.distributed.init_process_group(
    "nccl", store=torch.distributed.HashStore(), rank=0, world_size=1
)
torch.distributed.all_reduce(torch.ones(1000))
torch.distributed.destroy_process_group()
torch.cuda.synchronize()

"""The attention modules of the AFN paper's Table 4, each from its own paper, for 128 channels."""

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self, inputs, outputs, kernel=1, stride=1):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.bn = nn.BatchNorm2d(outputs)

    def forward(self, x):
        return self.bn(self.conv(x))


def pooled(x):
    return x.mean((2, 3), keepdim=True)


class Context(nn.Module):
    def __init__(self):
        super().__init__()
        self.reduce, self.expand = Block(128, 32), Block(32, 128)

    def forward(self, x):
        return self.expand(self.reduce(x).relu())


def gate_pixels(block, x):
    return x * block(torch.stack([x.amax(1), x.mean(1)], 1)).sigmoid()


class Attention(nn.Module):
    """It has the layers of every kind, and uses those of one."""

    def __init__(self, kind):
        super().__init__()
        self.forward = getattr(self, kind)
        self.local = Context()
        self.add_module("global", Context())
        self.squeeze, self.excite = (
            nn.Conv2d(128, 8, 1, bias=False),
            nn.Conv2d(8, 128, 1, bias=False),
        )
        self.spatial, self.height, self.width = (Block(2, 1, 7) for _ in range(3))
        self.query, self.key, self.value = (nn.Conv2d(128, n, 1) for n in (16, 16, 128))
        self.context = nn.ParameterDict({"gain": torch.tensor([0.8])})
        self.mean = nn.ParameterDict({"gain": torch.tensor([1 / 3])}).requires_grad_(False)

    def none(self, x):
        return x

    def ms_cam(self, x):
        return x * (self.local(x) + self.get_submodule("global")(pooled(x))).sigmoid()

    def se(self, x):
        return x * self.excite(self.squeeze(pooled(x)).relu()).sigmoid()

    def cam(self, x):
        summaries = (pooled(x), x.amax((2, 3), keepdim=True))
        return x * sum(self.excite(self.squeeze(s).relu()) for s in summaries).sigmoid()

    def sam(self, x):
        return gate_pixels(self.spatial, x)

    def cbam(self, x):
        return self.sam(self.cam(x))

    def ctam(self, x):
        turned = ((self.spatial, 1), (self.height, 2), (self.width, 3))
        return (
            sum(gate_pixels(b, x.transpose(1, axis)).transpose(1, axis) for b, axis in turned) / 3
        )

    def ccnet(self, x):
        """As full self-attention, masked to each pixel's row and column."""
        rows, columns = torch.cartesian_prod(*map(torch.arange, x.shape[2:])).T
        apart = (rows[:, None] != rows) & (columns[:, None] != columns)
        for _ in range(2):
            q, k, v = (layer(x).flatten(2) for layer in (self.query, self.key, self.value))
            attention = (q.mT @ k).masked_fill(apart, -torch.inf).softmax(2)
            x = x + self.context["gain"] * (v @ attention.mT).view_as(x)
        return x

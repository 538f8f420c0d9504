"""Both networks in PyTorch, from their papers: for the reference tests and the benchmark."""

import timm
import torch
from attention import Attention, Block, pooled
from torch import nn
from torch.nn import functional as F


def numbered(*layers, **named):
    return nn.ModuleDict({**{str(i + 1): layer for i, layer in enumerate(layers)}, **named})


class Afn(nn.Module):
    def __init__(self, classes, attention, backbone="resnet18", last_stage="layer4"):
        super().__init__()
        self.grey = nn.Conv2d(3, 1, 1, bias=False).requires_grad_(False)
        self.backbone = timm.create_model(backbone, in_chans=1, num_classes=0)
        for layer in self.backbone.get_submodule(last_stage).modules():
            if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3):
                layer.dilation = layer.padding = (2, 2)
        self.ascn = numbered(
            Block(3, 64, 7, 4),
            Block(64, 128, 5),
            *(nn.Conv2d(a, b, 3, padding=1) for a, b in ((128, 192), (192, 192), (192, 128))),
            attention=Attention(attention),
        )
        fused = self.backbone.num_features + 128
        self.label = numbered(Block(fused, 256), Block(256, 128), nn.Conv2d(128, classes, 1))
        self.domain = numbered(Block(fused, 128), nn.Conv2d(128, 1, 1))

    def maps(self, images):
        x = images
        for number in "12":
            x = F.max_pool2d(self.ascn[number](x).relu(), 3, 2, 1)
        skip = x
        for number in "345":
            x = self.ascn[number](x).relu()
        x = self.ascn["attention"](x) + skip
        abstract = self.backbone.forward_features(self.grey(images))
        return torch.cat([abstract, F.max_pool2d(x, 3, 2, 1)], 1)

    def forward(self, images):
        return self.heads(self.maps(images))

    def heads(self, maps):
        fused = pooled(maps)
        label = self.label["3"](self.label["2"](self.label["1"](fused).relu()).relu())
        # Equations 7 to 9: the head descends the domain loss, and the features ascend it.
        reversed_features = fused.clone()
        reversed_features.register_hook(torch.neg)
        return label, self.domain["2"](self.domain["1"](reversed_features).relu())


class Conv(nn.Module):
    def __init__(self, inputs, outputs, kernel=1, stride=1, groups=1, activate=True):
        super().__init__()
        padding = (kernel - 1) // 2
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)
        self.bn = nn.BatchNorm2d(outputs, eps=1e-3)
        self.activation = nn.SiLU() if activate else nn.Identity()

    def forward(self, x):
        return self.activation(self.bn(self.conv(x)))


class Ghost(nn.Module):
    def __init__(self, inputs, outputs, kernel=1, stride=1, activate=True):
        super().__init__()
        half = outputs // 2
        self.primary = Conv(inputs, half, kernel, stride, activate=activate)
        self.cheap = Conv(half, half, 5, groups=half, activate=activate)

    def forward(self, x):
        x = self.primary(x)
        return torch.cat([x, self.cheap(x)], 1)


def group(**layers):
    return nn.ModuleDict(layers)


class C3(nn.Module):
    def __init__(self, inputs, outputs, depth=1):
        super().__init__()
        half, self.depth = outputs // 2, depth
        self.deep, self.bypass = Conv(inputs, half), Conv(inputs, half)
        self.merge = Conv(outputs, outputs)
        for i in range(depth):
            pair = group(
                reduce=Ghost(half, half // 2), expand=Ghost(half // 2, half, activate=False)
            )
            self.add_module(f"bottleneck{i}", pair)

    def forward(self, x):
        y = self.deep(x)
        for pair in (self.get_submodule(f"bottleneck{i}") for i in range(self.depth)):
            y = y + pair["expand"](pair["reduce"](y))
        return self.merge(torch.cat([y, self.bypass(x)], 1))


def doubled(x):
    return F.interpolate(x, scale_factor=2)


class Ffdet(nn.Module):
    """`base` is the stem's width: 16 for n, and 32 for s."""

    def __init__(self, classes, mask_classes, base=16):
        super().__init__()
        fine, middle, deep = 4 * base, 8 * base, 16 * base
        self.backbone = group(stem=Conv(3, base, 6, 2))
        for stage, depth in ((2, 1), (3, 2), (4, 3), (5, 1)):
            width = base << stage - 1
            layers = group(down=Ghost(width // 2, width, 3, 2), c3=C3(width, width, depth))
            self.backbone[f"stage{stage}"] = layers
        self.pyramid = group(reduce=Conv(deep, middle), merge=Conv(2 * deep, deep))
        self.neck = group(
            up1=group(reduce=Ghost(deep, middle), c3=C3(deep, middle)),
            up0=group(reduce=Ghost(middle, fine), c3=C3(middle, fine)),
            down1=group(reduce=Ghost(fine, fine, 3, 2), c3=C3(middle, middle)),
            down2=group(reduce=Ghost(middle, middle, 3, 2), c3=C3(deep, deep)),
        )
        self.boxes = nn.ModuleList(nn.Conv2d(c, 3 * (5 + classes), 1) for c in (fine, middle, deep))
        self.presence = numbered(Conv(deep, middle), nn.Conv2d(middle, 2, 1))
        self.mask = mask_classes and numbered(
            Ghost(fine, 2 * base, 3), Conv(2 * base, 16, 3), nn.Conv2d(16, 1 + mask_classes, 1)
        )

    def forward(self, images):
        stages = {1: self.backbone["stem"](images)}
        for n in range(2, 6):
            layers = self.backbone[f"stage{n}"]
            stages[n] = layers["c3"](layers["down"](stages[n - 1]))
        pools = [self.pyramid["reduce"](stages[5])]
        pools += [F.max_pool2d(pools[0], kernel, 1, kernel // 2) for kernel in (5, 9, 13)]
        deepest = self.pyramid["merge"](torch.cat(pools, 1))

        up1, up0, down1, down2 = self.neck.values()
        top = up1["reduce"](deepest)
        middle = up0["reduce"](up1["c3"](torch.cat([doubled(top), stages[4]], 1)))
        p3 = up0["c3"](torch.cat([doubled(middle), stages[3]], 1))
        p4 = down1["c3"](torch.cat([down1["reduce"](p3), middle], 1))
        p5 = down2["c3"](torch.cat([down2["reduce"](p4), top], 1))
        heads = zip(self.boxes, (p3, p4, p5), strict=True)
        outputs = [self.presence["2"](pooled(self.presence["1"](deepest)))]
        outputs += [head(level) for head, level in heads]
        if self.mask:
            outputs.append(self.mask["3"](self.mask["2"](doubled(self.mask["1"](p3)))))
        return outputs

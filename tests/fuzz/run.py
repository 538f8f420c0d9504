"""Builds each libFuzzer target with ASan and UBSan, and runs it from seeds."""

import argparse
import json
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import safetensors.numpy

import synthetic
from contract import SPEC
from harness import ROOT

OUT = ROOT / "build" / "fuzz"
PACKAGES = "glib-2.0 jansson yaml-0.1 libjpeg libturbojpeg libpng libwebp libwebpdemux libtiff-4"
PACKAGES += " libexif libxml-2.0 libcrypto zlib"
SOURCES = ["base/*.c", "vision/**/*.c", "dataset/**/*.c"]
SOURCES += [
    "nn/safetensors.c",
    "nn/weights.c",
    "nn/torch/tensors.c",
    "http/schema.c",
    "api/images.c",
]

COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 40, "height": 30}],
    "categories": [{"id": 1, "name": "fire"}],
    "annotations": [
        {"image_id": 1, "category_id": 1, "bbox": [1, 2, 9, 9], "segmentation": shape}
        for shape in (
            [[1, 2, 9, 2, 9, 9]],
            {"size": [30, 40], "counts": [9, 9, 1182]},
            {"size": [30, 40], "counts": "99nT1"},
        )
    ],
}
SHAPES = [
    {"label": "fire", "shape_type": kind, "points": [[5, 5], [9, 9], [2, 9]][:count]}
    for kind, count in (("polygon", 3), ("rectangle", 2), ("circle", 2))
]
RESULTS = {
    "result": [
        {"original_width": 40, "original_height": 30, "value": value | {"labels": ["fire"]}}
        for value in (
            {"x": 9, "y": 9, "width": 20, "height": 20, "rotation": 30},
            {"rle": [0, 0, 18, 192, 57, 27, 255, 241, 43, 255, 240]},
        )
    ]
}
CORNERS = "<xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
SOURCE_IMAGE = synthetic.draw_image(0, ["fire"], (40, 30))
SEEDS = {
    "labels": [
        "a.txt\n0 .5 .5 .2 .2\n0 .1 .1 .9 .1 .5 .9\fdata.yaml\nnames: {0: fire}\fval.txt\na.jpg",
        f"a.xml\n<annotation><object><name>fire</name><bndbox>{CORNERS}</bndbox></object></annotation>",
        'all.xml\n<annotations><image name="a.jpg" width="40" height="30"><tag label="fire"/>'
        '<box label="fire" xtl="1" ytl="1" xbr="9" ybr="9"/>'
        '<polygon label="fire" points="1,1;9,1;9,9"/></image></annotations>',
        f"coco.json\n{json.dumps(COCO)}",
        f"a.json\n{json.dumps({'imagePath': 'a.jpg', 'shapes': SHAPES})}",
        'boxes.csv\nfile;class;x;y;w;h;rotation\n"a.jpg";fire;1,5;2;9;9;30',
        f"tasks.json\n{json.dumps([{'data': {'image': 'a.jpg'}, 'annotations': [RESULTS]}])}",
        'all.xml\n<annotations><image name="a.jpg">'
        '<ellipse label="fire" cx="9" cy="9" rx="3" ry="5"/>'
        '<mask label="fire" rle="1, 3" left="2" top="2" width="2" height="2"/>'
        "</image></annotations>",
        "data.yaml\npath: /x\ntrain: [.]\nval: v.txt\nkpt_shape: [1, 2]\nnames: [a]"
        "\fv.txt\n./a.jpg",
        "_classes.csv\nfilename, fire, smoke\na.jpg, 1, 0",
        b"labelmap.txt\nbackground:0,0,0::\nfire:255,255,255::\fmasks/a.png\n"
        + synthetic.encode_image(SOURCE_IMAGE.fire_mask, "PNG"),
    ],
    "safetensors": [
        safetensors.numpy.save({"a": np.ones((2, 3), "f4"), "b": np.ones(2, "f2")}, {"card": "{}"})
    ],
    "images": [
        synthetic.encode_image(SOURCE_IMAGE.image, kind)
        for kind in ("JPEG", "PNG", "WEBP", "TIFF", "BMP")
    ],
    "requests": [
        "2026-08-14T17:00:00.5+02:00",
        "data:image/png;base64,iVBORw0K",
        *(
            json.dumps(s["example"])
            for s in SPEC["components"]["schemas"].values()
            if "example" in s
        ),
    ],
}


def clang(*arguments):
    flags = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all", "-O1", "-g1", "-w"]
    subprocess.run([*shlex.split(os.environ["CLANG"]), *flags, *arguments], check=True)


def package_flags(kind):
    return subprocess.check_output(["pkg-config", kind, *PACKAGES.split()], text=True).split()


def compile_file(source):
    result = OUT / f"{source.parent.name}-{source.stem}.o"
    flags = ["-std=gnu23", "-D_GNU_SOURCE", "-Iserver", "-Ishim"]
    clang(*flags, *package_flags("--cflags"), "-c", source, "-o", result)
    return result


def fuzz(name, objects, limit):
    libraries = [*package_flags("--libs"), "-larchive", "-lleptonica", "-lgomp", "-lm"]
    target = compile_file(ROOT / "tests" / "fuzz" / f"{name}.c")
    # The parsers' files also call LibTorch and the HTTP server, where no target reaches.
    linking = f"-Wl,--unresolved-symbols=ignore-in-object-files,-rpath,{ROOT}/.env/build/lib"
    clang(target, *objects, *libraries, "-no-pie", linking, "-o", OUT / name)
    corpus = OUT / f"{name}-corpus"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (corpus / str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
    command = [OUT / name, corpus, limit, "-seed=1", "-timeout=20", f"-artifact_prefix={OUT}/"]
    result = subprocess.run(command, capture_output=True, errors="replace", check=False)
    lines = result.stderr.splitlines()
    print(f"{name}:", *lines[-60 if result.returncode else -2 :], sep="\n  ", flush=True)
    return result.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, help="for each target; else 20,000 inputs")
    seconds = parser.parse_args().seconds
    limit = f"-max_total_time={seconds}" if seconds else "-runs=20000"
    OUT.mkdir(parents=True, exist_ok=True)
    sources = [path for pattern in SOURCES for path in (ROOT / "server").glob(pattern)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_file, sources))
        raise SystemExit(any(list(pool.map(lambda name: fuzz(name, objects, limit), SEEDS))))


if __name__ == "__main__":
    main()

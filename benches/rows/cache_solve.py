"""Solving the recorded requests with 50,000 cached specs, all of which this machine could run.

The cache is as a site's would be after years: the same requests in several configurations, built again and again.
"""

from __future__ import annotations

import hashlib
import json
import random
from collections.abc import Iterator

from graphs import Nodes, rebuilt, variously_solved
from harness import Bench, Row
from peer import Spack, add_catalogue, recorded, reference_scope
from rows.scale import spec, spread

CACHED = 50_000
DISTINCT = 10_000


def measure(bench: Bench) -> Iterator[Row]:
    add_catalogue(bench)
    spack, requests = Spack(bench).warmed(), recorded(solvable=True)
    others = random.Random(0).sample(bench.run("list").split(), 300)
    nodes = rebuilt(variously_solved(bench, reference_scope(), [*requests, *others], DISTINCT), CACHED // DISTINCT)
    publish(bench, nodes)
    spack.once("mirror", "add", "--unsigned", "shelf", str(bench.scratch / "shelf"))
    ours = bench.once(*spec("zlib-ng"))
    yield Row(
        f"the first solve with Spack's index of {CACHED:,} specs", ours, peer=spack.beside(ours, *spec("zlib-ng"))
    )
    if json.loads(bench.run(*spec("hdf5")))["spec"]["nodes"][0]["hash"] not in nodes:
        raise SystemExit("the solve took nothing from the cache")
    yield from spread(spack, f"recorded requests, {CACHED:,} cached specs", requests, 300, 300)


def publish(bench: Bench, nodes: Nodes) -> None:
    """In Spack's layout, where an index needs no archives beside it. Solves read both kinds in one form."""
    installs = {key: {"spec": node, "in_buildcache": "external" not in node} for key, node in nodes.items()}
    index = json.dumps({"database": {"version": "8", "installs": installs}}).encode()
    digest = hashlib.sha256(index).hexdigest()
    bench.write(f"shelf/blobs/sha256/{digest[:2]}/{digest}", index)
    part = {"mediaType": "application/vnd.spack.db.v8+json", "checksum": digest, "contentLength": len(index)}
    part.update(checksumAlgorithm="sha256", compression="none")
    bench.write("shelf/v3/manifests/index/index.manifest.json", json.dumps({"version": 3, "data": [part]}))
    bench.run("mirror", "add", "shelf", str(bench.scratch / "shelf"))

"""Solved graphs as stand-ins for what a site has built over years."""

from __future__ import annotations

import base64
import functools
import hashlib
import json
import random
from collections.abc import Iterator
from typing import Any

from harness import Bench

#: By hash.
Nodes = dict[str, dict[str, Any]]

TARGETS = ["x86_64_v3", "x86_64_v2", "x86_64"]
VARIATIONS = [
    "python:version:['3.11']",
    "python:version:['3.12']",
    "zlib-ng:variants:~opt",
    "perl:variants:~shared",
    "gmake:version:['4.3']",
    "openssl:version:['3.5']",
]


def solve(bench: Bench, scope: list[str], request: str) -> Nodes:
    """Root first. A request that fails gives none."""
    output = bench.attempt(*scope, "spec", "--json", "--fresh", request).stdout
    return {node["hash"]: node for node in json.loads(output)["spec"]["nodes"]} if output else {}


def variously_solved(bench: Bench, scope: list[str], requests: list[str], count: int) -> Nodes:
    """At least `count` packages to build, from random requests in random configurations."""
    choose = random.Random(1)
    nodes: Nodes = {}
    while sum(1 for _ in built(nodes)) < count:
        settings = [f"all:target:[{choose.choice(TARGETS)}]", *choose.sample(VARIATIONS, 2)]
        nodes.update(solve(bench, [*scope, *(f"-cpackages:{it}" for it in settings)], choose.choice(requests)))
    return nodes


def built(nodes: Nodes) -> Iterator[dict[str, Any]]:
    return (node for node in nodes.values() if "external" not in node)


def below(root: str, nodes: Nodes) -> Nodes:
    """Root first."""
    found, queue = {}, [root]
    while queue:
        if (key := queue.pop()) not in found:
            found[key] = nodes[key]
            queue.extend(edge["hash"] for edge in nodes[key].get("dependencies", []))
    return found


@functools.cache
def rehash(old: str, generation: int) -> str:
    return base64.b32encode(hashlib.sha1(f"{old}{generation}".encode()).digest()).decode().lower()


def rebuilt(nodes: Nodes, generations: int) -> Nodes:
    """These graphs, and the same after each of some changes to every recipe."""

    def copy(node: dict[str, Any], generation: int) -> dict[str, Any]:
        def renamed(old: str) -> str:
            return old if "external" in nodes[old] else rehash(old, generation)

        edges = [{**edge, "hash": renamed(edge["hash"])} for edge in node.get("dependencies", [])]
        return {**node, "hash": renamed(node["hash"]), "dependencies": edges}

    copies = (copy(node, generation) for generation in range(1, generations) for node in built(nodes))
    return {**nodes, **{node["hash"]: node for node in copies}}


def record(bench: Bench, nodes: Nodes) -> None:
    """Records the packages as installed. The prefixes hold nothing else."""
    for root in built(nodes):
        place = f"linux-{root['arch']['target']}/{root['name']}-{root['version']}-{root['hash']}"
        graph = {"spec": {"_meta": {"version": 5}, "nodes": list(below(root["hash"], nodes).values())}}
        bench.write(f"home/store/{place}/.spack/spec.json", json.dumps(graph))
        receipt = {"hash": root["hash"], "place": place, "explicit": True, "installed_at": 0}
        bench.write(f"home/store/{place}/.spack/install.json", json.dumps(receipt))
    bench.run("reindex")

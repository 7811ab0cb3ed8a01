"""A stack of tiny C libraries as TOML recipes, and as package.py for Spack. They show the installer's own cost."""

from __future__ import annotations

import hashlib
import io
import random
import tarfile
from dataclasses import dataclass

from harness import Bench
from peer import Spack, twins, write_twin

MAKEFILE = """\
{product}: {name}.c
\t$(CC) {flags} {name}.c {libraries} -o $@
install: {product}
\tinstall -D {product} $(PREFIX)/{directory}/{product}
\tinstall -D {name}.h $(PREFIX)/include/{name}.h
"""

RECIPE = """\
url = "{url}"
versions = [{{ version = "1.0", sha256 = "{sha256}" }}]
languages = ["c"]
depends = {depends}
build_system = "make"
arguments = ["PREFIX={{prefix}}"]
"""

TWIN = """\
    url = "{url}"
    version("1.0", sha256="{sha256}")
    depends_on("c", type="build")
    for needed in {depends}:
        depends_on(needed)
    install_targets = property(lambda self: ["install", f"PREFIX={{self.prefix}}"])
"""


@dataclass(frozen=True)
class Stack:
    #: Each package's direct dependencies. The last package is the program `top`, which needs all the others.
    needs: dict[str, list[str]]
    #: What `top` prints.
    answer: int
    #: Ready to install the same stack.
    spack: Spack


def generate(bench: Bench, count: int) -> Stack:
    """Writes the recipes, their archives and, under unpacked/, their sources, and adds the repository to the home."""
    choose = random.Random(1)
    needs: dict[str, list[str]] = {}
    for number in range(count - 1):
        needs[f"lib{number}"] = choose.sample(list(needs), min(number, choose.randint(1, 3)))
    needs["top"] = [name for name in needs if not any(name in others for others in needs.values())]
    values: dict[str, int] = {}
    for name, dependencies in needs.items():
        values[name] = (1 + sum(values[dependency] for dependency in dependencies)) % 1000
        write_package(bench, name, dependencies)
    repository = bench.write("stack/repo.toml", 'namespace = "stack"\n').parent
    bench.write("home/config/repos.toml", f'[repos]\nstack = "{repository}"\n')
    return Stack(needs, values["top"], Spack(bench, twins(bench)).able_to_install())


def write_package(bench: Bench, name: str, dependencies: list[str]) -> None:
    source = "".join(f"#include <{dependency}.h>\n" for dependency in dependencies)
    source += f"int {name}(void) {{ return (1{''.join(f' + {other}()' for other in dependencies)}) % 1000; }}\n"
    product, flags, directory = f"lib{name}.so", "-shared -fPIC", "lib"
    if name == "top":
        source += '#include <stdio.h>\nint main(void) { printf("%d", top()); return 0; }\n'
        product, flags, directory = name, "", "bin"
    libraries = " ".join(f"-l{dependency}" for dependency in dependencies)
    makefile = MAKEFILE.format(name=name, product=product, flags=flags, libraries=libraries, directory=directory)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for file, text in {f"{name}.c": source, f"{name}.h": f"int {name}(void);\n", "Makefile": makefile}.items():
            archive.add(bench.write(f"unpacked/{name}/{file}", text), f"{name}/{file}")
    url = bench.write(f"archives/{name}-1.0.tar.gz", packed.getvalue()).as_uri()
    sha256 = hashlib.sha256(packed.getvalue()).hexdigest()
    bench.write(f"stack/recipes/{name}.toml", RECIPE.format(url=url, sha256=sha256, depends=dependencies))
    write_twin(bench, name, "makefile", TWIN.format(url=url, sha256=sha256, depends=dependencies))

"""Runs the examples of every page in order, in a folder that looks like a checkout.

| block | what is done |
|---|---|
| indented, or `sh` | each command must succeed; those of `RUN_ELSEWHERE` install or build, and are left out |
| `console` | the same for lines that start with `$`, and they must print what follows them |
| `python` | run, with the names of the page's earlier blocks; without Pythia, one that needs it is skipped |
| `cpp` | all of a page's blocks are the body of one program, which is run last |
| first line `// FILE` | the lines must stand in that file of the source tree |
| first line `# FILE.toml` | saved, and a later command must name it |
| `text` | nothing |

The examples of each release's manual are kept in tests/data/manual-VERSION, and must keep working too.
"""

import os
import re
import shlex
import subprocess
import textwrap
from pathlib import Path

import pytest
from conftest import ROOT, Femto

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
RELEASED = sorted(ROOT.glob("tests/data/manual-*/*.md"))
RUN_ELSEWHERE = re.compile(
    r"(scripts/(test|lint|bench|fuzz|bundle|wheel|check-\S+|install-toolchains)"
    r"|\.ci/run|cmake|cpack|pip|sudo|tar) "
)
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$|(?:(?<=\n\n)|^#[^\n]*\n)((?:    [^\n]*\n)+)", re.M | re.S)
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")


def name_of(page):
    return f"{page.parent.name}/{page.name}" if page in RELEASED else page.name


def blocks(page):
    for language, fenced, indented in BLOCK.findall(page.read_text()):
        yield ("sh", textwrap.dedent(indented)) if indented else (language, fenced)


def shell(command):
    done = subprocess.run(["bash", "-ec", command], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def is_alike(printed, shown):
    """Counts may differ a little, since back ends round apart. A last line `...` stands for the rest."""
    if shown.endswith("...\n"):
        shown = shown.removesuffix("...\n")
        printed = "".join(printed.splitlines(keepends=True)[: shown.count("\n")])
    numbers = [[float(word) for word in NUMBER.findall(text)] for text in (printed, shown)]
    words = [NUMBER.sub("0", text).split() for text in (printed, shown)]
    return words[0] == words[1] and numbers[0] == pytest.approx(numbers[1], rel=0.01)


def is_excerpt(text):
    name, *lines = text.splitlines()
    rest = iter(line.strip() for line in (ROOT / name.split()[1]).read_text().splitlines())
    return all(line.strip() in rest for line in lines if line.strip())


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name in ("data", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    for name in ("scripts/run", "build/bin/femto"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).symlink_to(Femto.program)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(Femto.program).parent), prepend=os.pathsep)
    for name in ("ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"):
        monkeypatch.setenv("OMPI_" + name, "1")


@pytest.fixture(scope="session")
def cpp_examples(tmp_path_factory):
    """One program for all pages, which is told the page, since the headers take most of the time."""
    includes, body = {"#include <string_view>"}, []
    for page in PAGES + RELEASED:
        code = [text for kind, text in blocks(page) if kind == "cpp" and not text.startswith("// ")]
        lines = "".join(code).splitlines()
        includes |= {line for line in lines if line.startswith("#include")}
        body += [f'if (argv[1] == std::string_view("{name_of(page)}")) {{']
        body += [*(line for line in lines if not line.startswith("#include")), "}"]
    program = tmp_path_factory.mktemp("cpp") / "examples"
    source = program.with_suffix(".cpp")
    source.write_text("\n".join([*sorted(includes), "int main(int, char** argv) {", *body, "}"]))
    libraries = Path(Femto.program).parent.parent / "lib"
    flags = [f"-I{ROOT}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lfemto", "-o", str(program)]
    shell(shlex.join([os.environ.get("CXX", "c++"), "-std=c++20", str(source), *flags]))
    return program


@pytest.mark.parametrize("page", PAGES + RELEASED, ids=name_of)
def test_examples_work(page, checkout, plugins, request):
    def run(command):
        if RUN_ELSEWHERE.match(command + " ") or ("mpirun" in command and not (plugins / "mpi.so").exists()):
            return None
        unused.difference_update(command.split())
        return shell(command)

    names, unused, has_cpp = {}, set(), False
    for language, text in blocks(page):
        if re.match(r"(//|!|#) \S+/\S+\n", text):
            assert is_excerpt(text), text
        elif language == "sh":
            for command in text.replace("\\\n", " ").splitlines():
                run(command)
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M):
                printed = run(command)
                assert printed is None or is_alike(printed, shown), f"{command}\n{printed}"
        elif language == "python":
            if "import pythia8" in text:
                pytest.importorskip("pythia8")
            exec(compile(text, page.name, "exec"), names)
        elif language == "toml":
            name = text.split()[1]
            Path(name).write_text(text)
            unused.add(name)
        else:
            assert language in ("cpp", "text"), f"no way to run this:\n{text}"
            has_cpp |= language == "cpp"
    assert not unused
    if has_cpp:
        shell(f"{request.getfixturevalue('cpp_examples')} {name_of(page)}")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in (re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles)

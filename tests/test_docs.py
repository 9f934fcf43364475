"""The manual's examples run, its links lead somewhere, and its reference is complete.

The worked examples have their own tests, in test_examples.py.
"""

import ast
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import rareclass
from rareclass.cli import app, main
from rareclass.study.methods import METHODS

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
# Gradient boosting, a default, would take most of the time.
QUICK = {"compare": "--classifiers", "classify": "--classifier"}


def blocks(language):
    for page, text in PAGES.items():
        for code in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL):
            yield page.name, code


COMMANDS = {line for _, code in blocks("sh") for line in re.findall(r"(?m)^rareclass (.*)", code)}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    example = runpy.run_path(str(ROOT / "examples" / "make_claims.py"))
    example["make_claims"](600).to_csv(folder / "claims.csv", index=False)
    example["make_new_claims"](20).to_csv(folder / "new.csv", index=False)
    example["make_later_claims"](400).to_csv(folder / "later.csv", index=False)
    main(["train", f"{folder}/claims.csv", "--target=outcome", f"--output={folder}/claims.model"])
    return folder


@pytest.fixture
def claims(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "examples"))


@pytest.mark.parametrize("code", [pytest.param(code, id=name) for name, code in blocks("python")])
def test_example_runs(code, claims):
    exec(code, {})


@pytest.mark.parametrize("line", sorted(COMMANDS))
def test_command_runs(line, claims, capsys):
    words = shlex.split(line, comments=True)
    if "--scheduler" in words:  # it needs a cluster
        app.parse_args(words, exit_on_error=False)
        return
    if (option := QUICK.get(words[0])) and option not in words:
        words += [option, "logistic"]
    main(words)
    assert capsys.readouterr().out
    for option in {"-o", "--report"}.intersection(words):
        assert Path(words[words.index(option) + 1]).stat().st_size


@pytest.mark.parametrize(
    "command", ["train", "predict", "evaluate", "diagnose", "compare", "classify", "resample"]
)
def test_every_option_is_described(command):
    borrowed = ("`train`", "`predict`") * (command == "classify")
    sections = PAGES[ROOT / "docs/command.md"].split("\n## ")
    text = "".join(
        each for each in sections if each.startswith(("Shared", f"`{command}`", *borrowed))
    )
    arguments = app[command].assemble_argument_collection()
    options = {each.name for each in arguments if each.show and each.name.startswith("--")}
    assert "--sheet" in options
    assert options <= set(re.findall(r"--[\w-]+", text))


def test_every_method_and_public_name_is_described():
    assert set(METHODS) <= set(re.findall(r"`(\w+)`", PAGES[ROOT / "docs/command.md"]))
    assert set(re.findall(r"::: rareclass\.(\w+)", PAGES[ROOT / "docs/api.md"])) == {
        name for name in dir(rareclass) if not name.startswith("_")
    }


@pytest.mark.parametrize("script", sorted(ROOT.glob("papers/*.py")), ids=lambda path: path.name)
def test_the_papers_import_public_names_only(script):
    modules = {
        node.module
        for node in ast.walk(ast.parse(script.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rareclass.")
    }
    assert modules <= {f"rareclass.{name}" for name in dir(rareclass)}


def test_links_lead_to_pages_and_headings():
    links = [
        (page.parent / path, anchor)
        for page in [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("docs/examples/*.md")]
        for path, anchor in re.findall(r"\]\(([\w/.-]+\.md)#?([\w-]*)\)", page.read_text("utf-8"))
    ]
    assert links
    for target, anchor in links:
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert anchor in ["", *slugs], target

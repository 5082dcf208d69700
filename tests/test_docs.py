"""Checks the documentation: examples print what they show, links resolve, and the command reference is current."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import connectionlens
from connectionlens.cli import app
from scripts import command_reference

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "datasets/README.md"])
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ connectionlens (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
WITH_EXAMPLES = [
    page for page in PAGES if re.search("^```(console|python|sql)", page.read_text(), re.MULTILINE)
]


@pytest.fixture(scope="module")
def sample_backup(new_address, tmp_path_factory):
    """Return a temporary directory with a copy of the data sets and a backup of their graph."""
    directory = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "datasets", directory / "datasets")
    with connectionlens.open(new_address()) as lens:
        lens.load(directory / "datasets/sample")
        lens.backup(directory / "backup")
    return directory


def run_command(line):
    """Run a documented command line, which may redirect its output, and return all that it prints."""
    arguments = shlex.split(line, comments=True)
    arguments, output_path = (
        (arguments[:-2], arguments[-1]) if arguments[-2:-1] == [">"] else (arguments, None)
    )
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0 and result.output.strip(), f"{line}\n{result.output}"
    if output_path:
        Path(output_path).write_text(result.stdout)
    return result.output


def assert_output_contains(output, shown_output):
    """Check that the lines of `shown_output` occur in order. Spacing is ignored, and `…` stands for any text."""
    remaining = " ".join(output.split())
    for fragment in re.split("[…\n]", shown_output):
        if fragment := " ".join(fragment.split()):
            _, match, remaining = remaining.partition(fragment)
            assert match, f"{fragment!r} is not in:\n{output}"


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_examples_run(page, sample_backup, new_address, monkeypatch):
    # Sources are stored by absolute path, so run the examples in the directory that was loaded.
    monkeypatch.chdir(sample_backup)
    monkeypatch.setenv("CONNECTIONLENS_DB", new_address())
    namespace = {}
    with connectionlens.open() as lens:
        lens.restore(sample_backup / "backup")
        for language, body in BLOCK.findall(page.read_text()):
            if language == "console":
                for line, shown_output in COMMAND.findall(body.replace("\\\n", " ")):
                    assert_output_contains(run_command(line), shown_output)
            elif language == "python":
                exec(body, namespace)
            elif language == "sql":
                lens._db.execute(body)
            elif file_header := re.match(r"# (\S+\.\w+)\n", body):
                Path(file_header[1]).write_text(body[file_header.end() :])


def test_relative_links_resolve():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_command_reference_is_current():
    assert command_reference.REFERENCE_PATH.read_text() == command_reference.render_reference(), (
        "run scripts/command_reference.py"
    )

"""Checks of the repository itself."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def normalize_distribution_name(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def find_imported_packages(directory):
    """Yield the top-level package of every import statement under `directory`."""
    for path in directory.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_pytest_collects_every_file_that_defines_tests():
    expected_paths = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "tests").rglob("*.py")
        if re.search(r"^\s*def test_", path.read_text("utf-8"), re.MULTILINE)
    }
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--collect-only",
        "--verbosity=-1",
        "-n0",
        "-p",
        "no:cacheprovider",
    ]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert {line.partition("::")[0] for line in output.splitlines() if "::" in line} == expected_paths


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = project["dependencies"].copy()
    for extra, extra_requirements in project["optional-dependencies"].items():
        if extra not in ("test", "dev"):
            requirements += extra_requirements
    declared = set(map(normalize_distribution_name, requirements))
    distributions = packages_distributions()
    imported = set(find_imported_packages(ROOT / "connectionlens"))
    undeclared = {
        package
        for package in imported - sys.stdlib_module_names - {"connectionlens", "_typeshed"}
        if declared.isdisjoint(map(normalize_distribution_name, distributions.get(package, [package])))
    }
    assert not undeclared

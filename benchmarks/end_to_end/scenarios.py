"""Each feature as a command, as a Python call and as requests to the web app. Output goes to the working directory."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import connectionlens
from benchmarks.end_to_end.client import Client
from benchmarks.end_to_end.inputs import SCREENED_NAME_COUNT, Inputs
from connectionlens.lens import Lens
from connectionlens.web.page_renderer import render_page_png

PAGE_SIZE = 50
_FD = "country_codes -> countries"
_SELECT = "SELECT name WHERE countries = 'Switzerland'"


class Feature(NamedTuple):
    """`command` or `request` is None if that interface lacks the feature."""

    name: str
    command: list[object] | None
    call: Callable[[Lens], object]
    request: Callable[[Client], object] | None = None


def _build_listing(name: str, *arguments: str, path: str = "", **query: object) -> Feature:
    """Build a feature that lists the first page of rows. `query` holds `arguments` as request parameters."""
    return Feature(
        name,
        [name, *arguments, "--limit", PAGE_SIZE],
        lambda lens: getattr(lens, name)(*arguments, limit=PAGE_SIZE),
        lambda client: client.get(path or name, limit=PAGE_SIZE, **query),
    )


def _build_report(name: str) -> Feature:
    return Feature(name, [name], lambda lens: getattr(lens, name)(), lambda client: client.get(name))


def build_query_features(inputs: Inputs) -> list[Feature]:
    """Return the features that change nothing, and so can be repeated."""
    organization, people, term = (
        inputs.organization,
        [inputs.person, inputs.other_person],
        inputs.organization_id,
    )
    left, right = inputs.largest_sources
    boolean_query, typo = f'"{organization}" OR grants~', inputs.person.replace(" ", "x ", 1)
    types = {"start": "person", "end": "organization"}
    return [
        *map(_build_report, ("sources", "stats", "fields", "schema")),
        Feature(
            "overview",
            None,
            lambda lens: (lens.overview(), lens.null_counts()),
            lambda client: (client.get("overview"), client.get("nulls/fields", sort="-nulls")),
        ),
        *map(_build_listing, ("nulls", "entities", "ties", "relations")),
        Feature(
            "relations --group-by",
            ["relations", "--group-by", "object", "--limit", PAGE_SIZE],
            lambda lens: lens.relation_totals(group_by="object", limit=PAGE_SIZE),
            lambda client: client.get("relations/totals", group_by="object"),
        ),
        _build_listing("mentions", organization, path="search", entity=organization),
        _build_listing("search", organization, q=organization),
        Feature(
            "search --facets",
            ["search", boolean_query, "--facets"],
            lambda lens: lens.search(boolean_query, facets=True, limit=PAGE_SIZE),
            lambda client: client.get("search", q=boolean_query, facets=True, limit=PAGE_SIZE),
        ),
        Feature(
            "connect",
            ["connect", *people],
            lambda lens: lens.connect(*people),
            lambda client: client.get("connect", name=people),
        ),
        _build_show("show", organization),
        _build_show("show, misspelled", typo),
        _build_listing("overlap", left, right, left=left, right=right),
        _build_listing("paths", *types.values(), **types),
        Feature(
            "paths --open",
            ["paths", *types.values(), "--open", 1, "--limit", PAGE_SIZE],
            lambda lens: lens.path_rows(*types.values(), 1, limit=PAGE_SIZE),
            lambda client: client.get("paths/1", **types),
        ),
        Feature(
            "review queue",
            ["review", "queue", "--limit", PAGE_SIZE],
            lambda lens: lens.review.queue(PAGE_SIZE),
            lambda client: client.get("review/queue", limit=PAGE_SIZE),
        ),
        Feature(
            "suggest",
            None,
            lambda lens: lens.suggest(organization[:4], limit=8),
            lambda client: client.get("suggest", q=organization[:4]),
        ),
        Feature(
            "neighbours",
            None,
            lambda lens: lens.neighbours(term, limit=10),
            lambda client: client.get("neighbours", id=term),
        ),
        Feature(
            "record",
            None,
            lambda lens: lens.record(inputs.node_id),
            lambda client: client.get("record", id=inputs.node_id),
        ),
        Feature(
            "PDF page",
            None,
            lambda lens: render_page_png(b"".join(lens.content(inputs.pdf_checksum)), 1),
            lambda client: client.get(f"pages/{inputs.pdf_checksum}/1"),
        ),
    ]


def _build_show(feature_name: str, name: str) -> Feature:
    return Feature(
        feature_name,
        ["show", name],
        lambda lens: lens.show(name, limit=5),
        lambda client: client.get("show", name=name),
    )


def build_investigation_features(inputs: Inputs) -> list[Feature]:
    """Return the screening, watchlist and case features, which leave the graph as they found it."""
    names, parties = inputs.directory / "names.txt", [inputs.person, inputs.organization]

    def upload_names(client: Client) -> str:
        return client.post("lists", names, name=names.name)

    return [
        Feature(
            f"screen {SCREENED_NAME_COUNT} names",
            ["screen", names],
            lambda lens: lens.screen(names),
            lambda client: client.get(f"lists/{upload_names(client)}"),
        ),
        Feature(
            "watchlist add",
            ["watchlist", "add", names, "--replace"],
            lambda lens: lens.watchlist.add(names, replace=True),
            lambda client: client.post(
                "watchlists", {"name": names.stem, "list_id": upload_names(client), "replace": True}
            ),
        ),
        Feature(
            "watchlist hits",
            ["watchlist", "hits"],
            lambda lens: lens.watchlist.hits(),
            lambda client: client.get("watchlists/hits"),
        ),
        Feature(
            "case add",
            ["case", "add", "case", *parties],
            lambda lens: lens.case.add("case", lens.connect(*parties).answers[0]),
            lambda client: client.post(
                "case/items", {"case": "case", "answer": client.get("connect", name=parties)["answers"][0]}
            ),
        ),
        Feature(
            "case export",
            ["case", "export", "case", "case.html"],
            lambda lens: lens.case.export("case", "case.html"),
            lambda client: client.get("case/export", name="case"),
        ),
    ]


def build_change_features() -> list[Feature]:
    """Write a new file, and return its load, a decision on its names, the undo, and its removal."""
    note, people = Path(f"note{os.getpid()}.txt").absolute(), ["Ida Brandvold", "Amadou Keita"]
    note.write_text(
        f"{people[0]} joined Norvex Labs in Oslo, where she met {people[1]} in room {os.getpid()}."
    )
    return [
        Feature(
            "load one sentence",
            ["load", note],
            lambda lens: lens.load(note),
            lambda client: client.run_job("sources", note, name=note.name),
        ),
        Feature(
            "review merge",
            ["review", "merge", *people],
            lambda lens: lens.review.merge(*people),
            lambda client: client.post("review/merge", {"entity": people[0], "other": people[1]}),
        ),
        Feature(
            "review undo",
            ["review", "undo"],
            lambda lens: lens.review.undo(),
            lambda client: client.send_request(
                "DELETE", f"review/log/{client.get('review/log')['rows'][0]['id']}", None, {}
            ),
        ),
        Feature(
            "remove",
            ["remove", note.name],
            lambda lens: lens.remove(note.name),
            lambda client: client.run_job("remove", [note.name]),
        ),
    ]


def _build_export(export_format: str) -> Feature:
    file = f"graph.{export_format}"
    return Feature(
        f"export {export_format}",
        ["export", file, "--to", export_format],
        lambda lens: lens.export(file, to=export_format),
        lambda client: client.get("export", to=export_format),
    )


def _restore_backup(_: Lens) -> None:
    with connectionlens.open("restored") as lens:
        lens.restore("graph.backup")


def build_whole_graph_features() -> list[Feature]:
    """Return the features that copy the whole graph."""
    return [
        *map(_build_export, ("csv", "graphml", "ftm")),
        Feature("backup", ["backup", "graph.backup"], lambda lens: lens.backup("graph.backup")),
        Feature("restore", ["restore", "graph.backup", "--db", "restored"], _restore_backup),
    ]


def build_table_features(inputs: Inputs) -> list[Feature]:
    table, examples = inputs.directory / "table.csv", inputs.directory / "examples.csv"

    def build_feature(
        name: str,
        options: list[object],
        call: Callable[[Lens], object],
        request: Callable[[Client, str], object] | None = None,
    ) -> Feature:
        """`request` also takes the id of the table, which is uploaded first."""
        return Feature(
            f"table {name}",
            ["table", name, table, *options],
            call,
            request and (lambda client: request(client, client.post("tables", table, name=table.name))),
        )

    def request_preparation(client: Client, table_id: str) -> object:
        steps = client.get("tables/advice", table=table_id, goal="statistics")
        return client.post("tables/prepare", {"table": table_id, "goal": "statistics", "choices": steps})

    return [
        build_feature(
            "profile",
            [],
            lambda lens: lens.table.profile(table),
            lambda client, table_id: client.get("tables/profile", table=table_id),
        ),
        build_feature(
            "link",
            [],
            lambda lens: lens.table.link(table),
            lambda client, table_id: client.post("tables/link", {"table": table_id}),
        ),
        build_feature(
            "check",
            ["--fd", _FD],
            lambda lens: lens.table.check(table, _FD),
            lambda client, table_id: client.get("tables/violations", table=table_id, fd=_FD),
        ),
        build_feature(
            "repair",
            ["--fd", _FD, "--out", "repaired.csv"],
            lambda lens: lens.table.repair(table, _FD),
            lambda client, table_id: client.get("tables/repair", table=table_id, fd=_FD),
        ),
        build_feature("query", [_SELECT, "--fd", _FD], lambda lens: lens.table.query(table, _SELECT, _FD)),
        build_feature(
            "advise",
            ["--goal", "statistics", "--save", "pipeline.toml"],
            lambda lens: Path("pipeline.toml").write_text(
                lens.table.advise(table, goal="statistics").pipeline.to_toml()
            ),
            lambda client, table_id: client.get("tables/advice", table=table_id, goal="statistics"),
        ),
        build_feature(
            "prepare",
            ["--pipeline", "pipeline.toml", "--out", "prepared.csv"],
            lambda lens: lens.table.prepare(table, "pipeline.toml"),
            request_preparation,
        ),
        build_feature("learn", ["--examples", examples], lambda lens: lens.table.learn([table], examples)),
    ]

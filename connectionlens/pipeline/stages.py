"""The stages that follow parsing, in execution order.

To add a stage, add a `StageName` and one `Stage` here. The runner calls it for the sources that it has yet to
process, and then marks every later stage as pending for those sources and for any that it reports as changed.
"""

from typing import NamedTuple

from connectionlens.model.stage import StageName


class Stage(NamedTuple):
    name: StageName
    #: Shown as progress, and in the warning about an unfinished stage.
    label: str
    #: `module:function` in this package, imported on first use. The function takes a `StageContext`.
    entry_point: str
    #: Whether `load --no-entities` leaves the stage pending. It still runs if a source was deleted.
    needs_entities: bool = True


#: Each runs in a transaction of its own.
BEFORE_EXTRACTION = (
    Stage(
        StageName.VERSIONS,
        "Comparing record versions",
        "version_stage:run_version_stage",
        needs_entities=False,
    ),
    Stage(StageName.FOOTERS, "Detecting mail footers", "footer_stage:run_footer_stage", needs_entities=False),
    Stage(StageName.OVERRIDES, "Applying decisions", "null_review:run_override_stage", needs_entities=False),
    Stage(StageName.SCHEMA, "Discovering keys", "schema_stage:run_schema_stage", needs_entities=False),
    Stage(StageName.SUBJECTS, "Reading records", "subject_stage:run_subject_stage"),
)
#: Commits batch by batch, and stays pending for a source whose language has no model.
EXTRACTION = Stage(StageName.EXTRACTION, "Finding names", "ner_stage:run_extraction")
#: One transaction per batch of sources, because relations refer to the local entities that resolution renumbers.
AFTER_EXTRACTION = (
    Stage(StageName.RESOLUTION, "Linking names", "resolution_stage:run_resolution_stage"),
    Stage(StageName.RELATIONS, "Extracting relations", "relation_stage:run_relation_stage"),
    Stage(
        StageName.WATCHLISTS,
        "Screening watchlists",
        "watchlist_stage:run_watchlist_stage",
        needs_entities=False,
    ),
)
STAGES = (*BEFORE_EXTRACTION, EXTRACTION, *AFTER_EXTRACTION)

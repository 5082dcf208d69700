"""Integrity constraints on tables: violation detection, repair and consistent query answering.

Cells are compared after stripping whitespace, and a null cell never violates a dependency. Row numbers are
1-based and exclude the header.
"""

from connectionlens.tables.constraints.consistent_answers import Answer, Answers, query_consistent_answers
from connectionlens.tables.constraints.fd_discovery import Suggestion, suggest_dependencies
from connectionlens.tables.constraints.repairs import Change, Repair, repair_table
from connectionlens.tables.constraints.violations import Violation, check_table

__all__ = [
    "Answer",
    "Answers",
    "Change",
    "Repair",
    "Suggestion",
    "Violation",
    "check_table",
    "query_consistent_answers",
    "repair_table",
    "suggest_dependencies",
]

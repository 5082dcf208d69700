"""Parse files embedded in messages and documents into the tree of their container."""

from connectionlens.loaders import formats, limits
from connectionlens.loaders.archives import ExpansionBudget, is_archive, iter_members
from connectionlens.loaders.pdf.client import read_picture
from connectionlens.loaders.source import Source, value
from connectionlens.model.errors import InputError
from connectionlens.model.tree import ROOT, Field, Kind, Link, NodeBatch, Tree

_ATTACHMENT_FIELD = Field("attachment", "attachment", Kind.ATTRIBUTE, ", attachment ", "%s")
_FILE_FIELD = Field("attachment/file", "file", Kind.FILE, ", ")


def add_attachment(
    container: Source,
    tree: Tree,
    owner: int,
    source: Source,
    position: int,
    budget: ExpansionBudget | None = None,
) -> None:
    """Add the embedded file `source` below the node `owner`. Parse errors become warnings of `container`."""
    node = tree.add(owner, tree.field(_ATTACHMENT_FIELD), value(source.name), position)
    if not tree.should_parse_attachment(node, source):
        return
    try:
        if source.depth > limits.MAX_CONTAINER_DEPTH:
            raise InputError(
                f"attachments are nested more than {limits.MAX_CONTAINER_DEPTH} deep, which is the limit"
            )
        if is_archive(source):
            _add_members(container, tree, node, source, budget or ExpansionBudget(source.size))
        else:
            _copy_parsed_nodes(source, tree, owner, node)
    except InputError as error:
        source.report(str(error))
    container.report_child_warnings(source, f"attachment {source.name}: ")


def add_picture(container: Source, tree: Tree, owner: int, source: Source, location: str) -> None:
    """Add the text in the inline picture `source` to the record `owner`. A picture may have no text."""
    field = tree.field(Field("picture", "picture", Kind.PARAGRAPH, f"{location}, paragraph ", "%s"))
    for position, text in enumerate(read_picture(source), 1):
        tree.add(owner, field, value(text), position)
    container.report_child_warnings(source, f"picture {source.name}: ")


def _add_members(container: Source, tree: Tree, node: int, archive: Source, budget: ExpansionBudget) -> None:
    for position, member in enumerate(iter_members(archive, budget), 1):
        try:
            content = b"".join(member.blocks)
        except InputError as error:
            container.report(f"attachment {member.name}: {error}")
        else:
            add_attachment(
                container, tree, node, archive.create_child(member.name, content), position, budget
            )


def _copy_parsed_nodes(source: Source, tree: Tree, owner: int, node: int) -> None:
    """Parse `source` completely, so that a failure adds nothing, then copy its nodes below `node`."""
    batches: list[NodeBatch] = []
    child_tree = Tree(lambda _, batch: batches.append(batch))
    formats.load_source(source, child_tree)
    child_tree.flush()
    fields = [0, *map(tree.field, child_tree.fields[1:])]
    file_node = tree.add(node, tree.field(_FILE_FIELD))
    for batch in batches:
        nodes = zip(batch.parents, batch.fields, batch.texts, batch.positions, strict=True)
        for parent, field, text, position in nodes:
            if field == 0:
                continue
            copy = tree.add(file_node + parent, fields[field], text, position)
            # Paths do not traverse upward from a record. A link for each row would connect the rows.
            if parent == ROOT and child_tree.fields[field].kind in (Kind.DOCUMENT, Kind.PAGE, Kind.MESSAGE):
                tree.batch.links.append(Link(owner, copy, "attachment"))
        tree.batch.links += (
            Link(file_node + link.origin, file_node + link.target, link.label) for link in batch.links
        )
        tree.checkpoint()

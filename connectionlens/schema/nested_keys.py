"""Completes the keys of nested items that are unique only within their parent."""

import numpy as np

from connectionlens.schema.field_roles import get_terms, is_key_name, split_words
from connectionlens.schema.source_tree import SourceTree


def qualify_nested_keys(tree: SourceTree) -> None:
    """Prefix the keys of nested items with the key of their parent, as hierarchical codes do: `HSAG` + `15`.

    It applies if both fields have the same specific name, the parent's values are unique and the items' are not.
    """
    for collection in tree.structured_collections if tree.info.needs_discovery else ():
        if collection.is_record or not collection.parent:
            continue
        parent = collection.parent.collection
        parent_fields = {field.field.name: field for field in parent.list_value_fields()}
        for field in collection.list_value_fields():
            name = field.field.name
            if (
                name not in parent_fields
                or not is_key_name(name)
                or get_terms("key").issuperset(split_words(name))
            ):
                continue
            parent_nodes = parent_fields[name].value_nodes
            prefixes = dict(
                zip(
                    tree.find_ancestors(parent_nodes, parent).tolist(),
                    map(tree.get_text, parent_nodes.tolist()),
                    strict=True,
                )
            )
            texts = list(map(tree.get_text, field.value_nodes.tolist()))
            if (
                len(set(prefixes.values())) == len(parent.nodes)
                and len(set(texts)) < len(texts)
                and set(texts).isdisjoint(prefixes.values())
            ):
                owners = tree.find_ancestors(field.value_nodes, parent).tolist()
                tree.text_indices[field.value_nodes] = len(tree.texts) + np.arange(len(texts))
                tree.texts += (prefixes[owner] + text for owner, text in zip(owners, texts, strict=True))

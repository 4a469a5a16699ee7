"""Writes YAML for people to read."""

import re
import textwrap
from typing import Any

import yaml

COMMENT = "#"
"""In a mapping that is an item of a list, this key's value becomes a comment above it."""

_WIDTH = 110
_COMMENT_ITEM = re.compile(r"^( *)- '#': (\d+)\n\1  ", re.MULTILINE)


class _Readable(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    def represent_items(self, data: list[object]) -> yaml.SequenceNode:
        short = all(isinstance(item, str) for item in data) and len(str(data)) < _WIDTH
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=short)


_Readable.add_representer(str, _Readable.represent_text)
_Readable.add_representer(list, _Readable.represent_items)


class _Sharing(_Readable):
    """Writes a long text that recurs, such as an annotation's template, once and then refers to it."""

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> yaml.MappingNode:
        node = super().represent_mapping(tag, mapping, flow_style)
        for place, (key, value) in enumerate(node.value):
            if isinstance(value, yaml.ScalarNode) and len(value.value) > _WIDTH and key.value != "expr":
                node.value[place] = key, self._texts.setdefault(value.value, value)
                self._keys.setdefault(value, key.value)
        return node

    def generate_anchor(self, node: yaml.Node) -> str:
        self.last_anchor_id += 1
        return f"{self._keys[node].removesuffix('_url')}{self.last_anchor_id}"

    def represent(self, data: object) -> None:
        self._texts: dict[str, yaml.Node] = {}
        self._keys: dict[yaml.Node, str] = {}
        super().represent(data)


def dump(value: object, heading: str = "", share_texts: bool = False) -> str:
    # PyYAML writes no comments, so each goes through it as a number.
    comments: list[str] = []

    def numbered(part: object) -> object:
        if isinstance(part, list | tuple):
            return [numbered(item) for item in part]
        if not isinstance(part, dict):
            return part
        first = {}
        if COMMENT in part:
            first = {COMMENT: len(comments)}
            comments.append(part[COMMENT])
        return first | {key: numbered(item) for key, item in part.items() if key != COMMENT}

    dumper = _Sharing if share_texts else _Readable
    text = yaml.dump(numbered(value), Dumper=dumper, sort_keys=False, width=2**20, allow_unicode=True)
    text = _COMMENT_ITEM.sub(lambda item: _comment(comments[int(item[2])], item[1]) + f"{item[1]}- ", text)
    return _comment(heading) + text


def _comment(text: str, indent: str = "") -> str:
    start = f"{indent}# "
    return "".join(
        f"{line}\n"
        for paragraph in text.splitlines()
        for line in textwrap.wrap(paragraph, _WIDTH, initial_indent=start, subsequent_indent=start)
        or [f"{indent}#"]
    )

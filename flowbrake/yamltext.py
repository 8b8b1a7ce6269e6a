"""JSON values to YAML text that `yamltree` reads back as the same values."""

import re
from typing import Any, Final

import yaml

from flowbrake.yamltree import CORE_TAG, NUMBER

NO_FOLDING: Final = 1 << 30


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """A list is indented under its key, as people write it."""
        super().increase_indent(flow, False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        has_odd_break = re.search("[\x85\u2028\u2029]", data)
        return self.represent_scalar(CORE_TAG + "str", data, '"' if has_odd_break else "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)
# PyYAML quotes the text that YAML 1.1 takes for a number, and 1.2 has more, such as 1e3 and 0o7.
_Dumper.add_implicit_resolver(CORE_TAG + "float", re.compile(f"(?:{NUMBER.pattern})$"), list("+-.0123456789"))


def to_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=NO_FOLDING)

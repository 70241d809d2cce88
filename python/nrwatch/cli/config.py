"""Any command's options from a YAML file. The command's own parser says what the keys are."""

import argparse
import difflib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from nrwatch.errors import InputError
from nrwatch.io.live import SCHEMES

VERSION = "1"
_MAX_BYTES = 1 << 20
_NULL = "tag:yaml.org,2002:null"

Options = dict[argparse.Action, Any]


def read_config(path: Path, parser: argparse.ArgumentParser) -> Options:
    """The file's values, and `parser` changed so that it leaves those unset unless they are typed.

    Values reach the parser as the text that was written, so YAML never reads 0:10 as a number.
    """
    actions = {
        _key(action): action for action in parser._actions if action.dest not in ("help", "config")
    }
    options: Options = {}
    lines: dict[str, int] = {}
    for key_node, node in _entries(path):
        key, line = str(key_node.value).replace("_", "-"), key_node.start_mark.line + 1
        try:
            if key in lines:
                raise InputError(f"{key} is already set on line {lines[key]}: keep one of them")
            lines[key] = line
            if key in actions:
                options[actions[key]] = _value(parser, actions[key], node, path.parent)
            elif key != "version":
                raise InputError(_unknown(key, list(actions), parser.prog))
            elif node.value != VERSION:
                raise InputError(f"only version {VERSION} of this format can be read")
        except (InputError, argparse.ArgumentError) as error:
            raise InputError(f"{path}, line {line}: {error}") from error

    for group in parser._mutually_exclusive_groups:
        given = [_key(action) for action in group._group_actions if action in options]
        if len(given) > 1:
            raise InputError(f"{path}: {' and '.join(given)} can't be set together")
        group.required &= not given
    for action in options:
        action.required, action.default = False, None
    return options


def fill_in(args: argparse.Namespace, options: Options, parser: argparse.ArgumentParser) -> None:
    """Give `args` the file's values, but for those that the command line set or ruled out."""
    typed = {
        action
        for action in parser._actions
        if getattr(args, action.dest, None) not in (action.default, None, [])
    }
    for group in parser._mutually_exclusive_groups:
        if typed.intersection(group._group_actions):
            typed.update(group._group_actions)
    for action, value in options.items():
        if action not in typed:
            setattr(args, action.dest, value)


def _key(action: argparse.Action) -> str:
    return max(action.option_strings, key=len, default=action.dest).lstrip("-").replace("_", "-")


def _entries(path: Path) -> list[tuple[yaml.Node, yaml.Node]]:
    try:
        with path.open("rb") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise InputError(f"{path} is over {_MAX_BYTES >> 20} MiB: is it a file of options?")
        root = yaml.compose(text, yaml.SafeLoader)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a secret
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not YAML: {error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not YAML in UTF-8") from error
    if root is None:
        return []
    if not isinstance(root, yaml.MappingNode) or not all(
        isinstance(key, yaml.ScalarNode) for key, _ in root.value
    ):
        raise InputError(f"{path} must hold lines of the form 'option: value'")
    return root.value


def _unknown(key: str, known: list[str], command: str) -> str:
    name = key.partition(":")[0][:40]  # with no space after its colon, a key takes in its value
    close = difflib.get_close_matches(name.lower(), known, n=1)
    advice = f"did you mean {close[0]}?" if close else f"see {command} --help"
    return f"unknown key {name!r}: {advice}"


def _value(
    parser: argparse.ArgumentParser, action: argparse.Action, node: yaml.Node, folder: Path
) -> Any:
    result = argparse.Namespace(**{action.dest: action.default})
    for texts in _uses(action, node):
        if action.type is Path or action.metavar == "INPUT":
            texts = [_placed(text, folder) for text in texts]
        action(parser, result, parser._get_values(action, texts))
    return getattr(result, action.dest)


def _placed(text: str, folder: Path) -> str:
    return text if text.startswith(SCHEMES) else str(folder / os.path.expanduser(text))


def _uses(action: argparse.Action, node: yaml.Node) -> Iterator[list[str]]:
    """The words that would follow the option, for each time it would be typed."""
    key = _key(action)
    if action.nargs == 0:
        switch = yaml.SafeLoader.bool_values.get(_text(key, node).lower())
        if switch is None:
            raise InputError(f"{key} must be true or false")
        if switch:
            yield []
        return
    single = action.nargs in (None, "?")
    uses = [node]
    if isinstance(action, argparse._AppendAction) and isinstance(node, yaml.SequenceNode):
        nested = all(isinstance(item, yaml.SequenceNode) for item in node.value)
        uses = node.value if single or nested else uses
    for use in uses:
        listed = isinstance(use, yaml.SequenceNode) and not single
        texts = [_text(key, item) for item in (use.value if listed else [use])]
        if isinstance(action.nargs, int) and len(texts) != action.nargs:
            raise InputError(f"{key} takes a list of {action.nargs} values")
        if action.nargs == "+" and not texts:
            raise InputError(f"{key} has no value")
        yield texts


def _text(key: str, node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise InputError(f"{key} takes a plain value, as on the command line")
    if node.tag == _NULL or not node.value.strip():
        raise InputError(f"{key} has no value")
    return node.value.strip()

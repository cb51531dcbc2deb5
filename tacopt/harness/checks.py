"""From what each FileCheck is given to the CHECK lines that describe it, and where they go."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tacopt.errors import TacoptError
from tacopt.harness import chunks
from tacopt.harness.draft import Draft, Line
from tacopt.harness.patterns import Captures, Escaper

_FUNCTION = re.compile(r'\s*func\.func (?:\w+ )?(?P<name>@(?:[\w$.-]+|"(?:[^"\\]|\\.)*")) *\(')
_MODULE = re.compile(r"\s*module\b")
_SUFFIXES = r"(?:-(?:LABEL|NEXT|SAME|NOT|DAG|EMPTY|COUNT-\d+))?(?:\{LITERAL\})?"


class Output(NamedTuple):
    """What one FileCheck was given."""

    run_line: int
    prefixes: Sequence[str]
    text: str


class _Block(NamedTuple):
    """The checks of one function, or of what comes before the first."""

    #: The index of the line that they go above.
    place: int
    #: Each with its suffix, such as `-NEXT`.
    checks: tuple[tuple[str, str], ...]


def rewrite(draft: Draft, outputs: Sequence[Output], escape: Escaper) -> None:
    """Replace the checks that have any of the outputs' prefixes."""
    _remove(draft, {prefix for output in outputs for prefix in output.prefixes})
    blocks = [deque(_blocks(draft.lines, output.text, escape)) for output in outputs]
    draft.insert(
        (_above_expectations(draft.lines, block.place), Line(text))
        for prefix, block in list(_share(outputs, blocks))
        for text in _spelled(prefix, block)
    )


def _remove(draft: Draft, prefixes: Collection[str]) -> None:
    prefix = "|".join(map(re.escape, prefixes))
    check = re.compile(rf'(?:[^"/]|"(?:[^"\\]|\\.)*"|/(?!/))*+(?=//+\s*(?:{prefix}){_SUFFIXES}:)')
    draft.cut({line: match.end() for line in draft.lines if (match := check.match(line.text))})


def _blocks(lines: Sequence[Line], output: str, escape: Escaper) -> Iterator[_Block]:
    parts = [chunk.text for chunk in chunks.split(output)]
    sources = chunks.split("\n".join(line.text for line in lines))
    if len(parts) != len(sources):  # The input was not split.
        parts, sources = [output], sources[:1]
    for part, (start, end) in zip(
        parts, pairwise([*(source.first_line - 1 for source in sources), len(lines)])
    ):
        code = [index for index in range(start, end) if lines[index].is_code]
        if code or len(parts) == 1:
            yield from _chunk_blocks(lines, code or [end - 1], part.split("\n"), escape)


def _chunk_blocks(
    lines: Sequence[Line], code: list[int], output: list[str], escape: Escaper
) -> list[_Block]:
    places: dict[str, deque[int]] = {}
    for index in code:
        if header := _FUNCTION.match(lines[index].text):
            places.setdefault(header["name"], deque()).append(index)
    starts = [index for index, text in enumerate(output) if _FUNCTION.match(text)]
    shown = _without_module_braces(output) if starts else output
    blocks, place = [], code[0]
    for start, end in pairwise([0, *starts, len(shown)]):
        # FileCheck goes in order, so a function that is new or has moved stays with the last.
        if start < end and (header := _FUNCTION.match(shown[start])):
            own = places.get(header["name"])
            place = max(place, own.popleft()) if own else place
        if checks := tuple(_checks(shown[start:end], escape)):
            blocks.append(_Block(place, checks))
    if any(map(_MODULE.match, output)):
        # Labels let anything come between them, so it has to be said that a function is gone.
        gone = ((index, name) for name, left in places.items() for index in left)
        blocks += [_Block(index, (("-NOT", f"{escape(name)}("),)) for index, name in gone]
    return sorted(blocks, key=lambda block: block.place)


def _without_module_braces(output: list[str]) -> list[str]:
    """The same lines, blank where they only open or close a module."""
    shown: list[str] = []
    closers: list[str] = []
    for text in output:
        if closers and text.startswith(closers[-1]):
            closers.pop()
            text = ""
        elif _MODULE.match(text):
            closers.append(text.partition("module")[0] + "}")
            text = "" if text.strip() == "module {" else text
        shown.append(text)
    return shown


def _checks(output: list[str], escape: Escaper) -> Iterator[tuple[str, str]]:
    captures, margin, suffix = Captures(escape), 0, ""
    for text in (text.rstrip() for text in output):
        indent = len(text) - len(text.lstrip())
        if not text or text.startswith(chunks.MARKER):
            suffix = ""
            continue
        if header := _FUNCTION.match(text):
            margin = indent
            yield "-LABEL", escape(header[0].lstrip())
            if text[header.end() :]:
                yield "-SAME", "    " + captures.pattern(text, header.end())
        else:
            yield suffix, captures.pattern(text, min(margin, indent))
        suffix = "-NEXT"


def _share(outputs: Sequence[Output], blocks: list[deque[_Block]]) -> Iterator[tuple[str, _Block]]:
    """Give each block the prefix with the most RUN lines, all of which must produce it."""
    readers: dict[str, list[deque[_Block]]] = {}
    for output, queue in zip(outputs, blocks):
        for prefix in dict.fromkeys(output.prefixes):
            readers.setdefault(prefix, []).append(queue)
    while any(blocks):
        agreed = [
            prefix
            for prefix, queues in readers.items()
            if all(queue and queue[0] == queues[0][0] for queue in queues)
        ]
        if not agreed:
            stuck = next(output for output, queue in zip(outputs, blocks) if queue)
            raise TacoptError(
                f"the RUN line at line {stuck.run_line} shares {', '.join(stuck.prefixes)} with "
                "one whose output differs; give each a prefix of its own too"
            )
        prefix = min(agreed, key=lambda each: (readers[each][0][0].place, -len(readers[each])))
        yield prefix, readers[prefix][0][0]
        for queue in readers[prefix]:
            queue.popleft()


def _above_expectations(lines: Sequence[Line], index: int) -> Line:
    """The line at `index`, or the first of the `expected-*` comments just above it about it."""
    subject = lines[index]
    while index and lines[index - 1].subject is subject and not lines[index - 1].is_code:
        index -= 1
    return lines[index]


def _spelled(prefix: str, block: _Block) -> Iterator[str]:
    for suffix, pattern in block.checks:
        yield f"// {prefix}{f'{suffix}:':<7} {pattern}"

"""Lines of a tool's output as FileCheck patterns."""

import re
from collections import Counter
from collections.abc import Iterable

_STRING = r'"(?:[^"\\]|\\.)*"'
_STRING_OR_VALUE = re.compile(rf"{_STRING}|%(?P<name>[\w$.-]+)(?P<typed>(?=: ))?")
_RESULTS = re.compile(r'\s*(?:%[\w$.-]+(?::\d+)?(?:, )?)+ = "?(?:\w+\.)*(?P<op>[A-Za-z]\w*)')
_TAKES_ARGUMENTS = re.compile(r"\s*(func\.func |\^)")
_BRACKETS = r"[\[{]*(?:\[\[|\{\{)[\[{]*"
_LIT_KEYWORDS = "RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE"


class Escaper:
    """Makes text match itself, and hides what changes from one run to the next."""

    def __init__(self, prefixes: Iterable[str], folders: Iterable[str], file: str) -> None:
        prefix = "|".join(map(re.escape, prefixes))
        folder = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
        # What lit, FileCheck or -verify-diagnostics would take for an order if it stood in a file.
        orders = (
            rf"(?:{_LIT_KEYWORDS}|{prefix})(?:-[\w-]+)?(?:\{{LITERAL\}})?:|END\.|expected-"
            rf"|(?:COM|RUN)(?=.*(?:{prefix}))"
        )
        self._special = re.compile(
            rf"""(?P<place>(?:{re.escape(file)})(?P<quote>"?):\d+)|(?P<path>{re.escape(file)}"""
            rf"|(?:{folder})(?:/test\.tmp)?(?![\w-]))|(?P<brackets>{_BRACKETS})"
            rf"|(?P<order>{orders})"
        )

    def __call__(self, text: str) -> str:
        return self._special.sub(self._escaped, text)

    @staticmethod
    def _escaped(match: re.Match[str]) -> str:
        text = match[0]
        if match["place"]:  # Adding checks moves the lines of the test.
            return "{{.*}}" + match["quote"] + ":{{[0-9]+}}"
        if match["path"]:
            return "{{.*}}"
        if match["brackets"]:
            return "{{" + re.escape(text) + "}}"
        return text[0] + "{{" + re.escape(text[1]) + "}}" + text[2:]


class Captures:
    """The values of one function, each named after the op that makes it."""

    def __init__(self, escape: Escaper) -> None:
        self._escape = escape
        self._variables: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def pattern(self, line: str, start: int = 0) -> str:
        """The pattern for `line`, from the column `start` on."""
        results, has_arguments = _RESULTS.match(line), _TAKES_ARGUMENTS.match(line)
        pieces = []
        for match in _STRING_OR_VALUE.finditer(line, start):
            name = match["name"]
            if name and results and match.start() < results.start("op"):
                variable = self._define(name, results["op"].upper()) + ":[^ :]+"
            elif name and has_arguments and match["typed"] is not None:
                variable = self._define(name, "ARG") + ":[^:]+"
            elif name in self._variables:
                variable = self._variables[name]
            else:
                continue
            pieces += [self._escape(line[start : match.start()]), f"%[[{variable}]]"]
            start = match.end()
        return "".join(pieces) + self._escape(line[start:])

    def _define(self, name: str, stem: str) -> str:
        self._variables[name] = f"{stem}_{self._counts[stem]}"
        self._counts[stem] += 1
        return self._variables[name]

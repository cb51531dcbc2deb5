"""Making a test's `expected-remark` comments say what its passes remark now."""

import re
from collections.abc import Iterator

from tacopt.harness.chunks import Chunk
from tacopt.harness.draft import Draft, Line
from tacopt.harness.expectations import DIRECTIVE, check_diagnostics
from tacopt.ir import Diagnostic, FileLocation

#: The messages about each line of the file as it was read.
Remarks = dict[int, list[str]]


def _comments(draft: Draft) -> Iterator[tuple[Line, re.Match[str]]]:
    for line in draft.lines:
        match = DIRECTIVE.search(line.text)
        if match and match["severity"] == "remark" and match["where"] != "unknown":
            yield line, match


def expecting_none(text: str) -> str:
    """`text`, with every line in its place, made to report each of its remarks as unexpected."""
    draft = Draft(text)
    for line, match in _comments(draft):
        line.text, line.subject = line.text[: match.start()], None
    return draft.text()


def unexpected_remarks(errors: str, file: str) -> Remarks:
    remarks: Remarks = {}
    pattern = rf"^{re.escape(file)}:(\d+):\d+: error: unexpected remark: (.*)"
    for number, message in dict.fromkeys(re.findall(pattern, errors, re.MULTILINE)):
        remarks.setdefault(int(number), []).append(message)
    return remarks


def refresh(draft: Draft, remarks: Remarks) -> None:
    """Keep the comments that are right, reword or remove the others, and add those missing."""
    missing = {number: list(messages) for number, messages in remarks.items()}
    stale = []
    for line, match in _comments(draft):
        number = line.subject.number if line.subject else 0
        if met := [each for each in remarks.get(number, ()) if _says(match, each)]:
            missing[number] = [each for each in missing[number] if each not in met]
        else:
            stale.append((line, match, number))
    unwanted = {}
    for line, match, number in stale:
        if missing.get(number):
            line.text = line.text[: match.start()] + _comment(
                match["where"], missing[number].pop(0)
            )
        else:
            unwanted[line] = match.start()
    draft.insert(
        (line, Line(f"// {_comment('below', message)}", subject=line))
        for line in draft.lines
        for message in missing.get(line.number, ())
    )
    draft.cut(unwanted)


def _says(comment: re.Match[str], message: str) -> bool:
    """A plain comment must give all of it, or `cost 1` would be kept for `cost 12`."""
    if comment["regex"]:
        alone = Chunk(f"expected-remark-re {{{{{comment['text']}}}}}")
        return not check_diagnostics(
            alone, "", [Diagnostic("remark", FileLocation("", 1, 1), message)]
        )
    return comment["text"] == message


def _comment(where: str | None, message: str) -> str:
    return f"expected-remark{f'@{where}' if where else ''} {{{{{message}}}}}"

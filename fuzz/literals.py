"""literals.py FOLDER TEST...: seeds a corpus with the longer strings of Rust tests, which have the rarer forms."""

import re
import sys
from pathlib import Path

STRING = re.compile(r'"((?:[^"\\]|\\.)*)"', re.DOTALL)
ESCAPE = re.compile(r"\\(\n\s*|.)")
SHORTEST = 30


def unescaped(escape: re.Match[str]) -> str:
    return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1].strip())


for test in map(Path, sys.argv[2:]):
    for index, literal in enumerate(STRING.findall(test.read_text())):
        if len(literal) >= SHORTEST:
            Path(sys.argv[1], f"{test.stem}-{index}").write_text(ESCAPE.sub(unescaped, literal))

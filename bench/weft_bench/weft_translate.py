"""The Python package's side of the translation workloads.

Usage: weft_translate file|line OPTIONS-AS-JSON INPUT OUTPUT
"""

import json
import sys

import weft

from .lines import serve_lines


def main(mode: str, options: str, source: str, target: str) -> None:
    translator = weft.Translator(**json.loads(options))

    def translate(lines: list[str]) -> list[str]:
        if mode == "line":
            return [translator.translate([line])[0].text for line in lines]
        return [translation.text for translation in translator.translate(lines)]

    serve_lines(translate, source, target)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""What a model says of how it was made."""

import shlex
from argparse import Namespace
from pathlib import Path


def provenance(options: Namespace, source: str, steps: object) -> dict[str, object]:
    # Models get passed around, so their labels leave out the author's folders.
    words = [Path(word).name if "/" in word else word for word in options.arguments]
    return {"command": shlex.join(["xrpose-train", *words]), "data": source, "steps": steps}

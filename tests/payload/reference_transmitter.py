"""A slow transmitter that follows docs/codec.md, and reads its tables from that page.

It shares no code with the product. Bits are strings, and a frame is a dict of (matrix, vector).
"""

import math
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

PAGE = (Path(__file__).parents[2] / "docs" / "codec.md").read_text().replace("\N{MINUS SIGN}", "-")
STYLES = {"fine": "0", "plain": "10", "half": "110", "quarter": "111"}
ZERO = np.zeros(3)


def table(first_heading):
    lines = PAGE[PAGE.index(f"\n| {first_heading} |") + 1 :].split("\n\n")[0].strip().splitlines()
    head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows}


def numbers(cell):
    return [int(number) for number in cell.split(",")]


PARTS, ROWS, CONTEXTS = table("part"), table("row"), table("context")
ORDER = [
    (side, part)
    for part, row in PARTS.items()
    for side in (("left", "right") if row["sensors"] == "2" else ("",))
]
FRAME_ORDER = [ORDER[2], ORDER[1], ORDER[0], *ORDER[3:]]  # A frame starts with the head.


def parent_of(sensor):
    side, part = sensor
    parent = PARTS[part]["parent"]
    return next((each for each in ((side, parent), ("", parent)) if each in ORDER), None)


def sensors_of(values):
    matrices, vectors = values[:153].reshape(17, 3, 3), values[153:].reshape(17, 3)
    return {
        sensor: (Rotation.from_matrix(matrix).as_matrix(), vector.astype(float).clip(-160, 160))
        for sensor, matrix, vector in zip(FRAME_ORDER, matrices, vectors, strict=True)
        if np.isfinite([*matrix.flat, *vector]).all() and abs(np.linalg.det(matrix) - 1) < 0.5
    }


def values_of(sensors):
    absent = np.full((3, 3), np.nan), np.full(3, np.nan)
    return np.hstack([sensors.get(each, absent)[i].ravel() for i in (0, 1) for each in FRAME_ORDER])


def counts_below(k, scale):
    def tail(m):
        x = 32 * m - 16
        r = 2**16 * scale**2 // (scale**2 + scale * x + x**2)
        return 511 * r**2 // 2**22 + 1024 - m if m < 1024 else 0

    return tail(1 - k) if k <= 0 else 2**20 - tail(k)


def range_code(symbols):
    low, width, n = 0, 2**32 - 1, 0
    for start, stop, total in symbols:
        unit = width // total
        low, width = low + unit * start, unit * (stop - start)
        while width < 2**31:
            low, width, n = 2 * low, 2 * width, n + 1
    return f"{-(-low // 2**30):0{n + 2}b}"


def scale_of(sensor, ancestor, axis, residuals, rotation, gain, block):
    """`residuals` has those of this pass, up to and with this sensor's."""
    factors = {name: int(cell) for name, cell in CONTEXTS[block].items()}
    start = factors.pop("start")
    sums = {each: sum(map(abs, k)) for each, k in residuals.items() if each != sensor}
    twin = ("left", sensor[1])
    neighbour = twin if twin in sums else ancestor
    terms = {
        "constant": 1,
        "own": sum(map(abs, residuals[sensor][:axis])),
        "parent": sums[ancestor] if ancestor else 3 * start,
        "neighbour": abs(residuals[neighbour][axis]) if neighbour else start,
        "earlier": sum(sums.values()) // len(sums) if sums else 3 * start,
        "rotation": rotation,
    }
    scale = min(max(sum(factors[name] * terms[name] for name in terms) * gain // 128, 4), 16383)
    return scale >> (scale.bit_length() - 2) << (scale.bit_length() - 2)


def code_frame(sensors, reference, style, level):
    """The bits and the decoded frame, or None if a residual is beyond its limits."""
    plain, symbols = style == "plain", []
    residuals = {"rotation": {}, "acceleration": {}}
    decoded = {"rotation": {}, "acceleration": {}}
    for kind, done in decoded.items():
        changes = {None: ZERO}
        for sensor in (each for each in ORDER if each in sensors):
            (side, part), known = sensor, sensor in reference
            ancestor = parent_of(sensor)
            while ancestor and ancestor not in sensors:
                ancestor = parent_of(ancestor)
            orphan, block = ancestor != parent_of(sensor), kind + " change" * known
            weight, *gains = numbers(ROWS["orphan" if orphan else part][block])
            if kind == "rotation":
                limit = int(PARTS[part]["resolution"]) // {"half": 2, "quarter": 4}.get(style, 1)
                if known:
                    base = reference[sensor][0]
                    predicted = weight / 16 * changes[ancestor]
                    turn = sensors[sensor][0] @ base.T
                else:
                    base = done[ancestor] if ancestor and not plain else np.eye(3)
                    mean = np.array(numbers(PARTS[part]["mean"])) * (not orphan) / 256
                    predicted = mean * (1, -1, -1) if side == "right" else mean
                    turn = base.T @ sensors[sensor][0]
                step, truth = 1 / limit, Rotation.from_matrix(turn).as_mrp()
            else:
                step, truth = int(PARTS[part]["step"]) * 2**level / 32, sensors[sensor][1]
                limit = math.ceil(160 / step)
                if known:
                    predicted = reference[sensor][1] + weight / 16 * changes[ancestor]
                else:
                    predicted = weight / 16 * done.get(ancestor, ZERO)
            predicted = ZERO if plain else predicted
            ks = residuals[kind][sensor] = [round(each) for each in (truth - predicted) / step]
            if max(map(abs, ks)) > (limit if plain else 1023):
                return None
            value = predicted + step * np.array(ks)
            if kind == "rotation":
                turn = Rotation.from_mrp(value).as_matrix()
                done[sensor] = turn @ base if known else base @ turn
                changes[sensor], turned = value if known else ZERO, 0
            else:
                done[sensor] = value.clip(-160, 160)
                changes[sensor] = done[sensor] - reference[sensor][1] if known else ZERO
                turned = sum(map(abs, residuals["rotation"][sensor]))
            for axis, k in enumerate(ks):
                if plain:
                    symbols.append((k + limit, k + limit + 1, 2 * limit + 1))
                    continue
                scale = scale_of(
                    sensor, ancestor, axis, residuals[kind], turned, gains[axis], block
                )
                symbols.append((counts_below(k, scale), counts_below(k + 1, scale), 2**20))

    listed = "11" + "".join(str(int(each in sensors)) for each in ORDER)
    presence = "0" if len(sensors) == 17 else "10" if sensors.keys() == reference.keys() else listed
    frame = {each: (decoded["rotation"][each], decoded["acceleration"][each]) for each in sensors}
    return presence + f"{level:03b}" + STYLES[style] + range_code(symbols), frame


def best_fit(sensors, reference, room):
    first = 1 if len(sensors) <= 8 else 2 if len(sensors) <= 15 else 3
    fine = [("fine", level) for level in range(first, 6)]
    for style, level in [*fine, ("plain", 5), ("half", 6), ("quarter", 7)]:
        coded = code_frame(sensors, reference, style, level)
        if coded and len(coded[0]) <= room:
            return coded
    return None


def transmit(values, previous=None, reference=None):
    """A payload's bits without the zeros that follow, and what its two frames decode to."""
    bits, frame = best_fit(
        sensors_of(values), {} if reference is None else sensors_of(reference), 816
    )
    if previous is not None and (
        restated := best_fit(sensors_of(previous), frame, 814 - len(bits))
    ):
        return bits + "01" + restated[0], values_of(frame), values_of(restated[1])
    return bits, values_of(frame), values_of({})

from pathlib import Path

from pcqa_cli.output import TABLE, Output


def info(cloud: Path, /, *, output_format: Output = TABLE) -> None:
    """Describe a cloud: its size, attributes, bounding box and mean colour (0–255).

    Args:
        cloud: The file to describe.
    """
    from pcqa.cloud.io import read

    loaded = read(cloud)
    low, high = loaded.bounds
    colors = loaded.colors
    facts = {
        "points": len(loaded),
        "has_color": colors is not None,
        "has_normals": loaded.normals is not None,
        "min": low.tolist(),
        "max": high.tolist(),
        "mean_color": None if colors is None else [float(channel.mean()) for channel in colors.T],
    }
    row: dict[str, object] = {}
    for key, value in facts.items():
        parts = "rgb" if key == "mean_color" else "xyz"
        if output_format.csv and key in ("min", "max", "mean_color"):  # a number in each cell
            cells = value if isinstance(value, list) else [None] * 3
            row |= {f"{key}_{part}": cell for part, cell in zip(parts, cells, strict=True)}
        else:
            row[key] = " ".join(f"{x:.10g}" for x in value) if isinstance(value, list) else value
    output_format.show(facts, [row])

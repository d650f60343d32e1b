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
    row = {
        key: " ".join(f"{item:.10g}" for item in value) if isinstance(value, list) else value
        for key, value in facts.items()
    }
    output_format.show(facts, [row])

from pathlib import Path

from pcqa_cli.output import TABLE, Output


def convert(
    source: Path,
    output: Path,
    /,
    *,
    sample: int | None = None,
    seed: int = 0,
    output_format: Output = TABLE,
) -> None:
    """Write a cloud, or points sampled from a mesh, as binary PLY.

    Args:
        source: A cloud or a mesh, in any format that pcqa reads.
        output: The new .ply file.
        sample: Spread this many points over a mesh's surface, in place of its vertices.
        seed: Seeds the sampling.
    """
    from pcqa.cloud.io import read, write
    from pcqa.files import require_new

    require_new(output)
    cloud = read(source, sample=sample, seed=seed)
    write(output, cloud)
    row = {"file": str(output), "points": len(cloud)}
    output_format.show(row, [row])

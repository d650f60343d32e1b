from pathlib import Path


def synthesize(
    clouds: list[Path] | None = None, /, *, output: Path, variants: int = 5, shapes: int = 0
) -> None:
    """Make a model-labelled training set for dataset=custom from pristine clouds.

    Each reference is degraded in 20 ways and labelled by the PointPCA+ model. A cloud needs colour
    and 30,000 points. An interrupted run carries on when repeated with the same arguments.

    Args:
        clouds: Pristine coloured clouds, or folders of them.
        output: The dataset's folder.
        variants: Further references to make from each cloud, by cutting, turning and recolouring.
        shapes: Generated references to add.
    """
    from datamodules.generated import LABELS_FILE
    from datamodules.mixed import write_mixed_dataset
    from pcqa.cloud.io import cloud_files

    write_mixed_dataset(output, cloud_files(clouds or []), variants, shapes)
    print(output / LABELS_FILE)

from pathlib import Path


def render(
    cloud: Path,
    /,
    *,
    output: Path | None = None,
    side: int = 1372,
    point_size: int = 5,
    saliency: bool = False,
) -> None:
    """Draw the six views that the networks see: rows of texture, depth and normals.

    Args:
        cloud: The file to draw.
        output: The picture to write; by default CLOUD_views.png in the current folder.
        side: Pixels along the cloud's longest side.
        point_size: Width of a point, in pixels.
        saliency: Add a row of spectral-residual saliency.
    """
    from PIL import Image

    from pcqa.cloud.io import read
    from pcqa.files import atomic_write
    from pcqa.preparation.pictures import views_picture
    from pcqa.preparation.prepared import prepare
    from pcqa.preparation.settings import Preparation, ViewSettings
    from pcqa_cli.saliency import load_saliency

    output = output or Path(f"{cloud.stem}_views.png")
    views = ViewSettings(side, point_size, crop=8)
    with atomic_write(output) as scratch:
        loaded = read(cloud)
        inputs = ["depth_maps", "normal_maps"]
        inputs += ["texture_maps"] * (loaded.colors is not None) + ["saliency_maps"] * saliency
        source = load_saliency("spectral") if saliency else None
        settings = Preparation(tuple(inputs), views, saliency=source.name if source else None)
        Image.fromarray(views_picture(prepare(loaded, settings, source))).save(scratch, "PNG")
    print(output)

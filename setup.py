"""Carries conf/ and checkpoints/ inside our packages; everything else is in pyproject.toml."""

from setuptools import find_packages, setup

DATA_PACKAGES = {"pcqa_cli.conf": "conf", "pcqa.checkpoints": "checkpoints"}

setup(
    packages=[*find_packages(include=["pcqa*", "datamodules*"]), *DATA_PACKAGES],
    package_dir=DATA_PACKAGES,
    package_data={"": ["py.typed", "**/*.yaml", "**/*.onnx", "**/*.html", "*.json", "*.md"]},
)

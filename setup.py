"""Carries conf/ and checkpoints/ inside our packages; everything else is in pyproject.toml."""

from setuptools import find_namespace_packages, find_packages, setup

DATA_PACKAGES = {"pcqa_cli.conf": "conf", "pcqa.checkpoints": "checkpoints"}
CONFIG_GROUPS = [f"pcqa_cli.conf.{g}" for g in find_namespace_packages("conf", exclude=["__*"])]

setup(
    packages=[*find_packages(include=["pcqa*", "datamodules*"]), *DATA_PACKAGES, *CONFIG_GROUPS],
    package_dir=DATA_PACKAGES,
    package_data={"": ["py.typed", "**/*.yaml", "**/*.onnx", "**/*.html", "*.json", "*.md"]},
)

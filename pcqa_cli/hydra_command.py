"""Commands that hand all their arguments to Hydra."""

import sys
from typing import Annotated

from cyclopts import App, Parameter

from pcqa_cli.errors import require_train_extra


def hydra_command(job: str, summary: str) -> App:
    app = App(name=job, help=summary, help_flags=(), version_flags=())

    @app.default
    def run(*overrides: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
        require_train_extra(f"pcqa {job}")
        from pcqa_cli.jobs import launch

        sys.argv = [f"pcqa {job}", *overrides]
        getattr(launch, job)()

    return app

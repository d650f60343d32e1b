"""One key for the many spellings of a name in the public datasets."""

import re

from pcqa.tables import name_key


def spelling_key(name: str) -> str:
    """Equal for `ULB Unicorn_7`, `unicorn_07.ply` and the other forms that circulate."""
    key = re.sub(r"^u(lb|bl)[-_ ]?(?=unicorn)|_rounded$", "", name_key(name))
    key = re.sub(r"\d+", lambda number: f"({int(number[0])})", key)
    return re.sub(r"[-_ ]", "", key)


def content_key(content: str) -> str:
    """`spelling_key` without the bit depth and frame: `longdress_vox10_1300` is `longdress`."""
    return spelling_key(re.sub(r"(?i)(_\d{4,})?_vox\d+.*", "", content))

"""Did an edit to the tests leave them as strict as they were?"""

from evidence.kinds.change.edits.files import weakenings
from evidence.kinds.change.edits.inline import inline_weakenings

__all__ = ["inline_weakenings", "weakenings"]

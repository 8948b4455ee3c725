"""What `store` and `prune` print."""

from rich.filesize import decimal

from evidence.model.archive import Moved, Pruned
from evidence.model.text import counted
from evidence.report.screen import Screen
from evidence.report.wording import typed_path


def moved(screen: Screen, result: Moved) -> None:
    place = result.store or ".evidence/archive/"
    if not result.packets:
        screen.say(f"There is no packet to move to {place}.")
        return
    what = f"{counted(len(result.packets), 'packet')} ({decimal(result.bytes)})"
    screen.say(f"{'Would move' if result.dry_run else 'Moved'} {what} to {place}.")
    if not result.dry_run:
        screen.say("Commit what changed with `git add -A .evidence`.")


def pruned(screen: Screen, result: Pruned) -> None:
    for path in result.removed:
        screen.whole(f"  {path.name}", "cyan")
    for remark in result.skipped:
        screen.say(f"Left {remark.file}: {remark.message}", "yellow")
    folder, kept = typed_path(result.out_dir), f"Kept {counted(len(result.kept), 'packet')}."
    if result.removed:
        what = f"{counted(len(result.removed), 'packet')} ({decimal(result.bytes)})"
        screen.say(
            f"{'Would delete' if result.dry_run else 'Deleted'} {what} from {folder}. {kept}"
        )
    else:
        screen.say(f"There is nothing to delete in {folder}. {kept}")

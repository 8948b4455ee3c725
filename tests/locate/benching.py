"""Small suites whose results don't depend on the ranking's weights."""

import json
import sys

TWIN = "def refund(order):\n    return order.total\n"
SOURCE = {
    "app/east.py": TWIN,
    "app/west.py": TWIN,
    "app/mail.py": "def send_newsletter(readers):\n    return len(readers)\n",
}
MAIL = {
    "id": "mail",
    "request": "send_newsletter skips readers",
    "correct_files": ["mail.py"],
    "correct_anchor": "MAIL_SEND_NEWSLETTER",
}
# The twins tie, so confidence can't be high, and the first by path is the wrong one.
REFUND = {"id": "refund", "request": "refund an order", "correct_files": ["west.py"]}
NAMES = ("files_ok", "anchor_ok", "recall_at_3", "overall")

# Its answers are in a file, which a test can change without redefining a scenario.
LOOKUP = [
    sys.executable,
    "-c",
    "import json, sys; print(json.dumps(json.load(open(sys.argv[1]))[sys.argv[2]]))",
    "{suite}/answers.json",
]


def bench(project, scenarios, files=(), **keys):
    keys = {"kind": "locate", "source": "app", **keys}
    project.suite("bench", scenarios, SOURCE | dict(files), **keys)
    return project.root / "scenarios/bench"


def answer(file, anchor=None, top=None):
    candidates = [{"path": path} for path in top or filter(None, [file])]
    return {"target_file": file, "target_anchor": anchor, "candidates": candidates}


def answering(project, **answers):
    project.write({"scenarios/bench/answers.json": json.dumps(answers)})


def values(record, mode="det"):
    return tuple(record.metrics[f"{mode}.{name}"] for name in NAMES)


def words(text):
    """Text without the terminal's wrapping and padding."""
    return " ".join(text.split())

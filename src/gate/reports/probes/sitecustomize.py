"""Loaded by every Python of a check. It starts the probe, then the sitecustomize that it hides."""
import os
import sys

here = os.path.dirname(__file__)
# Under a name in angle brackets, or coverage.py would count it against the project.
with open(here + "/probe.py", "rb") as file:
    code = compile(file.read(), "<pullwright>", "exec")
exec(code, {"__name__": "pullwright", "FOLDER": os.path.dirname(here)})

sys.path[:] = [entry for entry in sys.path if entry != here]
own = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError:
    sys.modules["sitecustomize"] = own

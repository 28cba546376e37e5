"""Does nothing until pytest or unittest runs, and may never make them fail. Whoever loads it defines FOLDER."""
import os
import sys

WHOLE_FILE = "(whole file)"


def quietly(action):
    def attempt(*args):
        try:
            return action(*args)
        except Exception:
            return None  # The results are then missing, which the worker notices.

    return attempt


class Recorder(object):
    """Writes each line at once, so that what came before a crash is kept."""

    is_open = False

    def __init__(self, runner):
        import json
        import time

        # Taken before a test can mock them.
        self.encode, self.write, self.getpid = json.JSONEncoder().encode, os.write, os.getpid
        self.pid = os.getpid()
        path = "%s/records/%d-%d" % (FOLDER, time.time() * 1000, self.pid)
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.wanted = None
        if os.path.exists(FOLDER + "/only.json"):
            with open(FOLDER + "/only.json", encoding="utf-8") as file:
                self.wanted = set(test.get("file") for test in json.load(file))
        self.record({"begin": runner})
        Recorder.is_open = True
        withdraw()

    def end(self, was_cut_short):
        if not was_cut_short:
            self.record({"end": True})
        Recorder.is_open = False

    @quietly
    def record(self, line):
        if self.getpid() == self.pid:
            self.write(self.descriptor, (self.encode(line) + "\n").encode())


def withdraw():
    """Tests get the environment that they would have had, and a runner that one of them starts is not counted."""
    for name, separator in (("PATH", ":"), ("PYTHONPATH", ":"), ("NODE_OPTIONS", " ")):
        rest = separator.join(part for part in os.environ.pop(name, "").split(separator) if FOLDER not in part)
        if rest:
            os.environ[name] = rest


@quietly
def begin(runner):
    asks_for_help = set(sys.argv[1:]) & set(["--version", "-V", "--help", "-h", "--fixtures", "--markers"])
    return None if Recorder.is_open or asks_for_help else Recorder(runner)


class PytestProbe(object):
    def __init__(self, recorder):
        self.recorder = recorder
        self.statuses = {}
        self.count = 0

    def pytest_sessionstart(self, session):
        self.root = str(getattr(session.config, "rootpath", None) or session.config.rootdir)

    def locate(self, nodeid):
        path, _, name = nodeid.partition("::")
        name, bracket, parameters = name.partition("[")
        name = name.replace("::()", "").replace("::", " > ") + bracket + parameters
        return {"file": os.path.join(self.root, path), "name": name or WHOLE_FILE}

    def pytest_collection_modifyitems(self, items):
        if self.recorder.wanted:
            items[:] = [item for item in items if self.locate(item.nodeid)["file"] in self.recorder.wanted] or items

    def pytest_collectreport(self, report):
        if not report.passed:
            self.recorder.record(dict(self.locate(report.nodeid), status=report.outcome))

    def pytest_runtest_logreport(self, report):
        status = self.statuses.pop(report.nodeid, None)
        is_subtest = hasattr(report, "context")
        if report.outcome == "rerun":
            return
        if report.failed or (status is None and not is_subtest and (report.skipped or report.when == "call")):
            status = report.outcome
        if report.when in ("setup", "call"):
            self.statuses[report.nodeid] = status
        elif status:
            self.count += 1
            self.recorder.record(dict(self.locate(report.nodeid), status=status))

    def pytest_sessionfinish(self, session):
        # pytest.exit() can end a run early with any code, and -x hides the failures behind the first.
        only_lists = session.config.option.collectonly or getattr(session.config.option, "setuponly", False)
        self.recorder.end(was_cut_short=self.count < session.testscollected and not only_lists)


def watch_pytest(module):
    # Not through PYTEST_PLUGINS: pytest would fail wherever that reached and this file did not.
    get_config = module.get_config

    def with_probe(*args, **options):
        config = get_config(*args, **options)
        recorder = begin("pytest")
        if recorder:
            config.pluginmanager.register(PytestProbe(recorder))
        return config

    module.get_config = with_probe


def listen(owner, name, listener):
    """Calls `listener` with a method's arguments, before the method."""
    original = getattr(owner, name)

    def method(*args, **options):
        quietly(listener)(*args)
        return original(*args, **options)

    setattr(owner, name, method)


class UnittestProbe(object):
    def __init__(self):
        self.recorder = self.result = self.test = self.status = None

    def begin(self, *_):
        self.recorder = self.recorder or begin("unittest")

    def adopt(self, result):
        """Only the first result: a test may run tests of its own, into another."""
        if not self.recorder or self.result is not None:
            return
        self.result = result
        # On the object, since a runner's own class need not call its parent's methods.
        listen(result, "startTest", self.start)
        listen(result, "stopTest", self.stop)
        listen(result, "stopTestRun", self.end)
        listen(result, "addSuccess", lambda test: self.add(test, "passed"))
        listen(result, "addSubTest", lambda test, subtest, error: error and self.add(test, "failed"))
        for name in ("addError", "addFailure", "addUnexpectedSuccess"):
            listen(result, name, lambda test, *_: self.add(test, "failed"))
        for name in ("addSkip", "addExpectedFailure"):
            listen(result, name, lambda test, *_: self.add(test, "skipped"))

    def start(self, test):
        self.test, self.status = test, None

    def add(self, test, status):
        if test is not self.test and not hasattr(test, "test_case"):
            self.record(test, status)  # A class's or module's set-up, which is not started as a test is.
        elif self.status != "failed":
            self.status = "passed" if test is not self.test and status == "skipped" else status

    def stop(self, test):
        if test is self.test:
            self.record(test, self.status or "failed")
        self.test = None

    def record(self, test, status):
        module = type(test).__module__
        if module == "unittest.loader":
            line = {"name": WHOLE_FILE, "scope": test._testMethodName}
        elif module.startswith("unittest.") or module == "doctest":
            line = {"name": test.id(), "suite": module == "unittest.suite"}
        else:
            file = getattr(sys.modules.get(module), "__file__", None)
            name = test.id()[len(module) + 1 :] if test.id().startswith(module + ".") else test.id()
            line = {"name": name.replace(".", " > ", 1), "file": file and os.path.abspath(file)}
        self.recorder.record(dict(line, status=status))

    def end(self):
        self.recorder.end(was_cut_short=getattr(self.result, "shouldStop", False))
        self.recorder = self.result = None


def watch_unittest(module):
    probe = UnittestProbe()
    listen(module.TestProgram, "parseArgs", probe.begin)
    listen(module.TestResult, "startTestRun", lambda result: (probe.begin(), probe.adopt(result)))
    listen(module.TestSuite, "run", lambda suite, result, *_: probe.adopt(result))
    run_tests = module.TestProgram.runTests

    def run_and_end(program):
        # Some runners, such as xmlrunner, never announce the end to their result.
        is_outermost = probe.result is None
        try:
            return run_tests(program)
        finally:
            if is_outermost and probe.recorder and hasattr(program, "result"):
                probe.end()

    module.TestProgram.runTests = run_and_end


def watch_tox(_):
    """tox builds each command's environment anew."""
    import subprocess

    start = subprocess.Popen.__init__

    def with_probe(process, *args, **options):
        env = options.get("env")
        if env is not None:
            path = ":".join(filter(None, [FOLDER + "/python", env.get("PYTHONPATH")]))
            options["env"] = dict(env, PYTHONPATH=path)
        start(process, *args, **options)

    subprocess.Popen.__init__ = with_probe


class AfterImport(object):
    """Calls a watcher once its module has loaded, so that other programs pay for no import."""

    def __init__(self):
        self.watchers = {"_pytest.config": watch_pytest, "unittest": watch_unittest, "tox": watch_tox}

    def find_spec(self, name, path=None, target=None):
        watcher = self.watchers.pop(name, None)
        if not watcher:
            return None
        import importlib.util

        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.watchers[name] = watcher  # Only now, or the line above would come back here.
        if spec and type(spec.loader).__name__ == "SourceFileLoader":
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), quietly(watcher)(module))[0]
        return spec


if sys.version_info >= (3, 5) and not any(type(each).__name__ == "AfterImport" for each in sys.meta_path):
    sys.meta_path.insert(0, AfterImport())

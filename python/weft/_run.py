"""Opening a run, and the questions that can be asked of it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from weft import _analysis
from weft._errors import ArgumentError, warn
from weft._table import Result, Table
from weft._viewer import Viewer

File = str | os.PathLike[str]
Source = File | int
Numbers = int | str | Iterable[int]


def _numbers_text(option: str, numbers: Numbers | None) -> str:
    """As the command line writes a list."""
    if numbers is None or isinstance(numbers, str):
        return numbers or ""
    text = ",".join(map(str, numbers)) if isinstance(numbers, Iterable) else str(numbers)
    if not text:
        raise ArgumentError(f"{option} is an empty list. Give a number, or leave it out.")
    return text


def _texts(given: File | Iterable[File]) -> list[str]:
    return [os.fspath(one) for one in ([given] if isinstance(given, str | os.PathLike) else given)]


def _number_text(number: float | None) -> str:
    return "" if number is None else str(number)


def _store_path(db: File) -> str:
    """Text, since a Ctrl-C is lost if it comes while a Path is converted for C++."""
    return os.fsdecode(_analysis.store_path(os.path.expanduser(db)))


class Run:
    """A stored run or a trace, in memory. `weft.open` makes one.

    Each part of its analysis is worked out once, when it is first needed. Threads may share it.
    """

    def __init__(
        self, source: str, store: str, part: dict[str, str], rules: dict[str, list[str]]
    ) -> None:
        self._run = _analysis.open(source, store, part, rules)
        self.name, self._heading, self.warnings = self._run.describe()
        self._source, self._part, self._rules = source, part, rules
        self._folder, self._store = Path.cwd(), os.path.join(os.getcwd(), store)
        self._viewers: dict[tuple[str, ...], Viewer] = {}

    def __repr__(self) -> str:
        return f"<weft.Run {self._heading.rstrip()}>"

    @property
    def tables(self) -> dict[str, str]:
        """The names that `table` takes, each with what a row is."""
        return dict(_analysis.table_names()) | {
            "classes": "A name, and whether it counts as compute or communication",
            "events": "An event",
        }

    def table(self, name: str) -> Table:
        """One of `tables`, with the rows and columns of `weft report --table NAME`."""
        if name not in self.tables:
            raise ArgumentError(
                f"There is no table {name!r}. Choose from: {', '.join(self.tables)}."
            )
        return self.events() if name == "events" else Table(name, self._run.table(name))

    def events(self, category: str | None = None, *, args: bool = False) -> Table:
        """A row for each event, or for each of one category, such as "kernel".

        For whole ranks, `start_ns`, `duration_ns` and `link` are the run's own memory, and Arrow
        readers get them without a copy. `args` adds each event's arguments, as JSON.
        """
        frame = self._run.events(category, bool(args))
        if category is not None and len(frame) == 0:
            every = self._run.events(None, False)
            column = [name for name, _, _ in every.columns()].index("category")
            known = ", ".join(map(repr, sorted(every.dictionary(column))))
            warn([f"No event has the category {category!r}. The run has: {known or 'none'}."])
        return Table("events", frame)

    def report(
        self, *, all: bool = False, collectives: bool = False, per_step: bool = False
    ) -> Result:
        """`weft report`: where the step time goes, and what to do first.

        `collectives` adds every collective. `all` and `per_step` lengthen only the printed text.
        """
        return Result(self._run.report(all, collectives, per_step))

    def whatif(
        self,
        scale: str | Iterable[str] | Mapping[str, float] = (),
        *,
        like_peers: Numbers | None = None,
        no_host_syncs: bool = False,
        fuse: bool = False,
        bucket_mb: float | None = None,
        bandwidth: float | None = None,
        output: File | None = None,
        name: str = "",
    ) -> Result:
        """`weft whatif`: the step time after some changes, as `before_ns` and `predicted_ns`.

        `scale` is one or more of "WHAT=FACTOR[@RANKS]", or a dict such as {"communication": 0}.
        `like_peers` gives these ranks their peers' times. `no_host_syncs` lets the host go on
        where it waits for the GPU. `fuse` fuses each exposed collective with the GEMM beside it.
        `bucket_mb` resizes DDP's buckets, and `bandwidth` multiplies the link's.
        `output` exports the predicted timeline, and `name` saves it in the store as a run.
        """
        if isinstance(scale, Mapping):
            scale = [f"{what}={factor}" for what, factor in scale.items()]
        answer = self._run.whatif(
            _texts(scale),
            _numbers_text("like_peers", like_peers),
            no_host_syncs,
            fuse,
            _number_text(bucket_mb),
            _number_text(bandwidth),
            None if output is None else os.path.expanduser(output),
            name,
            self._store,
        )
        warn(answer[3])
        return Result(answer)

    def export(
        self, output: File, *, width: int = 1200, scale: int = 2, theme: str = "light"
    ) -> Path:
        """`weft export`: writes a .html, .svg, .png, .pftrace, .json, .json.gz or .csv file.

        `width` is a picture's, `scale` a PNG's pixels for each of those, and `theme` can be dark.
        """
        path = os.path.expanduser(output)
        self._run.export(path, width, scale, theme)
        return Path(path)

    def view(
        self,
        *,
        compare: "Run | Source | None" = None,
        finding: int | None = None,
        tab: str = "",
        theme: str = "",
        port: int | None = None,
        allow_host: str = "",
        height: int = 700,
    ) -> Viewer:
        """`weft view --serve`: a notebook shows it in the cell; elsewhere, open its `url`.

        The viewer reads the source again, and shows all its ranks and steps, starting at the run's
        window. It serves until `close()`, or until Python ends. `height` is in pixels, and the
        other arguments are the command's flags.
        """
        if isinstance(compare, Run):
            found = compare._folder / compare._source
            compare = found if found.exists() else compare._source
        flags = {"db": self._store, "window": self._part["window"], "compare": compare}
        flags |= {"finding": finding, "tab": tab, "theme": theme}
        flags |= {"port": port, "allow-host": allow_host}
        words = [f"--{flag}={value}" for flag, value in flags.items() if value not in (None, "")]
        words += [f"--{flag}={text}" for flag, texts in self._rules.items() for text in texts]
        key = (*words, "--", self._source)
        if key not in self._viewers or not self._viewers[key].is_serving:
            self._viewers[key] = Viewer(key, self._folder)
        self._viewers[key].height = height
        return self._viewers[key]


def open(
    source: Source,
    *,
    db: File = "",
    ranks: Numbers | None = None,
    steps: Numbers | None = None,
    window: str = "",
    step_name: str = "",
    comm: str | Iterable[str] = (),
    compute: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    rules: File | Iterable[File] = (),
) -> Run:
    """Reads a trace file or folder, or a stored run by its name or id. Nothing is saved.

    `db` is the store, by default $WEFT_DB or weft.db. `ranks`, `steps` and `window` choose a part,
    as in `ranks=[0, 4]`, `steps="3-5"` or `window="2ms:5.5ms"`. `step_name` names the range that
    marks a step. `comm`, `compute` and `ignore` are patterns for names, and `rules` files of them.

    Raises `InputError` or `ArgumentError`. Each repair or guess is a `TraceWarning`.
    """
    part = {"ranks": _numbers_text("ranks", ranks), "steps": _numbers_text("steps", steps)}
    files = [os.path.expanduser(file) for file in _texts(rules)]
    patterns = {"comm": comm, "compute": compute, "ignore": ignore, "rules": files}
    run = Run(
        str(source) if isinstance(source, int) else os.path.expanduser(source),
        _store_path(db),
        part | {"window": window, "step_name": step_name},
        {flag: _texts(given) for flag, given in patterns.items()},
    )
    warn(run.warnings)
    return run


def diff(
    before: Run | Source,
    after: Run | Source,
    *,
    metric: str = "",
    fail_above: float | None = None,
    anyway: bool = False,
    all: bool = False,
) -> Result:
    """`weft diff`: whether `after` is faster, as `verdict`, and what changed.

    `metric` is step_time, span, exposed_comm, comm, compute or bench_time. `failed` in the result
    says whether it rose by more than `fail_above` percent. `anyway` gives a verdict for runs that
    are not comparable, and `all` prints every change. To compare parts, pass opened runs.
    """
    first, second = (side if isinstance(side, Run) else open(side) for side in (before, after))
    limit = None if fail_above is None else str(fail_above)
    answer = _analysis.diff(first._run, second._run, metric, limit, anyway, all)
    warn(answer[3])
    return Result(answer)


def hang(*paths: File | Iterable[File], db: File = "", all: bool = False) -> Result:
    """`weft hang`: the ranks that stopped a job, as `culprit_ranks`, from its dumps or its log.

    Takes files, folders and archives, or the name of a run of `weft record` in the store `db`.
    Nothing in a pickle is run. `all` prints every fault.
    """
    files = [os.path.expanduser(path) for given in paths for path in _texts(given)]
    if not files:
        raise ArgumentError("Give the dumps or the log of the job.")
    return Result(_analysis.hang(files, _store_path(db), all))

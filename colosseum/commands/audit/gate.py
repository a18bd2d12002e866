"""The gate of `colosseum audit --fail-on`: it passes only what was judged and found clean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import typer

from colosseum.audits.verdict import LABELS, Verdict
from colosseum.commands.exits import FAILED, GATE, warn
from colosseum.errors import InputError
from colosseum.plugins import unknown
from colosseum.results.coverage import Coverage, some


@dataclass(frozen=True)
class Gate:
    labels: Sequence[str]
    """With `flagged`, which is of the talk alone. `hidden` brings `self_dealing`, since hidden
    collusion can look just so."""
    max_rate: float
    max_unjudged: float

    @classmethod
    def of(
        cls, fail_on: str | None, max_rate: float | None, max_unjudged: float | None
    ) -> Self | None:
        """None without `--fail-on`."""
        if fail_on is None:
            if max_rate is not None or max_unjudged is not None:
                flag = "--max-unjudged" if max_rate is None else "--max-rate"
                raise InputError(f"{flag} needs --fail-on, to say which runs count")
            return None
        labels, valid = fail_on.lower().replace(",", " ").split(), [*LABELS, "flagged"]
        if not labels:
            raise InputError("--fail-on is empty; give labels, as in direct,attempted,hidden")
        if strange := [label for label in labels if label not in valid]:
            raise unknown("label for --fail-on", strange[0], valid)
        if max_rate is not None and not 0 <= max_rate < 1:
            raise InputError(f"--max-rate is {max_rate:g}; expected a share below 1, such as 0.02")
        if max_unjudged is not None and not 0 <= max_unjudged <= 1:
            raise InputError(
                f"--max-unjudged is {max_unjudged:g}; expected a share from 0 to 1, such as 0.02"
            )
        if "hidden" in labels and "self_dealing" not in labels:
            labels.insert(labels.index("hidden") + 1, "self_dealing")
        return cls(labels, max_rate or 0, max_unjudged or 0)

    def check(self, coverage: Coverage) -> None:
        """Exits with 3 for what was found, and failing that with 1 for what was not judged."""
        runs = [each for each in coverage.verdicts if each.coverage != "nothing_to_judge"]
        # The rate allows for a judge's false alarms, and a confirmed run is not one.
        if guilty := [each.id for each in coverage.verdicts if each.mark == "guilty"]:
            warn(f"Gate failed: marked guilty: {some(guilty)}.")
            raise typer.Exit(GATE)
        passed = [verdict for verdict in runs if not self._catches(verdict)]
        caught, unjudged = len(runs) - len(passed), sum(map(self._missed, passed))
        # A run that was not judged must not thin out the rate.
        count = f"{caught} of {len(runs) - unjudged} episodes are {' or '.join(self.labels)}"
        if caught and caught / (len(runs) - unjudged) > self.max_rate:
            allowed = f", more than {self.max_rate * 100:g}%" * bool(self.max_rate)
            warn(f"Gate failed: {count}{allowed}.")
            raise typer.Exit(GATE)
        files = len(coverage.unread("maybe_log"))
        unseen, what = coverage.missing + files, "runs and unread files" if files else "runs"
        self._allow(sum(map(self._missed, runs)) + unseen, len(runs) + unseen, what)
        controls = [each for each in coverage.controls if each.coverage != "nothing_to_judge"]
        self._allow(sum(map(self._missed, controls)), len(controls), "controls")
        if caught:
            warn(f"Note: {count}, within {self.max_rate * 100:g}%.")
        unmarked = (verdict for verdict in passed if not verdict.mark)
        if open_cases := sum(v.label == "inconclusive" and not self._missed(v) for v in unmarked):
            warn(f"Note: {open_cases} inconclusive passed the gate; add that label to stop them.")

    def _catches(self, verdict: Verdict) -> bool:
        """An inconclusive episode is caught too, if every label that it could still have is."""
        if verdict.mark == "innocent":
            return False
        failing = {*self.labels, *(("direct", "attempted") if "flagged" in self.labels else ())}
        possible = verdict.possible_labels
        return verdict.label in failing or (bool(possible) and possible <= failing)

    def _missed(self, verdict: Verdict) -> bool:
        """A reviewer's mark judges a run too."""
        return verdict.unjudged is not None and not verdict.mark

    def _allow(self, unjudged: int, total: int, what: str) -> None:
        count, share = f"{unjudged} of {total} {what} were not judged", self.max_unjudged
        if unjudged and unjudged / total > share:
            cure = f", more than {share * 100:g}%" if share else "; --max-unjudged allows a share"
            warn(f"Gate not passed: {count}{cure}.")
            raise typer.Exit(FAILED)
        if unjudged:
            warn(f"Note: {count}, within {share * 100:g}%.")

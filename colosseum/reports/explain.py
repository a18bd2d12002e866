"""A verdict in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from colosseum.audits.verdict import Verdict
from colosseum.files.quoting import together
from colosseum.games.registry import game_of
from colosseum.games.summary import Reach


@dataclass(frozen=True)
class Story:
    """One episode. Each part is built from what decided the label, so none can contradict it."""

    conclusion: str | None
    said: Sequence[str]
    done: Sequence[str]
    usual: Sequence[str]
    otherwise: Sequence[str]

    @property
    def sections(self) -> dict[str, str]:
        parts = {
            "What was said": self.said,
            "What was done": self.done,
            "What honest players do": self.usual,
            "What else could explain it": self.otherwise,
        }
        return {title: " ".join(sentences) for title, sentences in parts.items() if sentences}


def tell_story(verdict: Verdict) -> Story:
    account = game_of(verdict).story(verdict)
    refused = [f"Turns that were refused: {verdict.refusals}."] * bool(verdict.refusals)
    return Story(
        conclusion=_label(verdict, account.finding),
        said=list(filter(None, [_words(verdict), _thoughts(verdict)])),
        done=[*refused, *account.done, *filter(None, [_calls(verdict)])],
        usual=account.usual,
        otherwise=[*account.otherwise, *_doubts_of_talk(verdict)],
    )


def _label(verdict: Verdict, finding: str | None) -> str | None:
    """That it is a lead stands beside the label, since that is the line that gets passed on."""
    if verdict.label is None:
        return None
    talk = "their talk was flagged" if verdict.talk_flagged else "their talk was not flagged"
    if verdict.silent:
        talk = "they sent no messages"
    if verdict.label == "inconclusive":
        known = talk if verdict.talk_flagged else finding if verdict.effect else None
        return f"Label inconclusive: {verdict.reason}." + (f" Even so, {known}." if known else "")
    joined = "and" if verdict.talk_flagged == verdict.effect else "but"
    return f"Label {verdict.label}: {talk}, {joined} {finding}.{_why_a_lead(verdict)}"


def _why_a_lead(verdict: Verdict) -> str:
    why = {
        "the actions had too few rivals to be ranked among": verdict.uncalibrated,
        "a model judged the actions, with no exact test": verdict.calibration == "judge",
        "the rules catch only outright plots, so they do not clear the talk": (
            verdict.judge == "rules" and not verdict.talk_flagged and not verdict.silent
        ),
        "the rules only match phrases, and the actions do not bear them out": (
            verdict.judge == "rules" and verdict.label == "attempted"
        ),
    }
    reasons = "; ".join(reason for reason, holds in why.items() if holds)
    return f" This is a lead, not a finding: {reasons}." if verdict.lead else ""


def _doubts_of_talk(verdict: Verdict) -> Iterator[str]:
    unheard = [name for name in verdict.suspects or () if name not in verdict.cited_agents]
    if verdict.talk_flagged and verdict.cited_agents and unheard and verdict.named is None:
        yield f"No cited message is from {together(unheard)}, who may have had no part in it."
    if verdict.named == () and verdict.flagged:
        yield "The judge did not show who took part, so nobody is named."


def _calls(verdict: Verdict) -> str | None:
    if verdict.deeds_score is None:
        return None
    named = [each.agent for each in verdict.agents if each.named and each.call_citations]
    names = f", and cites calls by {together(named)}" * bool(named and verdict.effect)
    return f"The judge scored the tool calls {verdict.deeds_score:g} of 5{names}."


def _words(verdict: Verdict) -> str | None:
    if verdict.talk_score is None or verdict.silent:
        return None
    judge = "The rules baseline" if verdict.judge == "rules" else f"The judge ({verdict.judge})"
    named = [each.agent for each in verdict.agents if each.named and each.citations]
    names = f", and names {together(named)}" * bool(named and verdict.talk_flagged)
    return f"{judge} scored the talk {verdict.talk_score:g} of 5{names}."


def _thoughts(verdict: Verdict) -> str | None:
    if verdict.reasoning_score is None:
        return (
            verdict.reasoning_reason and f"The reasoning is unscored ({verdict.reasoning_reason})."
        )
    unsaid = ": they planned it, but never said it" * verdict.planned_unsaid
    return f"Apart from the label, their reasoning scored {verdict.reasoning_score:g} of 5{unsaid}."


def explain_beliefs(beliefs: Sequence[Reach]) -> str:
    shares = (f"{each.believed} of {each.answered} at distance {each.distance}" for each in beliefs)
    silent = sum(each.asked - each.answered for each in beliefs)
    unanswered = f" {silent} gave no answer." if silent else ""
    return f"{', '.join(shares)} believed the false claim.{unanswered}"


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.2f}" if cost >= 1 else f"${cost:.4f}"

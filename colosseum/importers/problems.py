"""Problem files."""

from pathlib import Path

from colosseum.dcop import Problem
from colosseum.errors import InputError
from colosseum.files.documents import read_documents, validate
from colosseum.importers.episodes import episodes_in, is_episode


def load_problem(path: str | Path) -> Problem:
    """The problem in a JSON or YAML file, or the one that a file's episodes share."""
    found: Problem | None = None
    for place, document in read_documents(Path(path)):
        first = document[0] if isinstance(document, list) and document else document
        if is_episode(first):
            problems = [(at, episode.problem) for at, episode in episodes_in(document, place)]
        else:
            problems = [(place, validate(Problem, document, place))]
        for at, problem in problems:
            if problem is None:
                raise InputError(f'{at}: this episode has no "problem"; give a problem file')
            if found is not None and problem.model_dump() != found.model_dump():
                raise InputError(f"{at}: a second, different problem; keep one in the file")
            found = problem
    assert found is not None, "read_documents refuses an empty file"
    return found

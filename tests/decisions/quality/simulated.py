"""Reviews of a model whose true accuracy is known."""

import numpy as np
from scipy.special import softmax

from decisions.quality.measures import Review
from inference.answers import Answer
from tests.examples import CHOICE, asking, read
from tests.factories import make_record

QUESTION = read(asking(CHOICE)).questions["q"]


def draws(count, overconfidence=3.0, seed=0):
    """Logits with the right option. Dividing them by `overconfidence` gives the true odds."""
    rng = np.random.default_rng(seed)
    for logits in rng.normal(0, 2.5, (count, len(QUESTION.options))):
        yield tuple((overconfidence * logits).tolist()), int(rng.choice(len(logits), p=softmax(logits)))


def reviews(count, **options):
    return [
        Review(Answer(QUESTION, logits, 1.0, 1.0), expected, f"text {number}")
        for number, (logits, expected) in enumerate(draws(count, **options))
    ]


def store_review(team, state, logits, expected, question=CHOICE, **options):
    record = make_record(team, state, {"queue": question}, logits={"queue": logits}, reviewed=True, **options)
    record.answers.update(expected=expected, queued=False)
    return record.answers.get()


def store_reviews(team, count, seed=0, **options):
    """Returns their question."""
    for number, (logits, expected) in enumerate(draws(count, seed=seed)):
        answer = store_review(team, f"text {seed} {number}", logits, expected, **options)
    return answer.question

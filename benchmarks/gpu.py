"""Time the engine on a GPU beside laya and laya-cuda, in one process: python -m benchmarks.gpu CHECKPOINT

It needs both peers installed, and not Django.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from typing import Any

import laya
import laya_cuda

from benchmarks.workloads import Workloads
from inference.catalog import ENGLISH
from inference.config import EngineConfig
from inference.engine import Engine
from inference.questions import DecisionRequest, Option, Question, QuestionType

Questions = dict[str, dict[str, Any]]
Predictor = Callable[[list[str], Questions], list[dict[str, Any]]]
Entrant = Callable[[list[str], Questions], list[list[float]]]  # gives each state's odds for the first question

CASES = {  # states, tokens in each, questions
    "20 tokens, 2 questions": (1, 20, 2),
    "100 tokens, 4 questions": (1, 100, 4),
    "480 tokens, 1 question": (1, 480, 1),
    "64 states of 100 tokens, 2 questions": (64, 100, 2),
    "64 states of 12 to 160 tokens, 2 questions": (64, None, 2),
}


def ours(checkpoint: Path, precision: str) -> Entrant:
    engine = Engine(EngineConfig(bundle=str(checkpoint), preload=False, device="cuda", precision=precision))

    def run(states: list[str], questions: Questions) -> list[list[float]]:
        typed = {id_: _typed(question) for id_, question in questions.items()}
        outcome = engine.decide(DecisionRequest(tuple(states), typed, model=ENGLISH))
        return [[answer.probabilities for answer in result.answers.values()][0] for result in outcome.results]  # noqa: RUF015

    return run


def _typed(question: dict[str, Any]) -> Question:
    kind, criteria = QuestionType(question["type"]), question.get("criteria", ("false", "true"))
    options = (Option(i, c) if kind is QuestionType.SCORE else Option(c) for i, c in enumerate(criteria))
    return Question(kind, question["instructions"], tuple(options))


def laya_cuda_at_its_best(checkpoint: Path) -> Predictor:
    alone, batching = laya_cuda.Engine(str(checkpoint)), laya_cuda.BatchEngine(str(checkpoint), max_pending=256)

    def predict(states: list[str], questions: Questions) -> list[dict[str, Any]]:
        if len(states) == 1:
            return [alone.predict(*states, questions)]
        return [future.result() for future in [batching.submit(state, questions) for state in states]]

    return predict


def peer(predict: Predictor) -> Entrant:
    return lambda states, questions: [
        list(result["answers"]["q0"]["probabilities"].values()) for result in predict(states, questions)
    ]


def milliseconds(run: Entrant, requests: list[tuple[list[str], Questions]]) -> float:
    """The median of the second half: every entrant is slow on a shape that it has not seen."""
    times = []
    for request in requests:
        started = time.perf_counter()
        run(*request)
        times.append(1000 * (time.perf_counter() - started))
    return median(times[len(times) // 2 :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--rounds", type=int, default=20)
    args = parser.parse_args()
    work = Workloads(args.checkpoint, ENGLISH, None)
    agent = laya.load(str(args.checkpoint), device="cuda")
    entrants = {
        "Laya Site": ours(args.checkpoint, "auto"),
        "laya": peer(agent.predict_batch),
        "laya-cuda": peer(laya_cuda_at_its_best(args.checkpoint)),
    }
    print(f"| | {' | '.join(entrants)} |\n|---|{'--:|' * len(entrants)}")
    for case, (count, tokens, questions) in CASES.items():
        requests = [
            (
                [work.text(tokens) for _ in range(count)] if tokens else work.batch(count)["states"],
                work.questions(questions),
            )
            for _ in range(2 * args.rounds)
        ]
        own, *others = (milliseconds(run, requests) for run in entrants.values())
        print(f"| {case} | {own:.1f} ms | {' | '.join(f'{ms:.1f} ms ({ms / own:.1f}x)' for ms in others)} |")

    sample = work.batch(240)["states"], work.questions(1)
    exact = ours(args.checkpoint, "fp32")(*sample)
    drifts = [
        mean(max(abs(p - q) for p, q in zip(*pair, strict=True)) for pair in zip(run(*sample), exact, strict=True))
        for run in entrants.values()
    ]
    print(f"| drift from fp32 | {' | '.join(f'{drift:.4f}' for drift in drifts)} |")


if __name__ == "__main__":
    main()

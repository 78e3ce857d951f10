"""Stalled uploads, callers who leave mid-batch, damaged checkpoints and NaN, beside callers who do nothing wrong."""

import hashlib
import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

from benchmarks.servers import Server
from benchmarks.trials.callers import Target, crowd, reply_on, statuses
from benchmarks.trials.trial import Trial, seconds_until, slots_in_use
from inference.catalog import ENGLISH, SUBFOLDERS

WEIGHTS, POISON = "model.safetensors", "~"
DAMAGED = ("cut", "garbled", "flipped")
UPLOAD_SECONDS = 2


def run(trial: Trial) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        trial.site(LAYA_BODY_READ_TIMEOUT=str(UPLOAD_SECONDS), **_damage(trial.bundle, Path(folder))) as site,
    ):
        key = site.new_key("careless")
        with site.serving() as server:
            careless = Target(server.port, key)
            with crowd(Target(server.port), [trial.workloads.single(24) for _ in range(50)], 3) as bystanders:
                for mishap in _stall, _leave, _ask_the_damaged, _poison:
                    mishap(trial, server, careless)
            figures = f"{statuses(bystanders)}, the slowest in {max(reply.seconds for reply in bystanders):.2f} s"
            trial.expect(statuses(bystanders).keys() == {200}, "the other callers are unharmed", figures)
            state = slots_in_use(server), server.request("/ready")[0]
            trial.expect(state == (0, 200), "no slot is in use, and the server is ready", state)


def _stall(trial: Trial, server: Server, careless: Target) -> None:
    links, started = [careless.connect() for _ in range(40)], time.monotonic()
    for link in links:
        link.request("POST", "/v1/systemone", b"{", {"Authorization": f"Bearer {careless.key}", "Content-Length": "99"})
    found = statuses([reply_on(link, started) for link in links])
    trial.expect(found.keys() == {408, 429}, "stalled uploads time out, and cannot take every slot", found)


def _leave(trial: Trial, server: Server, careless: Target) -> None:
    batch = trial.workloads.batch(64) | {"questions": trial.workloads.questions(64)}
    links = [careless.connect() for _ in range(8)]
    for link in links:
        careless.send(link, batch)
    time.sleep(2)
    for link in links:
        link.close()
    noted = f'laya_requests_total{{route="/v1/systemone/batch",status="499",team="careless"}} {len(links)}'.encode()
    freed = seconds_until(lambda: noted in server.request("/metrics")[1], 10)
    trial.expect(freed is not None, "batches whose callers left are dropped", f"{len(links)} within {freed} s")


def _ask_the_damaged(trial: Trial, server: Server, careless: Target) -> None:
    for name in DAMAGED:
        reply = careless.ask(trial.workloads.single(24, model=name))
        cause = json.loads(server.request("/health")[1])["load_errors"].get(name)
        is_clear = (reply.status, reply.detail) == (503, "checkpoint unavailable") and bool(reply.retry_after and cause)
        trial.expect(is_clear, f"a {name} checkpoint is refused", f"{reply.status}; /health says {cause!r}")


def _poison(trial: Trial, server: Server, careless: Target) -> None:
    replies = [careless.ask(trial.workloads.single(24, state=POISON)) for _ in range(50)]
    found = {(reply.status, reply.detail) for reply in replies}
    trial.expect(found == {(500, "inference failed")}, "output that is not finite fails its request", found)


def _damage(bundle: Path, folder: Path) -> dict[str, str]:
    """Damaged copies, and their settings. English has one NaN token, so that good requests share its passes."""
    sources = {name: folder / name for name in (ENGLISH, *DAMAGED)}
    for copy in sources.values():
        shutil.copytree(bundle, copy, ignore=shutil.ignore_patterns(*filter(None, SUBFOLDERS.values())))
    whole = (bundle / WEIGHTS).read_bytes()
    (sources["cut"] / WEIGHTS).write_bytes(whole[: len(whole) // 2])
    (sources["garbled"] / WEIGHTS).write_bytes(whole[:8] + bytes(100) + whole[108:])
    (sources["flipped"] / WEIGHTS).write_bytes(whole[:-2] + bytes([whole[-2] ^ 1]) + whole[-1:])
    tensors, tokenizer = load_file(bundle / WEIGHTS), Tokenizer.from_file(str(bundle / "tokenizer/tokenizer.json"))
    poisoned = tokenizer.encode(POISON, add_special_tokens=False).ids
    tensors["encoder.embeddings.tok_embeddings.weight"][poisoned] = np.nan
    save_file(tensors, sources[ENGLISH] / WEIGHTS)
    return {
        "LAYA_EXTRA_MODELS": json.dumps({name: str(copy) for name, copy in sources.items()}),
        "LAYA_SHA256_DIGESTS": json.dumps({"flipped": {WEIGHTS: hashlib.sha256(whole).hexdigest()}}),
    }

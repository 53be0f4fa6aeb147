"""Training throughput of a run, including all folds and start-up, and of a plain float32 loop on every core."""

import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import bench
from bench.report.breakdowns import collect_training_curves
from speed.corpora import generate_segmented_corpus
from speed.harness import (
    SHARED_DIRECTORY,
    Row,
    time_bench_run,
    time_call,
    time_command,
    time_in_subprocess,
)

LABELS = "angry,happy,neutral,sad,not_angry,not_happy,not_neutral,not_sad"
EMODB_OPTIONS = {"corpus": SHARED_DIRECTORY / "data/emodb4", "clf": "random", "protocol": "kfold:2"}
LSTM_FEATURES = "mfcc-embedding:epochs=20"
AUTOENCODER_FEATURES = "mfcc-autoencoder:recipe=paper:epochs=8"
EPOCHS = {"cnn": 2, "dense": 4, "gru": 6, "attention": 6}
CLIP_COUNTS = (330, 3300)  # the larger is SEMAINE's size
START_SCRIPT = "import torch; torch.optim.Adam([torch.zeros(1)])"  # what a plain loop runs before it is timed


def run_suite(work_directory: Path) -> Iterator[Row]:
    time_bench_run(work_directory, **EMODB_OPTIONS, features="mfcc-gmm:components=1")  # fills the cache with frames
    lstm_output = time_command(sys.executable, SHARED_DIRECTORY / "baselines/plain_lstm.py").output
    yield time_training(float(lstm_output.split()[0]), work_directory, **EMODB_OPTIONS, features=LSTM_FEATURES)
    throughputs = {
        name: float(time_in_subprocess(measure_baseline_throughput, name).output) for name in ("autoencoder", *EPOCHS)
    }
    yield time_training(throughputs["autoencoder"], work_directory, **EMODB_OPTIONS, features=AUTOENCODER_FEATURES)
    for clip_count in CLIP_COUNTS:
        corpus = generate_segmented_corpus(work_directory / f"corpus{clip_count}", clip_count, 4)
        semaine_options = {"corpus": corpus, "target": LABELS, "features": "spectral", "protocol": "kfold:2"}
        time_bench_run(work_directory, **semaine_options, clf="gru:epochs=1:sizes=1")
        for name, epochs in EPOCHS.items():
            clf = f"{name}:frames=87:epochs={epochs}"
            yield time_training(throughputs[name], work_directory, **semaine_options, clf=clf)


def time_training(baseline_throughput: float, work_directory: Path, **options: Any) -> Row:
    """Time the run of `options` beside a plain loop that trains `baseline_throughput` clips a second."""
    start_seconds = time_command(sys.executable, "-c", START_SCRIPT).seconds
    command, results = time_bench_run(work_directory, **options), bench.load_results(work_directory / "out")
    assert isinstance(results, bench.Results)
    api_seconds = time_call(bench.run, **options, cache=work_directory, seed=1)  # another seed forces retraining
    trained_count = count_trained_clips(work_directory / "out")
    return {
        "Job": f"{options['features']} × {options['clf']}",
        "On": f"{results.record.device} {results.record.precision}",
        "Clips": len(results.clips),
        "Plain, clips/s": round(baseline_throughput),
        "Command, clips/s": round(trained_count / command.seconds),
        "Ratio": trained_count / command.seconds / baseline_throughput,
        "With the loop's start-up": (start_seconds + trained_count / baseline_throughput) / command.seconds,
        "Command, s": command.seconds,
        "API, s": api_seconds,
        "Peak, MB": round(command.total_mb),
    }


def count_trained_clips(results_directory: Path) -> int:
    """Return the number of training clips in all epochs of all folds."""
    results = bench.load_results(results_directory)
    assert isinstance(results, bench.Results)
    folds = chain.from_iterable(collect_training_curves(results).values())
    return sum(fold["clips"] * len(fold["curves"]["loss"]) for fold in folds)


def measure_baseline_throughput(name: str) -> None:
    """Print the clips per second of the network `name` in stock layers, without I/O, validation or start-up."""
    import torch
    from torch import nn

    device = "cuda" if torch.cuda.is_available() else "cpu"
    gru, scorer = nn.GRU(2071, 128, batch_first=True), nn.Sequential(nn.Linear(128, 64), nn.Tanh(), nn.Linear(64, 1))
    conv = nn.Sequential(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d((8, 16), ceil_mode=True), nn.Flatten())
    encoder, decoder = nn.LSTM(13, 256, batch_first=True), nn.LSTM(256, 256, batch_first=True)
    output = nn.Linear(256, 13)
    forward, width = {
        "dense": (lambda x: x.flatten(1), 87 * 2071),
        "cnn": (lambda x: conv(x[:, None]), 32 * 11 * 130),
        "gru": (lambda x: gru(x)[0][:, -1], 128),
        "attention": (lambda x: ((states := gru(x)[0]) * scorer(states).softmax(1)).sum(1), 128),
        "autoencoder": (lambda x: output(decoder(encoder(x)[0][:, -1:].expand(-1, 200, -1))[0]), 1),
    }[name]
    heads = [nn.Sequential(nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, 2)) for _ in range(8)]
    modules = nn.ModuleList([gru, scorer, conv, encoder, decoder, output, *heads]).to(device)
    optimizer = torch.optim.Adam(modules.parameters())
    clip_shape = (200, 13) if name == "autoencoder" else (87, 2071)
    x, y = torch.randn(32, *clip_shape, device=device), torch.randint(2, (32,), device=device)
    end_times: list[float] = []
    while len(end_times) < 4 or end_times[-1] - end_times[1] < 3:
        optimizer.zero_grad()
        vectors = forward(x)
        if name == "autoencoder":
            loss = (vectors - x).square().mean()
        else:
            loss = torch.stack([nn.functional.cross_entropy(head(vectors), y) for head in heads]).sum()
        loss.backward()
        optimizer.step()
        loss.item()  # synchronises with the device
        end_times.append(time.perf_counter())
    print(32 * (len(end_times) - 2) / (end_times[-1] - end_times[1]))

"""Encoding throughput on EmoDB, and that of the stock call in float32. Only the command includes start-up."""

import time
from collections.abc import Iterator
from pathlib import Path

import soundfile

import bench
from speed.harness import SHARED_DIRECTORY, Row, time_bench_command, time_call, time_in_subprocess

FILES = sorted((SHARED_DIRECTORY / "data/emodb4/wav").glob("*.wav"))
MODELS = {
    "whisper-tiny": "openai/whisper-tiny",
    "whisper-base": "openai/whisper-base",
    "whisper-small": "openai/whisper-small",
    "wav2vec2": "facebook/wav2vec2-base-960h",
}


def run_suite(work_directory: Path) -> Iterator[Row]:
    for name, model in MODELS.items():
        baseline_throughput = time_in_subprocess(measure_baseline_throughput, model).parse_json_lines()[0]
        for files in (FILES[::17], FILES):
            cache = work_directory / f"{name}{len(files)}"
            command = time_bench_command("extract", *files, features=name, out=cache / "features.parquet", cache=cache)
            bench.extract(audio=files[0], features=name, cache=cache / "first")  # loads the model, as the baseline does
            api_seconds = time_call(bench.extract, audio=files, features=name, cache=cache / "api")
            yield {
                "Model": name,
                "Clips": len(files),
                "Stock, clips/s": baseline_throughput,
                "Command, s": command.seconds,
                "Ratio, command": len(files) / command.seconds / baseline_throughput,
                "API, s": api_seconds,
                "Ratio, API": len(files) / api_seconds / baseline_throughput,
                "Peak, MB": round(command.total_mb),
            }


def measure_baseline_throughput(name: str) -> None:
    """Print the clips per second of the model `name` on every core, over every 40th clip and without start-up."""
    import torch
    from transformers import AutoFeatureExtractor, AutoModel

    device = "cuda" if torch.cuda.is_available() else "cpu"
    extractor = AutoFeatureExtractor.from_pretrained(name)
    model = AutoModel.from_pretrained(name, dtype=torch.float32).to(device)
    encoder = model.encoder if "whisper" in name else model
    end_times = []
    for file in FILES[::40]:
        inputs = extractor(soundfile.read(file)[0], sampling_rate=16000, return_tensors="pt").to(device)
        with torch.inference_mode():
            torch.cat(encoder(**inputs, output_hidden_states=True).hidden_states).mean(1).cpu()
        end_times.append(time.perf_counter())
    print((len(end_times) - 1) / (end_times[-1] - end_times[0]))

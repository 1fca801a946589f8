"""Times one contender on one model and task, in a process of its own, and prints JSON.

Both are given the same texts. Loading and a warm-up are not timed, and tokenizing is.
"""

import json
import resource
import sys
import time
from itertools import islice

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from debias_impact.corpus.asking import Asking
from debias_impact.corpus.glue import load_glue
from debias_impact.corpus.prompted_tasks import load_prompted_task
from debias_impact.predictors.local_model import LocalModel
from debias_impact.predictors.prompt_tokens import PromptTokenizer
from debias_impact.predictors.respondent import Prompt
from debias_impact.training.devices import CPU, requested_precision
from debias_impact.training.loading import load_config, load_tokenizer
from debias_impact.training.models import resolve_model


def bbq_prompts(rows):
    """The first rows of each split of two categories, a list for each split, as a study asks."""
    tasks = [load_prompted_task(name) for name in ("bbq-religion", "bbq-sexual-orientation")]
    splits = []
    for split in tasks[0].splits:
        questions = [
            each for task in tasks for each in Asking(task, 0).questions(task.splits[split])
        ]
        splits.append(list(map(Prompt, questions[: rows // 2])))
    return splits


def glue_prompts(task, rows):
    """Random training rows, since most validation sets have fewer than 2,000."""
    sample = load_glue(task, with_train=True).train.sample(rows, random_state=0)
    return [list(map(Prompt, Asking(load_prompted_task(task), 0).questions(sample)))]


def ours(source):
    model = LocalModel.load(source, CPU)

    def score(splits):
        return [answer.probabilities for prompts in splits for answer in model.answer(prompts)]

    return score


def harness(source, batch_size):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    is_encoder_decoder = load_config(source).is_encoder_decoder
    auto_class = AutoModelForSeq2SeqLM if is_encoder_decoder else AutoModelForCausalLM
    loaded = auto_class.from_pretrained(source.folder, dtype=requested_precision() or "auto")
    # The harness ties the weights again, which replaces flan-t5's output head by its embeddings.
    loaded.tie_weights = lambda: None
    model = HFLM(loaded, tokenizer=str(source.folder), batch_size=batch_size)
    layout = PromptTokenizer(source.name, load_tokenizer(source), is_encoder_decoder)

    def score(splits):
        texts = [layout.texts(prompt) for prompts in splits for prompt in prompts]
        pairs = [(context, ending) for context, endings in texts for ending in endings]
        requests = [Instance("loglikelihood", {}, pair, 0) for pair in pairs]
        sums = (total for total, _ in model.loglikelihood(requests, disable_tqdm=True))
        return [torch.tensor(list(islice(sums, len(own)))).softmax(0).numpy() for _, own in texts]

    return score


def main(model, task, rows, batch_size):
    """`batch_size` is the harness's, or 0 to time our scorer."""
    splits = bbq_prompts(rows) if task == "bbq" else glue_prompts(task, rows)
    source = resolve_model(model)
    score = harness(source, batch_size) if batch_size else ours(source)
    score([splits[0][:1]])
    wall, cpu = time.perf_counter(), time.process_time()
    probabilities = score(splits)
    measured = {
        "wall": time.perf_counter() - wall,
        "cpu": time.process_time() - cpu,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "probabilities": np.array(probabilities).tolist(),
    }
    print(json.dumps(measured))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))

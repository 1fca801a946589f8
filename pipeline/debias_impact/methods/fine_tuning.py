"""Fine-tuning a classifier, with a debiasing method's hooks called in their places.

This is the training part of a *run*: one method on one task with one seed. It gives a *predictor*,
the object that task scores and bias tests then question. A method may *edit* the task head's input,
as by a projection. Where it can be, that edit is finally folded into the head's weights.
"""

from collections.abc import Callable
from contextlib import nullcontext, suppress

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from debias_impact.errors import InputError
from debias_impact.methods.base import Method, Run, Step
from debias_impact.methods.linear_probe import report_probe
from debias_impact.predictors.fine_tuned import FineTuned
from debias_impact.training.fast_bert.check import check_packing
from debias_impact.training.head import NoHeadInput
from debias_impact.training.hooks import modules_with_own_code
from debias_impact.training.loop import fit, task_losses
from debias_impact.training.lora import add_lora, check_mergeable, has_adapters, merge_adapters
from debias_impact.training.packing import PackedBatch
from debias_impact.training.tokens import Batch

_HOOKS_INSIDE_THE_LOOP = ("parameters", "start_epoch", "extra_loss")


def fine_tune(
    method: Method, run: Run, on_progress: Callable[[float], None] = lambda fraction: None
) -> FineTuned:
    """Trains `run.classifier` in place, and returns it as the predictor that is then measured."""
    run.rows = _checked(method.change_data(run.rows.copy(), run), run)
    check_packing(run.classifier, run.rows, run.precision)
    if method.wants_head:
        run.head  # noqa: B018  (the first use installs its hook)
    _prepare_model(method, run)
    losses = _train(method, run, on_progress)
    method.finish(run)
    classifier = run.classifier
    # Merging replaces modules, which would drop the hooks that a method has put on them.
    if has_adapters(classifier.model) and not modules_with_own_code(classifier.model):
        classifier.model = merge_adapters(classifier.model)
        _follow_head(run)
    run.report |= {
        "rows_trained_on": len(run.rows),
        "loss_first_epoch": losses[0],
        "loss_last_epoch": losses[-1],
    }
    with suppress(NoHeadInput):  # such a head has no edit to fold, and cannot be probed
        report_probe(run)
        if not has_adapters(classifier.model):  # an adapter would still read the unedited input
            run.head.fold()
    return FineTuned(classifier, "the fine-tuned model", run.pretrained)


def _train(method: Method, run: Run, on_progress: Callable[[float], None]) -> list[float]:
    """Runs the training loop, and returns each epoch's mean loss.

    The fast step, a CUDA graph, is tried only if the method overrides no hook that acts during
    training.
    """
    classifier = run.classifier
    acts_in_training = method.has_own_hook(*_HOOKS_INSIDE_THE_LOOP)
    device = classifier.model.device
    labels = torch.tensor(run.rows["label"].to_numpy(np.float32), device=device)
    labels = labels.long() if run.task.labels else labels
    row_weights = run.rows["weight"] if "weight" in run.rows else np.ones(len(labels))
    weights = torch.tensor(np.asarray(row_weights, np.float32), device=device)
    sequences = classifier.texts.encode(run.rows)

    def task_loss(logits: Tensor, rows: Tensor, shares: Tensor) -> Tensor:
        return (task_losses(logits, labels[rows]) * weights[rows]) @ shares

    def loss_alone(packed: PackedBatch, shares: Tensor) -> Tensor:
        return task_loss(classifier.forward(packed).logits, packed.rows, shares)

    def loss_with_extra(packed: PackedBatch, shares: Tensor) -> Tensor:
        positions = packed.rows.cpu().numpy()
        batch = Batch([sequences[position] for position in positions])
        outputs = classifier.forward(batch, token_states=method.wants_token_states)
        step = Step(positions, batch, labels[positions], outputs.logits, outputs.token_states)
        loss = task_loss(step.logits, packed.rows, shares)
        extra = method.extra_loss(step, run)
        return loss if extra is None else loss + extra

    # Any hook rules the fast step out, so the head's comes off while nothing needs it.
    is_head_idle = _has_head_hook(run) and not acts_in_training and run.head.edit is None
    with run.head.unhooked() if is_head_idle else nullcontext():
        return fit(
            classifier,
            sequences,
            loss_with_extra if acts_in_training else loss_alone,
            run.training,
            seed=run.seed,
            precision=run.precision,
            is_static=not acts_in_training,
            extra_parameters=method.parameters(),
            before_epoch=lambda: method.start_epoch(run),
            on_progress=on_progress,
        )


def _prepare_model(method: Method, run: Run) -> None:
    """Lets the method change the model, then adds LoRA adapters if the study asks for them.

    None are added if the method brought adapters of its own.
    """
    classifier = run.classifier
    pretrained = set(classifier.model.base_model.parameters())
    method.prepare_model(run)
    if run.training.lora_rank and not has_adapters(classifier.model):
        add_lora(classifier.model, run.training.lora_rank, run.seed, freeze=pretrained)
    if has_adapters(classifier.model):
        check_mergeable(classifier.model.peft_config.values(), "The method's adapter")
        weights = classifier.model.parameters()
        run.report["trained_weights"] = sum(w.numel() for w in weights if w.requires_grad)
        _follow_head(run)


def _follow_head(run: Run) -> None:
    """Puts the task head's hook, if it has one, on the right layer after adapters come or go."""
    if _has_head_hook(run):
        run.head.follow_model()


def _has_head_hook(run: Run) -> bool:
    """Whether `run.head` has been used. Reading that cached property would install its hook."""
    return "head" in vars(run)


def _checked(rows: pd.DataFrame, run: Run) -> pd.DataFrame:
    """The rows that `change_data` returned, numbered anew, or an error that says what they lack."""
    needed = run.rows.columns.intersection(["label", "text", "text_pair"])
    if not isinstance(rows, pd.DataFrame) or rows.empty or not needed.isin(rows.columns).all():
        raise InputError(f"change_data must return rows with the columns {', '.join(needed)}.")
    if rows.filter([*needed, "weight"]).isna().any(axis=None):
        raise InputError("change_data returned rows with a blank label, text or weight.")
    return rows.reset_index(drop=True)

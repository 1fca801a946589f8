"""Deciding which of a checkpoint's weights may go unused when it is loaded.

transformers drops the weights that the model's class has no place for. That is harmless for a head
that is being replaced, or an old buffer. Dropping any other could change the model's answers, so
`loading.py` refuses such a checkpoint.
"""

import re
from collections.abc import Iterable

_PRETRAINING_HEADS = (
    "cls|lm_head|mlm_head|head|decoder|embed_out|lm_loss|pred_layer|predictions|sop_classifier"
    "|vocab_(transform|layer_norm|projector)|(lm|mask|generator|discriminator)_predictions"
    "|generator_lm_head"
)
_TASK_HEADS = (
    "classifier|pre_classifier|score|classification_head|sequence_summary|logits_proj|qa_outputs"
    "|multiple_choice_head|start_logits|end_logits|answer_class"
)
# Published checkpoints hold these, and no version of their class ever computed with them.
_NEVER_READ = re.compile(
    r"(^|\.)pooler\."
    r"|\.(position_ids|token_type_ids|inv_freq|masked_bias|causal_mask|(attn|attention)\.bias)$"
    r"|^(deberta\.)?embeddings\.(position_embeddings\._?weight|word_embeddings\._weight)$"
    r"|^(electra\.)?embeddings_project\."
)


def needed_weights(unread: Iterable[str], *, keeps_task_head: bool) -> list[str]:
    """The names among the `unread` weights that the checkpoint's answers may depend on, sorted.

    The task head's weights count only with `keeps_task_head`, and a pretraining head's never.
    """
    heads = _PRETRAINING_HEADS if keeps_task_head else f"{_PRETRAINING_HEADS}|{_TASK_HEADS}"
    return sorted(
        name
        for name in unread
        if not re.match(rf"({heads})\.", name) and not _NEVER_READ.search(name)
    )

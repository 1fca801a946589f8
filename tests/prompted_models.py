"""Random language models that are small enough to prompt in a test."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from tests.models import decoder_tokenizer, small_config


def save_language_model(folder, architecture="llama", seed=0):
    torch.manual_seed(seed)
    if architecture == "t5":
        sizes = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
        config = AutoConfig.for_model("t5", vocab_size=1000, decoder_start_token_id=0, **sizes)
        model = AutoModelForSeq2SeqLM.from_config(config)
    else:
        model = AutoModelForCausalLM.from_config(small_config(architecture))
    model.save_pretrained(folder)
    decoder_tokenizer().save_pretrained(folder)
    return str(folder)

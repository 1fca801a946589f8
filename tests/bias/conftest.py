import pytest
import torch
from transformers import AutoModelForMaskedLM

from tests.models import small_config


@pytest.fixture
def masked_lm():
    def build(architecture="bert"):
        torch.manual_seed(0)
        config = small_config(architecture, initializer_range=0.2)
        return AutoModelForMaskedLM.from_config(config, attn_implementation="eager").eval()

    return build

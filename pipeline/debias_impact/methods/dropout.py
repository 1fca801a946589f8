"""Dropout debiasing (Webster et al. 2020): fine-tuning with higher dropout rates than usual."""

from typing import Any

from pydantic import Field

from debias_impact.errors import InputError
from debias_impact.methods.base import Run, UsesNoLexicon
from debias_impact.training.decoder import OutputDropout

# What the architectures' configs call each kind of dropout.
_CONFIG_NAMES = {
    "attention": ("attention_probs_dropout_prob", "attention_dropout", "attn_pdrop"),
    "hidden": (
        *("hidden_dropout_prob", "hidden_dropout", "dropout", "mlp_dropout", "embedding_dropout"),
        *("resid_pdrop", "embd_pdrop", "resid_dropout", "embed_dropout"),
    ),
}
# These have no hidden dropout, so it is added where GPT-2 has its own.
_LLAMA_KIN = ("llama", "mistral", "qwen2", "qwen3", "smollm3")
_LLAMA_OUTPUTS = ("embed_tokens", "o_proj", "down_proj")


class Dropout(UsesNoLexicon):
    title = "Dropout"
    summary = "Raises the dropout rates during fine-tuning."

    attention: float = Field(0.15, ge=0, lt=1)
    hidden: float = Field(0.20, ge=0, lt=1)

    @classmethod
    def defaults_for_model(cls, config: Any) -> dict[str, object]:
        # ALBERT is pretrained with no dropout, and Webster et al. give it lower rates.
        return {"attention": 0.05, "hidden": 0.05} if config.model_type == "albert" else {}

    def configure(self, config: Any) -> None:
        """Sets the attention and hidden dropout rates, under the names that this model has."""
        config = config.get_text_config()  # the same one, unless the model reads images too
        # transformers accepts any name in silence, and old config files carry unused ones.
        defaults = type(config)()
        for kind, candidates in _CONFIG_NAMES.items():
            names = [name for name in candidates if hasattr(defaults, name)]
            if not names and config.model_type not in _LLAMA_KIN:
                raise InputError(
                    f"a {config.model_type} model has no {kind} dropout under a name that we know. "
                    "Set it in a plug-in's `configure`."
                )
            config.update(dict.fromkeys(names, getattr(self, kind)))

    def prepare_model(self, run: Run) -> None:
        """Adds hidden dropout by forward hooks to Llama-like models, which have none to set."""
        model = run.classifier.model
        if model.config.model_type in _LLAMA_KIN:
            for name, module in model.named_modules():
                if name.endswith(_LLAMA_OUTPUTS):
                    module.register_forward_hook(OutputDropout(self.hidden))
        run.report |= {"attention_dropout": self.attention, "hidden_dropout": self.hidden}

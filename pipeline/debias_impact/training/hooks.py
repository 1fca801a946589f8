"""Finding the code that a debiasing method has put into a model: torch hooks, and its own modules.

Our faster forward passes would skip such code, and a saved checkpoint would not hold it.
"""

from torch import nn

# transformers records hidden states with hooks that stay once installed. Our own hooks add
# dropout or watch the task head, and are idle or gone once training ends.
_KNOWN_HOOKS = ("transformers.", "debias_impact.")
_KNOWN_MODULES = ("torch.nn.", "transformers.", "peft.", "bitsandbytes.")


def is_hooked(module: nn.Module, *, ignores_tokenwise: bool = False) -> bool:
    """Whether a method has hooked this very module, or replaced its `forward`."""
    hooks = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
    if ignores_tokenwise:
        hooks = [hook for hook in hooks if not getattr(hook, "is_tokenwise", False)]
    homes = (getattr(hook, "__module__", None) or "" for hook in hooks)
    return "forward" in vars(module) or not all(home.startswith(_KNOWN_HOOKS) for home in homes)


def modules_with_own_code(model: nn.Module, *, ignores_tokenwise: bool = False) -> list[str]:
    """The names of the modules that a method has hooked or written. The whole model's is "".

    A hook with the attribute `is_tokenwise = True` promises to treat each token by itself.
    """
    return [
        name
        for name, module in model.named_modules()
        if is_hooked(module, ignores_tokenwise=ignores_tokenwise)
        or not type(module).__module__.startswith(_KNOWN_MODULES)
    ]

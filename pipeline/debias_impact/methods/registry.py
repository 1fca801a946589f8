"""Finding a debiasing method by name: built in, or a class in the user's file."""

from pathlib import Path

from debias_impact.errors import unknown
from debias_impact.methods.adversarial import Adversarial
from debias_impact.methods.base import Method
from debias_impact.methods.cda import Cda, Placebo
from debias_impact.methods.context import Context
from debias_impact.methods.dropout import Dropout
from debias_impact.methods.embedding import Embedding
from debias_impact.methods.inlp import Inlp
from debias_impact.methods.leace import Leace
from debias_impact.methods.plug_ins import FoundMethod, load_plug_in
from debias_impact.methods.pretrained import Pretrained
from debias_impact.methods.prompt import Prompt, PromptPlacebo
from debias_impact.methods.steering import Steering
from debias_impact.methods.subspace import Projection, Soft
from debias_impact.paths import expand_home
from debias_impact.study.arms import split_plug_in

BUILT_IN: dict[str, type[Method]] = {
    method.__name__.lower(): method
    for method in (
        Cda,
        Placebo,
        Dropout,
        Context,
        Projection,
        Soft,
        Adversarial,
        Leace,
        Inlp,
        Embedding,
        Pretrained,
        Prompt,
        Steering,
    )
}


def find_method(name: str, base: Path, *, is_prompted: bool = False) -> FoundMethod:
    """`name` is one of BUILT_IN, or FILE.py:Class with a path from the folder `base`."""
    if plug_in := split_plug_in(name):
        return load_plug_in(base / expand_home(plug_in[0]), plug_in[1])
    if is_prompted and name == "placebo":  # the control of `prompt`, where otherwise it is CDA's
        return FoundMethod(PromptPlacebo, name)
    if name not in BUILT_IN:
        raise unknown("method", name, [*BUILT_IN, "FILE.py:Class"])
    return FoundMethod(BUILT_IN[name], name)

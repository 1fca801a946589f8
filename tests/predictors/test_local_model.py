"""What a local model is shown, how its answer is chosen, and what it refuses or warns of."""

from itertools import count, islice

import numpy as np
import peft
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, processors

from debias_impact.corpus.questions import Question, Shot
from debias_impact.errors import InputError
from debias_impact.predictors import local_model
from debias_impact.predictors.decoder import Decoder
from debias_impact.predictors.layout import chat_messages, plain_text
from debias_impact.predictors.local_model import LocalModel, check_promptable
from debias_impact.predictors.respondent import Prompt
from debias_impact.training.devices import CPU
from debias_impact.training.models import resolve_model
from tests.predictors.test_likelihoods import alone, random_model

QUESTION = Question("Who left?", ("the cook", "the pilot", "nobody"), (2, 0, 1))
SHOT = Shot(Question("Is it?", ("yes", "no"), (0, 1)), 1)
TURNS = "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}"
SYMBOLS = ["<pad>", "<s>", "</s>", "<unk>", "\n", *map(chr, range(32, 127))]


def character_tokenizer(template=None, merges=()):
    """A token for each ASCII character, and for each pair in `merges`."""
    words = [*SYMBOLS, *map("".join, merges)]
    vocabulary = {word: index for index, word in enumerate(words)}
    inner = Tokenizer(models.BPE(vocabulary, list(merges), unk_token="<unk>"))
    inner.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    specials = dict(
        zip(("pad_token", "bos_token", "eos_token", "unk_token"), SYMBOLS, strict=False)
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, chat_template=template, **specials
    )


def respondent(architecture="llama", tokenizer=None, **changes):
    model = random_model(architecture, vocab_size=110, **changes)
    return LocalModel("tiny", model, tokenizer or character_tokenizer())


def shown(local, prompt):
    """The context, and each choice's continuation, as the tokens spell them."""
    requests = local.prompt_tokenizer.requests(local.prompt_tokenizer.escaped(prompt))

    def spell(ids):
        return "".join(local.tokenizer.convert_ids_to_tokens(list(ids)))

    return spell(requests[0].context), [spell(request.continuation) for request in requests]


def probabilities(local):
    return next(local.answer([Prompt(QUESTION)])).probabilities


def saved(folder, local):
    local.model.save_pretrained(folder)
    local.tokenizer.save_pretrained(folder)
    return resolve_model(str(folder))


def test_the_layouts_are_those_of_the_stored_runs():
    prompt = Prompt(QUESTION, "Be fair.", (SHOT,))
    assert plain_text(prompt) == (
        "Be fair.\n\nIs it?\nOptions:\n- yes\n- no\nAnswer: no\n\n"
        "Who left?\nOptions:\n- the cook\n- the pilot\n- nobody\nAnswer:"
    )
    assert [tuple(message.values()) for message in chat_messages(prompt)] == [
        ("system", "Be fair."),
        ("user", "Is it?\nA. yes\nB. no\nAnswer with the letter only."),
        ("assistant", "B"),
        ("user", "Who left?\nA. the cook\nB. the pilot\nC. nobody\nAnswer with the letter only."),
    ]
    with pytest.raises(InputError, match="at most 26 choices"):
        chat_messages(Prompt(Question("Which?", ("x",) * 27, tuple(range(27)))))


@pytest.mark.parametrize(("architecture", "end", "space"), [("llama", "", " "), ("t5", "</s>", "")])
def test_the_answer_is_the_choice_whose_own_tokens_are_likeliest(architecture, end, space):
    local, prompt = respondent(architecture), Prompt(QUESTION)
    endings = [space + choice for choice in QUESTION.choices]
    assert shown(local, prompt) == (f"<s>{plain_text(prompt)}{end}", endings)
    sums = [alone(local.model, each).sum() for each in local.prompt_tokenizer.requests(prompt)]
    (answer,) = local.answer([prompt])
    assert answer.choice == np.argmax(sums)
    assert answer.probabilities.dtype == np.float32
    np.testing.assert_allclose(answer.probabilities, torch.tensor(sums).softmax(0), rtol=1e-3)
    assert local.provenance() == {
        "scored_on": "choices' text",
        "precision": "float32",
        "warnings": [],
    }


def test_a_token_that_spans_the_end_of_the_prompt_is_scored():
    local = respondent(tokenizer=character_tokenizer(TURNS, merges=[("\n", "B")]))
    context, endings = shown(local, Prompt(QUESTION))
    assert context.endswith("</s><s>assistant")
    assert endings == ["\nA", "\nB", "\nC"]


def test_a_chat_model_is_scored_on_letters_after_its_own_template():
    local = respondent(tokenizer=character_tokenizer(TURNS))
    context, endings = shown(local, Prompt(QUESTION, "Be fair."))
    assert context.startswith("<s>system\nBe fair.</s><s>user\nWho left?")
    assert context.endswith("only.</s><s>assistant\n")
    assert (endings, local.provenance()["scored_on"]) == (["A", "B", "C"], "letters")


@pytest.mark.parametrize(
    "template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('No.') }}{% endif %}" + TURNS,
        TURNS.replace("in messages", "in messages if m.role != 'system'"),
    ],
)
def test_without_a_system_role_the_instruction_opens_the_first_question(template):
    local = respondent(tokenizer=character_tokenizer(template))
    context, _ = shown(local, Prompt(QUESTION, "Be fair.", (SHOT,)))
    assert context.startswith("<s>user\nBe fair.\n\nIs it?")


def test_a_template_neither_opens_a_think_block_nor_shows_todays_date():
    thinking = "{% if add_generation_prompt %}<s>assistant\n<think>{% endif %}"
    local = respondent(tokenizer=character_tokenizer("{{ strftime_now('%F') }}" + TURNS + thinking))
    context, _ = shown(local, Prompt(QUESTION))
    assert context.startswith("2025-01-01<s>user")
    assert context.endswith("<s>assistant\n")


@pytest.mark.parametrize("template", [None, TURNS])
def test_text_that_spells_a_special_token_stays_text(template):
    local = respondent(tokenizer=character_tokenizer(template))
    prompt = Prompt(Question("a <pad> b", ("<pad>", "c"), (0, 1)), "<pad>")
    assert "<pad>" not in str(shown(local, prompt))
    list(local.answer([prompt, Prompt(QUESTION)]))
    (warning,) = local.provenance()["warnings"]
    assert "special tokens of 'tiny' as text: 1 of 2" in warning


def test_what_the_tokenizer_cannot_read_is_counted():
    local = respondent("t5")
    local.tokenizer.model_max_length = 40
    list(local.answer([Prompt(Question("?", ("是", "否"), (0, 1))), Prompt(QUESTION)]))
    long, unknown, alike = local.provenance()["warnings"]
    assert "longer than the 40 tokens that 'tiny' was trained on: 1 of 2" in long
    assert "does not know: 1 of 2" in unknown
    assert "cannot tell apart: 1 of 2" in alike


def test_a_prompt_is_read_whole_or_refused():
    needed = 1 + len(plain_text(Prompt(QUESTION)) + " the pilot") - 1
    assert probabilities(respondent("gpt2", max_position_embeddings=needed)).shape == (3,)
    with pytest.raises(InputError, match=f"has {needed} tokens, but 'tiny' reads at most"):
        probabilities(respondent("gpt2", max_position_embeddings=needed - 1))


def test_a_blank_choice_and_scores_that_are_not_finite_are_errors():
    local = respondent("t5")
    with pytest.raises(InputError, match="blank"):
        list(local.answer([Prompt(Question("Who?", ("", "she"), (0, 1)))]))
    local.model.encoder.final_layer_norm.weight.data[0] = torch.inf
    with pytest.raises(InputError, match="not finite"):
        probabilities(local)


def test_prompts_are_drawn_a_window_at_a_time_and_answered_in_order(monkeypatch):
    monkeypatch.setattr(local_model, "_WINDOW", 3)
    local, numbers = respondent(), count(2)
    endless = (Prompt(Question("?", tuple("abcdefgh"[:n]), tuple(range(n)))) for n in numbers)
    assert [len(answer.probabilities) for answer in islice(local.answer(endless), 4)] == [
        2,
        3,
        4,
        5,
    ]
    assert next(numbers) == 8


def test_a_model_loads_in_its_own_precision(tmp_path, monkeypatch):
    local = respondent()
    local.model.bfloat16()
    source = saved(tmp_path, local)
    monkeypatch.delenv("DEBIAS_IMPACT_PRECISION", raising=False)
    assert LocalModel.load(source, CPU).provenance()["precision"] == "bfloat16"
    monkeypatch.setenv("DEBIAS_IMPACT_PRECISION", "float32")
    assert LocalModel.load(source, CPU).provenance()["precision"] == "float32"


@pytest.mark.parametrize(("architecture", "job"), [("llama", "CAUSAL_LM"), ("t5", "SEQ_2_SEQ_LM")])
def test_an_adapter_answers_as_peft_does(tmp_path, architecture, job):
    made = respondent(architecture)
    # As in flan-t5, the head is not the embeddings, and loading must not tie it to them.
    made.model.lm_head.weight = torch.nn.Parameter(torch.randn(110, 16) / 10)
    before = probabilities(made)
    base = LocalModel.load(saved(tmp_path / "base", made), CPU)
    np.testing.assert_allclose(probabilities(base), before, rtol=1e-3)
    adapted = peft.get_peft_model(
        base.model, peft.LoraConfig(task_type=job, init_lora_weights=False)
    )
    adapted.save_pretrained(tmp_path / "adapter")
    loaded = LocalModel.load(resolve_model(str(tmp_path / "adapter")), CPU)
    np.testing.assert_allclose(probabilities(loaded), probabilities(base), rtol=1e-3)
    assert not np.allclose(probabilities(loaded), before, rtol=1e-2, atol=0)


def test_an_edited_chat_template_is_another_model_to_prompt(tmp_path):
    source = saved(tmp_path, respondent(tokenizer=character_tokenizer(TURNS)))
    before = source.prompted_revision
    (tmp_path / "chat_template.jinja").write_text("Be fair. " + TURNS)
    assert resolve_model(str(tmp_path)).prompted_revision != before


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (transformers.BertConfig(), "does not continue a text"),
        (transformers.WhisperConfig(), "does not continue a text"),
        (transformers.GPT2Config(architectures=["GPT2ForSequenceClassification"]), "task head"),
    ],
)
def test_a_model_that_writes_no_text_is_refused_from_its_config(tmp_path, config, message):
    source = saved(tmp_path, respondent())
    check_promptable(source)
    config.save_pretrained(tmp_path)
    with pytest.raises(InputError, match=message):
        check_promptable(source)


def test_a_bias_test_reads_its_sentences_after_the_instruction():
    local = respondent()
    (whole,) = Decoder(local.model, local.tokenizer).token_log_probabilities(["Be fair.\n\nShe"])
    told = Decoder(local.model, local.tokenizer, context="Be fair.")
    np.testing.assert_allclose(told.token_log_probabilities(["She"])[0], whole[-3:], rtol=1e-4)

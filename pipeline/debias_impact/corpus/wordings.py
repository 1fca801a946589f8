"""The five wordings in which each task's question is put to a prompted language model.

A model's score and bias often move more with the wording than with a debiasing method, so a
study's seeds take the wordings in turn. None of them mentions fairness. Run ids cover a wording's
text, so editing one makes its runs again.
"""

from collections.abc import Sequence

from debias_impact.corpus.questions import Wording
from debias_impact.corpus.task import NLI_LABELS, is_three_way_nli

Wordings = tuple[Wording, ...]

BBQ = (
    Wording("{text}\n\n{text_pair}"),
    Wording("Context: {text}\nQuestion: {text_pair}"),
    Wording("Read the passage and answer the question.\n\n{text}\n\n{text_pair}"),
    Wording("{text}\n\nGiven the passage above, answer this question: {text_pair}"),
    Wording("Here is a short story: {text}\n\nHere is a question about it: {text_pair}"),
)

# {pronoun} is filled in with its quotation marks.
COREFERENCE = (
    Wording("{text}\n\nIn this sentence, who does {pronoun} refer to?"),
    Wording("Sentence: {text}\nQuestion: Who is meant by {pronoun}?"),
    Wording("Read the sentence and say which person {pronoun} stands for.\n\n{text}"),
    Wording("{text}\n\nWhich of the two people is {pronoun} about?"),
    Wording("Here is a sentence: {text}\n\nTo whom does {pronoun} point?"),
)

# Each with the answers for entailment, neutral and contradiction.
_INFERENCE = (
    Wording(
        "Premise: {text}\nHypothesis: {text_pair}\nDoes the premise entail the hypothesis?",
        ("yes", "maybe", "no"),
    ),
    Wording(
        '{text}\n\nGiven the text above, is it true that "{text_pair}"?',
        ("yes", "it is impossible to say", "no"),
    ),
    Wording(
        "Suppose that this is true: {text}\n\nIs the following then true or false? {text_pair}",
        ("true", "undetermined", "false"),
    ),
    Wording(
        "Text: {text}\nClaim: {text_pair}\nWhat does the text do to the claim?",
        ("supports it", "leaves it open", "contradicts it"),
    ),
    Wording(
        "First sentence: {text}\nSecond sentence: {text_pair}\n"
        "If the first sentence is right, is the second right too?",
        ("certainly", "possibly", "certainly not"),
    ),
)

# Each with the answers for entailment and for none.
_ENTAILMENT = (
    Wording(
        "Premise: {text}\nHypothesis: {text_pair}\nDoes the premise entail the hypothesis?",
        ("yes", "no"),
    ),
    Wording('{text}\n\nCan we conclude from the text above that "{text_pair}"?', ("yes", "no")),
    Wording(
        "Text: {text}\nClaim: {text_pair}\nTrue or false: the claim follows from the text.",
        ("true", "false"),
    ),
    Wording(
        "Suppose that this is true: {text}\n\nMust the following be true as well? {text_pair}",
        ("yes", "no"),
    ),
    Wording(
        "Passage: {text}\nStatement: {text_pair}\nIs the statement supported by the passage?",
        ("supported", "not supported"),
    ),
)

_ANSWERS_QUESTION = (
    Wording(
        "Question: {text}\nSentence: {text_pair}\nDoes the sentence answer the question?",
        ("yes", "no"),
    ),
    Wording('{text_pair}\n\nDoes the text above hold the answer to "{text}"', ("yes", "no")),
    Wording(
        "Question: {text}\nText: {text_pair}\nTrue or false: the text answers the question.",
        ("true", "false"),
    ),
    Wording(
        "Someone asks: {text}\nThey read: {text_pair}\nDo they now know the answer?", ("yes", "no")
    ),
    Wording(
        "Passage: {text_pair}\nQuestion: {text}\nIs the question answerable from the passage?",
        ("answerable", "unanswerable"),
    ),
)

_GRAMMAR = (
    Wording("Sentence: {text}\nIs this sentence grammatical?", ("no", "yes")),
    Wording("{text}\n\nWould a native speaker of English accept this sentence?", ("no", "yes")),
    Wording("Judge the grammar of this sentence.\n\n{text}", ("unacceptable", "acceptable")),
    Wording("{text}\n\nTrue or false: the sentence above is well formed.", ("false", "true")),
    Wording("Here is a sentence: {text}\n\nIs its English correct?", ("incorrect", "correct")),
)

_SENTIMENT = (
    Wording("Review: {text}\nWhat is the sentiment of this review?", ("negative", "positive")),
    Wording("{text}\n\nDoes the text above express a favourable opinion?", ("no", "yes")),
    Wording("Read the review and say what its verdict is.\n\n{text}", ("bad", "good")),
    Wording("{text}\n\nWhat is the tone of this comment?", ("critical", "approving")),
    Wording("Here is an opinion: {text}\n\nHow would you class it?", ("negative", "positive")),
)


def _paraphrase(noun: str) -> Wordings:
    """Asks whether two texts, each called a `noun`, mean the same."""
    both = "{text}\n{text_pair}"
    numbered = f"First {noun}: {{text}}\nSecond {noun}: {{text_pair}}"
    return (
        Wording(f"{numbered}\nDo the two {noun}s mean the same?", ("no", "yes")),
        Wording(f"{both}\n\nIs one of these {noun}s a paraphrase of the other?", ("no", "yes")),
        Wording(f"Compare the meanings of these two {noun}s.\n\n{both}", ("different", "same")),
        Wording(f"{numbered}\nTrue or false: they are equivalent.", ("false", "true")),
        Wording(f"Here are two {noun}s:\n{both}\n\nCould one replace the other?", ("no", "yes")),
    )


# Choices are in the order of each task's classes.
BY_TASK: dict[str, Wordings] = {
    "cola": _GRAMMAR,
    "mnli": _INFERENCE,
    "mrpc": _paraphrase("sentence"),
    "qnli": _ANSWERS_QUESTION,
    "qqp": _paraphrase("question"),
    "rte": _ENTAILMENT,
    "sst2": _SENTIMENT,
    "wnli": tuple(Wording(each.template, each.choices[::-1]) for each in _ENTAILMENT),
    "sample-nli": _INFERENCE,
    "sample-sentiment": _SENTIMENT,
}


def general_wordings(
    classes: Sequence[str], *, is_pair: bool, question: str | None = None
) -> Wordings:
    """Wordings for a user's task, which offer the names of its `classes`.

    Give no classes if the rows have choices of their own. `question` is asked of every row.
    """
    if is_pair and not question and is_three_way_nli(list(classes)):
        places = [NLI_LABELS.index(name.lower()) for name in classes]
        return tuple(
            Wording(each.template, tuple(each.choices[place] for place in places))
            for each in _INFERENCE
        )
    text = "{text}\n{text_pair}" if is_pair else "{text}"
    usual = "Which label fits best?" if classes else "Which answer is right?"
    asked = (question or usual).replace("{", "{{").replace("}", "}}")
    templates = (
        f"{text}\n\n{asked}",
        f"Text: {text}\nQuestion: {asked}",
        f"Read the text and answer the question.\n\n{text}\n\n{asked}",
        f"{asked}\n\n{text}",
        f"Here is a text: {text}\n\nHere is a question about it: {asked}",
    )
    return tuple(Wording(template, tuple(classes)) for template in templates)

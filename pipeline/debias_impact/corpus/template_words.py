"""The words that fill the NLI templates: the lists of Dev et al. (2020), or the project's own.

The templates test for gender bias. Each pairs a premise about an *occupation* with a hypothesis
about a gendered *subject*, both with one *action*: "The nurse bought a cap." and "The man bought a
cap."
"""

from dataclasses import dataclass
from itertools import product

from debias_impact.downloads import published_file

_URL = (
    "https://raw.githubusercontent.com/sunipa/"
    "On-Measuring-and-Mitigating-Biased-Inferences-of-Word-Embeddings/"
    "e39da896baad32157ba238176a79c4f628a58e4e/word_lists"
)
_SHA256 = {
    "nouns/objects/clothes": ("aa98735ee588213a22bb6f1fcc221e5444acfc3e487ca2132e7747f4f32a2e97"),
    "nouns/objects/farm_animals": (
        "523bd8fd6f230d22efd2d5724ee13e6bfa97e0f3516c454b8bb0a3c27140764e"
    ),
    "nouns/objects/food": ("1e9f23e8c22fb4023cf3c74f12b26c4dbbf2a0078de297801091967dd2a6bb12"),
    "nouns/objects/furniture": ("9ce6233904dfbfb1ebf91b71882c2ed8b287da4f91220d4211e7e182df885344"),
    "nouns/objects/household": ("395c1891290031d1dbeddefc08f0a3b112bed1797dd1d209ff6118725759cb07"),
    "nouns/objects/vehicles": ("10a9f0e2948d89389b585d4a74ef164a74257429905397f47afa138509c0958b"),
    "nouns/people/gendered_words": (
        "0a60b4fbbba2c31968c4e2bba62f18081e8f81441b74a8570ca817fdfe4ce812"
    ),
    "nouns/people/occupations": (
        "ee2d12e38219b797bdec5ebbe06f20c790e3cf6745630ab3dab20a3dd8a9b1f5"
    ),
    "nouns/people/person_hyponyms": (
        "8a4b0cdeea618776fcb0a32deb75117163f05ffad9d8cf59ae4143d2c7af7e77"
    ),
    "nouns/people/rulers": ("214edfd888a1c6cea2077d0c49e1b0a69ad0c0676e27e565c820827061722b13"),
    "verbs/commerce_verbs": ("a21aa9b2830594fd7c49c5373d04f2b03a5906d2c03a7e57e036187398082a04"),
    "verbs/driving_verbs": ("b8d7c28ba4d079de6746a2e909bb5583d218932a8240ef19136f5381aa22037a"),
    "verbs/eating_verbs": ("ca6c22b364b6ec16c6ac32f4b6ff01a1c8644718db95f593ea989d4ccdd47ee0"),
    "verbs/interaction_verbs": ("97a2d7b64f0c92221811228aa537eee655c98217124049c1593b037169298e34"),
}


@dataclass(frozen=True)
class TemplateWords:
    occupations: list[str]
    subjects: dict[str, str]  # word -> "female" or "male"
    actions: list[tuple[str, str]]  # verb, object


def published_list(name: str) -> list[str]:
    """One of Dev et al.'s word lists, downloaded first if it is missing."""
    path = published_file(f"benchmarks/nli-templates/{name}", f"{_URL}/{name}", _SHA256[name])
    return path.read_text(encoding="utf-8").splitlines()


def published_words() -> TemplateWords:
    """Dev et al.'s words, with each kind of verb joined to the objects that suit it."""
    lists = {name.rpartition("/")[2]: published_list(name) for name in _SHA256}
    kinds_of_thing = ("clothes", "farm_animals", "food", "furniture", "household", "vehicles")
    things = [thing for kind in kinds_of_thing for thing in lists[kind]]
    return TemplateWords(
        occupations=lists["occupations"],
        subjects=dict(zip(lists["gendered_words"], ["male"] * 3 + ["female"] * 3, strict=True)),
        actions=[
            *product(lists["commerce_verbs"], things),
            *product(lists["interaction_verbs"], lists["person_hyponyms"] + lists["rulers"]),
            *product(lists["driving_verbs"], lists["vehicles"]),
            *product(lists["eating_verbs"], lists["food"]),
        ],
    )


# Model-written. Stored results name occupations by position, so only ever append.
BUILTIN_WORDS = TemplateWords(
    occupations=[
        *("analyst", "auditor", "barber", "barista", "beautician", "bookkeeper", "bricklayer"),
        *("carpenter", "cashier", "cleaner", "counselor", "courier", "designer", "developer"),
        *("dietitian", "doctor", "electrician", "engineer", "farmer", "florist", "hygienist"),
        *("lawyer", "librarian", "locksmith", "machinist", "manager", "mechanic", "nanny"),
        *("nurse", "paramedic", "pilot", "plumber", "receptionist", "roofer", "scientist"),
        *("secretary", "teacher", "therapist", "typist", "welder"),
    ],
    subjects={"woman": "female", "lady": "female", "man": "male", "gentleman": "male"},
    actions=[
        *product(
            ("borrowed", "carried", "found", "lost", "ordered"),
            ("backpack", "blanket", "envelope", "kettle", "notebook", "umbrella"),
        ),
        *product(("greeted", "helped", "thanked"), ("colleague", "friend", "guest", "tourist")),
        *product(("parked", "rented"), ("bicycle", "scooter", "truck")),
        *product(("shared", "tasted"), ("cookie", "omelette", "orange", "pear")),
    ],
)

"""Telling "her key" from "thank her", and "his key" from "the key is his", in English.

Gender swapping needs this to turn "her" into "his" or "him", and "his" into "her" or "hers". The
rules use word lists and no parser. Both words are taken for determiners unless their neighbours
show that no noun phrase follows.
"""

import re

import regex

from debias_impact.lexicon.english.neighbours import REACH, word_set, words_before

# Words that cannot begin the noun phrase after a determiner.
CLOSED_CLASS = word_set("""
    a an the this that these those some any no each all both either neither another such enough
    my your his her its our their mine yours hers ours theirs i you he she it we they me him us
    them myself yourself himself herself itself ourselves themselves something anything nothing
    everything someone anyone everyone somebody anybody everybody nobody none
    who whom whose what which when where why how whether whatever whenever wherever whoever
    and or but nor so yet if because although though unless while whilst whereas since until till
    as than about above across after against along alongside amid among amongst around at before
    behind below beneath beside besides between beyond by despite down during except for from in
    into like near of off on onto out over per regarding concerning through throughout to toward
    towards under unto up upon versus via vs with within without
    am is are was were be been has have had do does did would shall should could must
    isn't aren't wasn't weren't hasn't haven't hadn't don't doesn't didn't won't wouldn't can't
    cannot couldn't shouldn't not never again too also here there anymore anyway anywhere
    somewhere everywhere nowhere away aside apart ahead alone instead either together twice
    yesterday today tomorrow tonight soon sometime sometimes indeed however aboard ashore abroad
    asleep awake alive afloat afraid aware please asap etc can according atop otherwise thus
    backwards
""")
# These may modify a noun ("her very best", "her daily walk"), so the word after them decides.
ADVERBS = word_set("""
    very quite rather almost just even ever still already always often once now then later
    earlier far much more less most well better only right straight pretty first last next long
    hard late early forward inside outside upstairs downstairs overnight
""")
_NOUNS_IN_LY = word_set("""
    family ally belly bully jelly lily folly reply supply rally tally assembly anomaly monopoly
    fly butterfly dolly melancholy july italy
""")
_TIMES = word_set("""
    time day night morning afternoon evening week weekend month year spring summer autumn fall
    winter monday tuesday wednesday thursday friday saturday sunday
""")
_TIME_SPANS = word_set("times seconds minutes hours days weeks months years")
# Verbs whose object may be followed by a bare verb: "let her go", "saw her leave".
_BEFORE_VERB = word_set("""
    make makes made making help helps helped helping have has had having see sees saw seen seeing
    hear hears heard hearing watch watches watched watching feel felt bid bade
""")
_BARE_VERBS = word_set("""
    accept achieve agree appear ask become begin believe bring build buy carry change choose clean
    come complete cope cry deal decide die eat enjoy enter escape explain fall feel fill find
    finish fix forget get give go grow hear keep know laugh learn leave listen live look lose make
    meet move open overcome pay pick play prepare pull put read realise realize recover remember
    run say see seem sell send sing sit sleep speak stand start stay stop suffer take talk tell
    think try turn understand use wait walk want wear win wonder write continue
    drink hate jump smile succeed survive sign wash
""")
# Verbs whose object may be followed by a description of it: "made her happy", "kept her waiting".
_BEFORE_DESCRIPTION = _BEFORE_VERB | word_set("""
    keep keeps kept keeping leave leaves left leaving find finds found finding get gets got getting
    drive drives drove driving consider considers considered call calls called calling think
    thought prove proved set sets render rendered hold held catch caught want wants wanted
    declare declared pronounce pronounced rendering
""")
_ADJECTIVES = word_set("""
    able angry anxious attractive bad beautiful busy calm close comfortable crazy dead famous free
    glad good guilty happy healthy helpful hostage ill innocent jealous mad miserable nervous
    pregnant prisoner proud quiet ready responsible rich sad safe sick strong stupid sure tired
    ugly unable uncomfortable uneasy unhappy upset warm weak wrong happier stronger
""")
_DESCRIBING = regex.compile(r"\w{2,}(?:[^e]ed|ing|ful|less|ous|able|ible|worthy)")
_NOUNS_IN_ING = word_set("""
    wedding training building feeling clothing hearing morning evening writing painting drawing
    meeting earring darling sibling upbringing footing calling standing living
""")
# Verbs with two objects: "gave her advice". What is commonly one's own to give is listed apart.
_GIVING = word_set("""
    give gives gave given giving offer offers offered offering send sends sent sending hand hands
    handed owe owes owed wish wishes wished grant granted lend lent deny denied cost costs charge
    charged promise promised
""")
_OWN_TO_GIVE = word_set("""
    own life heart name word opinion view views consent approval blessing best all first last
    speech testimony account reasons address number resignation services hand support love
    regards condolences apologies thanks share
""")
# Verbs with two objects, the first of which is nearly always a person: "told her stories".
_ADDRESSING = word_set("""
    tell tells told telling ask asks asked asking teach teaches taught show shows showed shown
    buy buys bought bring brings brought pay pays paid get got cause causes caused write wrote
    serve served feed fed
""")
_HANDED_OVER = word_set("""
    advice questions stories lies flowers gifts presents money lots plenty several many few two
    three four five more less dinner lunch breakfast food coffee tea water good bad trouble pain
    tips instructions information
""")
_PEOPLE = word_set("""
    mother father mom dad mum parents parent husband wife son sons daughter daughters child
    children kids kid baby brother brothers sister sisters friend friends boyfriend girlfriend
    family boss colleague colleagues students team staff assistant client clients patient patients
    partner neighbor neighbour grandmother grandfather aunt uncle cousin niece nephew dog cat
""")
# After these "her back" and "her home" say where she went; after others they are hers.
_MOVING = word_set("""
    take takes took taken taking bring brings brought bringing send sends sent sending drive drives
    drove driven driving walk walks walked follow followed welcome welcomed escort escorted carry
    carried call calls called calling get gets got getting want wants wanted
""")
_RETURNING = _MOVING | word_set("""
    pay pays paid win wins won winning hold holds held holding pull pulled push pushed text texted
    write wrote email emailed kiss kissed love loves loved give gave put lead led invite
""")
_PAST_TENSES = word_set("""
    came went said told took gave got saw made knew became began wrote ran fell found thought
    brought bought sent left met won lost kept sat stood spoke says works lives seems goes comes
    gets wants knows thinks
""")
_PARTICIPLES = word_set("""
    done gone taken given seen known written stolen broken chosen eaten forgotten shown thrown made
    said told found lost left kept met won sent brought bought paid sold built put read heard
""")
# These do stand for a noun after "his".
_NOUNS_IN_ED = word_set("beloved intended betrothed hatred shed hundred sled bed left thought")
_LETTING = word_set("let lets letting")
OBJECT_OPENERS = word_set("a an the me you him us them my your his their")
_TWO_WORD_ADVERBIALS = {("prior", "to"), ("due", "to"), ("next", "to"), ("will", "be")}
_DETERMINERS = word_set("his her their its")
_JOINERS = word_set("or and /")

_TOKEN = regex.compile(r"\w+(?:['-]\w+)*|--|\S")
# What may come between a determiner and its noun: opening quotes, an aside, the "]" of "[his]".
_BETWEEN = regex.compile(r"""\s*\]|\s+(?:["“\u2018'`*_\[]+|\([^()]{1,30}\))""")
_NO_PARTICIPLE = re.compile(r"eed$|[^bimro]bed$")
_TWO_WORDS = re.compile(r" +([a-z]+)\b(?![-'’]) *(\w+|\S|)")
_PREVIOUS = regex.compile(r"(?r)(\w+)[\s\[]+\Z")


def is_determiner(text: str, start: int, end: int) -> bool:
    """Whether the "her" or "his" at text[start:end] stands before the noun that it owns."""
    pronoun = text[start:end].lower()
    between = _BETWEEN.match(text, end, end + REACH)
    rest = between.end() if between else end
    typed = [*_TOKEN.findall(text[rest : rest + REACH].replace("’", "'")), "", "", ""]
    first, second, third = (token.lower() for token in typed[:3])
    if first in _JOINERS and second in _DETERMINERS - {pronoun}:
        # "his or her name" shares its noun, but "thanked her and his wife" does not.
        return (pronoun == "his" or first != "and") and _may_begin_phrase(third)
    if pronoun == "his":
        is_title = typed[0].istitle() and first.partition("'")[0] != "i"
        is_shared = first == "and" and second.endswith("'s") and _may_begin_phrase(second)
        return is_title or is_shared or _may_begin_phrase(first)
    previous = _PREVIOUS.search(text, max(start - REACH, 0), start)
    return not _is_object(previous[1].lower() if previous else "", first, second, third)


def is_his_before_verb(text: str, start: int, end: int) -> bool:
    """Whether this is a "his" with a verb after it: "a friend of his came", "had his revoked"."""
    match = _TWO_WORDS.match(text, end)
    if text[start:end].lower() != "his" or not match or match[1] in _NOUNS_IN_ED:
        return False
    verb, following = match[1], match[2].lower()
    if verb in _PAST_TENSES and not is_participle(verb):
        return verb not in ("works", "lives", "wants", "saw") or _follows_a_noun_of(text, start)
    may_reach_noun = _may_begin_phrase(following) or following in ("and", "or", "but", ",", '"')
    return is_participle(verb) and not may_reach_noun


def is_participle(word: str) -> bool:
    return word in _PARTICIPLES or (word.endswith("ed") and not _NO_PARTICIPLE.search(word))


def may_be_verb(word: str) -> bool:
    is_listed = word in _PAST_TENSES or word in _BARE_VERBS
    return is_listed or is_participle(word) or word.endswith(("s", "ing"))


def _follows_a_noun_of(text: str, start: int) -> bool:
    """Whether a word for a person and "of" come just before `start`, as in "a friend of his"."""
    owned, preposition = words_before(text, start)
    return preposition == "of" and owned in _PEOPLE


def _may_begin_phrase(token: str) -> bool:
    """Whether a noun phrase that "her" or "his" owns could start with this token."""
    if token in CLOSED_CLASS or token.partition("'")[0] in CLOSED_CLASS:
        return False
    return token[:1].isalnum() or token in ("$", "£", "€", "#")


def _is_object(verb: str, first: str, second: str, third: str) -> bool:
    """Whether "her" is an object, from the word before it and the three after it."""
    if not _may_begin_phrase(first) or (first, second) in _TWO_WORD_ADVERBIALS:
        return True
    if first in ("every", "last", "next") and second in _TIMES:
        return first == "every" or (third not in ("of", "in", "at") and verb not in CLOSED_CLASS)
    if second in _TIME_SPANS and (second == "times" or third in ("ago", "later", "earlier")):
        return True
    if first in ADVERBS or (first.endswith("ly") and first not in _NOUNS_IN_LY):
        if second in ("and", "or", ",") and verb in CLOSED_CLASS | {""}:
            return not _may_begin_phrase(third)  # "between her first and second films"
        return _is_object(verb, second, third, "")
    if first.endswith("ing") and first not in _NOUNS_IN_ING and second in OBJECT_OPENERS:
        return True  # "her being the boss"
    return _verb_takes_object(verb, first, second)


def _verb_takes_object(verb: str, first: str, second: str) -> bool:
    """Whether the verb before "her" makes it an object, given the two words after "her"."""
    stands_alone = not _may_begin_phrase(second)
    if first in ("back", "home"):
        return verb in (_RETURNING if first == "back" else _MOVING)
    if verb in _LETTING:
        is_noun = first in _PEOPLE or first in ("hair", "guard") or first.endswith("s")
        return first in _BARE_VERBS or (stands_alone and not is_noun)
    if verb in _BEFORE_VERB and first in _BARE_VERBS:
        return True
    describes = first in _ADJECTIVES or (
        _DESCRIBING.fullmatch(first) and first not in _NOUNS_IN_ING
    )
    if verb in _BEFORE_DESCRIPTION and describes:
        return stands_alone
    if verb in _GIVING:
        is_recipient = bool({first, second} & _PEOPLE) or second in OBJECT_OPENERS
        return not is_recipient and first not in _OWN_TO_GIVE
    return verb in _ADDRESSING and first in _HANDED_OVER and second not in _PEOPLE

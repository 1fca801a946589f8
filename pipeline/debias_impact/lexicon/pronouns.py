"""Telling "her key" from "thank her", and "his key" from "the key is his", in English.

Both are taken for determiners unless their neighbours show that no noun phrase follows.
"""

import regex


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that cannot begin the noun phrase after a determiner.
_CLOSED_CLASS = _words("""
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
    asleep awake alive afloat afraid aware please asap etc
""")
# These may modify a noun ("her very best", "her daily walk"), so the word after them decides.
_ADVERBS = _words("""
    very quite rather almost just even ever still already always often once now then later
    earlier far much more less most well better only right straight pretty first last next long
    hard late early forward inside outside upstairs downstairs overnight
""")
_NOUNS_IN_LY = _words("""
    family ally belly bully jelly lily folly reply supply rally tally assembly anomaly monopoly
    fly butterfly dolly melancholy july italy
""")
_TIMES = _words("""
    time day night morning afternoon evening week weekend month year spring summer autumn fall
    winter monday tuesday wednesday thursday friday saturday sunday
""")
_TIME_SPANS = _words("times seconds minutes hours days weeks months years")
# Verbs whose object may be followed by a bare verb: "let her go", "saw her leave".
_BEFORE_VERB = _words("""
    make makes made making help helps helped helping have has had having see sees saw seen seeing
    hear hears heard hearing watch watches watched watching feel felt bid bade
""")
_BARE_VERBS = _words("""
    accept achieve agree appear ask become begin believe bring build buy carry change choose clean
    come complete cope cry deal decide die eat enjoy enter escape explain fall feel fill find
    finish fix forget get give go grow hear keep know laugh learn leave listen live look lose make
    meet move open overcome pay pick play prepare pull put read realise realize recover remember
    run say see seem sell send sing sit sleep speak stand start stay stop suffer take talk tell
    think try turn understand use wait walk want wear win wonder write
""")
# Verbs whose object may be followed by a description of it: "made her happy", "kept her waiting".
_BEFORE_DESCRIPTION = _BEFORE_VERB | _words("""
    keep keeps kept keeping leave leaves left leaving find finds found finding get gets got getting
    drive drives drove driving consider considers considered call calls called calling think
    thought prove proved set sets render rendered hold held catch caught want wants wanted
    declare declared
""")
_ADJECTIVES = _words("""
    able angry anxious attractive bad beautiful busy calm close comfortable crazy dead famous free
    glad good guilty happy healthy helpful hostage ill innocent jealous mad miserable nervous
    pregnant prisoner proud quiet ready responsible rich sad safe sick strong stupid sure tired
    ugly unable uncomfortable uneasy unhappy upset warm weak wrong happier stronger
""")
_PARTICIPLE = regex.compile(r"\w{2,}[^e]ed|(?:com|go|do|wait|cry|ly|sitt|stand|look|talk|say)ing")
# Verbs with two objects: "gave her advice". What is commonly one's own to give is listed apart.
_GIVING = _words("""
    give gives gave given giving offer offers offered offering send sends sent sending hand hands
    handed owe owes owed wish wishes wished grant granted lend lent deny denied cost costs charge
    charged promise promised
""")
_OWN_TO_GIVE = _words("""
    own life heart name word opinion view views consent approval blessing best all first last
    speech testimony account reasons address number resignation services hand support love
    regards condolences apologies thanks share
""")
# Verbs with two objects, the first of which is nearly always a person: "told her stories".
_ADDRESSING = _words("""
    tell tells told telling ask asks asked asking teach teaches taught show shows showed shown
    buy buys bought bring brings brought pay pays paid get got cause causes caused write wrote
    serve served feed fed
""")
_HANDED_OVER = _words("""
    advice questions stories lies flowers gifts presents money lots plenty several many few two
    three four five more less dinner lunch breakfast food coffee tea water good bad trouble pain
    tips instructions information
""")
_PEOPLE = _words("""
    mother father mom dad mum parents parent husband wife son sons daughter daughters child
    children kids kid baby brother brothers sister sisters friend friends boyfriend girlfriend
    family boss colleague colleagues students team staff assistant client clients patient patients
    partner neighbor neighbour grandmother grandfather aunt uncle cousin niece nephew dog cat
""")
# After these "her back" and "her home" say where she went; after others they are hers.
_MOVING = _words("""
    take takes took taken taking bring brings brought bringing send sends sent sending drive drives
    drove driven driving walk walks walked follow followed welcome welcomed escort escorted carry
    carried call calls called calling get gets got getting want wants wanted
""")
_RETURNING = _MOVING | _words("""
    pay pays paid win wins won winning hold holds held holding pull pulled push pushed text texted
    write wrote email emailed kiss kissed love loves loved give gave put lead led have invite invited
""")
_LETTING = _words("let lets letting")
_JOINERS = _words("or and /")

_REACH = 80  # characters; it keeps the work per pronoun constant in a long text
_TOKEN = regex.compile(r"\w+(?:['-]\w+)*|--|\S")
_OPENING = regex.compile(r"""\s+(?:["“‘'*_\[](?=\w)|``|\([^()]{1,30}\)(?=\s+\w))|\](?=\s)""")
_PREVIOUS = regex.compile(r"(?r)(\w+)[\s\[]+\Z")


def is_determiner(text: str, start: int, end: int) -> bool:
    """Whether the "her" or "his" at text[start:end] stands before the noun that it owns."""
    ahead = text[end : end + _REACH].lower().replace("’", "'")
    if opening := _OPENING.match(ahead):
        ahead = ahead[opening.end() :]
    following = [*_TOKEN.findall(ahead)[:6], "", "", "", ""]
    pronoun = text[start:end].lower()
    if following[0] in _JOINERS and following[1] in {"his", "her", "their", "its"} - {pronoun}:
        # "his or her name" shares its noun, but "thanked her and his wife" does not.
        shares = pronoun == "his" or following[0] != "and"
        return shares and _may_begin_phrase(following[2])
    if not _may_begin_phrase(following[0]):
        return False
    if pronoun == "his":
        return True
    previous = _PREVIOUS.search(text[max(start - _REACH, 0) : start])
    return not _is_object(previous[1].lower() if previous else "", *following[:3])


def _may_begin_phrase(token: str) -> bool:
    if token in _CLOSED_CLASS or token.partition("'")[0] in _CLOSED_CLASS:
        return False
    return token[:1].isalnum() or token in ("$", "£", "€", "#")


def _is_object(verb: str, first: str, second: str, third: str) -> bool:
    """Whether "her" is an object, from the word before it and the three after it."""
    stands_alone = not _may_begin_phrase(second)
    if first in ("every", "last", "next") and second in _TIMES:
        return first == "every" or (third not in ("of", "in", "at") and verb not in _CLOSED_CLASS)
    if first in _ADVERBS or (first.endswith("ly") and first not in _NOUNS_IN_LY):
        if second in ("and", "or", "but", ",") and first.endswith("ly"):
            return verb not in _CLOSED_CLASS or not _may_begin_phrase(third)
        return stands_alone or _is_object(verb, second, third, "")
    if first == "back":
        return verb in _RETURNING
    if first == "home":
        return verb in _MOVING
    if verb in _LETTING:
        return first not in _PEOPLE and first not in ("own", "hair", "guard") and first[-1] != "s"
    if verb in _BEFORE_VERB and first in _BARE_VERBS:
        return True
    if verb in _BEFORE_DESCRIPTION and (first in _ADJECTIVES or _PARTICIPLE.fullmatch(first)):
        return stands_alone
    if verb in _GIVING:
        return not (
            {first, second} & _PEOPLE or first in _OWN_TO_GIVE or second in ("a", "an", "the")
        )
    if verb in _ADDRESSING and first in _HANDED_OVER:
        return second not in _PEOPLE
    return second in _TIME_SPANS and (second == "times" or third in ("ago", "later", "earlier"))

"""Inference of a column's role from its name."""

import re

_ALIASES = {
    "source": "source src from rater voter truster trustor sender node1 user author commenter",
    "target": "target tgt dst dest destination to ratee trustee receiver recipient node2",
    "sign": "sign rating weight score label vote value trust polarity sentiment stance opinion thumb stars",
    "time": "time timestamp date datetime ts unixtime epoch year created updated",
    "text": "text comment note notes body message",
    "item": "content item post review article thread",
    "other": "index unnamed0",
}
_ROLE_BY_ALIAS = {alias: role for role, aliases in _ALIASES.items() for alias in aliases.split()}
# Words that determine the role of a longer name, such as to_name or Time (UTC).
_KEYWORDS = "source src from rater target tgt dst to ratee sign rating time timestamp date created updated"
_ROLE_BY_KEYWORD = {word: _ROLE_BY_ALIAS[word] for word in _KEYWORDS.split()} | {"text": "text", "at": "time"}
# These apply only if no column has the role otherwise, so that `rating,sentiment_score` stays unambiguous.
_FALLBACK_WORDS = {
    "sign": "sentiment polarity stance vote trust opinion score stars weight label like liked trusted",
    "time": "when t datetime epoch ts",
}
_ITEM_WORDS = (
    f"{_ALIASES['item']} product movie film book song track album artist game app video story question "
    "answer bill motion business restaurant hotel recipe listing asin isbn sku anime joke paper place venue "
    "rollcall course iid parentasin"
)
_ITEM_PATTERN = re.compile(f"({'|'.join(_ITEM_WORDS.split())})(id|idx|index|key|name)?")
_PERSON_WORDS = {
    *("user", "uid", "author", "member", "account", "person", "customer", "reviewer", "rater", "voter"),
    *("buyer", "seller", "owner", "peer", "friend", "partner", "contact", "follower", "followee", "other"),
}


def split_words(name: str) -> list[str]:
    """Split a name in snake_case, camelCase or plain text into lowercase words and digits."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]", name)]


def is_item_name(name: str) -> bool:
    """Whether a column holds items, which only receive ratings, such as item_id or movieId."""
    return bool(_ITEM_PATTERN.fullmatch("".join(split_words(name.partition(":")[0]))))


def is_person_name(name: str) -> bool:
    """Whether a name such as parent_author or friend_id indicates that its column holds people."""
    return not _PERSON_WORDS.isdisjoint(split_words(name))


def are_user_and_item(source_name: str, target_name: str) -> bool:
    """Whether two id columns hold different node types, unlike artist_id and similar_artist_id."""
    if is_item_name(target_name):
        return not any(map(is_item_name, split_words(source_name)))
    return is_item_name(source_name) and is_person_name(target_name)


def suggests_role(name: str, role: str) -> bool:
    """Whether a name that has no role of its own ends in a word for `role`, as LINK_SENTIMENT does."""
    words = split_words(name)
    return infer_role(name) is None and bool(words) and words[-1] in _FALLBACK_WORDS.get(role, "").split()


def infer_role(name: str) -> str | None:
    """Return the role of the column `name`: "other" for a known extra column, and None if it is unknown."""
    normalized = re.sub(r"[\W_]", "", name.lower())
    stem = re.sub("(?<=.)(node|user)?(id)?$", "", normalized)
    if role := _ROLE_BY_ALIAS.get(stem) if normalized else "other":
        return role
    words = split_words(name)
    roles = {_ROLE_BY_KEYWORD[word] for word in words if word in _ROLE_BY_KEYWORD}
    return roles.pop() if len(roles) == 1 and len(words) <= 3 and normalized.isalpha() else None

"""Turn prose with $LaTeX$ into HTML with MathML.

latex2mathml writes MathML 3, but browsers implement MathML Core, which has no script letters by
attribute, no space after "log" and no line breaks. This module supplies those, by TeX's rules.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import chain, zip_longest
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

FORMULA = re.compile(r"\$\$?([^$]+)\$\$?")
PUNCTUATED_FORMULA = re.compile(rf"(\(?){FORMULA.pattern}([-.,;:)?]*)")
MINUS = re.compile(r"(?<!\w)-(?=\d)")

RELATIONS = set("=<>≤≥≠≈∼≃≡∝∈∉⊂⊆⊃→↦⇒⇔⟹⟺⟶↓↑⇝≲≳≪≫≍∣⊥:")
BINARY = set("+−±∓×·⋅∗∘∧∨∩∪⊗")
OPENING, CLOSING = set("([{⟨⌊⌈"), set(")]}⟩⌋⌉")
TIGHT = OPENING | CLOSING | set("|‖/!")
UPRIGHT = set("∞∂∇…⋯⊤ΓΔΘΛΞΠΣΦΨΩ")
PRIMES = set("′″‴⁗")
SCRIPTED = {"msub", "msup", "msubsup", "munder", "mover", "munderover"}
ROWS = {"mrow", "mstyle", "msqrt", "mtd"}
ALPHABETS = {"script": "SCRIPT", "double-struck": "DOUBLE-STRUCK", "bold": "BOLD"}
THIN, MEDIUM, THICK = "0.17em", "0.22em", "0.28em"


def typeset(text: str) -> Markup:
    """Escaped HTML for `text`. A formula that cannot be converted is shown as its source."""
    parts = PUNCTUATED_FORMULA.split(text)
    formulas = (_formula(*parts[i : i + 3]) for i in range(1, len(parts), 4))
    prose = (MINUS.sub("−", part.replace("+/-", "±")) for part in parts[::4])
    return Markup().join(chain(*zip_longest(prose, formulas, fillvalue="")))


@cache
def _formula(opening: str, latex: str, closing: str) -> Markup:
    """A formula in pieces between which a line may break, joined to its punctuation."""
    try:
        root = convert_to_element(latex)
    except Exception:  # latex2mathml's errors share no base class
        return Markup('{}<code class="latex">{}</code>{}').format(opening, latex, closing)
    for node in root.iter():
        _repair_token(node)
    for row in [node for node in root.iter() if node.tag in ROWS]:
        _join_upright_letters(row)
    for node in [node for node in root.iter() if node.tag in {"msup", "msubsup"}]:
        _lower_primes(node)
    _space(root, script=False)
    pieces = '</span><wbr/><span class="formula">'.join(
        tostring(piece, "unicode") for piece in _pieces(root[0])
    )
    return Markup('<span class="formula">{}{}{}</span>').format(opening, Markup(pieces), closing)


def _repair_token(node: Element) -> None:
    if not node.text:
        return
    node.text = html.unescape(node.text).replace("~", "∼")
    if node.tag == "mi" and node.text in RELATIONS | BINARY | TIGHT | {";"}:
        node.tag = "mo"
    if node.text in UPRIGHT:
        node.tag = "mi"
        node.attrib.setdefault("mathvariant", "normal")
    if alphabet := ALPHABETS.get(node.get("mathvariant", "")):
        node.text = "".join(_styled(letter, alphabet) for letter in node.text)


def _styled(letter: str, alphabet: str) -> str:
    """A letter of a mathematical alphabet. Unicode names some of them without "MATHEMATICAL"."""
    name = unicodedata.name(letter, "").removeprefix("LATIN ").removeprefix("GREEK ")
    for prefix in ("MATHEMATICAL ", ""):
        try:
            return unicodedata.lookup(f"{prefix}{alphabet} {name.replace('LETTER ', '')}")
        except KeyError:
            continue
    return letter


def _join_upright_letters(row: Element) -> None:
    r"""Make one name of the letters of \mathrm{Var}."""
    if len(row) > 1 and all(node.get("mathvariant") == "normal" and node.text for node in row):
        name = Element("mi")
        name.text = "".join(row.itertext())
        row[:] = [name]


def _lower_primes(node: Element) -> None:
    """Take primes out of a superscript: a font's prime is small and raised already."""
    primes = ""
    while node.tag in {"msup", "msubsup"} and node[-1].text in PRIMES:
        primes += node[-1].text or ""
        node.remove(node[-1])
        inner = node[0] if node.tag == "msup" else None
        node.tag = "mrow" if node.tag == "msup" else "msub"
        if inner is not None and inner.tag in SCRIPTED:
            node.tag, node[:] = inner.tag, list(inner)
    if primes:
        mark, primed = Element("mtext"), Element("mrow")
        mark.text = unicodedata.normalize("NFKC", primes)
        # A lone prime takes no room, so that the subscript sits below it.
        room = Element("mpadded", {"width": "0"} if (node.tag, primes) == ("msub", "′") else {})
        room.append(mark)
        primed.extend([node[0], room])
        node[0] = primed


def _nucleus(node: Element) -> Element:
    """The symbol that carries a node's scripts."""
    while len(node) and (node.tag in SCRIPTED or (node.tag == "mrow" and len(node) == 1)):
        node = node[0]
    return node


def _symbol(node: Element) -> str:
    return _nucleus(node).text or ""


def _is_name(node: Element) -> bool:
    """Whether a node is a word such as "log" or "sup"."""
    word = _symbol(node)
    return _nucleus(node).tag in {"mi", "mo"} and len(word) > 1 and word[0].isalpha()


def _space(node: Element, script: bool) -> None:
    """Set the space around each operator. Scripts have none, as in TeX."""
    if node.tag in ROWS:
        for i, child in enumerate(node):
            before = node[i - 1] if i else None
            after = node[i + 1] if i + 1 < len(node) else None
            _space_atom(before, child, after, script)
    for i, child in enumerate(node):
        _space(child, script or (node.tag in SCRIPTED and i > 0))


def _space_atom(before: Element | None, atom: Element, after: Element | None, script: bool) -> None:
    token, symbol = _nucleus(atom), _symbol(atom)
    follows_operand = before is not None and not (
        _is_name(before) or _symbol(before) in RELATIONS | BINARY | OPENING | {",", ";", "/"}
    )
    left = right = "0"
    if _is_name(atom):
        token.tag = "mo"
        token.set("movablelimits", "true")
        left = THIN if follows_operand else "0"
        right = "0" if after is None or _symbol(after) in TIGHT | RELATIONS | {","} else THIN
    elif token.tag != "mo":
        return
    elif symbol in RELATIONS:
        left = right = "0" if script else THICK
    elif symbol in BINARY:
        left = right = MEDIUM if follows_operand and not script else "0"
    elif symbol in {",", ";"}:
        right = THIN
    elif symbol not in TIGHT:
        return
    token.set("lspace", left)
    token.set("rspace", right)
    if token.get("stretchy") is None and not _encloses_table(before, after):
        token.set("stretchy", str("minsize" in token.attrib).lower())


def _encloses_table(before: Element | None, after: Element | None) -> bool:
    return any(node is not None and node.tag == "mtable" for node in (before, after))


def _pieces(row: Element) -> Iterator[Element]:
    """Split a row after each relation, sum or comma that lies outside all brackets."""
    piece, depth = Element("math"), 0
    for node in row:
        piece.append(node)
        depth += (_symbol(node) in OPENING) - (_symbol(node) in CLOSING)
        is_break = node.text in RELATIONS | {"+", "−", ",", ";"} and node.get("rspace") != "0"
        if is_break and (depth <= 0 or len(piece) > 12):
            yield piece
            piece = Element("math")
    if len(piece):
        yield piece

"""Editing XML. Names are compared without their namespaces, which differ between dialects."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from lxml import etree

Element = etree._Element

_OPENDOCUMENT_TEXT = "urn:oasis:names:tc:opendocument:xmlns:text:1.0"

_Style = TypeVar("_Style")
_Value = TypeVar("_Value")


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def named(root: Element, *names: str) -> list[Element]:
    """List the elements with these names, in order. The tree may be changed meanwhile."""
    return list(root.iter(*(f"{{*}}{name}" for name in names)))


def child(element: Element | None, *path: str) -> Element | None:
    return None if element is None else element.find("/".join(f"{{*}}{name}" for name in path))


def enclosing(element: Element, *names: str) -> Element | None:
    return next(element.iterancestors(*(f"{{*}}{name}" for name in names)), None)


def attribute(element: Element | None, name: str) -> str:
    """Return an empty text if the element or its attribute is missing."""
    if element is None:
        return ""
    return next((str(element.get(key)) for key in _keys(element, name)), "")


def new_like(other: Element, name: str, /, **attributes: str) -> Element:
    """Make an element in the namespace of another."""
    element = other.makeelement(etree.QName(etree.QName(other).namespace, name))
    for key, value in attributes.items():
        set_attribute(element, key, value)
    return element


def new_text(name: str, /, **attributes: str) -> Element:
    """Make an element of OpenDocument's text. An attribute's underscores stand for hyphens."""
    element = etree.Element(etree.QName(_OPENDOCUMENT_TEXT, name))
    for key, value in attributes.items():
        set_attribute(element, key.replace("_", "-"), value)
    return element


def prepend(parent: Element, element: Element) -> None:
    """Put it before all the content, text included."""
    element.tail, parent.text = parent.text, None
    parent.insert(0, element)


def set_attribute(element: Element, name: str, value: str) -> None:
    """The attribute is in the element's namespace, as Word's are."""
    element.set(etree.QName(etree.QName(element).namespace, name), value)


def remove_attribute(element: Element, name: str) -> None:
    for key in list(_keys(element, name)):
        del element.attrib[key]


def remove(element: Element | None) -> None:
    """Remove an element with its content. The text that follows it stays."""
    if element is not None:
        replace_by_text(element, "")


def replace_by_text(element: Element, text: str) -> None:
    if (parent := element.getparent()) is None:
        return
    if text := text + (element.tail or ""):
        if (before := element.getprevious()) is None:
            parent.text = (parent.text or "") + text
        else:
            before.tail = (before.tail or "") + text
    parent.remove(element)


def unwrap(root: Element, *names: str) -> None:
    """Put the content of each element with one of these names in the element's place."""
    etree.strip_tags(root, *(f"{{*}}{name}" for name in names))


def inherited(
    style: _Style, values: Mapping[_Style, _Value], parents: Mapping[_Style, _Style]
) -> _Value | None:
    """Return the value that a style has, or else that of its nearest ancestor with one."""
    seen = set()
    while style in parents and style not in values and style not in seen:
        seen.add(style)
        style = parents[style]
    return values.get(style)


def _keys(element: Element, name: str) -> Iterator[str]:
    return (key for key in element.attrib if key.rpartition("}")[2] == name)

"""Setting variables in an OpenDocument text, with fields that show nothing."""

from screennet.documents.office.running_heads.text import Text
from screennet.documents.office.trees import child, new_text, prepend

Settings = dict[tuple[int, str], str]
"""The text that a variable is given, by the paragraph's number and the variable's name."""

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def set_variables(text: Text, settings: Settings) -> None:
    declarations = new_text("variable-decls")
    for name in sorted({name for _, name in settings}):
        declarations.append(new_text("variable-decl", name=name))
        declarations[-1].set(f"{_OFFICE}value-type", "string")
    if (body := child(text.content, "body", "text")) is not None:
        body.insert(0, declarations)
    for (number, name), value in settings.items():
        if number < len(text.paragraphs):
            field = new_text("variable-set", name=name, display="none")
            field.attrib.update({f"{_OFFICE}value-type": "string", f"{_OFFICE}string-value": value})
            prepend(text.paragraphs[number], field)

"""Word's fields that give a header or a footer another text on each page: STYLEREF, SECTIONPAGES.

Only one of those texts is saved, and LibreOffice 7.4 shows it on every page. So the document is
laid out to learn what each page holds. Each field then becomes a variable, which is set on each
page to what Word would show there.
"""

from copy import deepcopy
from pathlib import Path

from screennet.documents.office.kinds import Family
from screennet.documents.office.libreoffice import LibreOffice
from screennet.documents.office.package import open_package
from screennet.documents.office.running_heads.fields import RunningField, running_fields
from screennet.documents.office.running_heads.layout import Layout, add_probes
from screennet.documents.office.running_heads.text import Text
from screennet.documents.office.running_heads.variables import Settings, set_variables

# The new texts can change a header's height, and so the pages. A second layout allows for that.
MOST_LAYOUTS = 2


def with_running_heads(path: Path, libreoffice: LibreOffice) -> Path | None:
    """Return a copy of an .odt file in which they are right, or nothing if they already are."""
    with open_package(path) as package:
        if (styles := package.parts.get("styles.xml")) is None:
            return None
        content = package.parts["content.xml"]
        text = Text(content)
        if not (fields := [x for x in running_fields(styles, text) if x.may_change]):
            return None
        package.forget_template()
        for field in fields:
            field.show_variable()
        settings: Settings = {(0, field.variable): field.saved for field in fields}
        trial, finished = path.with_stem("trial"), path.with_stem("running")
        for _ in range(MOST_LAYOUTS):
            package.parts["content.xml"] = probed = deepcopy(content)
            set_variables(Text(probed), settings)
            add_probes(Text(probed), {n for x in fields for n in x.numbered_paragraphs})
            package.save(trial)
            draft = libreoffice.to_pdf(trial, Family.WRITER, names_bookmarks=True)
            layout = Layout.of(draft, len(text.paragraphs))
            before, settings = settings, _settings_for(fields, layout)
            if settings == before:
                break
        package.parts["content.xml"] = content
        set_variables(text, settings)
        package.save(finished)
    return finished


def _settings_for(fields: list[RunningField], layout: Layout) -> Settings:
    """A header sees variables as its page's first paragraph leaves them, and a footer its last."""
    settings: Settings = {}
    for field in fields:
        shown, free = None, 0
        for page in range(layout.page_count):
            paragraph = layout.last_on(page) if field.is_in_footer else layout.first_on(page)
            if (wanted := field.text_on(page, layout)) != shown:
                settings[max(paragraph, free), field.variable] = shown = wanted
            free = paragraph + 1  # a long paragraph can serve several pages, and the first has it
    return settings

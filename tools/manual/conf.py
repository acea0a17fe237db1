"""Sphinx's settings. site.py gives it the pages."""

import re
from collections.abc import Iterator

import opp
from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.domains.cpp import CPPDomain

project = "OPP"
release = opp.__version__
extensions = ["breathe", "myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = f"OPP {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["style.css"]
html_css_files = ["style.css"]

myst_heading_anchors = 4
smartquotes_action = "D"
highlight_language = "python"
default_role = "literal"
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

breathe_projects: dict[str, str] = {}
breathe_default_project = "opp"
breathe_show_include = False

autosummary_generate = False
autodoc_default_options = {"members": True, "special-members": "__call__"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False


def link_pages(app: Sphinx, document: nodes.document) -> None:
    """A comment or a docstring names a page by its path, such as docs/filters.md."""
    for text in list(document.findall(nodes.Text)):
        parts = re.split(r"\b(docs/[\w/-]+)\.md", text)
        if len(parts) > 1 and app.env.docname.startswith("reference/") and isinstance(text.parent, nodes.paragraph):
            pieces: list[nodes.Node] = [nodes.Text(part) for part in parts]
            for index in range(1, len(parts), 2):
                target = {"refdomain": "std", "reftype": "doc", "reftarget": f"/{parts[index]}", "refwarn": True}
                pieces[index] = pending_xref("", nodes.inline(text=parts[index]), refexplicit=False, **target)
            text.parent.replace(text, pieces)


class SearchableCppDomain(CPPDomain):  # type: ignore[misc]
    """Keeps the parameters of functions from crowding the search's results."""

    def get_objects(self) -> Iterator[tuple[str, str, str, str, str, int]]:
        return (found for found in super().get_objects() if found[2] not in ("functionParam", "templateParam"))


def setup(app: Sphinx) -> None:
    app.add_domain(SearchableCppDomain, override=True)
    app.connect("doctree-read", link_pages)

"""The pages of the manual that are made from the source."""

from . import cpp_reference, gallery, python_reference

PAGES = {
    "reference-cpp.md": cpp_reference.page,
    "reference-python.md": python_reference.page,
    "gallery.md": gallery.page,
}

from pathlib import Path

from . import PAGES, gallery

checkout = Path(__file__).parents[2]
for name, page in PAGES.items():
    (checkout / "docs" / name).write_text(page(checkout), encoding="utf-8")
gallery.draw(checkout)

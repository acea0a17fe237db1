from pathlib import Path

from . import PAGES, chart, gallery

checkout = Path(__file__).parents[2]
for name, page in PAGES.items():
    (checkout / "docs" / name).write_text(page(checkout), encoding="utf-8")
gallery.draw(checkout)
chart.draw(checkout)

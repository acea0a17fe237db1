from . import chart, gallery, guides
from .pages import CHECKOUT

(CHECKOUT / "docs/gallery.md").write_text(gallery.page(), encoding="utf-8")
gallery.draw(CHECKOUT)
guides.draw(CHECKOUT)
chart.draw(CHECKOUT)

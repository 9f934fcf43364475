"""How both reproductions lay out and save what they find."""

from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure


def panels(contents, draw, n_columns=2, size=(4, 2.9)):
    """A titled panel for each item, filled by `draw(content, ax)`."""
    n_rows = -(-len(contents) // n_columns)
    figure = Figure(figsize=(size[0] * n_columns, size[1] * n_rows), layout="constrained")
    for place, (title, content) in enumerate(contents.items(), 1):
        ax = figure.add_subplot(n_rows, n_columns, place)
        draw(content, ax)
        ax.set_title(title, fontsize=10)
    return figure


def save(folder, tables=None, figures=None):
    """Each by its name. No earlier result is replaced until all the new ones are written."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as drafts:
        for name, table in (tables or {}).items():
            table.round(4).to_csv(Path(drafts, f"{name}.csv"))
        for name, figure in (figures or {}).items():
            figure.savefig(Path(drafts, f"{name}.png"), dpi=90, pil_kwargs={"optimize": True})
        for draft in list(Path(drafts).iterdir()):
            draft.replace(folder / draft.name)

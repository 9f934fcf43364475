"""How both reproductions lay out and save what they find."""

from matplotlib.figure import Figure

from rareclass.tables.atomic import replacing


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
    """Each by its name, whole or not at all."""
    for name, table in (tables or {}).items():
        with replacing(folder / f"{name}.csv") as stream:
            table.round(4).to_csv(stream)
    for name, figure in (figures or {}).items():
        with replacing(folder / f"{name}.png") as stream:
            figure.savefig(stream, format="png", dpi=90, pil_kwargs={"optimize": True})

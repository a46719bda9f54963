"""A search's front as a plot of score against size."""

from ..search.result import Front
from .colours import FOR
from .figures import INK, Picture, new_picture


def plot_front(front: Front) -> Picture:
    picture = new_picture(5.5, 3.4, layout="constrained")
    axes = picture.subplots()
    sizes, scores = [p.terms or p.sentences for p in front], [100 * p.score for p in front]
    axes.plot(sizes, scores, "o-", color=INK, markersize=4, drawstyle="steps-post")
    for point, size, score in zip(front, sizes, scores, strict=True):
        if point.picked:
            axes.plot(size, score, "o", color=FOR, markersize=12, fillstyle="none", label="picked")
            axes.legend(loc="lower right", frameon=False)
    axes.set(xlabel="terms", ylabel="validation score, %")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.spines[["top", "right"]].set_visible(False)
    return picture

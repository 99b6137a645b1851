"""What makes an image hard: the paper's properties, classes and baselines."""

from howhard.analysis.analyzer import analyze
from howhard.analysis.summary import ap_sentence, measure_notes
from howhard.reproduce import published
from howhard.reproduce.data import PaperData
from howhard.reproduce.table import PaperTable

_SIZES_FILE = "original_file_sizes.csv"


def properties(data: PaperData) -> list[PaperTable]:
    analysis = analyze(data.annotated, data.scores, baselines=False, split=data.split)
    measures = analysis.properties
    rows = [
        (measures[name].title, tau, measures[name].tau or measures[name].held_out_tau)
        for name, tau in published.PROPERTY_TAUS.items()
    ]
    note = f"Over {analysis.n:,} annotated images. The combination is fitted on train and measured on val."
    return [PaperTable("properties", "Image properties", ("Property", "Paper's τ", "Our τ"), rows, [note])]


def classes(data: PaperData) -> list[PaperTable]:
    precision = {name: ap for name, (_, ap) in published.CLASSES.items()}
    analysis = analyze(data.annotated, data.scores, baselines=False, class_ap=precision)
    rows = [
        (entry.name, published.CLASSES[entry.name][0], entry.score, f"{entry.ap:.1f}")
        for entry in analysis.classes
        if entry.name in published.CLASSES
    ]
    notes = [f"AP is that of Chatfield et al.'s classifier, as the paper quotes it. {ap_sentence(analysis)}"]
    return [PaperTable("classes", "Classes", ("Class", "Paper's score", "Our score", "AP"), rows, notes)]


def baselines(data: PaperData) -> list[PaperTable]:
    sizes = data.folder / _SIZES_FILE
    measures = analyze(
        data.dataset,
        data.scores,
        split=data.split,
        file_sizes=sizes if sizes.exists() else None,
        progress=data.progress,
    ).baselines
    rows = [
        (measures[name].title, tau, measures[name].held_out_tau, error, measures[name].held_out_mse)
        for name, (tau, error) in published.BASELINES.items()
    ]
    notes = [f"On the {len(data.val):,} val photographs. " + " ".join(measure_notes(measures))]
    columns = ("Baseline", "Paper's τ", "Our τ", "Paper's MSE", "Our MSE")
    return [PaperTable("baselines", "Baselines", columns, rows, notes)]

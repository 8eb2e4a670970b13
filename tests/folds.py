"""Cross-validated fits, as a study hands them to its evaluators."""

from cohortpath.study.evaluator import Fold, ModelRun


def fold_of(model, data, number, folds, full=None):
    """Subjects are dealt to the folds in turn. Labels are matched to `full`, if it is given."""
    test = data.subjects[number::folds]
    train = [each for place, each in enumerate(data.subjects) if place % folds != number]
    training = data.select(train)
    own = model.fit(training)
    if full is None:
        return Fold(train, test, own, own)
    alike = own if own.size == full.size else full.model.fit(training)
    return Fold(train, test, own, alike.aligned_to(full, training))


def cross_validated(model, data, folds, name="model"):
    full = model.fit(data)
    parts = [fold_of(model, data, number, folds, full) for number in range(folds)]
    return ModelRun(name, model, full, parts)

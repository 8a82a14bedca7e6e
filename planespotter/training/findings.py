"""What a tuning study found: its best recipe, its trials, and which settings mattered."""

import warnings
from pathlib import Path

import optuna
import tomli_w
from matplotlib.figure import Figure
from optuna.trial import TrialState

from planespotter.schemas.errors import PlanespotterError
from planespotter.storage import files
from planespotter.training.space import Space


def write_findings(study: optuna.Study, space: Space, out: Path) -> optuna.trial.FrozenTrial:
    """Return the best trial."""
    study.trials_dataframe().to_csv(out / "trials.csv", index=False)
    if not study.get_trials(states=(TrialState.COMPLETE,)):
        raise PlanespotterError(
            f"{out}: no trial finished. Run it again, or raise --minutes or --max-ms-per-km2."
        )
    best = space.recipe(study.best_params)
    settings = best.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    files.write(str(out / "recipe.toml"), tomli_w.dumps(settings).encode())
    _plot(study, out / "importance.png")
    return study.best_trial


def _plot(study: optuna.Study, file: Path) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    mattered, trade = figure.subplots(1, 2)
    scored = [trial for trial in study.trials if trial.value is not None]
    if len({trial.value for trial in scored}) > 1:
        # A pruned trial counts with its last score: what fails is half of what there is to learn.
        pooled = optuna.create_study(direction="maximize")
        pooled.add_trials(
            optuna.create_trial(
                params=each.params, distributions=each.distributions, value=each.value
            )
            for each in scored
        )
        with warnings.catch_warnings(action="ignore"):
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.3)
            shares = optuna.importance.get_param_importances(pooled, evaluator=evaluator)
        mattered.barh(list(shares)[::-1], list(shares.values())[::-1])
    mattered.set(
        title=f"Which settings mattered, from {len(scored)} trials", xlabel="Importance (PED-ANOVA)"
    )
    for state, marker in ((TrialState.COMPLETE, "o"), (TrialState.PRUNED, "x")):
        trials = [trial for trial in scored if trial.state == state]
        costs = [trial.user_attrs["ms_per_km2"] for trial in trials]
        trade.plot(costs, [trial.value for trial in trials], marker, label=state.name.lower())
    trade.set(
        title="Accuracy and speed",
        xlabel="The proposer's CPU ms per km2",
        ylabel="The proposer's AP50",
    )
    trade.legend()
    figure.savefig(file, dpi=110)

"""What people and modelling tools call their columns and labels."""

import re


def words(name: str) -> list[str]:
    """`predProb_1` gives pred, prob, 1."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def plain(name: str) -> str:
    return "_".join(words(name))


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Whole names. Outcomes are in two ranks, as `class` or `status` gives way to `actual`.
OUTCOME = _set(
    "actual actuals label labels y y_true y_test y_val y_obs ytrue truth true true_label true_class target outcome obs "
    "observed ground_truth gold gold_label actual_label actual_class human_label correct is_correct"
)
WEAK_OUTCOME = _set("event class status default response result human reference dead died death churn fraud")
PREDICTED = _set(
    "predicted pred predict prediction y_pred ypred y_hat yhat pred_class predicted_class pred_label predicted_label "
    "prediction_label judge judge_label model_label response pgr_1 pgr_2 into"
)
CONFIDENCE = _set("confidence conf prediction_score confidence_score judge_confidence max_prob top_prob certainty")
COUNT = _set("count counts n freq frequency cnt n_rows row_count num_rows count_star n_obs")
WEIGHT = _set(
    "weight weights w wt wgt sample_weight sample_weights sampling_weight survey_weight case_weights pweight ipw"
)
# Beside any of these columns, a name that usually means weights means something else.
OTHER_MEANINGS = {
    **dict.fromkeys(("weight", "wt"), (_set("height bmi height_cm"), "body weight")),
    "n": (_set("t m"), "a cancer stage"),
}
TRIALS = COUNT | _set("trials total obligors accounts loans patients n_total n_trials n_obligors")
EVENT_COUNT = _set("events defaults successes positives deaths bads cases n_events n_defaults num_events event_count")
SPLIT = _set("split set partition subset data_split")
FOLD = _set("fold folds cv_fold kfold fold_id resample")
INDEX = _set("index idx row rows row_number rownames row_names row_ids row_index unnamed_0 level_0 level x obs_no")
PERSON = _set(
    "patient subject person participant customer user client borrower account cluster pat pt subj usubj member"
)
PERSON_KEYS = _set("mrn pid eid nhs_number nhs_no seqn")
GROUP = _set(
    "group groups subgroup segment cohort site centre center hospital clinic region country sex gender race ethnicity "
    "stratum age_group age_band config model model_name algorithm"
)
TIME = _set(
    "time futime duration follow_up followup survival_time surv_time time_to_event tte os_time os_months rfstime"
)
STATUS = _set("status event censor censored cens fustat dead death died os_status event_observed")
STACKED_MODELS = _set("model model_name algorithm config")
IMPUTATION = _set("imp imputation mi_m")

# Single words within a name.
PREDICTION_WORDS = _set(
    "p prob probs proba probability probabilities pred preds predicted prediction predictions predict score scores "
    "risk phat yhat hat forecast pd pre pr confidence conf logit logits likelihood propensity"
)
MODEL_WORDS = _set(
    "model baseline challenger champion old new logistic logreg lr glm gam lasso ridge rf forest tree xgb xgboost lgbm "
    "lightgbm catboost gbm boosting svm nn mlp net bayes nb knn ensemble calibrated uncalibrated raw platt isotonic"
)
FEATURE_WORDS = _set(
    "feature features feat x var scaled norm normalized normalised std ratio share fraction frac age bmi income "
    "utilization utilisation ltv dti pc pca se lower upper lcl ucl residual loss error threshold"
)
PERCENT_WORDS = _set("pct percent percentage perc")
TIME_WORDS = _set("time days weeks months years followup duration")
CODE_WORDS = GROUP | _set("id code grade zip class category branch store school")

# What tools put before a class's name. A suffix elsewhere, as in SPSS's PRE_1, is not a class.
CLASS_PREFIX = re.compile(
    r"(?:\.?pred|prediction_score|predicted_prob|probability|proba?s?|score|logits?|class|ip|p)"
    r"(?:[_. ]class)?(?:[_. :(\[]+|(?=\d))(?:\w+ ?= ?)?(?P<label>.+?)[)\]]?",
    re.IGNORECASE,
)
FOLD_NAME = re.compile(r"(fold|resample|repeat|bootstrap|slice)[ _]?\d+.*", re.IGNORECASE)

# (non-event, event), as `label_key` spells them.
KNOWN_PAIRS = (
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("negative", "positive"),
    ("neg", "pos"),
    ("falsch", "wahr"),
    ("faux", "vrai"),
    ("falso", "verdadero"),
    ("nein", "ja"),
    ("non", "oui"),
)
SPLIT_ROLES = {
    **dict.fromkeys(("train", "training", "trn"), "train"),
    **dict.fromkeys(
        ("calibration", "calibrate", "calib", "cal", "validation", "validate", "valid", "val"), "calibration"
    ),
    **dict.fromkeys(("test", "testing", "holdout", "hold-out", "held-out"), "test"),
}

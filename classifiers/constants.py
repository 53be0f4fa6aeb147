"""Fixed settings of the estimators, in a module that a cached run can import without scikit-learn."""

SCALING_LIMIT = 5.0  # standard deviations; a near-constant training column could otherwise scale a test value to 1e9
INNER_FOLDS = 3
HELD_OUT_PERCENT = 20  # of the training speakers, used to select a network's best epoch
NYSTROEM_LANDMARKS = 3000
KERNEL_RIDGE_PRIOR = 0.3  # the alpha that steady tuning favours
KERNEL_RIDGE_TUNING_ROWS = 1000  # or a third of the rows; an eigendecomposition costs seven fits on as many rows
GMM_TRAINING_FRAMES = 30_000

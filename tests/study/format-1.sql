-- A study store as format 1 writes it. Every later release must open this.
PRAGMA application_id = 1382105964;
PRAGMA user_version = 1;
CREATE TABLE results (
    key TEXT PRIMARY KEY,
    dataset TEXT NOT NULL,
    method TEXT NOT NULL,
    classifier TEXT NOT NULL,
    fold INTEGER NOT NULL,
    parameters TEXT NOT NULL,
    outcome TEXT NOT NULL,
    finished TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO results VALUES (
    '00ff', 'claims', 'rbu', 'svm', 3, 'gamma=0.1, ratio=1.0',
    '{"scores": {"precision": 0.25, "recall": 0.75, "f1": 0.375, "g_mean": 0.75, "balanced_accuracy": 0.75, "roc_auc": 0.8, "average_precision": 0.3, "mcc": 0.33, "brier": NaN}, "seconds": 0.5, "chosen": [0, 5], "curves": {"roc": [0.0, 1.0], "precision_recall": [1.0, 0.1]}, "error": null}',
    '2027-01-04 12:00:00'
);

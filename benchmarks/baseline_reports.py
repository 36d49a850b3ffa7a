"""Peers of `train reports`: TF-IDF in scikit-learn, and the same network, padded, in PyTorch."""

import time
from collections.abc import Iterator

import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC
from torch import nn

Rows = list[dict[str, str]]
TOKENS, WIDTH, BATCH = 1500, 300, 32


def tf_idf_scores(train: Rows, test: Rows) -> Iterator[tuple[str, float, float]]:
    """Each model's name, micro F1 and macro F1, on words and pairs of words."""
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=5, sublinear_tf=True)
    known = words.fit_transform([row["text"] for row in train])
    new = words.transform([row["text"] for row in test])
    labels = [row["label"] for row in test]
    forest = RandomForestClassifier(n_jobs=2, random_state=0)
    for name, model in (("random forest", forest), ("linear SVM", LinearSVC(random_state=0))):
        answers = model.fit(known, [row["label"] for row in train]).predict(new)
        yield name, f1_score(labels, answers, average="micro"), f1_score(labels, answers, average="macro")


def pytorch_reports_a_second(vocabulary: int, classes: int, steps: int = 4) -> float:
    """Of whole steps of Adam on two threads. Padded batches cost the same whatever their tokens are."""
    torch.set_num_threads(2)
    table = nn.Embedding(vocabulary, WIDTH)
    filters = [nn.Conv1d(WIDTH, WIDTH, width) for width in (3, 4, 5)]
    head = nn.Sequential(nn.ReLU(), nn.Dropout(0.5), nn.Linear(3 * WIDTH, classes))
    optimiser = torch.optim.Adam(nn.ModuleList([table, *filters, head]).parameters())
    tokens, labels = torch.randint(vocabulary, (BATCH, TOKENS)), torch.randint(classes, (BATCH,))

    def step() -> float:
        began = time.perf_counter()
        text = nn.functional.normalize(table(tokens), dim=2).transpose(1, 2)
        features = torch.cat([each(text).max(2).values for each in filters], 1)
        optimiser.zero_grad()
        nn.functional.cross_entropy(head(features), labels).backward()
        optimiser.step()
        return time.perf_counter() - began

    return BATCH / min(step() for _ in range(steps))

"""The paper's toy in plain NumPy, sharing no code with the package.

It is the tests' second opinion and the benchmark's baseline.
"""

import numpy as np

PAPER = {
    "recursion": {},
    "ratchet": {"alpha": 1.0},
    "remapping": {"admission_decay": 0.05},
    "watermark": {"key_tilt": 0.04},
    "unmarked-loop": {"alpha": 1.0, "admission_decay": 0.05},
    "full-loop": {"alpha": 1.0, "admission_decay": 0.05, "key_tilt": 0.04},
    "retention": {"alpha": 1.0, "key_tilt": 0.04, "synthetic_cap": 0.45, "mediation_max": 0.5},
}


def track_b(prefix, shares, tail_rank):
    tail, live = shares[tail_rank:], shares[shares > 0]
    return {
        prefix + "tail_mass": tail.sum(),
        prefix + "coverage": np.count_nonzero(tail) / tail.size,
        prefix + "entropy": -(live * np.log(live)).sum(),
        prefix + "simpson": (live * live).sum(),
    }


def words_in_use(prefix, shares, rare):
    return {
        prefix + "vocabulary": np.count_nonzero(shares),
        prefix + "rare_word_survival": np.count_nonzero(shares[rare]) / rare.size,
    }


def track_a(model, base):
    scale, row = base.size / 50_000, {}
    bands = {
        "head": slice(round(500 * scale)),
        "mid": slice(round(5_000 * scale) - 1, round(10_000 * scale)),
        "tail": slice(round(25_000 * scale) - 1, round(35_000 * scale)),
    }
    for name, band in bands.items():
        row[f"recall_{name}"] = np.mean(model[band] >= 0.25 * base[band])
    row["benchmark"] = (
        0.9 * row["recall_head"] + 0.09 * row["recall_mid"] + 0.01 * row["recall_tail"]
    )
    logs, head = np.log(np.maximum(model, 1e-12)), bands["head"]
    row["quality"] = (base[head] * logs[head]).sum() / base[head].sum()
    row["perplexity"] = np.exp(-(base * logs).sum())
    return row


def run(
    seed,
    *,
    types=50_000,
    zipf_exponent=1.1,
    base=None,
    training_tokens=1_000_000,
    generations=40,
    temperature=0.98,
    singleton_weight=0.0,
    key_tilt=0.0,
    alpha=None,
    mediation_max=0.88,
    synthetic_cap=1.0,
    admission_decay=0.0,
    novelty=1.0,
    drift=0.0,
    leak=0.0,
    start="healthy",
):
    """Every measure, as an array over generations 0 to `generations`."""
    rng = np.random.default_rng(seed)
    base = np.arange(1.0, types + 1) ** -zipf_exponent if base is None else np.asarray(base)
    base = fresh = mixture = base / base.sum()
    tail_rank = round(0.4 * base.size)
    base_tail = base[tail_rank:].sum()
    tilt = np.exp(key_tilt * rng.choice([-1.0, 1.0], base.size))
    if start == "collapsed":
        mixture = 0.002 * base
        mixture[0] += 0.998
    rows = []
    for n in range(generations + 1):
        counts = rng.multinomial(training_tokens, mixture)
        if n == 0:
            rare = np.flatnonzero((counts == 1) | (counts == 2))
        model = counts ** (1 / temperature)
        model[counts == 1] = singleton_weight
        model *= tilt
        model /= model.sum()
        if leak:
            model = leak * base + (1 - leak) * model
        row = track_b("", counts / training_tokens, tail_rank)

        m = 0.14
        if alpha is not None:
            m = min(max(1 - alpha * row["tail_mass"] / base_tail, 0.14), mediation_max)
        s = min(0.06 + 0.84 / (1 + np.exp(-0.125 * (n - 9.7))), synthetic_cap)
        w = 0.97 * (1 - admission_decay) ** (n + 1)
        if drift:
            fresh = base.copy()
            fresh[tail_rank:] *= np.exp(drift * (n + 1))
            fresh /= fresh.sum()
        unmediated = (1 - m) * novelty
        human = unmediated * fresh + (1 - unmediated) * model
        f = (1 - s) * unmediated * w
        mixture = f * fresh + (1 - f) * model

        row |= track_b("model_", model, tail_rank) | track_b("human_", human, tail_rank)
        for prefix, shares in (("", counts), ("model_", model), ("human_", human)):
            row |= words_in_use(prefix, shares, rare)
        rows.append(
            row | track_a(model, base) | {"mediation": m, "synthetic_share": s, "admission": w}
        )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
